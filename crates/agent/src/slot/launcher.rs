//! Starts an agent's process, confined, in a new slot.

use std::fmt::Display;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use pantheon_confine::{Extras, Reach};
use pantheon_model::{Gateway, Provider};
use pantheon_process::Process;
use pantheon_protocol::{ErrorCode, Failure};
use tokio::process::Command;

use super::{Place, Slot};
use crate::{AgentSettings, Kind, claude, opencode};

const VERSION_TIMEOUT: Duration = Duration::from_secs(30);

/// A process's own tools are fixed when it starts.
#[derive(Clone, Copy)]
pub(crate) enum Profile {
    /// claude, with none.
    Answering,
    /// With file tools.
    Editing(Kind),
}

impl Profile {
    pub fn kind(self) -> Kind {
        match self {
            Self::Answering => Kind::Claude,
            Self::Editing(kind) => kind,
        }
    }
}

/// What a process is started with.
pub(crate) struct Launch<'a> {
    pub place: &'a Place,
    pub provider: &'a Provider,
    /// The gateway's.
    pub socket: &'a Path,
    pub pass: &'a str,
}

pub(crate) struct Launcher {
    pub settings: AgentSettings,
    pub gateway: Arc<Gateway>,
}

impl Launcher {
    pub fn launch(&self, profile: Profile, provider: &Provider) -> Result<Slot, Failure> {
        let kind = profile.kind();
        let place = self.new_place()?;
        let pass = self.gateway.issue().map_err(Failure::internal)?;
        let launch = Launch { place: &place, provider, socket: self.gateway.socket(), pass: pass.token() };
        let mut command = self.command(kind, &place, Some(launch.socket))?;
        let failed = |error| cannot_start(kind, error);
        match profile {
            Profile::Answering => claude::set_to_answer(&mut command, &launch),
            Profile::Editing(Kind::Claude) => claude::set_to_edit(&mut command, &launch),
            Profile::Editing(Kind::OpenCode) => {
                opencode::set_to_edit(&mut command, &launch, self.settings.ripgrep.as_deref())
                    .map_err(failed)?;
            }
        }
        command.stdin(Stdio::piped());
        let process = Process::spawn_from_lasting_thread(command).map_err(failed)?;
        Slot::new(process, pass, place, profile, provider.purpose, self.settings.limits).map_err(failed)
    }

    /// What the program says of its version, which also shows that it runs when confined.
    pub async fn version(&self, kind: Kind) -> Result<String, Failure> {
        let place = self.new_place()?;
        let mut command = self.command(kind, &place, None)?;
        command.arg("--version");
        let failed = |error| cannot_start(kind, error);
        let process = Process::spawn_from_lasting_thread(command).map_err(failed)?;
        match process.finish_within(VERSION_TIMEOUT).await.map_err(failed)? {
            output if output.status.success() => Ok(output.text().trim().to_owned()),
            output if output.stderr.trim().is_empty() => Err(cannot_start(kind, output.status)),
            output => Err(cannot_start(kind, place.hide_in(output.stderr.trim()))),
        }
    }

    fn new_place(&self) -> Result<Place, Failure> {
        // The error's own words name the path.
        Place::create(&self.settings.slots).map_err(|error| {
            tracing::error!(%error, "cannot make a slot");
            Failure::internal(format!("The engine cannot make a folder for the agent: {}.", error.kind()))
        })
    }

    fn command(&self, kind: Kind, place: &Place, socket: Option<&Path>) -> Result<Command, Failure> {
        let AgentSettings { claude, opencode, ripgrep, confinement, limits, .. } = &self.settings;
        let program = if kind == Kind::Claude { claude } else { opencode };
        let program = program.as_ref().ok_or_else(|| cannot_start(kind, "its path is not set"))?;
        let (home, work) = (&place.home(), &place.work());
        let extras = match kind {
            Kind::Claude => Extras::default(),
            Kind::OpenCode => Extras {
                readable: vec![opencode::OWN_MEMORY_MAP.into()],
                runnable: ripgrep.iter().cloned().collect(),
                ..Extras::default()
            },
        };
        let mut command = confinement.command_with(&Reach { program, home, work, socket }, &extras, limits);
        // An agent needs no program from the system's folders. Given git, it would run it in the checkout, whose
        // files can pose as a git folder with a configuration of its own.
        command.env("PATH", "/nonexistent").env("HOME", home).env("TMPDIR", home);
        Ok(command)
    }
}

pub(super) fn cannot_start(kind: Kind, cause: impl Display) -> Failure {
    Failure::new(ErrorCode::AgentFailed, format!("The engine cannot start {}: {cause}.", kind.name()))
        .hint(kind.program_hint())
}
