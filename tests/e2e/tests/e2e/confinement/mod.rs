//! What an agent can reach, and how much it can use. Every target is one that the test made.

mod canaries;
mod doors;
mod launcher;
mod layers;
mod limits;
mod modes;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::flows::{request, text};
use crate::harness::{Engine, Output, Process, Reply, Repo, command, eventually};

const FLOW: &str = "/execute/git-flow";

async fn run_flow(engine: &Engine, remote: &Repo) -> Reply {
    engine.api.post(FLOW, &request(&remote.url(), json!({}))).await
}

/// Queues a flow, and returns its job's id once the model has been asked.
async fn start_flow(engine: &Engine, remote: &Repo) -> String {
    let call = engine.api.request("POST", FLOW).header("prefer", "respond-async");
    let job = Reply::to(call.json(&request(&remote.url(), json!({})))).await.json(202);
    engine.model.request(0).await;
    text(&job["jobId"]).to_owned()
}

async fn edit(engine: &Engine) -> Reply {
    let request = json!({ "command": "refactor", "filePath": "a.py", "code": "x = 1\n" });
    engine.api.post("/execute/interactive-diff", &request).await
}

async fn check(engine: &Engine, name: &str) -> Value {
    let status = engine.api.get("/status").await.ok();
    status["checks"].as_array().unwrap().iter().find(|check| check["name"] == name).unwrap().clone()
}

/// The processes with file tools, once there are that many and each has become claude.
async fn flow_agents(engine: &Engine, count: usize) -> Vec<Process> {
    let program = claude(engine);
    let is_agent =
        |it: &Process| it.arguments.starts_with(utf8(&program)) && it.arguments.contains("--safe-mode");
    eventually("the agents run", async || {
        let agents: Vec<_> = engine.processes().into_iter().filter(is_agent).collect();
        (agents.len() == count).then_some(agents)
    })
    .await
}

fn checkout_of(agent: &Process) -> PathBuf {
    std::fs::read_link(format!("/proc/{}/cwd", agent.pid)).unwrap()
}

/// A field of `/proc/PID/status`.
fn status_of(process: &Process, field: &str) -> String {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.pid)).unwrap();
    status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':')).unwrap().trim().to_owned()
}

/// The pinned claude, as the engine is given it.
fn claude(engine: &Engine) -> PathBuf {
    let command = engine.command(&[]);
    command.get_envs().find(|(name, _)| *name == "PANTHEON_CLAUDE_BIN").unwrap().1.unwrap().into()
}

/// Builds a C program in `folder`, for the system calls that safe Rust cannot make.
fn compile(folder: &Path, name: &str, source: &str) -> PathBuf {
    let program = folder.join(name);
    Output::with_input(command("cc", folder).args(["-x", "c", "-", "-o"]).arg(&program), source).success();
    program
}

fn utf8(path: &Path) -> &str {
    path.to_str().unwrap()
}
