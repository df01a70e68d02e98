//! Flows on uploaded commits.

use scripted_model::Step;
use serde_json::json;

use super::relay::Relay;
use super::{Desk, WRITTEN, assert_says, scaffold};
use crate::harness::{Engine, Output};

#[tokio::test]
async fn a_repository_without_a_remote_or_a_commit_gets_its_first() {
    let engine = Engine::builder().without("PANTHEON_MODEL_KEY").start().await;
    let repository = engine.local_repo("new");
    repository.write("notes.txt", "mine\n");

    let output = engine.gods(repository.path(), &["scaffold:service", "api", "--yes"]).success();

    assert_says(&output.stdout, &["not pushed: this repository has no remote"]);
    assert_says(&output.stderr, &["note: ", "template"]);
    assert_eq!(repository.git(&["rev-list", "--count", "main"]), "1");
    assert_eq!(repository.git(&["status", "--short"]), "?? notes.txt");
}

#[tokio::test]
async fn a_remote_that_is_off_limits_means_local_work_and_its_login_stays_here() {
    let desk = Desk::new().await;
    let relay = Relay::to(&desk);
    let url = desk.engine.model.url().replace("http://", "http://me:s3cret@") + "/app.git";
    desk.clone.git(&["remote", "set-url", "origin", &url]);

    let flow = Output::of(&mut relay.gods_command(&desk, &scaffold("api", &[]))).success();
    let doctor = Output::of(&mut relay.gods_command(&desk, &["doctor"])).success();

    assert_says(&flow.stdout, &["not pushed", "PANTHEON_REPOS"]);
    assert_eq!(desk.status(), "## main...origin/main [ahead 1]");
    assert_says(&relay.sent(), &["/app.git"]);
    assert!(!format!("{flow:?}{doctor:?}{}", relay.sent()).contains("s3cret"));
}

#[tokio::test]
async fn an_unreachable_remote_is_an_error_that_local_gets_around() {
    let desk = Desk::new().await;
    std::fs::remove_dir_all(desk.remote.path()).unwrap();

    let error = desk.scaffold(&["--json"]).exits(1).json()["error"].take();

    assert_eq!((&error["code"], desk.job_count().await), (&json!("remote_failed"), 0));
    assert_says(error["hint"].as_str().unwrap(), &["--local"]);
    desk.scaffold(&["--local"]).success();
    assert_eq!(desk.status(), "## main...origin/main [ahead 1]");
}

#[tokio::test]
async fn the_agent_sees_committed_work_and_nothing_else() {
    let desk = Desk::new().await;
    desk.clone.commit_file("plan.txt", "an unpushed plan\n");
    desk.clone.write("plan.txt", "an uncommitted plan\n");
    let read = Step::tool("Read", json!({"file_path": "plan.txt"}));
    desk.engine.model.script([read, Step::write(WRITTEN, "1\n"), Step::text("Done.")]);

    desk.gods(&["scaffold:service", "api", "--yes"]).success();

    let request = desk.engine.model.request(1).await;
    assert!(request.heard("an unpushed plan") && !request.heard("an uncommitted plan"));
    assert_eq!(desk.status(), "## main...origin/main [ahead 2]\n M plan.txt");
}

#[tokio::test]
async fn a_local_new_branch_tracks_nothing() {
    let desk = Desk::new().await;
    let report = desk.scaffold(&["--local", "--new-branch", "api", "--json"]).success().json();
    desk.follow_advice(&report);
    assert_eq!((desk.status().as_str(), &json!(desk.head())), ("## api", &report["commit"]));
    assert_eq!(desk.clone.git(&["rev-parse", "main"]), desk.remote_main());
}

#[tokio::test]
async fn only_what_the_engine_lacks_is_uploaded() {
    let mut desk = Desk::new().await;
    for path in ["deep/er/one.txt", "deep/two.txt", "other/three.txt"] {
        desk.clone.write(path, path);
    }
    desk.clone.git(&["add", "--all"]);
    desk.clone.git(&["update-index", "--add", "--cacheinfo", &format!("160000,{},module", "1".repeat(40))]);
    std::fs::create_dir(desk.clone.path().join("module")).unwrap();
    desk.clone.git(&["commit", "--message", "Fill"]);
    let uploaded = |desk: &Desk| {
        let progress = desk.scaffold(&["--local", "--dry-run"]).success().stderr;
        progress.lines().find_map(|line| line.strip_prefix("Uploading ")).unwrap_or("nothing").to_owned()
    };

    // The commit, four trees and four files.
    assert_eq!(uploaded(&desk), "9 objects");
    assert_eq!(uploaded(&desk), "nothing");
    desk.clone.commit_file("deep/two.txt", "changed\n");
    assert_eq!(uploaded(&desk), "4 objects");

    let alice = desk.engine.api.clone();
    desk.engine.api = desk.engine.api_for("bob");
    assert_eq!(uploaded(&desk), "9 objects");
    desk.engine.api = alice;
    assert_eq!(uploaded(&desk), "nothing");

    desk.engine.terminate().await;
    std::fs::remove_dir_all(desk.engine.root().join("data")).unwrap();
    desk.engine.api = desk.engine.api_for("alice");
    desk.engine.serve().await;
    assert_eq!(uploaded(&desk), "9 objects");
}

#[tokio::test]
async fn a_job_is_not_applied_to_another_repository() {
    let desk = Desk::new().await;
    desk.scaffold(&["--local", "--dry-run"]).success();
    let other = desk.engine.local_repo("other");
    other.commit_file("other.txt", "other\n");
    let refs = other.git(&["for-each-ref"]);

    let output = desk.engine.gods(other.path(), &["apply", "latest"]).exits(1);

    assert_says(&output.stderr, &["not run on this repository"]);
    assert_eq!(other.git(&["for-each-ref"]), refs);
}

#[tokio::test]
async fn a_topic_branch_that_tracks_main_is_never_pushed_to_main() {
    let desk = Desk::new().await;
    let before = desk.remote_main();
    desk.clone.git(&["switch", "--create", "topic", "origin/main"]);

    assert_says(&desk.scaffold(&[]).success().stdout, &["not pushed", "topic is not on origin"]);

    assert_eq!(desk.remote.git(&["for-each-ref", "--format=%(objectname)"]), before);
    assert_eq!(desk.clone.git(&["rev-parse", "topic^"]), before);
}

#[tokio::test]
async fn a_remote_outside_the_users_own_grant_names_that_remedy() {
    let desk = Desk::new().await;
    desk.engine.run(&["user", "set", "alice", "--repos", "none"]).success();

    assert_says(&desk.scaffold(&[]).success().stdout, &["not pushed", "--repos"]);
}
