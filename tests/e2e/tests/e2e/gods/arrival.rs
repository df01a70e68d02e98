//! How a commit made on the remote reaches the user.

use scripted_model::Step;
use serde_json::Value;

use super::running::Running;
use super::{Desk, WRITTEN, assert_says, scaffold};

const WITH_THE_AGENT: [&str; 4] = ["scaffold:service", "api", "--yes", "--json"];

/// Runs the agent, and does `meanwhile` while it works.
async fn while_the_agent_works(desk: &Desk, meanwhile: impl FnOnce()) -> Value {
    desk.hold_the_agent();
    let gods = Running::start(desk.engine.gods_command(desk.clone.path(), &WITH_THE_AGENT));
    desk.engine.model.request(0).await;
    meanwhile();
    desk.engine.model.release();
    gods.ends().await.success().json()
}

#[tokio::test]
async fn the_commit_is_pushed_and_arrives_beside_uncommitted_work() {
    let desk = Desk::new().await;
    desk.engine.model.script([Step::write(WRITTEN, "print('up')\n"), Step::text("Added the service.")]);
    desk.clone.write("README.md", "my draft\n");
    desk.clone.write("docs/notes.md", "my notes\n");

    let args = ["--yes", "--instruction", "Listen on port 9", "scaffold:service", "api", "--path", ".."];
    let output = desk.engine.gods(&desk.clone.path().join("docs"), &args).success();

    assert_says(&output.stderr, &["will not see your uncommitted work: README.md, docs/"]);
    assert_says(&output.stdout, &["Added the service.", "services/api/main.py | 1 +", "Pushed to main."]);
    assert_eq!(desk.head(), desk.remote_main());
    assert_eq!(desk.status(), "## main...origin/main\n M README.md\n?? docs/");
    assert_eq!(std::fs::read_to_string(desk.clone.path().join("README.md")).unwrap(), "my draft\n");
    assert_eq!(desk.clone.git(&["log", "-1", "--format=%an <%ae>"]), "Alice <alice@example.test>");
    assert!(desk.engine.model.request(0).await.heard("Listen on port 9"));
}

#[tokio::test]
async fn a_clone_that_is_behind_gets_the_missing_history_from_the_engine() {
    let desk = Desk::new().await;
    let theirs = desk.colleague_pushes("theirs.txt");
    // This clone cannot fetch for itself.
    desk.clone.git(&["config", "protocol.file.allow", "never"]);

    desk.scaffold(&["--lang", "python"]).success();

    assert_eq!(desk.clone.git(&["rev-parse", "HEAD~"]), theirs);
    assert_eq!(desk.status(), "## main...origin/main");
    assert_says(&desk.clone.git(&["ls-files", "services/api"]), &[".py"]);
    desk.clone.git(&["fsck", "--strict"]);
}

#[tokio::test]
async fn a_linked_worktree_pushes_to_its_upstream_through_a_rewritten_path() {
    let desk = Desk::new().await;
    desk.clone.git(&["remote", "rename", "origin", "team"]);
    desk.clone.git(&["remote", "set-url", "team", "here:app.git"]);
    desk.clone.git(&["config", &format!("url.{}/remotes/.insteadOf", desk.engine.root().display()), "here:"]);
    desk.clone.git(&["config", "push.default", "upstream"]);
    desk.clone.git(&["worktree", "add", "--track", "-b", "mine", "../linked", "team/main"]);
    let (linked, before) = (desk.clone.path().join("../linked"), desk.head());

    let mut gods = desk.engine.gods_command(&linked, &scaffold("api", &[]));
    let output = crate::harness::Output::of(gods.env("GIT_AUTHOR_NAME", "Zoë 数")).success();

    assert_says(&output.stderr, &["mine tracks team/main"]);
    assert_eq!(desk.clone.git(&["rev-parse", "mine"]), desk.remote_main());
    assert_eq!(desk.remote.git(&["log", "-1", "--format=%an", "main"]), "Zoë 数");
    assert!(linked.join("services/api").is_dir());
    assert_eq!(desk.head(), before);
}

