//! A git server that takes the connection and then says nothing.

use std::net::TcpListener;

use super::*;

/// The system accepts connections for a listener, and nobody reads them.
fn with_silent_server(builder: Builder) -> (Builder, TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/team/app.git", listener.local_addr().unwrap());
    (builder.also_allowing(&url), listener, url)
}

#[tokio::test]
async fn a_fetch_or_a_push_that_hangs_fails_clearly_and_the_next_job_works() {
    let (builder, _server, url) = with_silent_server(Engine::builder());
    let engine = builder.env("PANTHEON_REMOTE_SILENCE_SECS", "4").start().await;
    let remote = engine.remote("app");
    hook(&remote, "pre-receive", "[ -e go-on ] || exec sleep 600");
    let flows = [template(&url, "api"), template(&remote.url(), "api")];

    let (fetch, push) = tokio::join!(engine.api.post(FLOW, &flows[0]), engine.api.post(FLOW, &flows[1]));

    for problem in [&fetch, &push].map(|reply| reply.problem("remote_failed")) {
        assert_mentions(&problem["detail"], "gave no answer in 4 seconds");
        assert_mentions(&problem["hint"], "PANTHEON_REMOTE_SILENCE_SECS");
    }
    assert_mentions(&push.problem("remote_failed")["hint"], "gods apply");
    assert_eq!(push.problem("remote_failed")["pushInDoubt"], "main");
    assert_eq!(fetch.problem("remote_failed").get("pushInDoubt"), None);
    eventually("no git is left", async || engine.processes().is_empty().then_some(())).await;
    write(&remote.path().join("go-on"), "");
    assert_landed_once(&engine.api.post(FLOW, &flows[1]).await.ok(), &remote);
}

#[tokio::test]
async fn a_push_to_the_job_branch_that_hangs_stays_in_the_record() {
    let engine = Engine::builder().env("PANTHEON_REMOTE_SILENCE_SECS", "4").start().await;
    let remote = engine.remote("app");
    hook(&remote, "update", "[ $1 = refs/heads/main ] || exec sleep 600; echo Closed.; exit 1");

    let id = submit(&engine.api, &template(&remote.url(), "api")).await;

    let job = engine.api.finished_job(&id).await;
    assert_eq!(job["error"]["pushInDoubt"], format!("pantheon/{id}"));
    assert_mentions(&job["divertedReason"], "Closed.");
}

#[tokio::test]
async fn a_remote_that_hangs_holds_up_no_job_on_another() {
    let (builder, _server, url) = with_silent_server(Engine::builder());
    let engine = builder.env("PANTHEON_WORKERS", "1").start().await;
    let remote = engine.remote("app");
    let stuck = submit(&engine.api, &template(&url, "api")).await;

    assert_landed_once(&engine.api.post(FLOW, &template(&remote.url(), "api")).await.ok(), &remote);

    assert_eq!(engine.api.get(&format!("/jobs/{stuck}")).await.ok()["status"], "running");
}
