//! A provider that fails or goes silent.

use super::*;

/// claude reports this as a result of the subtype `success`.
#[tokio::test]
async fn an_api_error_is_a_failure_in_the_providers_words() {
    let engine = Engine::start().await;
    engine.model.script([Step::error(400, "Your credit balance is too low")]);
    let problem = edit(&engine).await.problem("model_failed");
    assert_says(&problem, "redit balance is too low");
    assert_says(&problem, "check the account");
}

#[tokio::test]
async fn a_refused_key_is_reported_without_retries() {
    let engine = Engine::start().await;
    engine.model.script([Step::error(401, "invalid x-api-key")]);
    let problem = edit(&engine).await.problem("model_key_refused");

    assert_says(&problem, "PANTHEON_MODEL_KEY");
    assert_ne!(problem["status"], 401, "a client would take it for its own token");
    assert_eq!(engine.model.requests().len(), 1);
    assert!(!format!("{problem}{}", engine.log()).contains(MODEL_KEY));
}

#[tokio::test]
async fn silence_ends_at_the_deadline_with_no_process_left() {
    let engine = Engine::builder().env("PANTHEON_EDIT_TIMEOUT_SECS", "4").start().await;
    engine.model.script([Step::text(NEW).hold_after(0)]);
    let (reply, agents) = tokio::join!(edit(&engine), agents(&engine));

    reply.problem("timed_out");
    all_end(&agents).await;
    assert!(engine.processes().is_empty());
}

#[tokio::test]
async fn an_error_in_mid_reply_is_tried_once_more() {
    let engine = Engine::start().await;
    let failing = || Step::text("def wrong():\n    pass\n").overloaded_after(15);
    engine.model.script([failing()]);
    assert_says(&edit(&engine).await.problem("model_failed"), "Overloaded");
    assert_eq!(engine.model.requests().len(), 2);

    engine.model.script([failing().hold_after(15)]);
    let mut events = stream(&engine, &request("a.py", OLD)).await;
    events.until("delta").await;
    engine.model.says(fenced(NEW));
    engine.model.release();
    events.until("reset").await;
    assert_eq!(events.until("result").await.data["newCode"], NEW);
}
