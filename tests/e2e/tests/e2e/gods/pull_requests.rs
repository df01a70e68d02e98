//! `--pr`.

use serde_json::{Value, json};

use super::running::Running;
use super::{Desk, assert_says, scaffold};
use crate::harness::Engine;
use crate::remotes::gitea::Gitea;

/// A desk whose clone is a private repository of Gitea's, to which only the engine has a token.
async fn on_gitea() -> (Desk, Gitea) {
    let gitea = Gitea::start().await;
    let repositories = format!("{}/bot/*", gitea.url);
    let engine = Engine::builder()
        .env("PANTHEON_REPOS", &repositories)
        .env("PANTHEON_GIT_TEAM_REPOS", &repositories)
        .env("PANTHEON_GIT_TEAM_TOKEN", &gitea.token);
    (Desk::cloned(engine.start().await, &format!("{}/bot/app.git", gitea.url)), gitea)
}

async fn pull_request(gitea: &Gitea, number: u32) -> Value {
    gitea.get(&format!("repos/bot/app/pulls/{number}")).await
}

#[tokio::test]
async fn a_pull_request_is_opened_from_a_new_branch_and_the_current_one_stays_with_gitea() {
    let (desk, gitea) = on_gitea().await;
    let before = desk.head();

    let output = desk.scaffold(&["--pr", "--path", "apps"]).success();

    let opened = pull_request(&gitea, 1).await;
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    assert_says(&output.stderr, &["In apps/, ", "open a pull request", "into main"]);
    assert_says(&output.stdout, &[&format!("Pull request #1: {}", text(&opened["html_url"]))]);
    assert_eq!((desk.head(), desk.status().as_str()), (before, "## main...origin/main"));
    assert_eq!(desk.clone.git(&["rev-parse", &text(&opened["head"]["ref"])]), opened["head"]["sha"]);

    // Unpushed commits are left out, and do not turn it into local work.
    desk.clone.commit_file("mine.txt", "mine\n");
    let ahead = desk.gods(&scaffold("second", &["--pr", "--new-branch", "second", "--json"])).success();
    assert_says(&ahead.stderr, &["will not see your unpushed commits"]);
    assert_eq!(ahead.json()["pullRequest"]["url"], pull_request(&gitea, 2).await["html_url"]);
    assert_eq!(desk.clone.git(&["rev-parse", "second~"]), desk.clone.git(&["rev-parse", "origin/main"]));

    desk.clone.git(&["switch", "--create", "topic"]);
    let asking = ["scaffold:service", "third", "--strategy", "template", "--pr"];
    let gods = Running::on_terminal(desk.engine.gods_command(desk.clone.path(), &asking));
    gods.shows("Push it?").await;
    gods.types("y");
    gods.ends().await.success();
    assert_eq!(pull_request(&gitea, 3).await["base"]["sha"], desk.head());
}

#[tokio::test]
async fn a_pushed_commit_whose_pull_request_failed_is_reported_as_that_with_gitea() {
    let (desk, gitea) = on_gitea().await;
    desk.hold_the_agent();
    let args = ["scaffold:service", "api", "--yes", "--pr", "--new-branch", "api"];
    let gods = Running::start(desk.engine.gods_command(desk.clone.path(), &args));
    desk.engine.model.request(0).await;
    gitea.call("PATCH", "repos/bot/app", json!({"has_pull_requests": false})).await.ok();
    desk.engine.model.release();

    let output = gods.ends().await.exits(1);

    assert_says(&output.stderr, &["error: ", "has no pull request"]);
    assert_says(&output.stdout, &["Pushed to api.", "No pull request was opened", "git switch api"]);
    let pushed = gitea.get("repos/bot/app/branches/api").await;
    assert_eq!(desk.clone.git(&["rev-parse", "api"]), pushed["commit"]["id"]);
}

#[tokio::test]
async fn a_pull_request_never_falls_back_to_local_work() {
    let desk = Desk::new().await;
    let refused = |cause| assert_says(&desk.scaffold(&["--pr"]).exits(1).stderr, &[cause]);

    desk.scaffold(&["--pr", "--local"]).exits(2);
    desk.clone.git(&["switch", "--create", "topic"]);
    refused("git push --set-upstream origin topic");
    desk.clone.git(&["remote", "set-url", "origin", &desk.clone.url()]);
    refused("PANTHEON_REPOS");
    desk.clone.git(&["remote", "remove", "origin"]);
    refused("has no remote");
    desk.clone.git(&["switch", "--detach"]);
    refused("HEAD is detached");

    assert_eq!(desk.job_count().await, 0);
}
