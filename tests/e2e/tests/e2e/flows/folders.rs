//! Flows in one folder of a larger repository.

use serde_json::json;

use super::{assert_mentions, run, writes_a_file};
use crate::harness::Engine;

#[tokio::test]
async fn the_model_gets_the_roots_rules_and_the_nearest_ones() {
    let engine = Engine::start().await;
    let remote = engine.remote("app");
    let clone = remote.clone_as("mine");
    for folder in [".", "teams", "teams/pay", "teams/shop"] {
        clone.write(&format!("{folder}/AGENTS.md"), format!("The rule of <{folder}>"));
    }
    clone.commit_file("teams/pay/api/main.py", "");
    clone.git(&["push"]);
    writes_a_file(&engine);

    run(&engine, &remote, json!({ "command": "generate:tests", "args": [], "path": "./teams//pay/api/" }))
        .await
        .ok();

    let request = engine.model.request(0).await;
    let heard = [".", "teams", "teams/pay", "teams/shop"]
        .map(|folder| request.heard(&format!("The rule of <{folder}>")));
    assert_eq!(heard, [true, false, true, false]);
}

#[tokio::test]
async fn a_service_is_made_in_the_folder_and_fits_the_workspace_above() {
    let engine = Engine::start().await;
    let remote = engine.remote("app");
    let clone = remote.clone_as("mine");
    clone.commit_file("Cargo.toml", "[workspace]\nmembers = [\"团队 a/*\"]\n");
    clone.git(&["push"]);

    let job = run(&engine, &remote, json!({ "strategy": "template", "path": "团队 a" })).await.ok();

    assert!(!remote.git(&["show", "main:团队 a/api/Cargo.toml"]).contains("[workspace]"));
    assert_mentions(&job["summary"], "Cargo.toml");
}

#[tokio::test]
async fn a_path_that_is_no_folder_of_the_repository_is_refused_before_the_model_is_paid() {
    let engine = Engine::start().await;
    let remote = engine.remote("app");

    for (path, code) in [
        ("../x", "invalid_request"),
        ("a/../../x", "invalid_request"),
        ("/etc", "invalid_request"),
        (".git/hooks", "invalid_request"),
        ("README.md", "change_refused"),
        ("README.md/below", "change_refused"),
    ] {
        run(&engine, &remote, json!({ "path": path })).await.problem(code);
    }
    assert!(engine.model.requests().is_empty());
}
