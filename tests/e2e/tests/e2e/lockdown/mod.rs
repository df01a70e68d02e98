//! A model that does as it is told, and users who must stay apart. Confinement and the gateway have their own suites.

mod audit;
mod grants;
mod leaks;
mod limits;
mod reloading;
mod secrets;
mod tokens;

use scripted_model::Step;
use serde_json::{Value, json};

use crate::flows::{assert_mentions, text};
use crate::harness::{Api, Engine, Events, Reply, Repo};

const EDIT: &str = "/execute/interactive-diff";
const FLOW: &str = "/execute/git-flow";
const CODE: &str = "x = 1\n";

/// Made up, and in pieces so that no scanner takes it for real.
pub fn github_token() -> String {
    ["ghp", "_", "R4tN8vXe2LqW7cZm5KdY9hBs3JfU6aGp1ToV"].concat()
}

fn with(mut request: Value, fields: Value) -> Value {
    request.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    request
}

fn edit_request(fields: Value) -> Value {
    with(json!({ "command": "refactor", "filePath": "a.py", "code": CODE }), fields)
}

async fn edit(api: &Api, fields: Value) -> Reply {
    api.post(EDIT, &edit_request(fields)).await
}

pub fn flow_request(remote: &Repo, fields: Value) -> Value {
    with(json!({ "command": "scaffold:feature", "args": ["a feature"], "repoUrl": remote.url() }), fields)
}

pub async fn flow(api: &Api, remote: &Repo, fields: Value) -> Reply {
    api.post(FLOW, &flow_request(remote, fields)).await
}

fn replies(engine: &Engine, code: &str) {
    engine.model.says(format!("```python\n{code}```"));
}

pub fn writes(engine: &Engine, path: &str, contents: &str) {
    engine.model.script([Step::write(path, contents), Step::text("Done.")]);
}

pub fn remote_with(engine: &Engine, files: &[(&str, &str)]) -> Repo {
    let remote = engine.empty_remote("app", "main");
    let seed = remote.clone_as("seed");
    files.iter().for_each(|(path, contents)| seed.write(path, contents));
    seed.git(&["add", "--force", "--all"]);
    seed.commit("Begin");
    seed.git(&["push", "origin", "HEAD:main"]);
    remote
}

fn relay_url(api: &Api, remote: &Repo) -> String {
    format!("{}/git/{}", api.url.replace("://", &format!("://any:{}@", api.token)), remote.url())
}

pub fn commit_count(remote: &Repo) -> String {
    remote.git(&["rev-list", "--count", "--all"])
}

/// The job and its log, as its user can get them.
pub async fn all_about(api: &Api, job: &str) -> String {
    format!("{:?}", Events::of(api.request("GET", &format!("/jobs/{job}/events"))).await.rest().await)
}

/// The audit log's entries of one kind.
pub fn audited(engine: &Engine, event: &str) -> Vec<Value> {
    let export = engine.run(&["audit", "export"]).success().stdout;
    let entries = export.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["entry"].take());
    entries.filter(|entry| entry["event"] == event).collect()
}

/// The engine's log, and its database with what is not yet checkpointed.
fn all_that_is_kept(engine: &Engine) -> String {
    let read = |name| std::fs::read(engine.root().join("data").join(name)).unwrap_or_default();
    engine.log() + &String::from_utf8_lossy(&[read("pantheon.db"), read("pantheon.db-wal")].concat())
}
