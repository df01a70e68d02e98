//! A GitHub App as the credential, on a loopback server with GitHub Enterprise Server's routes.

use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::{Json, routing};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};
use serde_json::{Value, json};

use super::git_server::{self, TOKEN};
use super::{assert_not_recorded, restart_with};
use crate::flows::{request, text};
use crate::harness::{Engine, Output, command};

/// The forge crate's own tests verify the signature.
fn is_the_app(bearer: &str) -> bool {
    let claims = bearer.split('.').nth(1).and_then(|claims| BASE64_URL_SAFE_NO_PAD.decode(claims).ok());
    claims.is_some_and(|claims| serde_json::from_slice::<Value>(&claims).unwrap()["iss"] == 1234)
}

fn answer(route: &str, bearer: &str, body: &Value) -> (u16, Value) {
    let permissions = json!({"contents": "write", "pull_requests": "write"});
    match (route, is_the_app(bearer), bearer == TOKEN) {
        ("GET /app", true, _) => (200, json!({"slug": "helper"})),
        ("GET /repos/acme/app/installation", true, _) => (200, json!({"id": 42, "permissions": permissions})),
        ("POST /app/installations/42/access_tokens", true, _) => {
            (201, json!({"token": TOKEN, "expires_at": "2999-01-01T00:00:00Z"}))
        }
        ("GET /repos/acme/app", _, true) => (200, json!({"private": true, "archived": false})),
        ("POST /repos/acme/app/pulls", _, true) if body["head"].is_string() => {
            (201, json!({"number": 7, "html_url": "https://github.example.test/acme/app/pull/7"}))
        }
        ("POST /repos/acme/app/pulls", _, true) => (422, json!({"message": "Validation Failed"})),
        _ => (401, json!({"message": "Bad credentials"})),
    }
}

#[tokio::test]
async fn an_apps_key_yields_one_token_that_git_and_the_api_both_get() {
    let mut engine = Engine::start().await;
    let remote = engine.remote("acme/app");
    let created = Arc::new(Mutex::new(Vec::new()));
    let record = created.clone();
    let api = async move |request: Parts, body: Bytes| {
        let route = format!("{} {}", request.method, request.uri.path().trim_start_matches("/api/v3"));
        let bearer = request.headers["authorization"].to_str().unwrap().trim_start_matches("Bearer ");
        let body = serde_json::from_slice(&body).unwrap_or_default();
        let (status, answer) = answer(&route, bearer, &body);
        record.lock().unwrap().extend((status == 201).then_some(body));
        (StatusCode::from_u16(status).unwrap(), Json(answer))
    };
    // Git gets in only with TOKEN, which the engine's settings do not hold.
    let router =
        git_server::router(&engine.root().join("remotes")).0.route("/api/v3/{*rest}", routing::any(api));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let owner = format!("http://{}/acme", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, router).into_future());
    let keygen = ["-q", "-t", "rsa", "-b", "2048", "-m", "PEM", "-N", "", "-f", "app.pem"];
    Output::of(command("ssh-keygen", engine.root()).args(keygen)).success();
    let (key, patterns) =
        (std::fs::read_to_string(engine.root().join("app.pem")).unwrap(), format!("{owner}/*"));
    let settings = [
        ("PANTHEON_REPOS", &*patterns),
        ("PANTHEON_GIT_WORK_REPOS", &patterns),
        ("PANTHEON_GIT_WORK_APP_ID", "1234"),
        ("PANTHEON_GIT_WORK_APP_KEY", &key),
    ];
    restart_with(&mut engine, &settings).await;

    let flow = request(&format!("{owner}/app.git"), json!({"strategy": "template", "pullRequest": true}));
    let job = engine.api.post("/execute/git-flow", &flow).await.ok();

    assert_eq!(remote.git(&["rev-parse", text(&job["branch"])]), job["commit"]);
    assert_eq!(job["pullRequest"]["number"], 7);
    let created = created.lock().unwrap();
    let [token, pull] = created.as_slice() else { panic!("not one token and one pull request: {created:?}") };
    assert_eq!((&token["repositories"], &pull["head"]), (&json!(["app"]), &job["branch"]));
    assert_not_recorded(&engine, TOKEN);
    assert_not_recorded(&engine, key.lines().nth(3).unwrap());
}
