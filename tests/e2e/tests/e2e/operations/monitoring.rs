//! `/readyz` and `/metrics`.

use std::io::Write;
use std::process::Stdio;

use futures_util::future::join_all;
use scripted_model::Step;
use serde_json::json;
use test_postgres::Postgres;

use super::{EDIT, FLOW, NEW_CODE, admin, direct_engine, edit};
use crate::flows::request;
use crate::harness::{Api, Engine, Reply, command, eventually};

async fn page(api: &Api) -> String {
    let reply = api.get("/metrics").await;
    assert_eq!(reply.status, 200, "{}", reply.text());
    reply.text()
}

fn value(page: &str, series: &str) -> Option<f64> {
    page.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' ')?.parse().ok())
}

async fn readiness_becomes(api: &Api, status: u16) -> Reply {
    eventually("readiness changes", async || Some(api.get("/readyz").await).filter(|it| it.status == status))
        .await
}

#[tokio::test]
async fn metrics_count_requests_jobs_and_calls_and_hold_nothing_of_a_users() {
    let engine = direct_engine().env("PANTHEON_MODEL", "m").env("PANTHEON_PRICES", "m=2/10").start().await;
    let (api, admin) = (&engine.api, admin(&engine));
    api.get("/metrics").await.problem("forbidden");
    engine.model.script([Step::text(NEW_CODE).usage(1000, 50)]);
    api.post(EDIT, &edit()).await.ok();
    engine.model.script([Step::error(401, "private-words")]);
    api.post(EDIT, &edit()).await.problem("model_key_refused");
    api.get("/jobs/private-id").await.problem("not_found");
    Reply::to(api.request("PRIVATE", "/private-path")).await.problem("not_found");

    let page = page(&admin).await;

    for (series, expected) in [
        (r#"http_requests_total{method="POST",route="/execute/interactive-diff",status="200"}"#, 1.0),
        (r#"http_requests_total{method="GET",route="/jobs/{id}",status="404"}"#, 1.0),
        (r#"http_requests_total{method="other",route="none",status="404"}"#, 1.0),
        (r#"http_request_duration_seconds_count{method="POST",route="/execute/interactive-diff"}"#, 2.0),
        (r#"jobs_total{kind="edit",command="refactor",status="succeeded",code=""}"#, 1.0),
        (r#"jobs_total{kind="edit",command="refactor",status="failed",code="model_key_refused"}"#, 1.0),
        (r#"job_duration_seconds_count{kind="edit",command="refactor"}"#, 2.0),
        (r#"model_calls_total{model="m",outcome="answered"}"#, 1.0),
        (r#"model_calls_total{model="m",outcome="failed"}"#, 1.0),
        (r#"model_tokens_total{model="m",type="input"}"#, 1000.0),
        (r#"model_tokens_total{model="m",type="output"}"#, 50.0),
        (r#"model_cost_dollars_total{model="m"}"#, 0.0025),
        ("jobs_running", 0.0),
        ("queue_jobs", 0.0),
        ("database_up", 1.0),
    ] {
        assert_eq!(value(&page, &format!("pantheon_{series}")), Some(expected), "{series} in {page}");
    }
    assert!(value(&page, "process_resident_memory_bytes") > Some(1e6), "{page}");
    assert!(!page.to_lowercase().contains("private") && !page.contains("alice"), "{page}");
}

#[tokio::test]
async fn a_draining_engine_is_not_ready_and_still_shows_its_work() {
    let builder =
        Engine::builder().env("PANTHEON_METRICS_LISTEN", "127.0.0.1:0").env("PANTHEON_WORKERS", "1");
    let engine = builder.start().await;
    let (anyone, mut scraper) = (engine.api.with_token(""), engine.api.with_token(""));
    scraper.url = engine.logged_after("Metrics are at ").await.replace("/metrics", "");
    assert_eq!(anyone.get("/readyz").await.ok(), json!({"status": "ok"}));
    assert_eq!(scraper.get("/commands").await.status, 404);
    engine.model.script([Step::text("Done.").hold_after(0)]);
    let flow = request(&engine.remote("app").url(), json!({}));
    for _ in 0..2 {
        let submit = engine.api.request("POST", FLOW).header("prefer", "respond-async");
        Reply::to(submit.json(&flow)).await.json(202);
    }
    engine.model.request(0).await;
    let busy = eventually("one job waits", async || {
        Some(page(&scraper).await).filter(|page| value(page, "pantheon_queue_jobs") == Some(1.0))
    });
    let busy = busy.await;
    assert_eq!(value(&busy, "pantheon_jobs_running"), Some(1.0));
    assert!(value(&busy, "pantheon_queue_oldest_seconds") > Some(0.0));

    engine.ask_to_stop();

    readiness_becomes(&anyone, 503).await.problem("interrupted");
    anyone.get("/healthz").await.ok();
    assert_eq!(value(&page(&scraper).await, "pantheon_draining"), Some(1.0));
}

#[tokio::test]
async fn without_its_database_an_engine_is_not_ready_and_still_serves_metrics() {
    let mut postgres = Postgres::start();
    let url = postgres.new_database();
    let builder = Engine::builder().env("PANTHEON_SIGNING_KEY", "a-signing-key-of-at-least-32-characters");
    let engine = builder.env("PANTHEON_DATABASE_URL", &url).start().await;
    let (anyone, admin) = (engine.api.with_token(""), admin(&engine));
    page(&admin).await;

    let mut psql = command(test_postgres::programs().unwrap().join("psql"), engine.root());
    let mut psql = psql.args(["-Xq", &url]).stdin(Stdio::piped()).spawn().unwrap();
    psql.stdin.as_mut().unwrap().write_all(b"BEGIN; LOCK jobs;\n").unwrap();
    readiness_becomes(&anyone, 503).await.problem("storage_unavailable");
    let flood = join_all((0..50).map(|_| anyone.get("/readyz"))).await;
    assert!(flood.iter().all(|reply| reply.status == 503));
    let waiting = "SELECT COUNT(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND query LIKE '%MIN(created_at)%'";
    assert_eq!(postgres.query(&url, waiting), "1");
    psql.wait().unwrap();
    readiness_becomes(&anyone, 200).await;

    postgres.crash();
    let said = readiness_becomes(&anyone, 503).await.problem("storage_unavailable");
    assert!(!said.to_string().contains("127.0.0.1"), "{said}");
    let down = page(&admin).await;
    assert_eq!(
        (value(&down, "pantheon_database_up"), value(&down, "pantheon_queue_jobs")),
        (Some(0.0), None)
    );
    anyone.get("/metrics").await.problem("unauthorized");

    postgres.serve();
    readiness_becomes(&anyone, 200).await;
    engine.run(&["token", "revoke", "alice"]).success();
    admin.get("/metrics").await.problem("unauthorized");
}
