//! The audit log. How its chain shows each kind of change is tested in `pantheon-audit`.

use std::fs;
use std::process::Stdio;

use super::*;
use crate::harness::eventually;

#[track_caller]
fn assert_holds(entry: &Value, fields: Value) {
    assert_eq!(*entry, with(entry.clone(), fields));
}

async fn work(engine: &Engine, remote: &Repo) -> (Value, Value) {
    replies(engine, "proposal_canary = 2\n");
    let secret = format!("code_canary = '{}'\n", github_token());
    let proposal = edit(&engine.api, json!({ "code": secret, "instruction": "edit-canary" })).await.ok();
    engine.model.script([Step::write("a.txt", "file-canary\n"), Step::text("summary-canary")]);
    let job = flow(&engine.api, remote, json!({ "instruction": "flow-canary" })).await.ok();
    engine
        .api
        .post(EDIT, &edit_request(json!({ "rules": "refused-canary" })))
        .await
        .problem("invalid_request");
    (proposal, job)
}

#[tokio::test]
async fn it_says_who_did_what_at_which_cost_and_quotes_nothing() {
    let engine = Engine::start().await;
    let remote = engine.remote("app");
    let (proposal, job) = work(&engine, &remote).await;
    let decide = async |job: &Value, verdict: &str| {
        engine
            .api
            .post(&format!("/jobs/{}/decision", text(&job["jobId"])), &json!({ "verdict": verdict }))
            .await
    };
    for _ in 0..2 {
        assert_eq!(decide(&proposal, "accepted").await.status, 204);
    }
    decide(&job, "accepted").await.problem("invalid_request");
    flow(&engine.api, &engine.local_repo("elsewhere"), json!({})).await.problem("remote_not_allowed");

    let (started, ended) = (audited(&engine, "job_started"), audited(&engine, "job_ended"));
    assert_holds(
        &started[0],
        json!({ "user": "alice", "job": proposal["jobId"], "command": "refactor", "file": "a.py" }),
    );
    assert_holds(
        &ended[1],
        json!({
            "user": "alice", "job": job["jobId"], "command": "scaffold:feature", "repository": remote.url(),
            "status": "succeeded", "commit": job["commit"], "pushedTo": "main", "costUsd": job["costUsd"],
            "models": [engine.model.request(0).await.body["model"]], "calls": 2, "inputTokens": 200, "outputTokens": 40,
        }),
    );
    assert!(job["costUsd"].as_f64().unwrap() > 0.0);
    assert_ne!(text(&ended[0]["promptVersion"]), text(&ended[1]["promptVersion"]));
    let [decided] = &audited(&engine, "decided")[..] else { panic!("one decision is one entry") };
    assert_holds(decided, json!({ "user": "alice", "job": proposal["jobId"], "verdict": "accepted" }));
    let refused = audited(&engine, "refused");
    assert_holds(
        &refused[2],
        json!({ "user": "alice", "route": "POST /execute/git-flow", "code": "remote_not_allowed" }),
    );
    assert_mentions(&refused[2]["detail"], "elsewhere");
    assert!(!engine.run(&["audit", "export"]).success().stdout.contains("canary"));
}

#[tokio::test]
async fn an_admin_can_have_the_words_and_the_code_but_no_secret() {
    let engine = Engine::builder().env("PANTHEON_AUDIT_TEXT", "true").start().await;
    work(&engine, &engine.remote("app")).await;
    let texts = json!(audited(&engine, "job_text"));
    for canary in ["code_canary", "edit-canary", "proposal_canary", "flow-canary", "summary-canary"] {
        assert_mentions(&texts, canary);
    }
    assert!(!texts.to_string().contains(&github_token()));
}

