//! No request, however odd, is answered with 500.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::{StreamExt, stream};
use serde_json::{Value, json};
use test_postgres::Postgres;

use super::FLOW;
use super::samples::{Sample, Stage};
use crate::flows::request;
use crate::harness::{Output, command, repository, write};

const CHECKS: &str = "no_internal_error,status_code_conformance,content_type_conformance,\
                      response_headers_conformance,response_schema_conformance";
/// They need a sandbox, a forge, and a git pack.
const OUT_OF_REACH: [&str; 3] =
    ["POST /execute/run", "POST /remotes/pull-requests", "POST /projects/{id}/packs"];

/// Three bytes to a character, which do not compress: PostgreSQL's indexes take 2,704 bytes.
fn wide(characters: u32) -> String {
    let scattered = |place: u32| 0x4E00 + place.wrapping_mul(place).wrapping_mul(2_654_435_761) % 20_000;
    (0..characters).filter_map(|place| char::from_u32(scattered(place))).collect()
}

/// Each number and text, by its JSON pointer.
fn leaves(value: &Value, at: &str) -> Vec<String> {
    match value {
        Value::Object(fields) => {
            fields.iter().flat_map(|(key, it)| leaves(it, &format!("{at}/{key}"))).collect()
        }
        Value::Array(items) => {
            items.iter().enumerate().flat_map(|(place, it)| leaves(it, &format!("{at}/{place}"))).collect()
        }
        Value::String(_) | Value::Number(_) => vec![at.to_owned()],
        _ => Vec::new(),
    }
}

fn odd_values(usual: &Value) -> Vec<Value> {
    let Some(usual) = usual.as_str() else {
        return vec![json!(0), json!(-1), json!(u32::MAX), json!(i64::MAX), json!(u64::MAX)];
    };
    let longer = ["\0", "%00", "\r\n-x", "/../..", &wide(70_000)].map(|more| json!(format!("{usual}{more}")));
    longer.into_iter().chain([json!(""), json!(wide(100)), json!(wide(1000))]).collect()
}

/// Also of jobs that nobody waited for.
async fn assert_no_internal_error(stage: &Stage) -> String {
    let (metrics, log) = (stage.admin.get("/metrics").await.text(), stage.engine.log());
    for sign in [r#"status="500""#, r#"code="internal""#] {
        assert!(!metrics.contains(sign), "{metrics}");
    }
    assert!(!log.contains("panicked"));
    metrics
}

#[tokio::test]
async fn what_postgresql_or_a_file_system_cannot_hold_is_refused_or_kept_whole() {
    let postgres = Postgres::shared();
    let stage = Stage::new(Some(&postgres.new_database())).await;
    let (api, url) = (&stage.admin, stage.remote.url());
    let entries = json!([{"kind": "standard", "text": "Money is in cents."}]);
    let swelling: String = wide(450).chars().flat_map(|character| [character, '%']).collect();
    for more in ["%00", "%0A", &swelling] {
        let url = format!("{url}{more}");
        api.post(FLOW, &request(&url, json!({}))).await.problem("invalid_request");
        api.post("/knowledge", &json!({"repoUrl": url, "entries": entries})).await.problem("invalid_request");
    }

    let deep = request(&url, json!({"strategy": "template", "path": wide(100)}));
    api.post(FLOW, &deep).await.problem("change_refused");

    let plan = json!({"tasks": [{"id": wide(1000), "title": "Add a", "description": "write-a-file"}]});
    let built = api.post("/execute/build", &json!({"plan": plan, "repoUrl": url})).await.ok();
    assert_eq!(built["tasks"][0]["id"], wide(1000));

    let clone = stage.remote.clone_as("mine");
    let entry = format!("100644,{},{}", clone.git(&["rev-parse", "HEAD:README.md"]), wide(100));
    clone.git(&["update-index", "--add", "--cacheinfo", &entry]);
    clone.git(&["commit", "--message", "Add a long name"]);
    clone.git(&["push"]);
    api.post(FLOW, &request(&url, json!({"strategy": "template"}))).await.problem("too_large");
}

