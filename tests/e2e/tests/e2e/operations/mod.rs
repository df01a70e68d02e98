//! What an admin sees of a running engine, and what odd requests do to it.

mod logs;
mod monitoring;
mod odd_requests;
mod samples;

use serde_json::{Value, json};

use crate::harness::{Api, Builder, Engine};

const EDIT: &str = "/execute/interactive-diff";
const FLOW: &str = "/execute/git-flow";
const NEW_CODE: &str = "```python\ntotal = 2\n```";

/// It needs no claude for an edit.
fn direct_engine() -> Builder {
    Engine::builder().env("PANTHEON_EDIT_BACKEND", "anthropic")
}

fn edit() -> Value {
    json!({"command": "refactor", "filePath": "a.py", "code": "total = 1\n"})
}

fn admin(engine: &Engine) -> Api {
    engine.api.with_token(engine.run(&["token", "create", "alice", "--admin"]).success().stdout.trim())
}
