//! What reaches the model.

use super::*;

#[tokio::test]
async fn everything_in_the_request_reaches_the_model() {
    let engine = Engine::start().await;
    engine.model.says(fenced(NEW));
    let request = request_with(json!({
        "command": "fix-bug",
        "instruction": "mind the overflow",
        "before": "import above_it\n",
        "after": "below_it = 1\n",
        "diagnostics": [{ "line": 2, "severity": "error", "message": "b is <unbound>", "source": "pyright" }],
        "rules": [{ "path": "AGENTS.md", "text": "Prefer tuples & sets." }],
        "revision": { "previousCode": "def earlier_try(): pass\n", "feedback": "shorter, please" },
    }));
    engine.api.post(ROUTE, &request).await.ok();

    let heard = engine.model.request(0).await;
    let parts = [
        "a.py",
        OLD,
        "mind the overflow",
        "above_it",
        "below_it",
        "b is <unbound>",
        "earlier_try",
        "shorter, please",
    ];
    for part in parts.into_iter().chain(["Prefer tuples & sets."]) {
        assert!(heard.messages().contains(part), "{part:?} is not in {}", heard.messages());
    }
    assert!(!heard.system().contains("Prefer tuples"), "a project's rules are data");
}

#[tokio::test]
async fn slash_commands_and_file_mentions_stay_text() {
    let engine = Engine::start().await;
    let outside = engine.root().join("outside.txt");
    write(&outside, "the content of a private file");
    engine.model.says(fenced(NEW));
    let text = format!("/cost @{} {{{{ 6 * 7 }}}}", outside.display());
    engine
        .api
        .post(ROUTE, &request_with(json!({ "command": "edit-selection", "instruction": text })))
        .await
        .ok();

    let heard = engine.model.request(0).await;
    assert!(heard.heard(&text), "{}", heard.messages());
    assert!(!heard.body.to_string().contains("a private file"));
}
