//! What an admin or a client is told about a set-up that does not work.

use scripted_model::Step;
use serde_json::json;

use crate::flows::assert_mentions;
use crate::harness::{Engine, MODEL_KEY, Reply, eventually};

#[tokio::test]
async fn the_start_up_log_names_each_line_to_mend() {
    let mut engine = Engine::start().await;
    engine.terminate().await;
    engine.model.script([Step::error(401, "invalid x-api-key")]);
    engine.set_env("PANTHEON_REPOS", format!("file://{}/nowhere/*", engine.root().display()));
    engine.set_env("PANTHEON_PROXI", "proxy.test:3128");

    engine.serve().await;

    for words in [
        "Correct PANTHEON_MODEL_KEY in .env",
        "nowhere/*: The engine has no such folder",
        "Did you mean PANTHEON_PROXY?",
    ] {
        eventually(words, async || engine.log().contains(words).then_some(())).await;
    }
    assert!(engine.model.requests().is_empty());
}

#[tokio::test]
async fn the_key_is_tried_each_time_and_an_unsure_answer_is_only_a_warning() {
    let engine = Engine::builder().env("PANTHEON_MODEL", "claude-mistyped").start().await;

    for (step, state) in [
        (Step::text("Fine."), "ok"),
        (Step::error(401, "invalid x-api-key"), "failed"),
        (Step::error(404, "model: claude-mistyped"), "failed"),
        (Step::error(404, "no such route"), "warning"),
        (Step::error(529, "Overloaded"), "warning"),
    ] {
        engine.model.script([step]);
        let check = engine.api.get("/diagnosis").await.ok()["checks"][0].clone();
        assert_eq!([&check["name"], &check["state"]], ["model", state], "{check}");
    }
}

#[tokio::test]
async fn settings_work_as_people_paste_them() {
    let mut engine = Engine::start().await;
    engine.terminate().await;
    engine.set_env("PANTHEON_MODEL_KEY", format!("\"{MODEL_KEY}\" \r"));
    engine.set_env("PANTHEON_MODEL_URL", format!(" '{}/v1/'\r", engine.model.url()));
    engine.serve().await;
    engine.model.says("x = 2\n");

    engine
        .api
        .post(
            "/execute/interactive-diff",
            &json!({ "command": "refactor", "filePath": "a.py", "code": "x = 1\n" }),
        )
        .await
        .ok();

    let request = engine.model.request(0).await;
    assert_eq!(
        (request.path.split('?').next(), &*request.headers["x-api-key"]),
        (Some("/v1/messages"), MODEL_KEY)
    );
}

#[tokio::test]
async fn a_client_of_another_age_is_told_what_to_update() {
    let engine = Engine::start().await;
    let call =
        |revision| Reply::to(engine.api.request("GET", "/commands").header("pantheon-protocol", revision));

    call("1").await.ok();
    assert_mentions(&call("0").await.problem("incompatible_client"), "Update gods and the extension");
    assert_mentions(&call("999").await.problem("incompatible_client"), "updates the engine");
}

#[tokio::test]
async fn a_user_is_shown_the_remotes_that_both_the_engine_and_their_grant_allow() {
    let engine = Engine::start().await;
    let (root, app) = (engine.root().display(), engine.remote("app").url());

    for (grant, tried) in
        [(format!("file://{root}/*"), format!("file://{root}/remotes/*")), (app.clone(), app)]
    {
        engine.run(&["user", "set", "alice", "--repos", &grant]).success();
        let status = engine.api.get("/diagnosis").await.ok();
        let remotes: Vec<_> =
            status["checks"].as_array().unwrap().iter().filter(|check| check["name"] == "remote").collect();
        assert_eq!((remotes.len(), &remotes[0]["state"]), (1, &json!("ok")), "{status}");
        assert_mentions(&remotes[0]["detail"], &format!("{tried}: "));
    }
}
