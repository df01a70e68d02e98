//! A `gods` and an engine of different ages. The relay makes each look older or newer than it is.

use pantheon_protocol::revision::CURRENT;

use super::relay::Relay;
use super::{Desk, assert_says, scaffold};
use crate::harness::Output;

#[tokio::test]
async fn every_call_names_its_protocol_and_a_mismatch_says_how_to_update() {
    let desk = Desk::new().await;
    let relay = Relay::to(&desk);
    let gods = |args: &[&str]| Output::of(&mut relay.gods_command(&desk, args));
    let header = format!("pantheon-protocol: {CURRENT}");

    gods(&scaffold("api", &[])).success();
    assert_eq!(relay.sent().matches(&header).count(), relay.sent().matches(" HTTP/1.1\r\n").count());

    relay.rewrite(&header, "pantheon-protocol: 0");
    assert_says(&gods(&["jobs"]).exits(1).stderr, &["too old", "Update gods"]);
    relay.rewrite(&header, "pantheon-protocol: 999");
    assert_says(&gods(&["doctor"]).exits(1).stdout, &["✗ version", "too new", "updates the engine"]);
}

#[tokio::test]
async fn an_engine_that_would_ignore_an_option_is_not_given_it() {
    let desk = Desk::new().await;
    let relay = Relay::to(&desk);
    relay.rewrite("/diagnosis", "/a-later-route");
    let gods = |args: &[&str]| Output::of(&mut relay.gods_command(&desk, args));

    for args in
        [scaffold("api", &["--pr"]), scaffold("api", &["--path", "apps"]), vec!["connect"], vec!["doctor"]]
    {
        let output = gods(&args).exits(1);
        assert_says(&(output.stdout + &output.stderr), &["probably older", "docker compose up"]);
    }
    assert_eq!(desk.job_count().await, 0);
    gods(&scaffold("api", &[])).success();
}
