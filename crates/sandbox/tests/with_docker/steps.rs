use pantheon_protocol::{CheckState, ErrorCode, Recipe, StepKind};
use pantheon_sandbox::{Docker, Progress, Sandbox, Settings};
use tokio::sync::mpsc::channel;

use crate::harness::*;

#[tokio::test]
async fn steps_share_a_copy_of_the_tree_and_stop_at_a_failure_that_is_not_lint() {
    let mut recipe = recipe(&["./build > made", "exit 3", "cat made; echo $TOOLS; cat; exit 42", "true"]);
    recipe.steps[1].kind = StepKind::Lint;
    recipe.folder = "my äpp".into();
    recipe.env = [("TOOLS".into(), "$HOME/bin:$PATH".into())].into();
    let report = Yard::new(&[]).run(&recipe, &[("my äpp/build", "#!/bin/sh\npwd")]).await;
    assert_eq!(codes(&report), [0, 3, 42]);
    assert!(last_output(&report).starts_with("/tmp/work/my äpp\n/tmp/home/bin:/usr/local/"), "{report:?}");
    assert!(report.steps.iter().all(|step| step.result.limit.is_none()));
}

#[tokio::test]
async fn a_step_has_no_privilege_no_network_and_nothing_of_an_earlier_run() {
    let yard = Yard::new(&[]);
    let look =
        "id -u; grep -E 'CapBnd|NoNewPrivs' /proc/self/status; ls /sys/class/net; ls -A ~; touch ~/mark";
    for _ in 0..2 {
        let report = yard.run(&recipe(&[look, "touch /var/tmp/file"]), &[]).await;
        assert_eq!(report.steps[0].output, "1000\nCapBnd:\t0000000000000000\nNoNewPrivs:\t1\nlo\n");
        assert!(last_output(&report).contains("Read-only file system"));
    }
}

#[tokio::test]
async fn docker_holds_the_limits_and_keeps_no_log_and_no_mount() {
    let yard = Yard::new(&[("CPUS", "0.5"), ("MEMORY_MB", "100")]);
    let container = yard.meanwhile(&recipe(&[WAIT]), containers(&yard.name)).await.remove(0);
    yard.docker.stop().await;
    let host = container.host_config.unwrap();
    assert_eq!(
        (host.nano_cpus, host.memory, host.memory_swap),
        (Some(500_000_000), Some(100 << 20), Some(100 << 20))
    );
    assert_eq!(host.log_config.unwrap().typ.unwrap(), "none");
    assert_eq!(container.mounts.unwrap(), []);
}

#[tokio::test]
async fn output_arrives_in_order_as_whole_characters() {
    let (yard, (progress, mut events)) = (Yard::new(&[]), channel(99));
    let recipe = recipe(&[r"printf '\344\270'; sleep 0.2; printf '\226\n'", "echo oh >&2"]);
    yard.docker.run(&order(&recipe), tree(&[]), progress).await.unwrap();
    let mut seen = Vec::new();
    while let Some(event) = events.recv().await {
        seen.push(match event {
            Progress::Output(output) => format!("{} {}", output.is_stderr, output.text),
            Progress::Step(_) => "step".into(),
            Progress::Preparing { message } => message,
        });
    }
    assert_eq!(seen, ["step", "false 世\n", "step", "true oh\n"]);
}

#[tokio::test]
async fn only_the_reports_that_the_steps_wrote_come_back() {
    let write =
        "mkdir -p 'a b/c/out'; echo deep > 'a b/c/out/1.xml'; echo new > out/2.xml; echo no > x.xml; false";
    let recipe = Recipe {
        folder: "app".into(),
        install: vec!["echo installed > out/4.xml".into()],
        reports: vec!["**/out/*.xml".into(), "out/2.xml".into(), "absent.xml".into()],
        ..recipe(&[write])
    };
    let report = Yard::new(&[]).run(&recipe, &[("app/out/2.xml", "old"), ("app/out/3.xml", "old")]).await;
    assert_eq!(report.junit, ["deep\n", "new\n"]);
}

#[tokio::test]
async fn reports_that_are_too_large_are_left_out_together() {
    let write = "echo small > a.xml; head -c 20000000 /dev/zero > b.xml";
    let report = Yard::new(&[]).run(&Recipe { reports: vec!["*.xml".into()], ..recipe(&[write]) }, &[]).await;
    assert_eq!((codes(&report), report.junit.len()), (vec![0], 0));
}

#[tokio::test]
async fn a_missing_folder_is_named() {
    let recipe = Recipe { folder: "gone".into(), ..recipe(&["true"]) };
    let failure = Yard::new(&[]).attempt(&order(&recipe), &[]).await.unwrap_err();
    assert_eq!(failure.detail, "The tree has no folder `gone`.");
}

#[tokio::test]
async fn check_and_run_say_whether_docker_answers() {
    assert_ne!(Yard::new(&[]).docker.check().await.state, CheckState::Failed);
    let folder = tempfile::tempdir().unwrap();
    let socket = format!("unix://{}/none.sock", folder.path().display());
    let docker = Docker::start(&socket, "down", folder.path(), Settings::read(|_| None).unwrap()).unwrap();
    assert_eq!(docker.check().await.state, CheckState::Failed);
    let failure = docker.run(&order(&recipe(&["true"])), tree(&[]), unheard()).await.unwrap_err();
    assert!(failure.code == ErrorCode::SandboxUnavailable && failure.detail.contains(&socket));
}
