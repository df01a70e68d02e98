//! Starts the project as a server and asks for its health route, from inside its container.

use pantheon_protocol::{Probe, Step, StepKind};
use tokio::time::{Duration, sleep};

use crate::Report;
use crate::container::Container;
use crate::daemon::unavailable;
use crate::environment::Environment;
use crate::limit::{Halt, Limit};
use crate::run::{Bench, Run};

const PAUSE: Duration = Duration::from_millis(100);
const NOT_FOUND: i32 = 127;

pub fn step(probe: &Probe) -> Step {
    Step { kind: StepKind::Probe, command: probe.start.clone() }
}

pub async fn run(run: &Run<'_>, bench: &Bench<'_>, probe: &Probe, report: &mut Report) -> Result<(), Halt> {
    let (step, limits) = (step(probe), run.settings.limits);
    let (started, mut transcript) = run.begin(&step, report);
    let mut last_answer = "no answer".to_owned();
    let race = async {
        tokio::select! {
            healthy = until_healthy(&bench.container, probe, &mut last_answer) => healthy.map(|()| None),
            code = run.command(bench, &probe.start, &mut transcript) => code.map(Some),
            () = sleep(limits.time_to_ready) => Err(limits.hit(Limit::TimeToReady)),
        }
    };
    let ending = run.within_limits(bench, race).await;
    match ending {
        Ok(None) => {}
        Ok(Some(_)) => {
            transcript.note(&format!("The server ended before {} gave a 2xx answer.", probe.route))
        }
        Err(_) => transcript.note(&format!("GET {}: {last_answer}", probe.route)),
    }
    // A server that ends has failed, even with the code 0.
    let ending = ending.map(|exit| exit.map_or(0, |code| code.max(1)));
    run.record(bench, &step, started, transcript, ending, report).await
}

async fn until_healthy(container: &Container, probe: &Probe, last_answer: &mut String) -> Result<(), Halt> {
    let (port, environment) = (probe.port.to_string(), Environment::default());
    loop {
        let asking =
            container.script(include_str!("probe.sh"), &[&port, &probe.route], "/", &environment).await?;
        match container.outcome(asking).await? {
            (0, _) => return Ok(()),
            (NOT_FOUND, _) => {
                let detail =
                    format!("The probe needs `bash` or `wget`, and `{}` has neither.", container.image_name);
                return Err(unavailable(detail).hint("Choose another image, or leave the probe out.").into());
            }
            (_, answer) => *last_answer = answer,
        }
        sleep(PAUSE).await;
    }
}
