//! Who stands in a commit.

use serde_json::json;

use super::{assert_mentions, run, submit_and_hold};
use crate::harness::{Engine, Output, command, write};

#[tokio::test]
async fn the_identity_that_an_admin_set_is_the_author_whatever_the_client_says() {
    let engine = Engine::start().await;
    let remote = engine.remote("app");
    engine.run(&["user", "set", "alice", "--name", "Alice Ünal"]).exits(1);
    engine.run(&["user", "set", "alice", "--name", "Alice Ünal", "--email", "alice@corp.test"]).success();
    assert_eq!(engine.run(&["user", "set", "alice", "--force-push", "true"]).success().stderr, "");

    run(
        &engine,
        &remote,
        json!({ "strategy": "template", "author": { "name": "Someone", "email": "else@corp.test" } }),
    )
    .await
    .ok();

    assert_eq!(remote.git(&["log", "-1", "--format=%an <%ae>"]), "Alice Ünal <alice@corp.test>");
    assert_eq!(
        engine.api.get("/status").await.ok()["identity"],
        json!({ "name": "Alice Ünal", "email": "alice@corp.test" })
    );
    assert_eq!(
        engine.run(&["user", "list"]).success().stdout,
        "alice\tAlice Ünal <alice@corp.test>\trepos: all\tforce-push: true\tdefault-branch: true\tcommands: all\tbudget: default\n"
    );
    assert!(
        engine.run(&["user", "set", "alicia", "--repos", "none"]).success().stderr.contains("a new user")
    );
}

#[tokio::test]
async fn the_engine_signs_its_commit_also_after_a_rebase() {
    let keys = tempfile::tempdir().unwrap();
    Output::of(command("ssh-keygen", keys.path()).args(["-q", "-t", "ed25519", "-N", "", "-f", "key"]))
        .success();
    let (public, signers) =
        (std::fs::read_to_string(keys.path().join("key.pub")).unwrap(), keys.path().join("signers"));
    write(&signers, format!("bot@corp.test {public}"));
    let builder = Engine::builder().env("PANTHEON_COMMIT_SIGNING_KEY_FILE", keys.path().join("key"));
    let engine = builder
        .env("PANTHEON_COMMITTER_NAME", "Bot")
        .env("PANTHEON_COMMITTER_EMAIL", "bot@corp.test")
        .start()
        .await;
    let remote = engine.remote("app");
    remote.git(&["config", "gpg.ssh.allowedSignersFile", signers.to_str().unwrap()]);

    let rebased = submit_and_hold(&engine, &remote, json!({})).await;
    run(&engine, &remote, json!({ "strategy": "template", "args": ["other"] })).await.ok();
    engine.model.release();
    engine.api.finished_job(&rebased).await;

    assert_eq!(
        remote.git(&["log", "-2", "--format=%G? %GS %cn"]),
        "G bot@corp.test Bot\nG bot@corp.test Bot"
    );
}

#[tokio::test]
async fn a_signing_key_that_cannot_sign_is_found_before_the_model_is_paid() {
    let engine = Engine::builder().env("PANTHEON_COMMIT_SIGNING_KEY", "ssh-ed25519 AAAAC3 bot").start().await;

    let reply = run(&engine, &engine.remote("app"), json!({})).await;

    assert_mentions(&reply.json(reply.status), "PANTHEON_COMMIT_SIGNING_KEY is a public key");
    assert!(reply.status >= 400 && engine.model.requests().is_empty());
}
