//! A company's proxy, which opens every TLS connection with a certificate of its own.

use std::sync::{Arc, Mutex};

use axum::routing::get;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use scripted_model::{ScriptedModel, Step};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use super::git_server::{self, TOKEN};
use super::tls::Authority;
use super::{assert_not_recorded, diagnosis, restart_with};
use crate::flows::{assert_mentions, request};
use crate::harness::Engine;

const LOGIN: &str = "engine:dummy-proxy-password";

/// Puts the engine behind a proxy. Only the proxy knows the hosts `model.test` and `git.test`.
async fn start() -> (Engine, Arc<Mutex<Vec<String>>>) {
    let mut engine = Engine::start().await;
    let Authority { certificate, acceptor } = Authority::create(engine.root());
    let forge = git_server::router(&engine.root().join("remotes")).0;
    let forge = forge.route("/api/v1/user", get(async || axum::Json(json!({ "login": "bot" }))));
    let (proxy, git) =
        (TcpListener::bind("127.0.0.1:0").await.unwrap(), TcpListener::bind("127.0.0.1:0").await.unwrap());
    let (model_address, git_address) =
        (engine.model.url().replace("http://", ""), git.local_addr().unwrap().to_string());
    let (url, tunnels) =
        (format!("http://{LOGIN}@{}", proxy.local_addr().unwrap()), Arc::<Mutex<Vec<String>>>::default());
    tokio::spawn(axum::serve(git, forge).into_future());

    let seen = tunnels.clone();
    let tunnel = async move |mut client: TcpStream| {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            head.push(client.read_u8().await?.into());
        }
        if !head.contains(&BASE64_STANDARD.encode(LOGIN)) {
            let challenge = "HTTP/1.1 407 Login\r\nProxy-Authenticate: Basic\r\nConnection: close\r\nContent-Length: 0\r\n\r\n";
            return client.write_all(challenge.as_bytes()).await;
        }
        let target = head.split(' ').nth(1).unwrap().to_owned();
        let server = if target == "model.test:443" { &model_address } else { &git_address };
        seen.lock().unwrap().push(target);
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
        tokio::io::copy_bidirectional(
            &mut acceptor.accept(client).await?,
            &mut TcpStream::connect(server).await?,
        )
        .await
        .map(drop)
    };
    tokio::spawn(async move {
        while let Ok((client, _)) = proxy.accept().await {
            let tunnel = tunnel.clone();
            tokio::spawn(async move { tunnel(client).await });
        }
    });

    let variables = [
        ("PANTHEON_PROXY", &*url),
        ("PANTHEON_EXTRA_CA", &certificate),
        ("PANTHEON_MODEL_URL", "https://model.test"),
        ("PANTHEON_REPOS", "git.test/*"),
        ("PANTHEON_GIT_A_REPOS", "git.test/*"),
        ("PANTHEON_GIT_A_TOKEN", TOKEN),
        ("PANTHEON_GIT_A_FORGE", "gitea"),
    ];
    restart_with(&mut engine, &variables).await;
    (engine, tunnels)
}

#[tokio::test]
async fn one_proxy_and_one_certificate_serve_the_model_git_and_the_forge() {
    let (mut engine, _) = start().await;
    let remote = engine.remote("app");
    engine.model.script([Step::write("a.txt", "a\n"), Step::text("Done.")]);

    // The developer's clone uses SSH, which no proxy would carry.
    let job = engine.api.post("/execute/git-flow", &request("git@git.test:app.git", json!({}))).await.ok();

    assert_eq!(remote.git(&["rev-parse", "main"]), job["commit"]);
    assert_mentions(&diagnosis(&engine, "remote").await[0]["detail"], "as bot");
    assert_not_recorded(&engine, "dummy-proxy-password");

    restart_with(&mut engine, &[("PANTHEON_EXTRA_CA", "")]).await;
    for name in ["model", "remote"] {
        assert_mentions(&diagnosis(&engine, name).await[0], "PANTHEON_EXTRA_CA");
    }
}

#[tokio::test]
async fn a_host_on_the_no_proxy_list_is_reached_directly() {
    let (mut engine, tunnels) = start().await;
    let model = ScriptedModel::listen("127.0.0.2:0").unwrap();

    restart_with(
        &mut engine,
        &[("PANTHEON_MODEL_URL", model.url()), ("PANTHEON_NO_PROXY", "*.other.test, 127.0.0.2")],
    )
    .await;

    assert_eq!(diagnosis(&engine, "model").await[0]["state"], "ok");
    assert!(!tunnels.lock().unwrap().iter().any(|target| target.contains("127.0.0.2")));
}
