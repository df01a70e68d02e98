use pantheon_protocol::StepKind;
use pantheon_sandbox::{Progress, Sandbox};
use tokio::sync::mpsc::channel;

use crate::harness::*;

/// Even as `lint`, each command ends its run. The next run is unharmed.
async fn each_is_stopped(setting: &str, value: &str, commands: &[&str]) {
    let yard = Yard::new(&[(setting, value), ("CPUS", "0.5")]);
    for command in commands {
        let mut recipe = recipe(&[command, "true"]);
        recipe.steps[0].kind = StepKind::Lint;
        assert_limit(&yard.run(&recipe, &[]).await, setting);
    }
    assert_eq!(codes(&yard.run(&recipe(&["true"]), &[]).await), [0]);
}

#[tokio::test]
async fn filling_memory_is_named() {
    let fill = "python -c 'b\"x\" * 10**9'";
    let (hidden, endless) = (format!("{fill}; true"), format!("while :; do {fill}; done"));
    each_is_stopped("MEMORY_MB", "64", &[fill, &hidden, &endless, "cat /dev/zero > file"]).await;
}

#[tokio::test]
async fn forking_without_end_is_named() {
    let bomb =
        "python -c 'import os, time\nwhile True:\n  try: os.fork()\n  except OSError: time.sleep(0.05)'";
    each_is_stopped("PROCESSES", "40", &[bomb, "while :; do sleep 600 & done"]).await;
}

#[tokio::test]
async fn filling_the_disk_is_named() {
    let tidy = "cat /dev/zero > ~/file || { rm ~/file; exit 1; }";
    each_is_stopped("DISK_MB", "8", &["cat /dev/zero > /tmp/file 2>&-; sleep 600", tidy]).await;
}

#[tokio::test]
async fn a_tree_that_does_not_fit_is_named() {
    let report =
        Yard::new(&[("DISK_MB", "1")]).run(&recipe(&["true"]), &[("big", &"x".repeat(5 << 20))]).await;
    assert_limit(&report, "DISK_MB");
}

#[tokio::test]
async fn a_flood_of_output_is_cut_and_named() {
    let report = Yard::new(&[("OUTPUT_KB", "4")]).run(&recipe(&["echo first", "yes"]), &[]).await;
    assert_limit(&report, "OUTPUT_KB");
    assert_eq!(report.steps.iter().map(|step| step.output.len()).sum::<usize>(), 4096);
}

#[tokio::test]
async fn a_loop_is_stopped_though_nobody_reads_its_output() {
    let (yard, (progress, _unread)) = (Yard::new(&[("TIMEOUT_SECS", "3"), ("CPUS", "0.2")]), channel(1));
    let recipe = recipe(&["trap '' TERM; echo one; echo two >&2; while :; do :; done"]);
    assert_limit(&yard.docker.run(&order(&recipe), tree(&[]), progress).await.unwrap(), "TIMEOUT_SECS");
    assert_eq!(left(&yard.name).await, (0, 0));
}

#[tokio::test]
async fn a_run_waits_for_a_free_place() {
    let (yard, (progress, mut events)) = (Yard::new(&[("RUNS", "1")]), channel(9));
    let order = order(&recipe(&["true"]));
    let mut second = yard.docker.run(&order, tree(&[]), progress);
    let first_event = async {
        tokio::select! {
            report = &mut second => panic!("it did not wait: {report:?}"),
            event = events.recv() => (event, left(&yard.name).await),
        }
    };
    let (event, running) = yard.meanwhile(&recipe(&[WAIT]), first_event).await;
    assert!(matches!(event, Some(Progress::Preparing { message }) if message.contains("Waiting")));
    assert_eq!((running, codes(&second.await.unwrap())), ((1, 0), vec![0]));
}
