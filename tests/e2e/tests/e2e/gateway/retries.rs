use std::time::Duration;

use super::*;

const FALLBACK: &str = "claude-opus-5-6";

#[tokio::test]
async fn a_passing_fault_is_not_the_users_concern() {
    let engine = Engine::builder().env("PANTHEON_MODEL_RETRIES", "3").start().await;
    engine.model.script([Step::text(REPLY).at_first(3, Step::error(529, "Overloaded"))]);
    assert_eq!(edit(&engine.api).await.ok()["newCode"], "x = 2\n");
    assert_eq!(engine.model.requests().len(), 4);
}

#[tokio::test]
async fn claude_does_not_multiply_the_retries() {
    let engine = Engine::builder().env("PANTHEON_MODEL_RETRIES", "1").start().await;
    let remote = engine.remote("app");
    for status in [429, 500, 529] {
        engine.model.script([Step::error(status, "Not now")]);
        assert_mentions(&edit(&engine.api).await.problem("model_failed"), "Not now");
        assert_mentions(&flow(&engine, &remote).await.problem("model_failed"), "Not now");
        assert_eq!(engine.model.requests().len(), 2 + 2, "{status}");
    }
}

#[tokio::test]
async fn retry_after_is_waited_out_unless_it_is_too_long() {
    let engine = Engine::start().await;
    engine.model.script([Step::text(REPLY).at_first(1, Step::error(429, "Slow down").retry_after("2"))]);
    edit(&engine.api).await.ok();
    let requests = engine.model.requests();
    assert!(requests[1].arrived - requests[0].arrived >= Duration::from_secs(2));

    engine.model.script([Step::error(429, "Slow down").retry_after("120")]);
    let problem = edit(&engine.api).await.problem("model_failed");
    assert_mentions(&problem["detail"], "120 seconds, longer than the engine waits");
    assert_eq!((&problem["retryAfterSecs"], engine.model.requests().len()), (&json!(120), 1));
}

#[tokio::test]
async fn the_fallback_model_finishes_the_job_at_its_own_price() {
    let engine = Engine::builder()
        .env("PANTHEON_FALLBACK_MODEL", FALLBACK)
        .env("PANTHEON_MODEL_RETRIES", "1")
        .env("PANTHEON_USER_BUDGET_USD", "0.001")
        .start()
        .await;
    let remote = engine.remote("app");
    let overloaded = Step::error(529, "Overloaded");
    engine.model.script([Step::write("a.txt", "a\n").for_model(MODEL, overloaded), Step::text("Done.")]);

    flow(&engine, &remote).await.ok();

    assert_eq!(remote.git(&["show", "main:a.txt"]), "a");
    assert_eq!(models_asked(&engine), [MODEL, MODEL, FALLBACK, FALLBACK]);
    // Twice 100 tokens at $4 a million and 20 at $20.
    assert_mentions(&edit(&engine.api).await.problem("budget_exceeded"), "$0.0016 of $0.001");
}
