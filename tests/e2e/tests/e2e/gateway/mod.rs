//! The gateway, through the real claude. What it refuses, and how it counts, is tested in `pantheon-model`.

mod admission;
mod budgets;
mod retries;

use scripted_model::Step;
use serde_json::{Value, json};

use crate::flows::{assert_mentions, request, text};
use crate::harness::{Api, Engine, MODEL_KEY, Reply, Repo};

const FLOW: &str = "/execute/git-flow";
const MODEL: &str = "claude-sonnet-5-6";
const REPLY: &str = "```python\nx = 2\n```";

async fn edit(api: &Api) -> Reply {
    let request = json!({ "command": "refactor", "filePath": "a.py", "code": "x = 1\n" });
    api.post("/execute/interactive-diff", &request).await
}

async fn flow(engine: &Engine, remote: &Repo) -> Reply {
    engine.api.post(FLOW, &request(&remote.url(), json!({}))).await
}

fn models_asked(engine: &Engine) -> Vec<Value> {
    engine.model.requests().iter().map(|request| request.body["model"].clone()).collect()
}
