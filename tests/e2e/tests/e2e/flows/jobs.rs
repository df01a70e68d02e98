//! A flow as a job: following it, stopping it, and what a restart does to it.

use serde_json::json;

use super::{
    ROUTE, assert_mentions, commit_count, hook, request, run, submit, submit_and_hold, text, writes_a_file,
};
use crate::harness::{Engine, Events, Reply, eventually, write};

#[tokio::test]
async fn the_event_stream_can_be_left_and_rejoined() {
    let engine = Engine::start().await;
    let id = submit_and_hold(&engine, &engine.remote("app"), json!({})).await;
    let events = || engine.api.request("GET", &format!("/jobs/{id}/events"));

    let first = Events::of(events()).await.until("step").await;
    engine.model.release();
    let rest = Events::of(events().header("last-event-id", first.id.as_deref().unwrap())).await.rest().await;

    let ids: Vec<_> = std::iter::once(&first).chain(&rest).map(|event| event.id.clone().unwrap()).collect();
    assert_eq!(ids, (1..=ids.len()).map(|number| number.to_string()).collect::<Vec<_>>());
    assert_eq!(rest.last().unwrap().data["job"], engine.api.finished_job(&id).await);
    assert!(Events::of(events().header("last-event-id", ids.last().unwrap())).await.rest().await.is_empty());
}

#[tokio::test]
async fn cancelling_stops_the_model_and_a_queued_job_never_starts() {
    let engine = Engine::builder().env("PANTHEON_WORKERS", "1").start().await;
    let remote = engine.remote("app");
    let running = submit_and_hold(&engine, &remote, json!({})).await;
    let queued = submit(&engine, &remote, json!({})).await;
    assert_eq!(engine.api.get(&format!("/jobs/{queued}")).await.ok()["status"], "queued");

    for id in [queued, running] {
        engine.api.post(&format!("/jobs/{id}/cancel"), &json!({})).await.ok();
        assert_eq!(engine.api.finished_job(&id).await["status"], "cancelled");
    }

    engine.model.disconnect(0).await;
    eventually("claude is gone", async || engine.processes().is_empty().then_some(())).await;
    assert_eq!((engine.model.requests().len(), commit_count(&remote)), (1, 1));
}

#[tokio::test]
async fn another_users_job_does_not_exist() {
    let engine = Engine::start().await;
    let job = run(&engine, &engine.remote("app"), json!({ "strategy": "template" })).await.ok();
    let (id, bob) = (text(&job["jobId"]), engine.api_for("bob"));

    for (method, tail) in [("GET", ""), ("GET", "/events"), ("POST", "/cancel"), ("POST", "/pack")] {
        Reply::to(bob.request(method, &format!("/jobs/{id}{tail}")).json(&json!({})))
            .await
            .problem("not_found");
    }
    assert_eq!(bob.get("/jobs").await.ok()["jobs"], json!([]));
    assert_eq!(engine.api.get("/jobs").await.ok()["jobs"], json!([job]));
}

#[tokio::test]
async fn a_repeated_idempotency_key_gives_the_same_job() {
    let engine = Engine::start().await;
    let remote = engine.remote("app");
    let send = |name: &str| {
        let body = request(&remote.url(), json!({ "args": [name], "strategy": "template" }));
        Reply::to(engine.api.request("POST", ROUTE).header("idempotency-key", "once").json(&body))
    };

    let (first, second) = tokio::join!(send("api"), send("api"));

    assert_eq!(first.ok(), second.ok());
    send("other").await.problem("idempotency_conflict");
    assert_eq!(commit_count(&remote), 2);
}

#[tokio::test]
async fn a_job_that_a_crash_interrupted_is_done_after_the_restart() {
    let mut engine = Engine::start().await;
    let remote = engine.remote("app");
    let id = submit_and_hold(&engine, &remote, json!({})).await;
    let agents = engine.processes();

    engine.kill().await;
    writes_a_file(&engine);
    engine.serve().await;

    assert_eq!(engine.api.finished_job(&id).await["status"], "succeeded");
    assert_eq!(commit_count(&remote), 2);
    assert_eq!(std::fs::read_dir(engine.root().join("tmp")).unwrap().count(), 1);
    assert!(!agents.is_empty());
    eventually("the first claude is gone", async || {
        (!agents.iter().any(|agent| agent.is_running())).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_crash_around_the_push_costs_no_second_commit_and_no_second_model_run() {
    // The first hook stops the push before the branch moves, and the second after.
    for name in ["pre-receive", "post-receive"] {
        let mut engine = Engine::start().await;
        let remote = engine.remote("app");
        let (reached, go_on) = (remote.path().join("reached"), remote.path().join("go-on"));
        hook(
            &remote,
            name,
            "[ -e reached ] && exit 0; : > reached; until [ -e go-on ]; do sleep 0.05; done; exit 1",
        );
        writes_a_file(&engine);
        let id = submit(&engine, &remote, json!({})).await;
        eventually("the push is under way", async || reached.exists().then_some(())).await;
        let recorded = engine.api.get(&format!("/jobs/{id}")).await.ok()["commit"].clone();

        engine.kill().await;
        write(&go_on, "");
        std::fs::remove_dir_all(engine.root().join("data/cache")).unwrap();
        engine.serve().await;

        let job = engine.api.finished_job(&id).await;
        assert_eq!(
            (text(&job["status"]), text(&job["branch"]), &job["commit"]),
            ("succeeded", "main", &recorded)
        );
        assert_eq!(remote.git(&["rev-parse", "main"]), recorded);
        assert_eq!((commit_count(&remote), engine.model.requests().len()), (2, 2));
    }
}

#[tokio::test]
async fn a_graceful_stop_lets_a_running_job_finish() {
    let mut engine = Engine::builder().env("PANTHEON_WARM_AGENTS", "1").start().await;
    let remote = engine.remote("app");
    submit_and_hold(&engine, &remote, json!({})).await;
    let agents = engine.processes();

    engine.ask_to_stop();
    eventually("the engine drains", async || engine.log().contains("Stopping").then_some(())).await;
    engine.model.release();

    assert!(engine.terminate().await.success());
    assert_eq!(commit_count(&remote), 2);
    eventually("no claude is left", async || (!agents.iter().any(|agent| agent.is_running())).then_some(()))
        .await;
    assert_eq!(std::fs::read_dir(engine.root().join("tmp")).unwrap().count(), 0);
}

#[tokio::test]
async fn a_second_engine_leaves_the_first_ones_data_alone() {
    let engine = Engine::start().await;
    let id = submit_and_hold(&engine, &engine.remote("app"), json!({})).await;

    assert_mentions(&json!(engine.run(&["serve"]).exits(1).stderr), "Another engine is using");

    engine.model.release();
    assert_eq!(engine.api.finished_job(&id).await["status"], "succeeded");
}
