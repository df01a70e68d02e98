//! A job whose engine stops, freezes, dies, or loses its database.

use rustix::process::Signal;

use super::*;
use crate::gods::running::Running;

#[tokio::test]
async fn a_draining_replica_finishes_its_job_and_leaves_new_ones_to_the_others() {
    let postgres = Postgres::shared();
    let mut first = on(&postgres.new_database()).env("PANTHEON_DRAIN_SECS", "600").start().await;
    let (held, free) = (first.remote("held"), first.remote("free"));
    hold_pushes(&held);
    let running = submit(&first.api, &template(&held.url(), "api")).await;
    pushes(&held, 1).await;
    first.ask_to_stop();
    logs(&first, "Stopping").await;

    let late = submit(&first.api, &template(&free.url(), "api")).await;
    let second = first.replica().start().await;
    assert_landed_once(&first.api.finished_job(&late).await, &free);

    write(&held.path().join("go-on"), "");
    assert!(first.terminate().await.success());
    assert_landed_once(&second.api.get(&format!("/jobs/{running}")).await.ok(), &held);
}

#[tokio::test]
async fn a_job_is_handed_on_at_once_and_that_counts_as_no_crash() {
    let postgres = Postgres::shared();
    let url = postgres.new_database();
    let builder = on(&url).env("PANTHEON_DRAIN_SECS", "0").env("PANTHEON_LEASE_SECS", "3600");
    let mut engines = vec![builder.start().await];
    let remote = engines[0].remote("app");
    hold_pushes(&remote);
    let api = engines[0].api.clone();
    let flow = template(&remote.url(), "api");

    let (waiting, ()) = tokio::join!(api.post(FLOW, &flow), async {
        for stop in 0..2 {
            pushes(&remote, stop + 1).await;
            engines.push(engines[0].replica().start().await);
            assert!(engines[stop].terminate().await.success());
        }
    });

    let problem = waiting.problem("interrupted");
    assert_mentions(&problem["detail"], "goes on");
    write(&remote.path().join("go-on"), "");
    assert_landed_once(&engines[2].api.finished_job(text(&problem["jobId"])).await, &remote);
    assert_eq!(postgres.query(&url, "SELECT attempt, handed_back FROM jobs"), "3|2");
}

#[tokio::test]
async fn an_engine_that_wakes_after_its_lease_was_taken_changes_nothing() {
    let postgres = Postgres::shared();
    let url = postgres.new_database();
    let first = on(&url).env("PANTHEON_LEASE_SECS", "2").start().await;
    let remote = first.remote("app");
    let id = submit_and_hold(&first, &remote).await;

    // Frozen within a transaction, it would keep its locks for 20 seconds more.
    let busy =
        "SELECT COUNT(*) FROM pg_stat_activity WHERE datname = current_database() AND state LIKE 'idle in%'";
    first.signal(Signal::STOP);
    while postgres.query(&url, busy) != "0" {
        first.signal(Signal::CONT);
        tokio::time::sleep(std::time::Duration::from_millis(50)).await;
        first.signal(Signal::STOP);
    }
    first.model.release();
    let second = first.replica().env("PANTHEON_LEASE_SECS", "30").start().await;
    let job = second.api.finished_job(&id).await;
    first.signal(Signal::CONT);

    logs(&first, "Another attempt has taken over").await;
    assert_eq!(first.api.finished_job(&id).await, job);
    assert_landed_once(&job, &remote);
}

#[tokio::test]
async fn an_attempt_that_may_not_push_says_that_an_earlier_one_may_have() {
    let mut engine = Engine::start().await;
    let remote = engine.remote("app");
    hold_pushes(&remote);
    let id = submit(&engine.api, &template(&remote.url(), "api")).await;
    pushes(&remote, 1).await;

    engine.kill().await;
    write(&remote.path().join("go-on"), "");
    engine.run(&["user", "set", "alice", "--default-branch", "false"]).success();
    engine.serve().await;

    let job = engine.api.finished_job(&id).await;
    assert_mentions(&job["message"], "may not push to main");
    assert_mentions(&job["message"], "cannot tell whether the push to main arrived");
    let shown = engine.gods(engine.root(), &["logs", &id]).stdout;
    assert!(shown.contains("may have been pushed to main") && !shown.contains("not pushed"), "{shown}");
}

#[tokio::test]
async fn a_job_that_keeps_stopping_its_engine_after_its_push_ends_and_says_that_it_has_pushed() {
    let postgres = Postgres::shared();
    let url = postgres.new_database();
    let mut engine = on(&url).start().await;
    let remote = engine.remote("app");
    let ends = HeldEnds::in_database(&postgres, &url);
    let id = submit(&engine.api, &template(&remote.url(), "api")).await;
    ends.kill_at_the_first(&mut engine).await;

    postgres.query(&url, "UPDATE jobs SET attempt = 6");
    engine.serve().await;

    let job = engine.api.finished_job(&id).await;
    assert_eq!((text(&job["error"]["code"]), &job["pushed"]), ("interrupted", &json!(true)));
    assert_mentions(&job["error"]["hint"], "Its push has arrived");
    assert_eq!(jobs_in(&remote), [id]);
}

#[tokio::test]
async fn a_dead_engines_push_that_still_locks_the_branch_is_waited_for() {
    let mut engine = Engine::start().await;
    let remote = engine.remote("app");
    hook(&remote, "pre-receive", "echo >> pushes");
    hook(
        &remote,
        "reference-transaction",
        "[ $1 = prepared ] && grep -q heads/main || exit 0; : > locked; until [ -e go-on ]; do sleep 0.05; done",
    );
    let id = submit(&engine.api, &template(&remote.url(), "api")).await;
    eventually("the branch is locked", async || remote.path().join("locked").exists().then_some(())).await;

    engine.kill().await;
    engine.serve().await;
    // The orphan's, one that met its lock, and one more.
    pushes(&remote, 3).await;
    write(&remote.path().join("go-on"), "");

    assert_landed_once(&engine.api.finished_job(&id).await, &remote);
    assert_eq!(remote.git(&["branch", "--format=%(refname:short)"]), "main");
}

#[tokio::test]
#[ignore = "it waits for the engine's patience with its database to end"]
async fn a_job_and_its_follower_outlast_a_long_outage_of_the_database() {
    let mut postgres = Postgres::start();
    let engine = on(&postgres.new_database()).start().await;
    let remote = engine.remote("app");
    let id = submit_and_hold(&engine, &remote).await;
    let follower = Running::on_terminal(engine.gods_command(engine.root(), &["logs", &id]));
    follower.shows("Fetching").await;

    postgres.crash();
    engine.model.release();
    let problem = engine.api.get("/jobs").await.problem("storage_unavailable");
    assert_mentions(&problem["hint"], "check the database");
    logs(&engine, "will be taken up again").await;
    postgres.serve();

    follower.ends().await.success();
    assert_landed_once(&engine.api.finished_job(&id).await, &remote);
    assert!(!engine.log().contains(test_postgres::PASSWORD));
}