#[tokio::test]
async fn a_changed_entry_and_a_database_that_was_rolled_back_are_noticed() {
    let mut engine = Engine::builder().on_sqlite().start().await;
    engine.terminate().await;
    let (database, head) = (engine.root().join("data/pantheon.db"), engine.root().join("head.json"));
    let earlier = fs::read(&database).unwrap();
    engine.api_for("mallory");
    fs::write(&head, engine.run(&["audit", "head"]).success().stdout).unwrap();
    let verify = || engine.run(&["audit", "verify", "--head", head.to_str().unwrap()]);
    assert_eq!(verify().success().stdout, "Entries 1 to 3 are whole.\n");

    let mut bytes = fs::read(&database).unwrap();
    let at = bytes.windows(16).position(|window| window == b"\"user\":\"mallory\"").unwrap();
    bytes[at + 8] = b'v';
    fs::write(&database, bytes).unwrap();
    assert!(engine.run(&["audit", "verify"]).exits(1).stderr.contains("Entry 3 has been changed"));

    fs::write(&database, earlier).unwrap();
    engine.run(&["audit", "verify"]).success();
    assert!(verify().exits(1).stderr.contains("Entry 3 is missing"));
    fs::remove_file(&database).unwrap();
    assert!(engine.run(&["audit", "verify"]).exits(1).stderr.contains("holds no database"));
}

#[tokio::test]
async fn an_export_is_checked_without_the_engine_and_across_a_new_key() {
    let mut engine = Engine::start().await;
    let save = |engine: &Engine, name: &str, args: &[&str]| {
        let text = engine.run(&[&["audit"], args].concat()).success().stdout;
        // As PowerShell saves it.
        let text = format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
        let bytes: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        fs::write(engine.root().join("home").join(name), bytes).unwrap();
    };
    save(&engine, "old-head", &["head"]);
    engine.set_env("PANTHEON_AUDIT_KEY", "k".repeat(32));
    engine.api_for("bob");
    save(&engine, "new-head", &["head"]);
    save(&engine, "all", &["export"]);
    save(&engine, "rest", &["export", "--after", "2"]);
    let verify = |args: &[&str]| {
        let mut command = engine.command(&[&["audit", "verify"], args].concat());
        if args.contains(&"--file") {
            command.env("PANTHEON_DATA_DIR", "/nonexistent/data");
        }
        crate::harness::Output::of(&mut command)
    };

    assert!(verify(&[]).exits(1).stderr.contains("Entry 1 has been changed, or was signed with another key"));
    verify(&["--head", "old-head"]).success();
    verify(&["--file", "all", "--head", "old-head", "--head", "new-head"]).success();
    assert!(verify(&["--file", "all"]).exits(1).stderr.contains("--head or --key"));
    assert!(verify(&["--file", "rest", "--head", "new-head"]).exits(1).stderr.contains("Entry 1 is missing"));
    assert_eq!(
        verify(&["--file", "rest", "--after", "old-head", "--head", "new-head"]).stdout,
        "Entries 3 to 3 are whole.\n"
    );
    assert!(
        verify(&["--file", "old-head", "--head", "old-head"])
            .exits(1)
            .stderr
            .contains("Entry 1 cannot be read")
    );
}

#[tokio::test]
async fn a_push_is_on_record_before_the_remote_has_it() {
    let mut engine = Engine::start().await;
    let remote = engine.remote("app");
    let clone = remote.clone_as("mine");
    let commit = clone.commit_file("a.txt", "a");
    let relay = relay_url(&engine.api, &remote);
    clone.git(&["fetch", &relay]);
    crate::flows::hook(&remote, "post-receive", "exec sleep 60");
    let mut git = crate::harness::command("git", clone.path());
    let mut push = git.args(["push", "--quiet", &relay, "HEAD:main"]).stderr(Stdio::null()).spawn().unwrap();

    eventually("the remote has it", async || (remote.git(&["rev-parse", "main"]) == commit).then_some(()))
        .await;
    engine.kill().await;

    push.wait().unwrap();
    assert_holds(&audited(&engine, "fetched")[0], json!({ "user": "alice", "repository": remote.url() }));
    assert_eq!(audited(&engine, "push_started")[0]["refs"][0]["new"], commit);
}

#[tokio::test]
async fn a_lost_key_is_not_replaced_in_silence() {
    let mut engine = Engine::builder().on_sqlite().start().await;
    engine.terminate().await;
    let key = engine.root().join("data/audit-key");
    fs::remove_file(&key).unwrap();
    for command in [&["serve"][..], &["audit", "verify"], &["token", "create", "bob"]] {
        assert!(engine.run(command).exits(1).stderr.contains("audit-key is missing") && !key.exists());
    }
}
