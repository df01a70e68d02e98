//! Remotes on a network: a real sshd, and git's own HTTP backend behind TLS.

mod git_server;
pub mod gitea;
mod github_app;
mod https;
mod proxy;
mod relay;
mod ssh;
pub mod tls;

use serde_json::{Value, json};

use crate::flows::request;
use crate::harness::{Engine, Reply};

async fn scaffold(engine: &Engine, url: &str, name: &str) -> Reply {
    engine
        .api
        .post("/execute/git-flow", &request(url, json!({ "args": [name], "strategy": "template" })))
        .await
}

/// The checks of that name, after the engine has tried what they are about.
async fn diagnosis(engine: &Engine, name: &str) -> Vec<Value> {
    let status = engine.api.get("/diagnosis").await.ok();
    status["checks"].as_array().unwrap().iter().filter(|check| check["name"] == name).cloned().collect()
}

async fn restart_with(engine: &mut Engine, variables: &[(&str, &str)]) {
    engine.terminate().await;
    for (name, value) in variables {
        engine.set_env(name, value);
    }
    engine.serve().await;
}

/// Nothing that the engine wrote down holds the secret.
#[track_caller]
fn assert_not_recorded(engine: &Engine, secret: &str) {
    assert!(!engine.log().contains(secret));
    let mut search = crate::harness::command("grep", engine.root());
    crate::harness::Output::of(search.args(["-rqF", "--exclude-dir=scratch", "--", secret, "data"])).exits(1);
}
