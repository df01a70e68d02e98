//! A commit that the engine would not push, and `gods allow`.

use scripted_model::Step;
use serde_json::Value;

use super::relay::Relay;
use super::running::Running;
use super::{Desk, WRITTEN, assert_says};
use crate::harness::Output;

const KEY: &str = concat!("gh", "p_", "q8Vn3KdZ71mRw5YcJh", "0LpB6uGs2TfA9eXo4N");
const PLACE: &str = "services/api/main.py:2";

/// Runs a flow whose agent writes [`KEY`] into `path`.
fn flow_with_a_key(desk: &Desk, path: &str, options: &[&str]) -> Output {
    let source = format!("import os\nTOKEN = \"{KEY}\"\n");
    desk.engine.model.script([Step::write(path, &source), Step::text("Done.")]);
    desk.gods(&[&["scaffold:service", "api", "--yes"], options].concat()).exits(1)
}

fn stopped_job(desk: &Desk, options: &[&str]) -> String {
    let report = flow_with_a_key(desk, WRITTEN, &[&["--json"], options].concat()).json();
    assert_eq!(report["error"]["code"], "secret_found");
    report["jobId"].as_str().unwrap().to_owned()
}

fn allowed_reasons(desk: &Desk) -> Vec<String> {
    let export = desk.engine.run(&["audit", "export"]).success().stdout;
    export.lines().filter(|line| line.contains("secret_allowed")).map(str::to_owned).collect()
}

#[tokio::test]
async fn a_stopped_commit_is_reported_shown_and_applied_with_its_findings() {
    let desk = Desk::new().await;
    let before = desk.head();

    let flow = flow_with_a_key(&desk, WRITTEN, &[]);
    let report = [PLACE, "GitHub token", "not pushed: it may hold a secret", "gods allow ", "cost $0.00"];
    assert_says(&flow.stdout, &report);
    assert!(!(flow.stdout + &flow.stderr).contains(KEY));
    assert_eq!((desk.head(), desk.remote_main()), (before.clone(), before.clone()));

    assert_says(&desk.gods(&["show"]).success().stdout, &[PLACE, "Cost     $0.00", "gods allow "]);
    let applied = desk.gods(&["apply", "latest"]).success();
    assert_says(&applied.stderr, &["warning: Your branch now holds what looks like a secret", PLACE]);
    assert_eq!((desk.clone.git(&["rev-parse", "HEAD~"]), desk.remote_main()), (before.clone(), before));
}

#[tokio::test]
async fn allow_pushes_once_without_the_model_and_the_commit_arrives() {
    let desk = Desk::new().await;
    let id = stopped_job(&desk, &[]);
    let calls = desk.engine.model.requests().len();
    let theirs = desk.colleague_pushes("theirs.txt");
    let allow = ["allow", &id[..6], "--reason", "--made up", "--yes", "--json"];

    let relay = Relay::to(&desk);
    relay.lose_the_reply_to("POST /jobs/");
    let report: Value = Output::of(&mut relay.gods_command(&desk, &allow)).success().json();

    assert_ne!(report["jobId"], id);
    assert_eq!((desk.head(), desk.status().as_str()), (desk.remote_main(), "## main...origin/main"));
    assert_eq!(desk.clone.git(&["rev-parse", "HEAD~"]), theirs);
    assert_says(&desk.clone.git(&["show", &format!("HEAD:{WRITTEN}")]), &[KEY]);
    assert_eq!(desk.clone.git(&["for-each-ref", "refs/pantheon"]), "");
    assert_eq!(desk.gods(&allow).success().json()["jobId"], report["jobId"]);
    assert_eq!((desk.engine.model.requests().len(), desk.job_count().await), (calls, 2));
    assert!(matches!(&allowed_reasons(&desk)[..], [entry] if entry.contains("--made up")));
}

#[tokio::test]
async fn an_allowed_commit_goes_to_the_branch_that_the_flow_named() {
    let desk = Desk::new().await;
    let (before, id) = (desk.head(), stopped_job(&desk, &["--new-branch", "topic"]));

    desk.gods(&["allow", &id, "--reason", "made up", "--yes"]).success();

    assert_eq!(desk.clone.git(&["rev-parse", "topic"]), desk.remote.git(&["rev-parse", "topic"]));
    assert_eq!((desk.head(), desk.remote_main()), (before.clone(), before));
}

#[tokio::test]
async fn nothing_is_allowed_without_a_reason_and_a_yes() {
    let desk = Desk::new().await;
    let id = stopped_job(&desk, &[]);
    let on_terminal = || Running::on_terminal(desk.engine.gods_command(desk.clone.path(), &["allow", &id]));

    let essay = "x".repeat(1025);
    for (options, fault) in [
        (&["--yes"][..], "A reason is needed"),
        (&["--reason", "made up"], "--yes"),
        (&["--reason", " ", "--yes"], "it is empty"),
        (&["--reason", &essay, "--yes"], "1024 bytes"),
    ] {
        assert_says(&desk.gods(&[&["allow", &id], options].concat()).exits(2).stderr, &[fault]);
    }
    for typed in ["", "\x04", "made up\n"] {
        let gods = on_terminal();
        gods.shows("Reason:").await;
        gods.types(typed);
        assert_says(&gods.ends().await.exits(1).stderr, &["Nothing was allowed"]);
    }
    assert_eq!((desk.job_count().await, allowed_reasons(&desk).len()), (1, 0));

    let gods = on_terminal();
    assert_says(&gods.shows("Reason:").await, &[PLACE, "GitHub token"]);
    gods.types("für die Tests");
    assert_says(&gods.shows("Go ahead?").await, &["to main of file://"]);
    gods.types("y");
    gods.ends().await.success();
    assert_says(&allowed_reasons(&desk)[0], &["für die Tests"]);
    assert_eq!(desk.head(), desk.remote_main());
}

#[tokio::test]
async fn a_protected_path_cannot_be_allowed_but_can_be_applied() {
    let desk = Desk::new().await;

    let flow = flow_with_a_key(&desk, ".github/workflows/ci.yml", &[]);
    assert_says(&flow.stderr, &[".github/workflows/ci.yml", ".pantheon/protected"]);
    assert_says(&flow.stdout, &["not pushed: it changes a protected path"]);
    assert!(!flow.stdout.contains("gods allow"));

    let refusal = desk.gods(&["allow", "latest", "--reason", "made up", "--yes"]).exits(2);
    assert_says(&refusal.stderr, &["was not stopped for a secret"]);
    desk.gods(&["apply", "latest"]).success();
    assert!(desk.clone.path().join(".github/workflows/ci.yml").exists());
}
