//! What `gods` does about rate limits, budgets and grants.

use super::relay::Relay;
use super::running::Running;
use super::{Desk, WRITTEN, assert_says};
use crate::harness::{Api, Engine, eventually};

const WITH_THE_AGENT: [&str; 3] = ["scaffold:service", "api", "--yes"];
const WAITING: &str = "for the engine's rate limit";

async fn desk_with(setting: &str, value: &str) -> Desk {
    Desk::at(Engine::builder().env(setting, value).start().await)
}

async fn use_up_the_requests(api: &Api) {
    eventually("the limit is reached", async || (api.get("/commands").await.status == 429).then_some(()))
        .await;
}

/// Takes every request that the limit frees, until `gods` says that it waits.
async fn crowd_out(api: &Api, gods: &Running, meanwhile: impl Fn()) {
    eventually("gods waits", async || {
        api.get("/commands").await;
        meanwhile();
        gods.shown().contains(WAITING).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_running_job_is_not_lost_to_the_rate_limit() {
    let desk = desk_with("PANTHEON_USER_REQUESTS_PER_MINUTE", "20").await;
    let (api, relay) = (&desk.engine.api, Relay::to(&desk));
    desk.hold_the_agent();
    let gods = Running::start(relay.gods_command(&desk, &WITH_THE_AGENT));
    desk.engine.model.request(0).await;

    use_up_the_requests(api).await;
    crowd_out(api, &gods, || relay.cut_all_connections()).await;
    desk.engine.model.release();

    let output = gods.ends().await.success();
    assert_eq!(output.stderr.matches(WRITTEN).count(), 1, "{}", output.stderr);
    assert_eq!((desk.head(), desk.status().as_str()), (desk.remote_main(), "## main...origin/main"));
    assert!(desk.clone.path().join(WRITTEN).exists());
}

#[tokio::test]
async fn a_job_can_be_cancelled_under_the_rate_limit() {
    let desk = desk_with("PANTHEON_USER_REQUESTS_PER_MINUTE", "20").await;
    desk.hold_the_agent();
    desk.gods(&[&WITH_THE_AGENT[..], &["--detach"]].concat()).success();

    use_up_the_requests(&desk.engine.api).await;
    let gods = Running::start(desk.engine.gods_command(desk.clone.path(), &["cancel", "latest"]));
    crowd_out(&desk.engine.api, &gods, || {}).await;

    assert_says(&gods.ends().await.success().stdout, &["Cancelled job"]);
}

#[tokio::test]
async fn a_refused_submission_says_how_long_to_wait() {
    let desk = desk_with("PANTHEON_USER_JOBS_PER_MINUTE", "1").await;
    desk.scaffold(&[]).success();

    let refused = desk.gods(&super::scaffold("other", &["--json"])).exits(1);

    let error = &refused.json()["error"];
    assert_eq!(error["code"], "rate_limited");
    assert_says(&refused.stderr, &[&format!("hint: Wait {} second", error["retryAfterSecs"])]);
    assert_eq!((refused.stderr.matches("Wait").count(), desk.job_count().await), (1, 1));
}

#[tokio::test]
async fn the_rate_limit_is_blamed_on_neither_the_remote_nor_the_token() {
    // The harness makes one request, and the flow's second is its check of the remote.
    let desk = desk_with("PANTHEON_USER_REQUESTS_PER_MINUTE", "2").await;

    let refused = desk.scaffold(&["--json"]).exits(1);
    assert_eq!(refused.json()["error"]["code"], "rate_limited");
    assert!(refused.stderr.contains("hint: Wait ") && !refused.stderr.contains("--local"), "{refused:?}");
    assert_says(&desk.gods(&["doctor"]).exits(1).stdout, &["✗ rate limit"]);
}

#[tokio::test]
async fn what_is_not_granted_is_said_to_be_so_and_is_not_done_locally_instead() {
    let desk = Desk::new().await;
    let before = desk.head();
    let set = |option, value| desk.engine.run(&["user", "set", "alice", option, value]).success();

    set("--budget", "0");
    assert_says(&desk.gods(&WITH_THE_AGENT).exits(1).stderr, &["budget of alice", "--budget"]);
    set("--default-branch", "false");
    assert_says(&desk.scaffold(&[]).exits(1).stderr, &["may not push to main", "--new-branch"]);
    set("--commands", "refactor");
    assert_says(&desk.scaffold(&[]).exits(2).stderr, &["or you may not run it", "`gods commands`"]);

    assert_eq!((desk.head(), desk.remote_main()), (before.clone(), before));
}
