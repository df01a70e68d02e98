//! What an admin lets each user do. Remotes and force pushes are tested with the relay.

use super::*;

#[tokio::test]
async fn a_user_sees_and_runs_only_their_commands() {
    let engine = Engine::start().await;
    let remote = engine.remote("app");
    let set =
        engine.run(&["user", "set", "alice", "--commands", "add-*, scaffold:service,refactr"]).success();
    assert_eq!(set.stderr.trim(), "No command is named \"refactr\". `gods commands` lists them.");

    let listed = engine.api.get("/commands").await.ok();
    let names: Vec<_> =
        listed["commands"].as_array().unwrap().iter().map(|command| text(&command["name"])).collect();
    assert_eq!(names, ["add-docstrings", "add-types", "scaffold:service"]);
    assert_mentions(&edit(&engine.api, json!({})).await.problem("forbidden")["hint"], "--commands");
    flow(&engine.api, &remote, json!({})).await.problem("forbidden");
    assert!(engine.model.requests().is_empty());

    replies(&engine, "x: int = 1\n");
    edit(&engine.api, json!({ "command": "add-types" })).await.ok();
    edit(&engine.api_for("bob"), json!({})).await.ok();
    engine.run(&["user", "set", "alice", "--commands", "none"]).success();
    edit(&engine.api, json!({ "command": "add-types" })).await.problem("forbidden");

    let names_the_remotes = async || engine.api.get("/status").await.text().contains("/remotes/*");
    assert!(names_the_remotes().await);
    engine.run(&["user", "set", "alice", "--repos", "none"]).success();
    assert!(!names_the_remotes().await);
}

#[tokio::test]
async fn the_default_branch_needs_its_grant_by_every_way() {
    let engine = Engine::start().await;
    let (remote, empty) = (engine.remote("app"), engine.empty_remote("empty", "trunk"));
    let before = remote.git(&["rev-parse", "main"]);
    engine.run(&["user", "set", "alice", "--default-branch", "false"]).success();
    writes(&engine, "a.txt", "a\n");

    for (remote, fields) in [
        (&remote, json!({})),
        (&remote, json!({ "branch": "refs/heads/main" })),
        (&remote, json!({ "newBranch": "MAIN" })),
        (&empty, json!({})),
        (&empty, json!({ "newBranch": "trunk" })),
    ] {
        assert_mentions(&flow(&engine.api, remote, fields).await.problem("forbidden")["hint"], "--pr");
    }
    flow(&engine.api, &remote, json!({ "branch": "refs/heads/refs/heads/main" }))
        .await
        .problem("invalid_request");
    assert!(engine.model.requests().is_empty());
    flow(&engine.api, &remote, json!({ "dryRun": true })).await.ok();
    flow(&engine.api, &remote, json!({ "newBranch": "topic" })).await.ok();

    let clone = remote.clone_as("mine");
    let commit = clone.commit_file("b.txt", "b");
    let relay = relay_url(&engine.api, &remote);
    let push = clone.try_git(&["push", &relay, "HEAD:main", "HEAD:refs/heads/mine"]).exits(1);
    assert!(push.stderr.contains("--default-branch true"), "{push:?}");
    assert_eq!(remote.git(&["rev-parse", "main", "mine"]), format!("{before}\n{commit}"));
    let refs = &audited(&engine, "push_ended")[0]["refs"];
    let verdicts =
        [&refs[0], &refs[1]].map(|update| (text(&update["name"]), update.get("refusal").is_some()));
    assert_eq!(verdicts, [("refs/heads/main", true), ("refs/heads/mine", false)]);
    for disguised in ["refs/tags/main", &format!("refs/replace/{before}")] {
        assert!(
            clone
                .try_git(&["push", &relay, &format!("HEAD:{disguised}")])
                .exits(1)
                .stderr
                .contains("needs a grant")
        );
    }
}

#[tokio::test]
async fn a_grant_that_is_taken_back_stops_a_running_jobs_push() {
    let engine = Engine::start().await;
    let remote = engine.remote("app");
    for (option, taken_back, given, code) in
        [("--default-branch", "false", "true", "forbidden"), ("--repos", "none", "all", "remote_not_allowed")]
    {
        engine.model.script([Step::write("a.txt", "a\n").hold_after(0), Step::text("Done.")]);
        let take_back = async {
            engine.model.request(0).await;
            engine.run(&["user", "set", "alice", option, taken_back]).success();
            engine.model.release();
        };
        let (reply, ()) = tokio::join!(flow(&engine.api, &remote, json!({})), take_back);
        assert_mentions(&reply.problem(code)["hint"], "gods apply");
        engine.run(&["user", "set", "alice", option, given]).success();
    }
    assert_eq!(commit_count(&remote), "1");
}

#[tokio::test]
async fn nothing_of_a_job_is_there_for_another_user() {
    let engine = Engine::start().await;
    let (remote, bob) = (engine.remote("app"), engine.api_for("bob"));
    writes(&engine, "a.txt", "a\n");
    let job = flow(&engine.api, &remote, json!({ "dryRun": true })).await.ok();
    let (id, commit) = (text(&job["jobId"]), text(&job["commit"]));

    for route in ["", "/events"] {
        bob.get(&format!("/jobs/{id}{route}")).await.problem("not_found");
    }
    for route in ["pack", "cancel", "decision", "allow"] {
        let body = json!({ "verdict": "accepted", "reason": "Mine" });
        bob.post(&format!("/jobs/{id}/{route}"), &body).await.problem("not_found");
    }
    assert_eq!(bob.get("/jobs").await.ok()["jobs"], json!([]));
    let relay = relay_url(&bob, &remote);
    let theirs = engine.local_repo("theirs");
    theirs.git(&["fetch", &relay, "main"]);
    assert_ne!(theirs.try_git(&["fetch", &relay, commit]).code, Some(0));
}
