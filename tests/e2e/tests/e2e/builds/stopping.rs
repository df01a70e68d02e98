//! Builds that are cancelled, or whose engine goes away.

use super::*;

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

#[tokio::test]
async fn a_build_whose_replica_stops_in_mid_task_goes_on_at_another() {
    let postgres = test_postgres::Postgres::shared();
    let builder = crate::replicas::on(&postgres.new_database()).env("PANTHEON_DRAIN_SECS", "0");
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