#[tokio::test]
#[ignore = "it takes minutes"]
async fn each_field_takes_odd_values() {
    let postgres = Postgres::shared();
    let stage = Stage::new(Some(&postgres.new_database())).await;
    let mut odd = Vec::new();
    for sample in stage.samples().await {
        let usual = sample.send(&stage.admin).await;
        assert!(
            usual.status < 300 || OUT_OF_REACH.contains(&sample.operation()),
            "{}: {}",
            sample.0,
            usual.text()
        );
        for place in leaves(&sample.0, "").into_iter().filter(|place| place != "/operation") {
            for value in odd_values(sample.0.pointer(&place).unwrap()) {
                let (what, mut parts) = (format!("{place} = {:.60}", value.to_string()), sample.0.clone());
                *parts.pointer_mut(&place).unwrap() = value;
                odd.push((what, Sample(parts)));
            }
        }
    }
    // No server reads an address of that length.
    odd.retain(|(_, Sample(parts))| {
        parts["id"].to_string().len() + parts["query"].to_string().len() < 10_000
    });
    let send = async |(what, sample): &(String, Sample)| {
        let reply = sample.send(&stage.admin).await;
        (reply.status, format!("{} {what}: {:.300}", sample.operation(), reply.text()))
    };
    let replies: Vec<_> = stream::iter(&odd).map(send).buffer_unordered(3).collect().await;

    let failed = replies.iter().filter(|(status, _)| *status >= 500);
    failed.for_each(|(status, words)| eprintln!("{status} {words}"));
    eprintln!("{} requests", replies.len());
    assert_no_internal_error(&stage).await;
}

#[tokio::test]
#[ignore = "it takes minutes"]
async fn with_schemathesis_on_sqlite() {
    run_schemathesis(Stage::new(None).await, "1").await;
}

#[tokio::test]
#[ignore = "it takes minutes"]
async fn with_schemathesis_on_postgresql() {
    let postgres = Postgres::shared();
    run_schemathesis(Stage::new(Some(&postgres.new_database())).await, "2").await;
}

async fn run_schemathesis(stage: Stage, seed: &str) {
    let program = repository().join(".tools/schemathesis/bin/schemathesis");
    assert!(program.is_file(), "{} is missing: `cargo xtask test --full` installs it", program.display());
    let (root, description) = (stage.engine.root(), repository().join("docs/openapi.json"));
    let samples = stage.samples().await;
    write(&root.join("samples.json"), samples.iter().map(|it| it.0.clone()).collect::<Value>().to_string());
    let successes = |metrics: &str| -> BTreeMap<String, String> {
        let series = metrics.lines().filter_map(|line| line.strip_prefix("pantheon_http_requests_total"));
        let parts =
            series.map(|line| line.split('"').collect::<Vec<_>>()).filter(|it| it[5].starts_with('2'));
        parts.map(|it| (format!("{} {} {}", it[1], it[3], it[5]), it[6].to_owned())).collect()
    };
    let before = successes(&stage.admin.get("/metrics").await.text());

    let mut run = command(program, root);
    run.env("SCHEMATHESIS_HOOKS", repository().join("tests/schemathesis/hooks.py"));
    run.env("SAMPLES", root.join("samples.json")).env("PYTHONDONTWRITEBYTECODE", "1");
    run.arg("run").arg(&description).args(["--url", &stage.admin.url, "--seed", seed, "--checks", CHECKS]);
    run.args(["--header", &format!("Authorization: Bearer {}", stage.admin.token)]);
    run.args([
        "--phases=coverage,fuzzing",
        "--max-examples=40",
        "--max-redirects=0",
        "--request-timeout=120",
    ]);
    run.args(["--no-shrink", "--continue-on-failure", "--suppress-health-check=all", "--warnings=off"]);
    eprintln!("{}", Output::of(&mut run).success().stdout);

    let metrics = assert_no_internal_error(&stage).await;
    metrics.lines().filter(|line| line.contains(r#"status="5"#)).for_each(|line| eprintln!("{line}"));
    // A run that never gets past validation would find nothing.
    let grown = successes(&metrics).into_iter().filter(|(series, count)| before.get(series) != Some(count));
    let reached: BTreeSet<_> = grown.map(|(series, _)| series[..series.len() - 4].to_owned()).collect();
    let mut missed: Vec<_> = samples.iter().map(Sample::operation).collect();
    missed.retain(|operation| !reached.contains(*operation) && !OUT_OF_REACH.contains(operation));
    assert!(missed.is_empty(), "these never succeeded: {missed:?}");
}
