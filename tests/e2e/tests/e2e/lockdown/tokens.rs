//! Tokens: their roles, their ends, and the keys that sign them.

use super::*;
use crate::harness::eventually;

fn token(engine: &Engine, args: &[&str]) -> Api {
    engine.api.with_token(engine.run(&[&["token", "create"], args].concat()).success().stdout.trim())
}

/// Each of a user's tokens, as its id and its state.
fn listed(engine: &Engine, user: &str) -> Vec<(String, String)> {
    let list = engine.run(&["token", "list", user]).success().stdout;
    let fields = |line: &str| (line[..16].to_owned(), line.rsplit('\t').next().unwrap().to_owned());
    list.lines().map(fields).collect()
}

fn states(engine: &Engine, user: &str) -> Vec<String> {
    listed(engine, user).into_iter().map(|(_, state)| state).collect()
}

async fn works(api: &Api) -> bool {
    api.get("/commands").await.status == 200
}

#[tokio::test]
async fn a_token_expires_and_warns_before() {
    let engine = Engine::start().await;
    let warns = async |api: &Api| api.get("/status").await.text().contains("Your token expires");
    assert!(warns(&token(&engine, &["bob", "--expires", "3d"])).await);
    assert!(!warns(&token(&engine, &["bob", "--expires", "never"])).await && !warns(&engine.api).await);

    let brief = token(&engine, &["bob", "--expires", "1s"]);
    eventually("the token expires", async || (!works(&brief).await).then_some(())).await;
    assert_mentions(&brief.get("/commands").await.problem("unauthorized")["detail"], "expired at");
    assert_eq!(states(&engine, "bob"), ["valid", "valid", "expired"]);
    assert_eq!(audited(&engine, "refused").len(), 1, "a client that polls does not fill the log");

    for bad in ["soon", "0d", "90", "99999y"] {
        assert!(engine.run(&["token", "create", "bob", "--expires", bad]).exits(2).stderr.contains("30d"));
    }
}

#[tokio::test]
async fn one_token_can_be_revoked_or_all() {
    let engine = Engine::start().await;
    let (laptop, server) = (engine.api_for("bob"), engine.api_for("bob"));
    let id = listed(&engine, "bob").remove(0).0;

    engine.run(&["token", "revoke", "alice", "--id", &id]).exits(1);
    engine.run(&["token", "revoke", "bob", "--id", &id]).success();
    assert_eq!([works(&laptop).await, works(&server).await], [false, true]);
    engine.run(&["token", "revoke", "bob"]).success();
    assert_eq!([works(&server).await, works(&engine.api).await], [false, true]);
    assert_eq!(states(&engine, "bob"), ["revoked", "revoked"]);
    assert_eq!(audited(&engine, "token_revoked").len(), 2);
}

#[tokio::test]
async fn a_running_engine_follows_a_rotation() {
    let mut engine = Engine::start().await;
    let file = engine.root().join("ide-token");
    engine.terminate().await;
    engine.set_env("PANTHEON_IDE_TOKEN_FILE", &file);
    engine.serve().await;
    let ide = || engine.api.with_token(std::fs::read_to_string(&file).unwrap().trim());

    engine.run(&["key", "retire"]).exits(1);
    engine.run(&["key", "rotate"]).success();
    engine.run(&["key", "rotate"]).exits(1);
    let new = engine.api_for("alice");
    assert_eq!(states(&engine, "alice"), ["valid, previous key", "valid"]);
    assert!(works(&engine.api).await && works(&new).await);

    engine.run(&["key", "retire"]).success();
    assert_eq!([works(&engine.api).await, works(&new).await, works(&ide()).await], [false, true, true]);
    assert_eq!(states(&engine, "alice"), ["key retired", "valid"]);

    engine.run(&["token", "revoke", "developer"]).success();
    for step in ["rotate", "retire", "rotate"] {
        engine.run(&["key", step]).success();
    }
    assert!(!works(&ide()).await, "a new key does not undo a revocation");
}

#[tokio::test]
async fn a_key_from_the_settings_is_rotated_there() {
    let [old, new] = ["o", "n"].map(|letter| letter.repeat(32));
    let mut engine = Engine::builder().env("PANTHEON_SIGNING_KEY", &old).start().await;
    assert!(engine.run(&["key", "rotate"]).exits(1).stderr.contains("PANTHEON_PREVIOUS_SIGNING_KEY"));
    let first = engine.api.token.clone();

    for (previous, is_valid) in [(old.as_str(), true), ("", false)] {
        engine.terminate().await;
        engine.set_env("PANTHEON_SIGNING_KEY", &new);
        engine.set_env("PANTHEON_PREVIOUS_SIGNING_KEY", previous);
        engine.api = engine.api_for("alice");
        engine.serve().await;
        assert_eq!(works(&engine.api.with_token(&first)).await, is_valid);
    }
}

#[tokio::test]
async fn an_admin_reads_the_audit_log_and_usage_but_no_job() {
    let engine = Engine::start().await;
    let admin = token(&engine, &["root", "--admin"]);
    replies(&engine, "x = 2\n");
    let proposal = edit(&engine.api, json!({})).await.ok();

    for route in ["/admin/audit", "/admin/audit/head", "/admin/usage"] {
        engine.api.get(route).await.problem("forbidden");
        engine.api.with_token("").get(route).await.problem("unauthorized");
    }
    admin.get(&format!("/jobs/{}", text(&proposal["jobId"]))).await.problem("not_found");
    assert_eq!(
        admin.get("/admin/audit?after=2").await.text(),
        engine.run(&["audit", "export", "--after", "2"]).stdout
    );
    assert_eq!(admin.get("/admin/audit/head").await.ok(), engine.run(&["audit", "head"]).json());
    assert_eq!(admin.get("/admin/usage").await.ok()["users"], json!([engine.api.get("/usage").await.ok()]));
    assert_eq!(admin.get("/usage").await.ok()["calls"], 0);
}
