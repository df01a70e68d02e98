//! The watchdog. Its time limit is tested with the edits and the flows.

use rustix::fs::{CWD, Mode, mkfifoat};
use scripted_model::Step;
use serde_json::{Value, json};

use super::{checkout_of, edit, flow_agents, run_flow, start_flow, status_of};
use crate::flows::assert_mentions;
use crate::harness::{Engine, Process, eventually};

const FIRST: &str = "services/api/main.py";

#[track_caller]
fn assert_stopped(problem: &Value, deed: &str, setting: &str) {
    assert_mentions(&problem["detail"], deed);
    assert_mentions(&problem["hint"], setting);
}

async fn assert_work_is_kept(engine: &Engine) {
    let job = &engine.api.get("/jobs?kept=true").await.ok()["jobs"][0];
    assert_eq!((&job["status"], &job["partial"]), (&json!("failed"), &json!(true)), "{job}");
    assert_mentions(job, FIRST);
}

async fn all_end(processes: &[Process]) {
    eventually("they have ended", async || (!processes.iter().any(Process::is_running)).then_some(())).await;
}

/// Has claude start a search that never ends, and returns the job's id.
async fn start_endless_search(engine: &Engine) -> String {
    let search = Step::tool("Grep", json!({ "pattern": "x" }));
    engine.model.script([Step::write(FIRST, "half").hold_after(0), search]);
    let id = start_flow(engine, &engine.remote("app")).await;
    let checkout = checkout_of(&flow_agents(engine, 1).await[0]);
    mkfifoat(CWD, checkout.join(".ignore"), Mode::RUSR | Mode::WUSR).unwrap();
    engine.model.release();
    id
}

#[tokio::test]
async fn too_much_memory() {
    let engine = Engine::builder().env("PANTHEON_AGENT_MEMORY_MB", "4").start().await;
    engine.model.script([Step::text("Never").hold_after(0)]);

    let problem = edit(&engine).await.problem("agent_failed");

    assert_stopped(&problem, "over 4 MB of memory", "PANTHEON_AGENT_MEMORY_MB");
    all_end(&engine.processes()).await;
}

#[tokio::test]
async fn too_many_processes() {
    let engine = Engine::builder().env("PANTHEON_AGENT_PROCESSES", "1").start().await;

    let job = engine.api.finished_job(&start_endless_search(&engine).await).await;

    assert_stopped(&job["error"], "more processes than the 1 allowed", "PANTHEON_AGENT_PROCESSES");
    assert_work_is_kept(&engine).await;
}

#[tokio::test]
async fn a_search_stays_in_its_agents_group_and_ends_with_it() {
    let engine = Engine::start().await;
    let id = start_endless_search(&engine).await;
    let is_search = |it: &Process| it.arguments.starts_with("rg ") && !it.arguments.contains("--version");
    let search = eventually("a search runs", async || engine.processes().into_iter().find(is_search)).await;
    assert_eq!(status_of(&search, "NSpgid"), status_of(&search, "PPid"));

    engine.api.post(&format!("/jobs/{id}/cancel"), &json!({})).await;

    all_end(&[search]).await;
}

#[tokio::test]
async fn too_much_output_or_too_long_a_line() {
    let engine = Engine::builder().env("PANTHEON_AGENT_OUTPUT_MB", "1").start().await;
    let remote = engine.remote("app");
    let chatter =
        |bytes: usize| Step::text("word ".repeat(bytes / 5)).and_tool("Glob", json!({ "pattern": "*" }));

    for (then, deed) in
        [(chatter(50_000), "over 1 MB of output"), (chatter(300_000), "a line of over 256 kB")]
    {
        engine.model.script([Step::write(FIRST, "half"), then]);
        let problem = run_flow(&engine, &remote).await.problem("agent_failed");
        assert_stopped(&problem, deed, "PANTHEON_AGENT_OUTPUT_MB");
        assert_work_is_kept(&engine).await;
    }
}

#[tokio::test]
async fn too_much_written_though_a_large_checkout_is_fine() {
    let engine = Engine::builder().env("PANTHEON_AGENT_DISK_MB", "1").start().await;
    let remote = engine.remote("app");
    let clone = remote.clone_as("mine");
    clone.commit_file("large.txt", "a line\n".repeat(400_000));
    clone.git(&["push"]);
    // A short call that writes much.
    let inflate =
        json!({ "file_path": FIRST, "old_string": "a", "new_string": "b".repeat(1000), "replace_all": true });
    let write = || Step::write(FIRST, &"a\n".repeat(1500));

    for last in [Step::text("Never").hold_after(0), Step::text("Done.")] {
        engine.model.script([write(), Step::tool("Edit", inflate.clone()), last]);
        let problem = run_flow(&engine, &remote).await.problem("agent_failed");
        assert_stopped(&problem, "over 1 MB to its folder", "PANTHEON_AGENT_DISK_MB");
        assert_work_is_kept(&engine).await;
    }
    engine.model.script([write(), Step::text("Done.")]);
    run_flow(&engine, &remote).await.ok();
}

#[tokio::test]
async fn an_agent_dumps_no_core_and_dies_with_the_engine() {
    let mut engine = Engine::builder().env("PANTHEON_WARM_AGENTS", "1").start().await;
    let agents = flow_agents(&engine, 1).await;
    let limits = std::fs::read_to_string(format!("/proc/{}/limits", agents[0].pid)).unwrap();
    let core = limits.lines().find_map(|line| line.strip_prefix("Max core file size")).unwrap();
    assert!(core.split_whitespace().take(2).all(|bytes| bytes == "0" || bytes == "1"), "{core}");
    // With its input held open, claude has no reason of its own to end.
    let _input = std::fs::File::options().write(true).open(format!("/proc/{}/fd/0", agents[0].pid)).unwrap();

    engine.kill().await;

    all_end(&agents).await;
}
