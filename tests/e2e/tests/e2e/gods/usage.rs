//! `gods usage`.

use scripted_model::Step;

use super::{Desk, WRITTEN, assert_says};
use crate::harness::Output;

/// Has the agent make two calls, and gives their cost.
fn spend(desk: &Desk) -> f64 {
    desk.engine.model.script([Step::write(WRITTEN, "print('up')\n"), Step::text("Done.")]);
    desk.gods(&["scaffold:service", "api", "--yes", "--json"]).success().json()["costUsd"].as_f64().unwrap()
}

/// The cells of the row that starts with `name`.
#[track_caller]
fn row<'a>(output: &'a Output, name: &str) -> Vec<&'a str> {
    output.stdout.lines().find(|line| line.starts_with(name)).unwrap().split_whitespace().collect()
}

#[tokio::test]
async fn usage_shows_what_is_spent_and_what_is_left() {
    let desk = Desk::new().await;
    desk.engine.run(&["user", "set", "alice", "--budget", "20"]).success();
    assert_says(&desk.gods(&["usage"]).success().stdout, &["Spent    $0.00\n", "Left     $20.00"]);
    let cost = spend(&desk);
    let shown = format!("${cost:.4}");

    let usage = desk.gods(&["usage"]).success();
    assert_says(
        &usage.stdout,
        &[&format!("Spent    {shown}"), "$20.00 a month", "Left     $19.99", "Renews"],
    );
    assert_eq!(row(&usage, "scaffold:service")[2..], ["1", "2", "200", "40", &shown]);
    assert_ne!(shown, "$0.0000");

    let document = desk.gods(&["usage", "--json"]).success().json();
    assert_eq!((document["costUsd"].as_f64(), document["budgetUsd"].as_f64()), (Some(cost), Some(20.0)));
    let by_name = desk.gods(&["usage", "--month", document["month"].as_str().unwrap()]).success();
    assert_eq!(by_name.stdout, usage.stdout);
    let earlier = desk.gods(&["usage", "--month", "2020-01"]).success().stdout;
    assert_eq!(earlier, "User     alice\nMonth    2020-01 (UTC)\nSpent    $0.00\n");
    assert_says(&desk.gods(&["usage", "--month", "january"]).exits(2).stderr, &["such as 2026-03"]);
}

#[tokio::test]
async fn only_an_admin_sees_everyone() {
    let desk = Desk::new().await;
    let shown = format!("${:.4}", spend(&desk));
    assert_says(&desk.gods(&["usage", "--all"]).exits(1).stderr, &["admin's token", "--admin"]);

    let token = desk.engine.run(&["token", "create", "root", "--admin"]).success().stdout;
    let as_admin = |args: &[&str]| {
        let mut command = desk.engine.gods_command(desk.engine.root(), args);
        Output::of(command.env("PANTHEON_TOKEN", token.trim())).success()
    };
    assert_eq!(row(&as_admin(&["usage", "--all"]), "alice")[1..6], ["1", "2", "200", "40", &shown]);
    assert_eq!(as_admin(&["usage", "--all", "--json"]).json()["users"][0]["user"], "alice");
    let earlier = as_admin(&["usage", "--all", "--month", "2020-01"]).stdout;
    assert_eq!(earlier, "Month    2020-01 (UTC)\nSpent    $0.00\n");
}
