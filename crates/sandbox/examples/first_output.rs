//! Times a run with a cached install, from `run` to its first output and to its end.
//!
//! `cargo run -p pantheon-sandbox --example first_output -- unix:///var/run/docker.sock`

use std::time::Instant;

use pantheon_protocol::{Recipe, Step, StepKind};
use pantheon_sandbox::{Docker, Order, Progress, Sandbox, Settings};

const ROUNDS: usize = 15;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let socket = std::env::args().nth(1).ok_or("Give Docker's socket, as unix://…")?;
    let cache = tempfile::tempdir()?;
    let docker = Docker::start(&socket, "first-output", cache.path(), Settings::read(|_| None)?)?;
    let recipe = Recipe {
        image: "python:3.12-slim".into(),
        install: vec!["python -m venv ~/venv".into()],
        steps: vec![Step { kind: StepKind::Run, command: "echo hello".into() }],
        ..Recipe::default()
    };
    let order = Order { scope: "benchmark".into(), recipe };
    let (unheard, _) = tokio::sync::mpsc::channel(1);
    docker.run(&order, Default::default(), unheard).await?;

    let (mut first_output, mut whole) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        let ((progress, mut events), started) = (tokio::sync::mpsc::channel(8), Instant::now());
        let listen = async {
            while events.recv().await.is_some_and(|event| !matches!(event, Progress::Output(_))) {}
            first_output.push(started.elapsed());
        };
        let (report, ()) = tokio::join!(docker.run(&order, Default::default(), progress), listen);
        whole.push(started.elapsed());
        assert!(report?.steps[0].result.cached, "the install was not cached");
    }
    for (name, mut times) in [("first output", first_output), ("whole run", whole)] {
        times.sort();
        println!("{name}: {:.2?} (median of {ROUNDS})", times[ROUNDS / 2]);
    }
    Ok(())
}
