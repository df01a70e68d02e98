//! A slot: one process, one private folder and one gateway pass, made together and destroyed together.

mod launcher;
mod place;
mod pool;
mod turns;

use std::io;
use std::time::Duration;

use pantheon_confine::{Breach, LAUNCH_FAILED, Limits, OutputLines, Watchdog};
use pantheon_model::{Pass, Purpose, Tab};
use pantheon_process::Process;
use pantheon_protocol::{ErrorCode, Failure};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::mpsc::UnboundedSender;
use tokio::task::JoinHandle;

use self::launcher::cannot_start;
pub(crate) use self::launcher::{Launch, Launcher, Profile};
pub(crate) use self::place::Place;
pub(crate) use self::pool::Pool;
use self::turns::Turn;
use crate::Toolbox;
use crate::tools::ControlRequest;

const ACTIVITY_CHARS: usize = 200;
/// Time for a job to send its result.
const RETIREMENT: Duration = Duration::from_millis(5);

pub(crate) struct Slot {
    // Fields drop in order: the process is killed before its folder is removed.
    process: Process,
    input: ChildStdin,
    output: OutputLines<ChildStdout>,
    errors: JoinHandle<String>,
    pass: Pass,
    profile: Profile,
    /// The tier whose model it was started for.
    tier: Purpose,
    limits: Limits,
    watchdog: Watchdog,
    place: Place,
}

impl Slot {
    fn new(
        mut process: Process,
        pass: Pass,
        place: Place,
        profile: Profile,
        tier: Purpose,
        limits: Limits,
    ) -> io::Result<Self> {
        Ok(Self {
            input: process.stdin()?,
            output: OutputLines::new(process.stdout()?, &limits),
            errors: tokio::spawn(pantheon_process::tail(process.stderr()?)),
            watchdog: Watchdog::default(),
            process,
            pass,
            profile,
            tier,
            limits,
            place,
        })
    }

    fn is_alive(&mut self) -> bool {
        self.process.is_running()
    }

    pub fn place(&self) -> &Place {
        &self.place
    }

    /// Sends the prompts by standard input: arguments and files could be read by other processes.
    pub async fn assign(&mut self, tab: &Tab, prompts: &[Value]) -> Result<(), Failure> {
        let Some(group) = self.process.group() else { return Err(self.died().await) };
        self.watchdog = match self.profile {
            Profile::Answering => Watchdog::start_from_empty(group, self.place.root(), self.limits),
            Profile::Editing(_) => Watchdog::start(group, self.place.root(), self.limits).await,
        };
        self.pass.bind(tab);
        self.send(prompts).await
    }

    /// Nothing once the process has closed its output.
    pub async fn next_event<E: DeserializeOwned>(&mut self) -> Result<Option<E>, Failure> {
        let line = tokio::select! {
            line = self.output.next() => line,
            breach = self.watchdog.breach() => Err(breach),
        };
        let line = match line {
            Ok(Some(line)) => line,
            Ok(None) => return Ok(None),
            Err(breach) => return Err(self.stop_for(breach).await),
        };
        // Skipping a line could lose a piece of the reply. The error's own text could quote the line.
        serde_json::from_slice(&line).map(Some).map_err(|error| {
            let (name, class) = (self.profile.kind().name(), error.classify());
            let detail = format!("{name} printed a line that the engine cannot read ({class:?}).");
            Failure::new(ErrorCode::AgentFailed, detail).hint(self.profile.kind().program_hint())
        })
    }

    /// Answers what the agent asks of the engine's tools. Its next request waits until then.
    pub async fn serve(
        &mut self,
        request: &ControlRequest,
        toolbox: Option<&dyn Toolbox>,
        activity: &UnboundedSender<String>,
    ) -> Result<(), Failure> {
        let Some(toolbox) = toolbox else { return Ok(()) };
        let answer = tokio::select! {
            answer = request.answer(toolbox, activity) => Ok(answer?),
            breach = self.watchdog.breach() => Err(breach),
        };
        match answer {
            Ok(answer) => self.send(answer.as_slice()).await,
            Err(breach) => Err(self.stop_for(breach).await),
        }
    }

    /// A tool's call, as one short line for the user.
    pub fn describe(&self, tool: &str, subject: &str) -> String {
        let line = format!("{tool} {subject}").replace(char::is_control, "");
        self.place.hide_in(line.trim_end()).chars().take(ACTIVITY_CHARS).collect()
    }

    /// Fails if the agent has written too much, however briefly it ran.
    pub async fn check_folder(&mut self) -> Result<(), Failure> {
        match self.watchdog.look_at_folder().await {
            Some(breach) => Err(self.stop_for(breach).await),
            None => Ok(()),
        }
    }

    /// Why the latest call to the model failed, if it did.
    pub fn failed_call(&self) -> Option<Failure> {
        self.pass
            .last_failure()
            .map(|failure| Failure { detail: self.place.hide_in(&failure.detail), ..failure })
    }

    /// Ends the process, so that nothing writes to the folder any more.
    pub async fn stop(&mut self) {
        if let Err(error) = self.process.stop().await {
            tracing::warn!(%error, "cannot wait for {}", self.profile.kind().name());
        }
    }

    /// Revokes the pass now, and destroys the rest a moment later: that takes milliseconds, and the user is waiting.
    pub fn retire(self, turn: Turn) {
        let Self { pass, process, input, output, watchdog, place, .. } = self;
        drop(pass);
        let remains = (process, input, output, watchdog, place, turn);
        tokio::spawn(async move {
            tokio::time::sleep(RETIREMENT).await;
            drop(remains);
        });
    }

    /// For a process that has ended before its work did.
    pub async fn died(&mut self) -> Failure {
        let status = self.process.stop().await;
        let errors = (&mut self.errors).await.unwrap_or_default();
        if status.as_ref().is_ok_and(|status| status.code() == Some(LAUNCH_FAILED.into())) {
            return cannot_start(self.profile.kind(), self.place.hide_in(errors.trim()));
        }
        let status = status.map_or_else(|error| error.to_string(), |status| status.to_string());
        let name = self.profile.kind().name();
        tracing::error!(status, errors, "{name} ended early");
        Failure::new(ErrorCode::AgentFailed, format!("{name} ended before it answered ({status})."))
            .hint(format!("Try again. If it happens again, the engine's log has {name}'s own words."))
    }

    async fn send(&mut self, lines: &[Value]) -> Result<(), Failure> {
        let text: String = lines.iter().map(|line| format!("{line}\n")).collect();
        match self.input.write_all(text.as_bytes()).await {
            Ok(()) => Ok(()),
            Err(_) => Err(self.died().await),
        }
    }

    async fn stop_for(&mut self, breach: Breach) -> Failure {
        self.stop().await;
        let failure = self.limits.failure(breach);
        tracing::warn!("{failure}");
        failure
    }
}
