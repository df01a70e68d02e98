//! What does not block a push, unless an admin says so.

use super::*;

#[track_caller]
fn assert_unverified(job: &Value, why: &str) {
    assert_eq!((&job["verification"], &job["pushed"]), (&json!("unverified"), &json!(true)), "{job}");
    assert_mentions(&job["verificationReason"], why);
}

#[tokio::test]
async fn without_a_sandbox_the_result_says_how_to_get_one() {
    let mut engine = Engine::start().await;
    let remote = calculator(&engine, RIGHT);
    writes(&engine, "a.py", "");
    assert_unverified(&run(&engine, &remote).await.ok(), "COMPOSE_PROFILES=drydock");
    flow(&engine.api, &remote, json!({ "command": "fix:build" })).await.problem("sandbox_unavailable");

    engine.terminate().await;
    engine.set_env("PANTHEON_SANDBOX", format!("unix://{}/no.sock", engine.root().display()));
    engine.serve().await;
    writes(&engine, "b.py", "");
    assert_unverified(&run(&engine, &remote).await.ok(), "Docker");
    let checks = engine.api.get("/diagnosis").await.ok()["checks"].take();
    assert!(
        checks
            .as_array()
            .unwrap()
            .iter()
            .any(|check| check["name"] == "sandbox" && check["state"] == "failed")
    );
}

#[tokio::test]
async fn what_the_change_did_not_cause_is_never_sent_to_the_agent_with_docker() {
    let failing_install = format!("{UNITTEST}  install: [\"exit 7\"]\n");
    let foreign_image = UNITTEST.replace("python:3.12-slim", "example/unlisted");
    for (files, why) in [
        (vec![("README.md", "# Notes\n")], "No project"),
        (vec![(SETTINGS, UNITTEST)], "No test was run"),
        (vec![(SETTINGS, &failing_install), ("test_calc.py", TEST)], "`exit 7` fails with exit code 7"),
        (vec![(SETTINGS, &foreign_image)], "example/unlisted"),
        (
            vec![(SETTINGS, UNITTEST), ("calc.py", WRONG), ("test_calc.py", TEST)],
            "as it does without the change",
        ),
    ] {
        let engine = Engine::with_sandbox().start().await;
        writes(&engine, "other.py", "x = 1\n");
        assert_unverified(&run(&engine, &remote_with(&engine, &files)).await.ok(), why);
        assert_eq!(attempts(&engine), 1);
    }
}

#[tokio::test]
async fn a_new_failure_beside_an_old_one_blocks_with_docker() {
    let engine = Engine::with_sandbox().start().await;
    let remote = calculator(&engine, WRONG);
    writes(&engine, "test_more.py", &TEST.replace("test_small", "test_other").replace("42", "43"));
    run(&engine, &remote).await.problem("verification_failed");
    assert_eq!(commit_count(&remote), "1");
}

#[tokio::test]
async fn an_admin_can_require_verification_with_docker() {
    let engine = Engine::with_sandbox().env("PANTHEON_REQUIRE_VERIFICATION", "true").start().await;
    let remote = remote_with(&engine, &[(SETTINGS, UNITTEST), ("calc.py", RIGHT)]);
    writes(&engine, "other.py", "x = 1\n");
    let problem = run(&engine, &remote).await.problem("verification_failed");
    assert_mentions(&problem["detail"], "No test was run");
    assert_mentions(&problem["hint"], "gods apply");
    assert_eq!(commit_count(&remote), "1");

    writes(&engine, "test_calc.py", TEST);
    assert_eq!(run(&engine, &remote).await.ok()["verification"], "passed");
}

#[tokio::test]
async fn broken_settings_are_refused_before_the_model_is_paid() {
    let engine = Engine::start().await;
    let remote = remote_with(&engine, &[(SETTINGS, "verify:\n  imgae: python\n")]);
    assert_mentions(&run(&engine, &remote).await.problem("invalid_request"), SETTINGS);
    assert_eq!(attempts(&engine), 0);
}
