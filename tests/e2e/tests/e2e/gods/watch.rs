//! `gods watch`.

use super::running::Running;
use super::{Desk, assert_says};
use crate::harness::eventually;

impl Desk {
    fn watch(&self) -> Running {
        Running::start(self.engine.gods_command(self.clone.path(), &["watch"]))
    }

    /// Has the project's test say `words`, and then do `next`.
    fn save(&self, words: &str, next: &str) {
        self.clone.write("check.sh", format!("echo {words} >&2; {next}\n"));
    }
}

#[tokio::test]
async fn with_docker_each_save_runs_again_and_stops_the_run_before_it() {
    let desk = Desk::with_sandbox().await;
    desk.clone.write(".gitignore", "*.log\n");
    desk.save("first", "exit 1");
    let gods = desk.watch();
    gods.shows("Waiting for a change").await;

    desk.save("second", "sleep 600");
    gods.shows("second").await;
    desk.clone.write("build.log", "ignored");
    desk.clone.commit("Change only .git");
    desk.save("third", "true");
    gods.shows("✓ test").await;
    gods.interrupt();

    let words = gods.ends().await.success().stderr;
    assert_says(&words, &["first", "✗ test", "Stopped the run", "third"]);
    assert_eq!(
        words.lines().filter(|line| line.starts_with("Changed")).collect::<Vec<_>>(),
        ["Changed: check.sh"; 2]
    );
    let expected = ["failed", "cancelled", "succeeded"];
    eventually("the runs have ended", async || (desk.runs().await == expected).then_some(())).await;
}

#[tokio::test]
async fn with_docker_a_run_that_the_engines_restart_broke_is_made_again() {
    let mut desk = Desk::with_sandbox().await;
    desk.save("before", "sleep 600");
    let gods = desk.watch();
    gods.shows("before").await;

    desk.engine.kill().await;
    gods.shows("runs again once it answers").await;
    desk.save("after", "true");
    desk.engine.serve().await;

    assert_says(&gods.shows("✓ test").await, &["after"]);
}

#[tokio::test]
async fn with_docker_the_limit_on_jobs_is_waited_out() {
    let mut desk = Desk::with_sandbox().await;
    desk.engine.terminate().await;
    desk.engine.set_env("PANTHEON_USER_JOBS_AT_ONCE", "1");
    desk.engine.serve().await;
    let other = ["run", "--", "sh", "-c", "echo $((6 * 7))nd >&2; sleep 600"];
    let other = Running::start(desk.engine.gods_command(desk.clone.path(), &other));
    other.shows("42nd").await;

    let gods = desk.watch();
    gods.shows("rate limit").await;
    other.interrupt();

    gods.shows("✓ test").await;
}

#[tokio::test]
async fn a_refused_run_does_not_end_the_watch_but_a_refused_token_does() {
    let desk = Desk::new().await;
    let gods = desk.watch();
    assert_says(&gods.shows("Waiting for a change").await, &["no sandbox"]);
    desk.clone.write("new.txt", "new\n");
    gods.shows("Changed: new.txt").await;

    let mut stranger = desk.engine.gods_command(desk.clone.path(), &["watch"]);
    stranger.env("PANTHEON_TOKEN", "unknown");
    assert_says(&Running::start(stranger).ends().await.exits(1).stderr, &["token"]);
}
