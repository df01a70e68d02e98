//! Flows that cannot be done: each names its cause, and changes nothing.

use scripted_model::Step;
use serde_json::json;

use super::{FILE, ROUTE, assert_mentions, commit_count, run};
use crate::harness::{Engine, Reply, eventually};

#[tokio::test]
async fn a_bad_request_is_refused_before_there_is_a_job() {
    let engine = Engine::start().await;
    let remote = engine.remote("app");
    let root = engine.root().display();

    for (fields, code, words) in [
        (json!({ "command": "scaffold:servise" }), "unknown_command", "scaffold:service"),
        (json!({ "args": ["../x"] }), "invalid_request", "../x"),
        (json!({ "args": ["--upload-pack=touch x"] }), "invalid_request", "--upload-pack"),
        (json!({ "args": [] }), "invalid_request", "NAME"),
        (json!({ "args": "api" }), "invalid_request", "args"),
        (json!({ "lang": "cobol" }), "invalid_request", "cobol"),
        (json!({ "instruction": "x".repeat(40_000) }), "too_large", "32 KiB"),
        (json!({ "branch": "--upload-pack=x" }), "invalid_request", "branch name"),
        (json!({ "newBranch": "../x" }), "invalid_request", "branch name"),
        (json!({ "author": { "name": "A\nB", "email": "a@example.test" } }), "invalid_request", "author"),
        (json!({ "repoUrl": null }), "invalid_request", "repoUrl"),
        (json!({ "repoUrl": "--upload-pack=touch x" }), "invalid_request", "URL"),
        (json!({ "repoUrl": format!("file://{root}/remotes/../clones/app-seed") }), "invalid_request", ".."),
        (
            json!({ "repoUrl": format!("file://{root}/clones/app-seed") }),
            "remote_not_allowed",
            "PANTHEON_REPOS",
        ),
        (
            json!({ "repoUrl": "https://me:hunter2@127.0.0.1:1/app" }),
            "remote_not_allowed",
            "https://127.0.0.1:1/app",
        ),
    ] {
        let reply = run(&engine, &remote, fields).await;
        assert_mentions(&reply.problem(code), words);
        assert!(reply.status < 500 && !reply.text().contains("hunter2"), "{}", reply.text());
    }
    Reply::to(engine.api.request("POST", ROUTE).body("{\"command\":")).await.problem("invalid_request");
    assert_eq!(engine.api.get("/jobs").await.ok()["jobs"], json!([]));
}

#[tokio::test]
async fn what_the_remote_rules_out_is_found_before_the_model_is_paid() {
    let engine = Engine::start().await;
    let remote = engine.remote("app");
    let clone = remote.clone_as("mine");
    clone.commit_file("services/taken/main.py", "mine\n");
    clone.git(&["push"]);

    for (fields, code, words) in [
        (json!({ "branch": "mian" }), "branch_not_found", "mian"),
        (json!({ "newBranch": "main" }), "branch_exists", "main"),
        (json!({ "args": ["taken"] }), "change_refused", "services/taken"),
        (json!({ "repoUrl": format!("{}-gone", remote.url()) }), "remote_failed", "app.git-gone"),
    ] {
        assert_mentions(&run(&engine, &remote, fields).await.problem(code), words);
    }
    assert!(engine.model.requests().is_empty());
}

#[tokio::test]
async fn a_failure_after_the_first_file_leaves_nothing_behind() {
    let mut engine = Engine::builder().start().await;
    let remote = engine.remote("app");
    let leaves_nothing = async |engine: &Engine| {
        let scratch = || std::fs::read_dir(engine.root().join("data/scratch")).unwrap().count();
        eventually("all is cleared", async || {
            (engine.processes().is_empty() && scratch() == 0).then_some(())
        })
        .await;
        assert_eq!(commit_count(&remote), 1);
    };

    for (second, code) in [
        (Step::error(401, "invalid x-api-key"), "model_key_refused"),
        (Step::error(529, "Overloaded"), "model_failed"),
        (Step::text("Never").stop_reason("max_tokens"), "model_failed"),
    ] {
        engine.model.script([Step::write(FILE, "half"), second]);
        run(&engine, &remote, json!({})).await.problem(code);
        leaves_nothing(&engine).await;
    }

    engine.terminate().await;
    engine.set_env("PANTHEON_FLOW_TIMEOUT_SECS", "3");
    engine.serve().await;
    engine.model.script([Step::write(FILE, "half"), Step::text("Never").hold_after(0)]);
    assert_mentions(
        &run(&engine, &remote, json!({})).await.problem("timed_out"),
        "PANTHEON_FLOW_TIMEOUT_SECS",
    );
    leaves_nothing(&engine).await;
}
