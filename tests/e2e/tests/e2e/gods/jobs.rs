//! Leaving, rejoining and stopping a job.

use serde_json::Value;

use super::relay::Relay;
use super::running::Running;
use super::{Desk, WRITTEN, assert_says, scaffold};
use crate::harness::eventually;

const WITH_THE_AGENT: [&str; 3] = ["scaffold:service", "api", "--yes"];

/// Starts a job that waits for the model, and gives its id.
async fn detached_job(desk: &Desk) -> String {
    desk.hold_the_agent();
    let report = desk.gods(&[&WITH_THE_AGENT[..], &["--detach", "--json"]].concat()).success().json();
    desk.engine.model.request(0).await;
    report["jobId"].as_str().unwrap().to_owned()
}

fn events(lines: &str) -> Vec<Value> {
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[tokio::test]
async fn a_detached_job_is_listed_followed_and_applied() {
    let desk = Desk::new().await;
    let id = detached_job(&desk).await;
    desk.clone.git(&["config", "protocol.file.allow", "never"]);
    assert_says(&desk.gods(&["jobs"]).success().stdout, &[&id, "running", "scaffold:service api"]);

    let apply = Running::start(desk.engine.gods_command(desk.clone.path(), &["apply", &id[..6]]));
    apply.shows(&id).await;
    desk.engine.model.release();
    apply.ends().await.success();

    assert_eq!((desk.head(), desk.status().as_str()), (desk.remote_main(), "## main...origin/main"));
    assert_says(&desk.gods(&["logs"]).success().stdout, &[&id, WRITTEN, "Pushed to main."]);
    assert_says(&desk.gods(&["cancel", &id]).exits(1).stdout, &["Too late"]);
}

#[tokio::test]
async fn a_detached_new_branch_is_made_by_apply() {
    let desk = Desk::new().await;
    for (branch, options) in [("pushed", &[][..]), ("local", &["--local"]), ("dry", &["--dry-run"])] {
        let started = desk.scaffold(&[&["--detach", "--new-branch", branch], options].concat()).success();
        assert_says(&started.stdout, &["gods logs ", "gods apply "]);
        let report = desk.gods(&["apply", "latest", "--json"]).success().json();
        assert_eq!(desk.clone.git(&["rev-parse", branch]), report["commit"]);
        assert_eq!((desk.head(), desk.status().as_str()), (desk.remote_main(), "## main...origin/main"));
    }
}

#[tokio::test]
async fn cancel_stops_a_job_and_leaving_its_log_does_not() {
    let desk = Desk::new().await;
    let id = detached_job(&desk).await;

    let logs = Running::on_terminal(desk.engine.gods_command(desk.clone.path(), &["logs"]));
    logs.shows(&id).await;
    logs.interrupt();
    logs.ends().await.exits(1);
    assert_eq!(desk.gods(&["jobs", "--json"]).success().json()["jobs"][0]["status"], "running");

    desk.gods(&["cancel"]).exits(2);
    assert_eq!(desk.gods(&["cancel", &id[..6], "--json"]).success().json()["status"], "cancelled");
    desk.engine.model.disconnect(0).await;
    desk.gods(&["apply", &id]).exits(1);
}

#[tokio::test]
async fn ctrl_c_cancels_the_job() {
    let desk = Desk::new().await;
    desk.hold_the_agent();
    let gods = Running::on_terminal(desk.engine.gods_command(desk.clone.path(), &WITH_THE_AGENT));
    desk.engine.model.request(0).await;

    gods.interrupt();

    assert_says(&gods.ends().await.exits(1).stderr, &["Cancelling the job", "Cancelled job"]);
    desk.engine.model.disconnect(0).await;
    assert_eq!(desk.remote.git(&["rev-list", "--count", "--all"]), "1");
}

#[tokio::test]
async fn a_second_ctrl_c_leaves_a_push_that_cannot_be_stopped() {
    let desk = Desk::new().await;
    let (began, may_end) = (desk.engine.root().join("began"), desk.engine.root().join("may-end"));
    desk.remote_hook(&format!("touch {began:?}; until [ -e {may_end:?} ]; do sleep 0.05; done"));
    let gods = Running::start(desk.engine.gods_command(desk.clone.path(), &scaffold("api", &["--json"])));
    eventually("the push begins", async || began.exists().then_some(())).await;

    gods.interrupt();
    gods.shows("Press Ctrl-C again").await;
    gods.interrupt();

    let document = gods.ends().await.exits(1).json();
    assert_eq!(document["error"]["code"], "cancelled");
    std::fs::write(may_end, "").unwrap();
    desk.gods(&["apply", document["jobId"].as_str().unwrap()]).success();
    assert_eq!(desk.remote.git(&["rev-list", "--count", &desk.head()]), "2");
}

#[tokio::test]
async fn a_broken_connection_repeats_no_job_and_no_event() {
    let desk = Desk::new().await;
    let relay = Relay::to(&desk);
    relay.lose_the_reply_to("POST /execute/git-flow");
    desk.hold_the_agent();

    let gods =
        Running::on_terminal(relay.gods_command(&desk, &[&WITH_THE_AGENT[..], &["--events"]].concat()));
    desk.engine.model.request(0).await;
    gods.shows(r#""type":"step""#).await;
    relay.cut_all_connections();
    eventually("gods rejoins", async || relay.sent().contains("last-event-id: ").then_some(())).await;
    desk.engine.model.release();
    let screen = gods.ends().await.success().stderr;

    assert_eq!((relay.sent().matches("POST /execute/git-flow").count(), desk.job_count().await), (2, 1));
    let steps =
        |events: Vec<Value>| events.into_iter().filter(|event| event["type"] == "step").collect::<Vec<_>>();
    assert_eq!(steps(events(&screen)), steps(events(&desk.gods(&["logs", "--events"]).stdout)));
    assert_eq!(desk.head(), desk.remote_main());
}

#[tokio::test]
async fn events_end_in_a_result_or_an_error() {
    let desk = Desk::new().await;
    desk.clone.write("draft.txt", "mine\n");

    let lines = events(&desk.scaffold(&["--events"]).success().stdout);

    let first = |kind: &str| lines.iter().position(|event| event["type"] == kind).unwrap();
    assert!(first("note") < first("started") && first("started") < first("step"), "{lines:#?}");
    assert_eq!(first("result"), lines.len() - 1);
    let result = &lines[first("result")]["result"];
    assert_eq!((&result["commit"], &result["local"]["fastForwarded"]), (&desk.head().into(), &true.into()));

    let refused = events(&desk.gods(&["--events", "scaffold:service"]).exits(2).stdout);
    assert_eq!((refused.len(), &refused[0]["type"]), (1, &"error".into()));
}

#[tokio::test]
async fn the_job_list_is_paged() {
    let desk = Desk::new().await;
    assert_says(&desk.gods(&["logs"]).exits(1).stderr, &["not run a flow yet"]);
    for name in ["older", "newer"] {
        desk.gods(&scaffold(name, &[])).success();
    }

    let first = desk.gods(&["jobs", "-n", "1"]).success().stdout;
    let (rows, more) = first.trim().split_once("More: gods ").unwrap();
    let rest = desk.gods(&more.split(' ').collect::<Vec<_>>()).success().stdout;

    assert_eq!(
        [rows, &rest].map(|page| (page.contains("newer"), page.contains("older"))),
        [(true, false), (false, true)]
    );
}