#[tokio::test]
async fn a_shallow_clone_stays_sound() {
    let desk = Desk::new().await;
    desk.colleague_pushes("theirs.txt");
    desk.clone.git(&["fetch", "--depth=1"]);
    desk.clone.git(&["reset", "--hard", "origin/main"]);
    assert_eq!(desk.clone.git(&["rev-parse", "--is-shallow-repository"]), "true");

    desk.scaffold(&[]).success();
    desk.gods(&scaffold("second", &["--local"])).success();

    assert_eq!(desk.status(), "## main...origin/main [ahead 1]");
    desk.clone.git(&["fsck", "--strict"]);
}

#[tokio::test]
async fn an_empty_remote_gets_a_root_commit() {
    let desk = Desk::new().await;
    let remote = desk.engine.empty_remote("empty", "trunk");
    let clone = remote.clone_as("unborn");

    desk.engine.gods(clone.path(), &scaffold("api", &[])).success();

    assert_eq!(clone.git(&["rev-list", "HEAD"]), remote.git(&["rev-parse", "trunk"]));
    assert_eq!(clone.git(&["status", "--short", "--branch"]), "## trunk...origin/trunk");
}

#[tokio::test]
async fn a_new_branch_tracks_its_remote_and_leaves_the_current_one() {
    let desk = Desk::new().await;
    let before = desk.head();

    let report = desk.scaffold(&["--new-branch", "feature/api", "--json"]).success().json();

    assert_eq!((desk.head(), desk.remote_main()), (before.clone(), before));
    desk.follow_advice(&report);
    assert_eq!(desk.status(), "## feature/api...origin/feature/api");
    assert_eq!(desk.head(), desk.remote.git(&["rev-parse", "feature/api"]));
    for taken in ["feature/api", "feature"] {
        assert_says(&desk.scaffold(&["--new-branch", taken]).exits(2).stderr, &["feature/api exists"]);
    }
}

#[tokio::test]
async fn a_branch_that_only_the_remote_has_can_be_named() {
    let desk = Desk::new().await;
    desk.remote.git(&["branch", "release", "main"]);

    let output = desk.scaffold(&["--branch", "release"]).success();

    assert_says(&output.stderr, &["You are on main"]);
    assert_eq!(desk.clone.git(&["rev-parse", "release"]), desk.remote.git(&["rev-parse", "release"]));
    assert_eq!(desk.remote.git(&["rev-parse", "release~"]), desk.head());
    assert_says(
        &desk.scaffold(&["--branch", "relaese"]).exits(2).stderr,
        &["no branch relaese", "--new-branch"],
    );
}

#[tokio::test]
async fn a_dry_run_changes_nothing_until_it_is_applied() {
    let desk = Desk::new().await;
    let before = desk.head();

    let output = desk.scaffold(&["--dry-run"]).success();

    assert_says(
        &output.stdout,
        &["files changed", "not pushed: this is a dry run", "gods show ", "gods apply"],
    );
    assert_eq!((desk.head(), desk.remote_main()), (before.clone(), before.clone()));
    assert_eq!(desk.status(), "## main...origin/main");
    desk.gods(&["apply", "latest"]).success();
    assert_eq!((desk.status().as_str(), desk.remote_main()), ("## main...origin/main [ahead 1]", before));
}

#[tokio::test]
async fn a_file_in_the_way_is_kept_and_so_is_the_commit() {
    let desk = Desk::new().await;
    desk.clone.write(".git/info/exclude", "services\n");

    let report = while_the_agent_works(&desk, || desk.clone.write(WRITTEN, "mine\n")).await;

    assert_says(report["local"]["detail"].as_str().unwrap(), &["not updated", WRITTEN]);
    assert_eq!(desk.status(), "## main...origin/main [behind 1]");
    desk.gods(&["apply", "latest"]).exits(1);
    assert_eq!(std::fs::read_to_string(desk.clone.path().join(WRITTEN)).unwrap(), "mine\n");
    std::fs::remove_file(desk.clone.path().join(WRITTEN)).unwrap();
    desk.follow_advice(&report);
    assert_eq!(desk.head(), desk.remote_main());
}

