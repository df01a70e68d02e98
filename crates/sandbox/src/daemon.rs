//! The connection to Docker or Podman, and its images. Only fields of API 1.41 are used.

use std::sync::Arc;

use bollard::errors::Error;
use bollard::query_parameters::CreateImageOptions;
use futures_util::TryStreamExt;
use pantheon_protocol::{ErrorCode, Failure};
use tokio::time::{Duration, timeout};

use crate::Progress;
use crate::output::Feed;
use crate::pulls::{Pulled, Pulls};
use crate::validate::reference;

const REQUEST_SECS: u64 = 60;
const LONGEST_PULL: Duration = Duration::from_secs(30 * 60);

#[derive(Clone)]
pub struct Daemon {
    pub api: bollard::Docker,
    pub description: String,
    pub is_podman: bool,
    pub cpus: f64,
    pub can_limit_swap: bool,
    pulls: Arc<Pulls>,
}

#[derive(Clone)]
pub struct Image {
    pub name: String,
    pub id: String,
    /// Its `$PATH`.
    pub path: Option<String>,
    pub volumes: Vec<String>,
    pub folder: String,
    /// Its entry point and arguments.
    pub command: Vec<String>,
    /// `ONBUILD` instructions, which a build on it would carry out.
    pub has_triggers: bool,
}

impl Daemon {
    pub async fn connect(socket: &str, pulls: Arc<Pulls>) -> Result<Self, Failure> {
        let silent = |error: Error| {
            unavailable(format!("Docker does not answer at {socket}: {error}."))
                .hint("Start Docker, and check that this user may open its socket.")
        };
        let api = bollard::Docker::connect_with_unix(socket, REQUEST_SECS, bollard::API_DEFAULT_VERSION)
            .map_err(silent)?;
        let (version, info) = tokio::try_join!(api.version(), api.info()).map_err(silent)?;
        let is_podman = version.components.iter().flatten().any(|part| part.name.contains("Podman"));
        let description = format!(
            "{} {}",
            if is_podman { "Podman" } else { "Docker" },
            version.version.unwrap_or_default()
        );
        // Docker would drop such a limit with only a warning. Podman refuses the container.
        let abilities =
            [("memory", info.memory_limit), ("processes", info.pids_limit), ("CPU", info.cpu_cfs_quota)];
        if let Some((what, _)) = abilities.iter().find(|(_, can)| !is_podman && *can == Some(false)) {
            return Err(unavailable(format!("{description} cannot limit {what} on this machine."))
                .hint("Turn that cgroup controller on. Rootless Docker needs cgroup v2, with delegation."));
        }
        let cpus = info.ncpu.unwrap_or(1) as f64;
        Ok(Self { api, description, is_podman, cpus, can_limit_swap: info.swap_limit != Some(false), pulls })
    }

    pub async fn image(&self, name: &str, feed: &Feed) -> Result<Image, Failure> {
        self.pulls.note_use(name).await;
        let found = match self.api.inspect_image(name).await {
            Err(error) if is_absent(&error) => {
                feed.send(Progress::Preparing { message: format!("Pulling {name}") });
                self.pull(name).await?;
                self.api.inspect_image(name).await.inspect(|found| {
                    let (id, bytes) = (found.id.clone().unwrap_or_default(), found.size.unwrap_or_default());
                    if let Err(error) =
                        self.pulls.add(&Pulled { name: name.into(), id, bytes: bytes.unsigned_abs() })
                    {
                        tracing::warn!("The image {name} will never be collected: {error}");
                    }
                })
            }
            other => other,
        };
        let found = found.map_err(failed("read the image"))?;
        let config = found.config.unwrap_or_default();
        Ok(Image {
            name: name.to_owned(),
            id: found.id.unwrap_or_else(|| name.to_owned()),
            path: config.env.iter().flatten().find_map(|pair| Some(pair.strip_prefix("PATH=")?.to_owned())),
            has_triggers: config.on_build.is_some_and(|triggers| !triggers.is_empty()),
            volumes: config.volumes.unwrap_or_default(),
            folder: config.working_dir.filter(|folder| !folder.is_empty()).unwrap_or_else(|| "/".into()),
            command: config.entrypoint.into_iter().chain(config.cmd).flatten().collect(),
        })
    }

    async fn pull(&self, name: &str) -> Result<(), Failure> {
        let image = reference(name)?;
        let options = CreateImageOptions {
            from_image: Some(image.repository()),
            tag: Some(image.version().to_owned()),
            ..CreateImageOptions::default()
        };
        let pull = self.api.create_image(Some(options), None, None).try_for_each(|_| async { Ok(()) });
        timeout(LONGEST_PULL, pull).await.unwrap_or(Err(Error::RequestTimeoutError)).map_err(|error| {
            unavailable(format!("The image `{name}` could not be pulled: {}.", cause(&error)))
                .hint("Check its name. If it needs a login, pull it on the sandbox's machine.")
        })
    }
}

pub fn unavailable(detail: impl Into<String>) -> Failure {
    Failure::new(ErrorCode::SandboxUnavailable, detail)
}

pub fn failed(deed: &str) -> impl Fn(Error) -> Failure {
    move |error| {
        unavailable(format!("Docker could not {deed}: {}.", cause(&error))).hint("See Docker's own log.")
    }
}

pub fn is_absent(error: &Error) -> bool {
    matches!(error, Error::DockerResponseServerError { status_code: 404, .. })
}

fn cause(error: &Error) -> String {
    match error {
        Error::DockerResponseServerError { message, .. } => message.trim().trim_end_matches('.').to_owned(),
        other => other.to_string(),
    }
}
