//! Limits on requests and jobs. Those on spending are tested with the gateway.

use super::*;

#[track_caller]
fn assert_limited(reply: &Reply, setting: &str) {
    let problem = reply.problem("rate_limited");
    assert_mentions(&problem["hint"], setting);
    assert_eq!(
        (reply.status, reply.headers["retry-after"].to_str().unwrap()),
        (429, &*problem["retryAfterSecs"].to_string())
    );
    assert!((1..=61).contains(&problem["retryAfterSecs"].as_u64().unwrap()), "{problem}");
}

#[tokio::test]
async fn a_burst_of_jobs_is_cut_off_at_the_users_limit() {
    let engine = Engine::builder().env("PANTHEON_USER_JOBS_AT_ONCE", "2").start().await;
    let remote = engine.remote("app");
    engine.model.script([Step::text("Nothing to do.").hold_after(0)]);
    let submit = async |api: &Api, key: usize| {
        let request =
            api.request("POST", FLOW).header("prefer", "respond-async").header("idempotency-key", key);
        Reply::to(request.json(&flow_request(&remote, json!({})))).await
    };

    let replies = futures_util::future::join_all((0..8).map(|key| submit(&engine.api, key))).await;

    let (taken, refused): (Vec<_>, Vec<_>) =
        replies.iter().enumerate().partition(|(_, reply)| reply.status == 202);
    assert_eq!(taken.len(), 2);
    refused.iter().for_each(|(_, reply)| assert_limited(reply, "PANTHEON_USER_JOBS_AT_ONCE"));
    assert_limited(&edit(&engine.api, json!({})).await, "PANTHEON_USER_JOBS_AT_ONCE");
    assert_eq!(submit(&engine.api, taken[0].0).await.text(), taken[0].1.text(), "a repeat is no new job");
    assert_eq!((audited(&engine, "job_started").len(), audited(&engine, "refused").len()), (2, 7));
    submit(&engine.api_for("bob"), 0).await.json(202);

    engine.model.release();
    engine.api.finished_job(text(&taken[0].1.json(202)["jobId"])).await;
    submit(&engine.api, 9).await.json(202);
    engine.run(&["audit", "verify"]).success();
}

#[tokio::test]
async fn jobs_and_requests_are_counted_by_the_minute() {
    let limits = Engine::builder()
        .env("PANTHEON_USER_JOBS_PER_MINUTE", "1")
        .env("PANTHEON_USER_REQUESTS_PER_MINUTE", "5");
    let engine = limits.start().await;
    let (remote, bob) = (engine.remote("app"), engine.api_for("bob"));
    let scaffold =
        || json!({ "command": "scaffold:service", "args": ["api"], "strategy": "template", "dryRun": true });
    flow(&bob, &remote, scaffold()).await.ok();
    assert_limited(&flow(&bob, &remote, scaffold()).await, "PANTHEON_USER_JOBS_PER_MINUTE");

    let replies = futures_util::future::join_all((0..20).map(|_| bob.get("/commands"))).await;
    assert_limited(
        replies.iter().find(|reply| reply.status != 200).unwrap(),
        "PANTHEON_USER_REQUESTS_PER_MINUTE",
    );
    assert_eq!(audited(&engine, "refused").len(), 2);
    engine.api.get("/commands").await.ok();
}

#[tokio::test]
async fn a_spent_budget_refuses_what_needs_a_model_until_an_admin_raises_it() {
    let engine = Engine::start().await;
    let remote = engine.remote("app");
    replies(&engine, "x = 2\n");
    engine.run(&["user", "set", "alice", "--budget", "0"]).success();

    assert_eq!(edit(&engine.api, json!({})).await.problem("budget_exceeded")["status"], 402);
    flow(&engine.api, &remote, json!({})).await.problem("budget_exceeded");
    flow(
        &engine.api,
        &remote,
        json!({ "command": "scaffold:service", "args": ["api"], "strategy": "template" }),
    )
    .await
    .ok();
    assert!(engine.model.requests().is_empty());

    engine.run(&["user", "set", "alice", "--budget", "lots"]).exits(2);
    engine.run(&["user", "set", "alice", "--budget", "12.50"]).success();
    let id = edit(&engine.api, json!({})).await.ok()["jobId"].take();
    let (usage, job) =
        (engine.api.get("/usage").await.ok(), engine.api.get(&format!("/jobs/{}", text(&id))).await.ok());
    assert_eq!((&usage["budgetUsd"], &usage["costUsd"]), (&json!(12.5), &job["costUsd"]));
    engine.api.get("/usage?month=soon").await.problem("invalid_request");
}
