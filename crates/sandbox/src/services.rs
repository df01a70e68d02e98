//! Side services, such as a database.

use std::sync::{Arc, Mutex, PoisonError};

use bollard::container::LogOutput;
use pantheon_protocol::SideService;
use tokio::time::{Duration, sleep};
use tokio_util::task::AbortOnDropHandle;

use crate::Progress;
use crate::container::{Container, Plan};
use crate::daemon::{Image, unavailable};
use crate::environment::Environment;
use crate::limit::{Halt, Limit, tells_of_full_disk};
use crate::run::Run;

/// The database's own user in the official images. Started as that, they need no capability.
const USER: u32 = 999;
/// Where those images keep their sockets.
const SOCKET_FOLDERS: [&str; 2] = ["/run/postgresql", "/run/mysqld"];
const KEPT_OUTPUT: usize = 4096;
const PAUSE: Duration = Duration::from_millis(100);

pub struct Service {
    pub container: Arc<Container>,
    /// Reads its output, without which it would block.
    _reader: AbortOnDropHandle<Result<i32, Halt>>,
}

impl Service {
    pub async fn start(
        run: &Run<'_>,
        wanted: &SideService,
        image: &Image,
        network: &str,
    ) -> Result<Self, Halt> {
        let (name, limits) = (&wanted.name, run.settings.limits);
        run.feed.send(Progress::Preparing { message: format!("Starting {name} ({})", wanted.image) });
        let plan = Plan {
            image,
            subject: format!("its service `{name}`"),
            user: USER,
            writable: &SOCKET_FOLDERS,
            networks: &[network.to_owned()],
            host_name: Some(name),
        };
        let container = Arc::new(Container::start(run.resources, plan, limits, run.deadline).await?);
        let environment = Environment(wanted.env.clone());
        let command: Vec<_> = image.command.iter().map(String::as_str).collect();
        let process = container.script(r#"exec "$@""#, &command, &image.folder, &environment).await?;

        let output = Arc::new(Mutex::new(Vec::new()));
        let (its_container, its_output) = (container.clone(), output.clone());
        let mut reader = AbortOnDropHandle::new(tokio::spawn(async move {
            let keep_last = |chunk: LogOutput| {
                let mut output = its_output.lock().unwrap_or_else(PoisonError::into_inner);
                output.extend(chunk.as_ref());
                let excess = output.len().saturating_sub(KEPT_OUTPUT);
                output.drain(..excess);
                Ok(())
            };
            its_container.finish(process, keep_last).await
        }));
        let trouble = tokio::select! {
            ready = until_ready(&container, wanted, &environment) => {
                return ready.map(|()| Self { container: container.clone(), _reader: reader });
            }
            halt = container.watch() => return Err(halt),
            _ = &mut reader => format!("The service `{name}` ended before it was ready"),
            () = sleep(limits.time_to_ready) => limits.clause(&format!("The service `{name}`"), Limit::TimeToReady),
        };
        container.check().await?;
        let output =
            String::from_utf8_lossy(&output.lock().unwrap_or_else(PoisonError::into_inner)).into_owned();
        // The keeper watches only /tmp.
        if tells_of_full_disk(&output) {
            return Err(Halt::Limit(limits.clause(&format!("its service `{name}`"), Limit::Disk)));
        }
        Err(unavailable(format!("{trouble}. Its last output:\n{}\n", output.trim()))
            .hint("Check its `env` and `ready` in .pantheon/config.yaml.")
            .into())
    }
}

async fn until_ready(
    container: &Container,
    wanted: &SideService,
    environment: &Environment,
) -> Result<(), Halt> {
    let Some(command) = &wanted.ready else { return Ok(()) };
    while container.outcome(container.script(command, &[], "/", environment).await?).await?.0 != 0 {
        sleep(PAUSE).await;
    }
    Ok(())
}
