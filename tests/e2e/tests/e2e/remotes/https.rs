use tokio::net::TcpListener;

use super::git_server::{self, Log, TOKEN};
use super::tls::{Authority, TlsListener};
use super::{assert_not_recorded, diagnosis, restart_with, scaffold};
use crate::flows::assert_mentions;
use crate::harness::Engine;

/// An engine with a token for a server of its remotes, that server's host, and its log.
async fn start() -> (Engine, String, Log) {
    let mut engine = Engine::start().await;
    let Authority { certificate, acceptor } = Authority::create(engine.root());
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let host = listener.local_addr().unwrap().to_string();
    let (router, log) = git_server::router(&engine.root().join("remotes"));
    tokio::spawn(axum::serve(TlsListener(listener, acceptor), router).into_future());
    let all = format!("{host}/*");
    let variables = [
        ("PANTHEON_REPOS", &*all),
        ("PANTHEON_GIT_A_REPOS", &all),
        ("PANTHEON_GIT_A_TOKEN", TOKEN),
        ("PANTHEON_EXTRA_CA", &certificate),
    ];
    restart_with(&mut engine, &variables).await;
    (engine, host, log)
}

#[tokio::test]
async fn a_commit_is_pushed_over_https_with_the_engines_token() {
    let (engine, host, _) = start().await;
    let remote = engine.remote("app");

    let job = scaffold(&engine, &format!("https://me:the-users-password@{host}/app.git"), "api").await.ok();

    assert_eq!(remote.git(&["rev-parse", "main"]), job["commit"]);
    assert_eq!(job["repoUrl"], format!("https://{host}/app.git"));
    assert_not_recorded(&engine, TOKEN);
    assert_not_recorded(&engine, "the-users-password");
}

#[tokio::test]
async fn a_token_goes_only_where_it_belongs_and_only_if_the_host_proves_itself() {
    let (mut engine, host, log) = start().await;
    engine.remote("app");
    let logins_of_a_failure = async |engine: &Engine, path: &str, words: &str| {
        log.lock().unwrap().clear();
        let reply = scaffold(engine, &format!("https://{host}/{path}"), "api").await;
        assert_mentions(&reply.problem("remote_failed"), words);
        let requests = log.lock().unwrap();
        requests
            .iter()
            .filter(|(path, _)| path.contains("app.git"))
            .map(|(_, login)| !login.is_empty())
            .collect::<Vec<_>>()
    };

    assert_eq!(logins_of_a_failure(&engine, "moved/app.git", "308").await, [true]);

    restart_with(&mut engine, &[("PANTHEON_GIT_A_REPOS", &format!("{host}/other"))]).await;
    assert_eq!(
        logins_of_a_failure(&engine, "app.git", &format!("PANTHEON_GIT_APP_REPOS={host}/app")).await,
        [false]
    );

    restart_with(&mut engine, &[("PANTHEON_GIT_A_REPOS", &format!("{host}/*")), ("PANTHEON_EXTRA_CA", "")])
        .await;
    assert!(logins_of_a_failure(&engine, "app.git", "PANTHEON_EXTRA_CA").await.is_empty());
}

#[tokio::test]
async fn each_named_remote_is_tried_and_the_setting_to_mend_is_named() {
    let (mut engine, host, _) = start().await;
    engine.remote("app");
    engine.remote("team");
    let (both, team) = (format!("{host}/app.git, {host}/team.git"), format!("{host}/team"));
    let variables = [
        ("PANTHEON_REPOS", &*both),
        ("PANTHEON_GIT_TEAM_REPOS", &team),
        ("PANTHEON_GIT_TEAM_TOKEN", "expired"),
    ];
    restart_with(&mut engine, &variables).await;

    let checks = diagnosis(&engine, "remote").await;

    assert_eq!([&checks[0]["state"], &checks[1]["state"]], ["ok", "failed"], "{checks:?}");
    assert_mentions(&checks[1]["hint"], "PANTHEON_GIT_TEAM_TOKEN");
}
