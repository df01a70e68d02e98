//! Builds that are cancelled, or whose engine goes away.

use test_postgres::Postgres;

use super::*;
use crate::replicas::{HeldEnds, on};

const CHAIN: [(&str, &str); 3] = [("a", "files: []"), ("b", "depends_on: [a]"), ("c", "depends_on: [b]")];

fn hold_b(yard: &Yard) {
    yard.script(&["a", "c"], [("b", Step::write("b.txt", "b").hold_after(0))]);
}

#[tokio::test]
async fn a_cancelled_build_keeps_what_is_done_and_shows_the_way_on() {
    let yard = Yard::at(Engine::start().await, &CHAIN);
    hold_b(&yard);
    let terminal = Running::on_terminal(yard.command(&[]));
    terminal.shows("1 of 3 tasks done").await;
    yard.has_started("b", 1).await;
    assert!(yard.build(&[]).exits(2).stderr.contains("still running"));

    terminal.interrupt();
    let shown = terminal.ends().await.exits(1).stderr;

    assert!(shown.contains("1 of 3 tasks done, 2 stopped"), "{shown}");
    assert_eq!([history(&yard.remote, "main"), history(&yard.clone, "main")], [["a"], ["a"]]);
}

#[tokio::test]
async fn a_local_build_goes_on_after_a_crash_and_after_a_stop() {
    let mut yard = Yard::at(Engine::start().await, &CHAIN);
    hold_b(&yard);
    yard.build(&["--local", "--detach"]).success();
    yard.has_started("b", 1).await;
    yard.engine.kill().await;
    yard.engine.serve().await;
    yard.has_started("b", 2).await;
    yard.engine.ask_to_stop();
    eventually("it drains", async || yard.engine.log().contains("Stopping").then_some(())).await;
    yard.engine.model.release();
    yard.engine.terminate().await;
    assert_eq!(yard.starts("c"), 0);

    yard.engine.serve().await;
    yard.build(&["--resume"]).success();

    assert_eq!(history(&yard.clone, "main"), ["a", "b", "c"]);
    assert_eq!(
        (["a", "b", "c"].map(|id| yard.starts(id)), files(&yard.remote, "main").as_str()),
        ([1, 2, 1], "")
    );
}

#[tokio::test]
async fn a_push_that_arrived_as_the_engine_died_is_not_made_twice() {
    let mut yard = Yard::at(Engine::start().await, &CHAIN[..2]);
    let arrived = yard.remote.path().join("arrived");
    hook(&yard.remote, "post-receive", "[ -e arrived ] || { touch arrived; sleep 60; }");
    yard.script(&["a", "b"], []);
    yard.build(&["--detach"]).success();
    eventually("the push arrives", async || arrived.exists().then_some(())).await;

    yard.engine.kill().await;
    yard.engine.serve().await;
    yard.build(&["--resume"]).success();

    assert_eq!((history(&yard.remote, "main"), yard.starts("a")), (vec!["a".to_owned(), "b".to_owned()], 1));
}

/// A build of the task `a`, whose engine has died after recording the task's push. Gives the build's id too.
async fn killed_after_a_push(postgres: &Postgres, options: &[&str]) -> (Yard, String) {
    let url = postgres.new_database();
    let mut yard = Yard::at(on(&url).start().await, &CHAIN[..1]);
    yard.script(&["a"], []);
    let ends = HeldEnds::in_database(postgres, &url);
    let started = yard.build(&[options, &["--detach"]].concat()).success().json();
    ends.kill_at_the_first(&mut yard.engine).await;
    (yard, text(&started["jobId"]).to_owned())
}

#[tokio::test]
async fn a_pushed_task_that_someone_has_taken_back_is_not_pushed_again() {
    let postgres = Postgres::shared();
    for options in [&[][..], &["--branch-per-task"]] {
        let (mut yard, id) = killed_after_a_push(&postgres, options).await;
        let first = yard.clone.git(&["rev-parse", "HEAD"]);
        for branch in yard.remote.git(&["branch", "--format=%(refname)"]).lines() {
            yard.remote.git(&["update-ref", branch, &first]);
        }

        yard.engine.serve().await;

        assert_eq!(states(&yard.engine.api.finished_job(&id).await), "a:done", "{options:?}");
        assert!(history(&yard.remote, "--all").is_empty(), "{options:?}");
    }
}

#[tokio::test]
async fn a_pushed_task_is_done_though_its_build_cannot_go_on() {
    let postgres = Postgres::shared();
    let (mut yard, id) = killed_after_a_push(&postgres, &["--branch-per-task"]).await;
    let away = yard.engine.root().join("away");
    std::fs::rename(yard.remote.path(), &away).unwrap();

    yard.engine.serve().await;

    let job = yard.engine.api.finished_job(&id).await;
    assert_eq!((text(&job["status"]), &*states(&job), &job["pushed"]), ("failed", "a:done", &json!(true)));
    std::fs::rename(away, yard.remote.path()).unwrap();
    assert_eq!(history(&yard.remote, text(&job["tasks"][0]["branch"])), ["a"]);
    yard.build(&["--resume"]).success();
    assert_eq!(yard.starts("a"), 1);
}

#[tokio::test]
async fn a_build_whose_replica_stops_in_mid_task_goes_on_at_another() {
    let postgres = Postgres::shared();
    let builder = on(&postgres.new_database()).env("PANTHEON_DRAIN_SECS", "0");
    let mut yard = Yard::at(builder.env("PANTHEON_LEASE_SECS", "3600").start().await, &CHAIN);
    hold_b(&yard);
    yard.build(&["--detach"]).success();
    yard.has_started("b", 1).await;
    let other = yard.engine.replica().start().await;

    assert!(yard.engine.terminate().await.success());
    yard.engine.model.release();

    let id = other.api.get("/jobs").await.ok()["jobs"][0]["jobId"].take();
    assert_eq!(states(&other.api.finished_job(text(&id)).await), "a:done b:done c:done");
    assert_eq!(history(&yard.remote, "main"), ["a", "b", "c"]);
    assert_eq!(["a", "b", "c"].map(|id| yard.starts(id)), [1, 2, 1]);
}
