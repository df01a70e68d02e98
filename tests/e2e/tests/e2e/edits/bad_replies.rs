//! Replies that must not be offered as code.

use super::*;

/// What each attempt costs claude at most, times the engine's attempts, with room to spare.
const MOST_REQUESTS: usize = 12;

const THREE: &str = "def f():\n    return 1\n\ndef g():\n    return 2\n\ndef h():\n    return 3\n";
const ELIDED: &str = "def f():\n    return 10\n\n# g and h are as before\n";

#[tokio::test]
async fn the_model_is_told_the_cause_and_its_retry_is_used() {
    let engine = Engine::start().await;
    let whole = THREE.replace('1', "10");
    let cause = "left out code and put a placeholder comment in its place";
    engine.model.script([Step::text(fenced(ELIDED)).when_heard(cause, Step::text(fenced(&whole)))]);
    let seen = stream(&engine, &request("a.py", THREE)).await.rest().await;

    assert_eq!(shown(&seen), whole);
    assert_eq!(seen.last().unwrap().data["newCode"], whole);
    assert_eq!(engine.model.requests().len(), 2);
}

#[tokio::test]
async fn retries_are_bounded_and_the_error_names_the_cause() {
    let engine = Engine::start().await;
    for (step, cause) in [
        (Step::text(fenced(ELIDED)), "left out code"),
        (Step::text(""), "empty"),
        (Step::text("I'm sorry, I can't help with that."), "instead of code"),
        (Step::text("def f():\n    retu").stop_reason("max_tokens"), "limit"),
    ] {
        engine.model.script([step]);
        assert_says(&engine.api.post(ROUTE, &request("a.py", THREE)).await.problem("unusable_reply"), cause);
        let requests = engine.model.requests().len();
        assert!((1..=MOST_REQUESTS).contains(&requests), "{cause}: {requests} requests");
    }
}

/// Left to itself, claude asks the model to go on, and reports the last piece as the whole reply.
#[tokio::test]
async fn the_tail_of_a_reply_that_hit_the_token_limit_is_not_offered() {
    let engine = Engine::start().await;
    let (head, tail) = THREE.split_at(THREE.find("def h").unwrap());
    engine.model.script([Step::text(head).stop_reason("max_tokens"), Step::text(tail)]);
    assert_says(&engine.api.post(ROUTE, &request("a.py", THREE)).await.problem("unusable_reply"), "limit");
}

#[tokio::test]
async fn code_that_ends_in_a_refusal_is_not_offered() {
    let engine = Engine::start().await;
    engine.model.script([Step::text("def add(a, b):\n").stop_reason("refusal")]);
    assert_says(&edit(&engine).await.problem("unusable_reply"), "refused");
    assert!(engine.model.requests().len() <= MOST_REQUESTS);
}
