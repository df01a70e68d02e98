//! What `gods` says and asks before it spends anything.

use super::running::Running;
use super::{Desk, assert_says};

const ASKING: [&str; 4] = ["scaffold:service", "api", "--strategy", "template"];
const PUSH_OR_LOCAL: &str = "Work locally, push first or cancel?";

fn on_terminal(desk: &Desk) -> Running {
    Running::on_terminal(desk.engine.gods_command(desk.clone.path(), &ASKING))
}

#[tokio::test]
async fn one_question_states_the_plan_below_the_warnings() {
    let desk = Desk::new().await;
    desk.clone.write("draft.txt", "mine\n");

    let gods = on_terminal(&desk);
    let asked = gods.shows("Go ahead?").await;
    assert_says(&asked, &["will start from origin/main (file://", "push one commit"]);
    assert!(asked.find("draft.txt").unwrap() < asked.find("will start from").unwrap());
    assert_eq!(desk.job_count().await, 0);
    gods.types("");

    assert_eq!(gods.ends().await.success().stderr.matches("Go ahead?").count(), 1);
    assert_eq!(desk.remote.git(&["rev-list", "--count", "main"]), "2");
}

#[tokio::test]
async fn no_job_starts_without_a_yes() {
    let desk = Desk::new().await;

    assert_says(&desk.gods(&ASKING).exits(2).stderr, &["no terminal", "--yes"]);
    let ways_out: [fn(&Running); 3] = [|gods| gods.types("n"), |gods| gods.types("\x04"), Running::interrupt];
    for way_out in ways_out {
        let gods = on_terminal(&desk);
        gods.shows("Go ahead?").await;
        way_out(&gods);
        gods.ends().await.exits(1);
    }

    assert_eq!(desk.job_count().await, 0);
}

#[tokio::test]
async fn yes_never_pushes_the_users_commits() {
    let desk = Desk::new().await;
    let mut mine = desk.clone.commit_file("mine.txt", "mine\n");
    let mut works_locally = |name: &str, gap: &str| {
        let remote_before = desk.remote.git(&["for-each-ref"]);
        let output = desk.gods(&super::scaffold(name, &[])).success();
        assert_says(&output.stderr, &[&format!("warning: {gap}"), "will not see"]);
        assert_says(&output.stdout, &[&format!("not pushed: {gap}")]);
        assert_eq!(desk.remote.git(&["for-each-ref"]), remote_before);
        assert_eq!(desk.clone.git(&["rev-parse", "HEAD~"]), mine);
        mine = desk.head();
    };

    works_locally("ahead", "main is 1 commit ahead of origin/main");
    desk.colleague_pushes("theirs.txt");
    works_locally("diverged", "main has diverged from origin/main");
    desk.clone.git(&["switch", "--create", "topic"]);
    works_locally("unpublished", "topic is not on origin");
}

#[tokio::test]
async fn the_default_answer_works_locally() {
    let desk = Desk::new().await;
    desk.clone.commit_file("mine.txt", "mine\n");

    let gods = on_terminal(&desk);
    gods.shows(PUSH_OR_LOCAL).await;
    gods.types("");
    gods.ends().await.success();

    assert_eq!(desk.status(), "## main...origin/main [ahead 2]");
    assert_eq!(desk.remote.git(&["rev-list", "--count", "--all"]), "1");
}

#[tokio::test]
async fn pushing_first_sends_that_branch_and_nothing_else() {
    let desk = Desk::new().await;
    desk.clone.commit_file("private.txt", "stays here\n");
    desk.clone.git(&["switch", "--no-track", "--create", "topic", "origin/main"]);
    let mine = desk.clone.commit_file("mine.txt", "mine\n");
    desk.clone.git(&["tag", "--annotate", "--message=Mine", "v1"]);
    desk.clone.git(&["config", "push.followTags", "true"]);
    desk.clone.git(&["config", "push.default", "matching"]);
    let main = desk.remote_main();

    let gods = on_terminal(&desk);
    gods.shows(PUSH_OR_LOCAL).await;
    gods.types("p");
    gods.ends().await.success();

    let refs = desk.remote.git(&["for-each-ref", "--format=%(refname:short) %(objectname)"]);
    assert_eq!(refs, format!("main {main}\ntopic {}", desk.head()));
    assert_eq!(desk.clone.git(&["rev-parse", "HEAD~"]), mine);
    assert_eq!(desk.status(), "## topic...origin/topic");
}

#[tokio::test]
async fn a_push_that_fails_loses_nothing_and_starts_nothing() {
    let desk = Desk::new().await;
    let (mine, theirs) = (desk.clone.commit_file("mine.txt", "mine\n"), desk.colleague_pushes("theirs.txt"));

    let gods = on_terminal(&desk);
    gods.shows(PUSH_OR_LOCAL).await;
    gods.types("push");

    assert_says(&gods.ends().await.exits(1).stderr, &["Your push failed", "rejected", "--local"]);
    assert_eq!((desk.head(), desk.remote_main(), desk.job_count().await), (mine, theirs, 0));
}

#[tokio::test]
async fn a_detached_head_stays_until_the_commit_is_applied() {
    let desk = Desk::new().await;
    desk.clone.git(&["switch", "--detach"]);
    let mine = desk.clone.commit_file("mine.txt", "mine\n");

    let output = desk.scaffold(&["--json"]).success();

    assert_says(&output.stderr, &["warning: HEAD is detached"]);
    assert_eq!(desk.head(), mine);
    assert_eq!(desk.remote.git(&["rev-list", "--count", "--all"]), "1");
    desk.follow_advice(&output.json());
    assert_eq!(desk.clone.git(&["rev-parse", "HEAD~"]), mine);
    assert_eq!(desk.clone.git(&["rev-parse", "main"]), desk.remote_main());
}

#[tokio::test]
async fn an_unfinished_merge_is_announced_and_left_alone() {
    let desk = Desk::new().await;
    desk.clone.git(&["switch", "--create", "topic"]);
    desk.clone.commit_file("topic.txt", "topic\n");
    desk.clone.git(&["switch", "main"]);
    desk.clone.git(&["merge", "--no-ff", "--no-commit", "topic"]);

    let output = desk.scaffold(&[]).success();

    assert_says(&output.stderr, &["in the middle of a merge"]);
    assert_says(&output.stdout, &["finish a merge first"]);
    assert_eq!(desk.status(), "## main...origin/main [behind 1]\nA  topic.txt");
    assert_eq!(desk.clone.git(&["rev-parse", "MERGE_HEAD"]), desk.clone.git(&["rev-parse", "topic"]));
}
