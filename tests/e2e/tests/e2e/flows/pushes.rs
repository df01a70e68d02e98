//! Where a flow's commit goes.

use serde_json::{Value, json};

use super::{FILE, assert_mentions, commit_count, download, hook, run, submit, submit_and_hold, text};
use crate::harness::{Engine, Repo};

fn template(name: &str) -> Value {
    json!({ "args": [name], "strategy": "template" })
}

/// Runs a flow during which someone else does `meanwhile` in a clone of their own.
async fn overtaken(engine: &Engine, remote: &Repo, fields: Value, meanwhile: impl FnOnce(&Repo)) -> Value {
    let id = submit_and_hold(engine, remote, fields).await;
    meanwhile(&remote.clone_as("theirs"));
    engine.model.release();
    engine.api.finished_job(&id).await
}

#[track_caller]
fn assert_on_job_branch(remote: &Repo, job: &Value, reason: &str) {
    let branch = format!("pantheon/{}", text(&job["jobId"]));
    assert_eq!((text(&job["status"]), text(&job["branch"])), ("succeeded", &*branch));
    assert_eq!(remote.git(&["rev-parse", &branch]), job["commit"]);
    assert_mentions(&job["divertedReason"], reason);
}

#[tokio::test]
async fn an_empty_remote_gets_a_root_commit_on_the_branch_that_its_head_names() {
    let engine = Engine::start().await;
    let remote = engine.empty_remote("app", "trunk");

    let job = run(&engine, &remote, template("api")).await.ok();

    assert_eq!(job["branch"], "trunk");
    assert_eq!(remote.git(&["rev-list", "trunk"]), job["commit"]);
}

#[tokio::test]
async fn work_starts_from_the_remotes_head_unless_a_branch_is_named() {
    let engine = Engine::start().await;
    let remote = engine.empty_remote("app", "develop");
    let clone = remote.clone_as("mine");
    let old = clone.commit_file("a", "old");
    clone.git(&["push", "origin", "HEAD:master"]);
    let new = clone.commit_file("a", "new");
    clone.git(&["push", "origin", "HEAD:develop"]);

    run(&engine, &remote, template("api")).await.ok();
    run(&engine, &remote, json!({ "strategy": "template", "branch": "master", "newBranch": "功能/api" }))
        .await
        .ok();

    assert_eq!(
        remote.git(&["rev-parse", "develop^", "master", "功能/api^"]),
        [new, old.clone(), old].join("\n")
    );
}

#[tokio::test]
async fn a_commit_pushed_meanwhile_survives() {
    let engine = Engine::start().await;
    let remote = engine.remote("app");

    let job = overtaken(&engine, &remote, json!({}), |theirs| {
        theirs.commit_file("theirs.txt", "theirs\n");
        theirs.git(&["push"]);
    })
    .await;

    assert_eq!(
        remote.git(&["rev-parse", "main", "main^"]),
        [text(&job["commit"]), text(&job["base"])].join("\n")
    );
    assert_eq!(
        remote.git(&["ls-tree", "-r", "--name-only", "main"]),
        format!("README.md\n{FILE}\ntheirs.txt")
    );
    assert_eq!(commit_count(&remote), 3);
}

#[tokio::test]
async fn a_conflict_sends_the_work_to_a_job_branch() {
    let engine = Engine::start().await;
    let remote = engine.remote("app");

    let job = overtaken(&engine, &remote, json!({}), |theirs| {
        theirs.commit_file(FILE, "theirs\n");
        theirs.git(&["push"]);
    })
    .await;

    assert_on_job_branch(&remote, &job, FILE);
    assert_eq!(remote.git(&["show", &format!("main:{FILE}")]), "theirs");
}

#[tokio::test]
async fn a_commit_that_was_taken_off_the_branch_meanwhile_stays_off() {
    let engine = Engine::start().await;
    let remote = engine.remote("app");
    let clone = remote.clone_as("mine");
    clone.commit_file("mistake.txt", "x");
    clone.git(&["push"]);

    overtaken(&engine, &remote, json!({}), |theirs| {
        drop(theirs.git(&["push", "--force", "origin", "HEAD^:main"]))
    })
    .await;

    assert_eq!(remote.git(&["ls-tree", "-r", "--name-only", "main"]), format!("README.md\n{FILE}"));
}

#[tokio::test]
async fn a_new_branch_that_someone_else_made_first_is_left_alone() {
    let engine = Engine::start().await;
    let remote = engine.remote("app");

    let fields = json!({ "newBranch": "topic" });
    let job =
        overtaken(&engine, &remote, fields, |theirs| drop(theirs.git(&["push", "origin", "HEAD:topic"])))
            .await;

    assert_on_job_branch(&remote, &job, "Someone else created topic");
    assert_eq!(remote.git(&["rev-parse", "topic"]), job["base"]);
}

#[tokio::test]
async fn a_protected_branch_sends_the_work_to_a_job_branch() {
    let engine = Engine::start().await;
    let remote = engine.remote("app");
    hook(&remote, "pre-receive", "if grep -q 'heads/main$'; then echo 'Reviews are required.'; exit 1; fi");

    let job = run(&engine, &remote, template("api")).await.ok();

    assert_on_job_branch(&remote, &job, "Reviews are required.");
    assert_eq!(remote.git(&["rev-parse", "main"]), job["base"]);
}

#[tokio::test]
async fn a_remote_that_refuses_everything_is_quoted_and_the_work_is_kept() {
    let engine = Engine::start().await;
    let remote = engine.remote("app");
    hook(&remote, "pre-receive", "echo 'Closed for the release.'; exit 1");

    let problem = run(&engine, &remote, template("api")).await.problem("push_refused");

    assert_mentions(&problem["detail"], "Closed for the release.");
    assert_eq!(commit_count(&remote), 1);
    let (job, clone) = (engine.api.finished_job(text(&problem["jobId"])).await, remote.clone_as("mine"));
    download(&engine, text(&job["jobId"]), &clone).await;
    clone.git(&["merge", "--ff-only", text(&job["commit"])]);
    assert_eq!(
        (text(&job["status"]), text(&job["branch"]), &job["pushed"]),
        ("failed", "main", &json!(false))
    );
    assert_eq!(job.get("divertedReason"), None);
}

#[tokio::test]
async fn many_jobs_on_one_branch_all_land_in_a_line() {
    let engine = Engine::builder().env("PANTHEON_WORKERS", "8").start().await;
    let remote = engine.remote("app");
    let mut ids = Vec::new();
    for number in 0..8 {
        ids.push(submit(&engine, &remote, template(&format!("api{number}"))).await);
    }

    for id in ids {
        let job = engine.api.finished_job(&id).await;
        assert_eq!((text(&job["status"]), text(&job["branch"])), ("succeeded", "main"), "{job}");
    }
    assert_eq!(remote.git(&["rev-list", "--count", "--no-merges", "main"]), "9");
    assert_eq!(remote.git(&["ls-tree", "--name-only", "main:services"]).lines().count(), 8);
}
