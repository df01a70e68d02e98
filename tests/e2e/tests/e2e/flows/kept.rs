//! Work that was paid for and not pushed.

use scripted_model::Step;
use serde_json::{Value, json};

use super::{FILE, assert_mentions, commit_count, download, run, text};
use crate::harness::{Engine, Repo};

async fn assert_kept(engine: &Engine, remote: &Repo, problem: &Value) {
    let id = text(&problem["jobId"]);
    assert_mentions(&problem["hint"], &format!("kept for 14 days: see it with `gods show {id}`"));
    let (job, clone) = (engine.api.get("/jobs?kept=true").await.ok()["jobs"][0].clone(), remote.clone_as(id));
    assert_eq!((text(&job["jobId"]), text(&job["status"]), &job["partial"]), (id, "failed", &json!(true)));
    assert!(text(&job["keptUntil"]) > text(&job["finishedAt"]));
    download(engine, id, &clone).await;
    assert_eq!(clone.git(&["show", &format!("{}:{FILE}", text(&job["commit"]))]), "half");
    assert_eq!(commit_count(remote), 1);
}

#[tokio::test]
async fn what_an_agent_wrote_before_its_time_was_up_is_kept() {
    let engine = Engine::builder().env("PANTHEON_FLOW_TIMEOUT_SECS", "12").start().await;
    let remote = engine.remote("app");
    engine.model.script([Step::write(FILE, "half"), Step::text("Never").hold_after(0)]);

    let problem = run(&engine, &remote, json!({})).await.problem("timed_out");

    assert_kept(&engine, &remote, &problem).await;
}

#[tokio::test]
async fn so_is_what_it_wrote_before_its_turns_or_the_provider_ran_out() {
    let engine = Engine::start().await;
    let remote = engine.remote("app");

    for (then, code) in [
        (Step::tool("Glob", json!({ "pattern": "*" })), "agent_failed"),
        (Step::error(529, "Overloaded"), "model_failed"),
    ] {
        engine.model.script([Step::write(FILE, "half"), then]);
        let problem = run(&engine, &remote, json!({})).await.problem(code);
        assert_kept(&engine, &remote, &problem).await;
    }
}

#[tokio::test]
async fn only_commits_that_are_on_no_remote_are_listed_as_kept() {
    let engine = Engine::start().await;
    let remote = engine.remote("app");
    engine.model.script([Step::error(401, "invalid x-api-key")]);

    let dry_run = run(&engine, &remote, json!({ "strategy": "template", "dryRun": true })).await.ok();
    run(&engine, &remote, json!({})).await.problem("model_key_refused");
    run(&engine, &remote, json!({ "strategy": "template" })).await.ok();

    assert_eq!(engine.api.get("/jobs?kept=true").await.ok()["jobs"], json!([dry_run]));
}
