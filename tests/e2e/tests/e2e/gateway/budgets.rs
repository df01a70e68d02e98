use futures_util::future::join_all;

use super::*;

/// At the default model's price.
fn costing_40_cents(step: Step) -> Step {
    step.usage(150_000, 10_000)
}

async fn submit(engine: &Engine, remote: &Repo) -> String {
    let request = engine.api.request("POST", FLOW).json(&request(&remote.url(), json!({})));
    text(&Reply::to(request.header("prefer", "respond-async")).await.json(202)["jobId"]).to_owned()
}

#[tokio::test]
async fn a_job_stops_at_its_cap_and_keeps_its_work() {
    let engine = Engine::builder().env("PANTHEON_JOB_BUDGET_USD", "1").start().await;
    let remote = engine.remote("app");
    engine.model.script(
        [Step::write("a.txt", "a\n"), Step::tool("Glob", json!({ "pattern": "*" }))].map(costing_40_cents),
    );

    let problem = flow(&engine, &remote).await.problem("budget_exceeded");

    assert_mentions(&problem["detail"], "$1.20 of $1.00");
    assert_mentions(&problem["hint"], "PANTHEON_JOB_BUDGET_USD");
    assert_eq!(engine.model.requests().len(), 3);
    let job = engine.api.finished_job(text(&problem["jobId"])).await;
    assert_eq!((text(&job["status"]), &job["partial"]), ("failed", &json!(true)));
    assert_eq!(remote.git(&["rev-list", "--count", "--all"]), "1");

    engine.model.says(REPLY);
    edit(&engine.api).await.ok();
}

#[tokio::test]
async fn a_monthly_cap_is_one_users_and_outlasts_a_restart() {
    let mut engine = Engine::builder().env("PANTHEON_USER_BUDGET_USD", "0.50").start().await;
    engine.model.script([costing_40_cents(Step::text(REPLY))]);
    edit(&engine.api).await.ok();
    edit(&engine.api).await.ok();
    engine.terminate().await;
    engine.serve().await;

    let problem = edit(&engine.api).await.problem("budget_exceeded");

    assert_mentions(&problem["detail"], "$0.80 of $0.50");
    assert_mentions(&problem["hint"], "pantheon-engine user set alice --budget");
    assert_eq!(engine.model.requests().len(), 2);
    edit(&engine.api_for("bob")).await.ok();
}

#[tokio::test]
async fn three_workers_whose_calls_cost_and_fail_stop_at_the_cap() {
    let engine =
        Engine::builder().env("PANTHEON_USER_BUDGET_USD", "1").env("PANTHEON_WORKERS", "3").start().await;
    let remotes = ["a", "b", "c"].map(|name| engine.remote(name));
    engine.model.script([costing_40_cents(Step::error(500, "Broken")).hold_after(0)]);

    let ids = join_all(remotes.iter().map(|remote| submit(&engine, remote))).await;
    engine.model.request(1).await;
    engine.model.release();

    for id in ids {
        let job = engine.api.finished_job(&id).await;
        assert_eq!((text(&job["status"]), text(&job["error"]["code"])), ("failed", "budget_exceeded"));
        assert_mentions(&job["error"], "$1.20 of $1.00");
    }
    assert_eq!(engine.model.requests().len(), 3);
}

#[tokio::test]
async fn a_call_that_a_crash_cut_off_counts_at_its_worst_case() {
    let mut engine = Engine::builder().env("PANTHEON_USER_BUDGET_USD", "0.50").start().await;
    let remote = engine.remote("app");
    engine.model.script([Step::write("a.txt", "a\n").hold_after(0)]);
    let id = submit(&engine, &remote).await;
    engine.model.request(0).await;

    engine.kill().await;
    engine.serve().await;

    // The next attempt does not wait for a reservation that nobody will settle.
    let job = engine.api.finished_job(&id).await;
    assert_eq!(job["error"]["code"], "budget_exceeded", "{job}");
    assert_eq!(engine.model.requests().len(), 1);
}

#[tokio::test]
async fn a_cancelled_call_is_charged_by_estimate() {
    let engine = Engine::builder().env("PANTHEON_USER_BUDGET_USD", "0.0001").start().await;
    let remote = engine.remote("app");
    engine.model.script([Step::text(REPLY).hold_after(0)]);
    let id = submit(&engine, &remote).await;
    engine.model.request(0).await;
    engine.api.post(&format!("/jobs/{id}/cancel"), &json!({})).await;
    assert_eq!(engine.api.finished_job(&id).await["status"], "cancelled");

    // More than nothing, and far less than the $0.64 of its worst case.
    assert_mentions(&edit(&engine.api).await.problem("budget_exceeded")["detail"], "used up: $0.0");
}