#[tokio::test]
async fn a_user_who_moved_on_is_told_how_to_catch_up() {
    let desk = Desk::new().await;

    let report = while_the_agent_works(&desk, || {
        desk.clone.commit_file("mine.txt", "mine\n");
        desk.clone.git(&["switch", "--create", "elsewhere"]);
    })
    .await;

    assert_eq!(desk.status(), "## elsewhere");
    assert_eq!(desk.clone.git(&["ls-files"]), "README.md\nmine.txt");
    desk.follow_advice(&report);
    assert_eq!(desk.status(), "## main...origin/main [ahead 2]");
}

#[tokio::test]
async fn a_push_during_the_job_arrives_too() {
    let desk = Desk::new().await;
    while_the_agent_works(&desk, || drop(desk.colleague_pushes("theirs.txt"))).await;
    assert_eq!(desk.head(), desk.remote_main());
    assert_eq!(desk.clone.git(&["ls-files"]), format!("README.md\n{WRITTEN}\ntheirs.txt"));
}

#[tokio::test]
async fn a_diverted_commit_is_reported_and_not_merged() {
    let desk = Desk::new().await;
    desk.remote_hook("if grep -q ' refs/heads/main$'; then echo 'main is protected'; exit 1; fi");

    let output = desk.scaffold(&[]).success();

    assert_says(&output.stdout, &["Pushed to the job branch pantheon/", "main is protected"]);
    assert_eq!(desk.status(), "## main...origin/main");
    assert_says(&desk.clone.git(&["branch", "--remotes"]), &["origin/pantheon/"]);
}

#[tokio::test]
async fn a_refused_push_fails_and_keeps_the_work() {
    let desk = Desk::new().await;
    desk.remote_hook("echo 'frozen until Monday'; exit 1");

    let output = desk.scaffold(&["--json"]).exits(1);

    let report = output.json();
    assert_says(&output.stderr, &["error: ", "frozen until Monday"]);
    assert_eq!(
        (&report["status"], &report["notPushedReason"]),
        (&"failed".into(), &"the remote refused it".into())
    );
    assert_eq!(desk.status(), "## main...origin/main");
    desk.follow_advice(&report);
    assert_eq!(desk.status(), "## main...origin/main [ahead 1]");
    assert_eq!(desk.head(), report["commit"]);
}

#[tokio::test]
async fn an_idle_agent_succeeds_and_a_failing_model_fails() {
    let desk = Desk::new().await;
    let before = desk.head();

    desk.engine.model.says("There is nothing to add.");
    assert_says(&desk.gods(&WITH_THE_AGENT[..3]).success().stdout, &["There is nothing to add."]);
    desk.engine.model.script([Step::error(401, "bad key")]);
    assert_eq!(desk.gods(&WITH_THE_AGENT).exits(1).json()["error"]["code"], "model_key_refused");

    assert_eq!(desk.head(), before);
}

#[tokio::test]
async fn neither_a_model_nor_a_server_can_steer_the_terminal() {
    let desk = Desk::new().await;
    desk.engine.model.script([Step::write(WRITTEN, "1\n"), Step::text("Done \x1b]0;model\x07 \u{9b}2J.")]);
    desk.remote_hook(r"printf '\033]0;server\007 frozen\n'; exit 1");

    let gods = Running::on_terminal(desk.engine.gods_command(desk.clone.path(), &WITH_THE_AGENT[..3]));
    let screen = gods.ends().await.exits(1).stderr;

    assert_says(&screen, &["Done", "frozen"]);
    assert!(!screen.contains("\x1b]") && !screen.contains(['\x07', '\u{9b}']), "{screen:?}");
}
