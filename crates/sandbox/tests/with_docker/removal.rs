use std::time::Duration;

use pantheon_protocol::{ErrorCode, Recipe};
use pantheon_sandbox::Sandbox;
use tokio::runtime::{Builder, Runtime};

use crate::harness::*;

/// It has a container and a network.
fn endless() -> Recipe {
    Recipe { install: vec![WAIT.into()], ..recipe(&[]) }
}

fn runtime() -> Runtime {
    Builder::new_current_thread().enable_all().build().unwrap()
}

#[tokio::test]
async fn a_run_that_is_dropped_at_any_moment_is_removed() {
    let yard = Yard::new(&[]);
    assert_eq!(yard.meanwhile(&endless(), left(&yard.name)).await, (1, 1));
    until_left(&yard.name, (0, 0)).await;
    for millis in [5, 20, 50, 100, 200, 400] {
        let order = order(&endless());
        let run = yard.docker.run(&order, tree(&[]), unheard());
        tokio::time::timeout(Duration::from_millis(millis), run).await.unwrap_err();
    }
    yard.docker.stop().await;
    assert_eq!(left(&yard.name).await, (0, 0));
}

#[tokio::test]
async fn stop_ends_a_run_and_refuses_the_next() {
    let (yard, order) = (Yard::new(&[]), order(&endless()));
    let stop = async {
        until_left(&yard.name, (1, 1)).await;
        yard.docker.stop().await;
        left(&yard.name).await
    };
    let (run, left) = tokio::join!(yard.attempt(&order, &[]), stop);
    assert_eq!((run.unwrap_err().code, left), (ErrorCode::Interrupted, (0, 0)));
    assert_eq!(yard.attempt(&order, &[]).await.unwrap_err().code, ErrorCode::Interrupted);
}

#[test]
fn a_crash_ends_the_container_and_the_next_start_sweeps_only_its_own() {
    // Dropping the runtime closes its connections and runs no clean-up, as a crash would.
    let crash = || {
        let yard = Yard::new(&[]);
        runtime().block_on(yard.meanwhile(&endless(), async {}));
        yard.name
    };
    let names = [crash(), crash()];
    runtime().block_on(async {
        for name in names {
            until_left(&name, (0, 1)).await;
            let restarted = Yard::named(name.clone(), &[]);
            restarted.docker.stop().await;
            assert_eq!(left(&name).await, (0, 0));
        }
    });
}

#[test]
fn a_container_ends_by_itself_if_the_engine_hangs() {
    let (yard, hung) = (Yard::new(&[("TIMEOUT_SECS", "15")]), runtime());
    // The step ends all that it can, which must not include the container's timer.
    hung.block_on(yard.meanwhile(&recipe(&[&format!("kill -9 -1; {WAIT}")]), async {}));
    runtime().block_on(until_left(&yard.name, (0, 0)));
}
