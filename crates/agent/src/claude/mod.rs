//! The claude CLI as an agent.

mod event;
mod pool;
mod reply;
mod slot;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use pantheon_model::{Gateway, Tab};
use pantheon_process::Scratch;
use pantheon_protocol::{Check, CheckState, ErrorCode, Failure};
use tokio::sync::mpsc::UnboundedSender;

use self::event::{Block, Event, ToolInput};
use self::pool::Pool;
use self::reply::Reply;
use self::slot::{Launcher, Profile, Slot};
use crate::{Agent, Finish, Stop};

const VERSION_TIMEOUT: Duration = Duration::from_secs(30);
const ANSWER_TRIES: usize = 2;
const ACTIVITY_CHARS: usize = 200;

pub struct ClaudeSettings {
    /// The pinned program. It is never looked up on `PATH`, where any version could be.
    pub program: Option<PathBuf>,
    /// The folder for slots, on the same file system as the checkouts.
    pub slots: PathBuf,
    /// How many processes wait for a job, per tool profile.
    pub warm: usize,
}

/// What one claude process is asked.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub tab: &'a Tab,
    /// The private prompt.
    pub system: &'a str,
    pub user: &'a str,
}

/// A reply as it is being written.
pub enum Streamed<'a> {
    Text(&'a str),
    /// The text so far is void: the model begins again.
    Restart,
}

/// Runs claude processes, each in a slot of its own and for one job.
pub struct Claude {
    launcher: Arc<Launcher>,
    answering: Pool,
    editing: Pool,
}

impl Claude {
    pub fn start(settings: ClaudeSettings, gateway: Arc<Gateway>) -> Self {
        let launcher = Arc::new(Launcher { program: settings.program, slots: settings.slots, gateway });
        let pool = |profile| Pool::start(launcher.clone(), profile, settings.warm);
        Self { answering: pool(Profile::NoTools), editing: pool(Profile::FileTools), launcher }
    }

    pub async fn checks(&self) -> Vec<Check> {
        vec![self.version().await.map_or_else(
            |failure| Check::of("claude", CheckState::Failed, failure),
            |version| Check::ok("claude", version),
        )]
    }

    /// What the program says of its version, which also shows that it runs.
    async fn version(&self) -> Result<String, Failure> {
        let home = Scratch::create(&self.launcher.slots).map_err(Failure::internal)?;
        let mut command = self.launcher.command(home.path(), home.path())?;
        let output = pantheon_process::run(command.arg("--version"), VERSION_TIMEOUT).await;
        match output.map_err(slot::cannot_start)? {
            output if output.status.success() => Ok(output.text().trim().to_owned()),
            output => Err(slot::cannot_start(output.stderr.trim())),
        }
    }

    /// Asks for text, with no tools. Only a reply that the model finished is returned.
    pub async fn answer(
        &self,
        task: Task<'_>,
        mut on_stream: impl FnMut(Streamed<'_>) + Send,
    ) -> Result<String, Failure> {
        let mut tries_left = ANSWER_TRIES;
        loop {
            let (mut slot, _turn) = self.answering.take().await?;
            slot.assign(task).await?;
            let mut reply = Reply::default();
            let outcome = loop {
                match slot.next_event().await? {
                    Event::Result(outcome) => break outcome,
                    event => reply.follow(event, &mut on_stream)?,
                }
            };
            tries_left -= 1;
            if tries_left == 0 || !slot.failed_in_mid_reply(&outcome) {
                slot.judge(&outcome)?;
                return reply.finish();
            }
            on_stream(Streamed::Restart);
        }
    }

    /// Ends the waiting processes, and starts no more ahead of a job.
    pub fn stop(&self) {
        self.answering.stop();
        self.editing.stop();
    }
}

/// claude with file tools, set to one task.
pub struct ClaudeAgent<'a> {
    pub claude: &'a Claude,
    pub task: Task<'a>,
}

#[async_trait]
impl Agent for ClaudeAgent<'_> {
    async fn work(
        &self,
        checkout: &Path,
        activity: UnboundedSender<String>,
        stop: Stop<'_>,
    ) -> Result<Finish, Failure> {
        let (mut slot, _turn) = self.claude.editing.take().await?;
        let folder = slot.work_folder();
        move_entries(checkout, &folder).map_err(Failure::internal)?;
        let finish = tokio::select! {
            finish = self.follow(&mut slot, &activity) => finish,
            failure = stop => Err(failure),
        };
        slot.stop().await;
        move_entries(&folder, checkout).map_err(Failure::internal)?;
        Ok(finish)
    }
}

impl ClaudeAgent<'_> {
    async fn follow(&self, slot: &mut Slot, activity: &UnboundedSender<String>) -> Finish {
        let folder = slot.work_folder();
        let report = |line| drop(activity.send(line));
        slot.assign(self.task).await?;
        let outcome = loop {
            match slot.next_event().await? {
                Event::Result(outcome) => break outcome,
                Event::Assistant { message } => {
                    for block in message.content {
                        if let Block::ToolUse { name, input } = block {
                            report(describe(&name, &input, &folder));
                        }
                    }
                }
                _ => {}
            }
        };
        for denial in &outcome.permission_denials {
            report(format!("Denied: {}", describe(&denial.tool_name, &denial.tool_input, &folder)));
        }
        slot.judge(&outcome)?;
        // The slot's place on the engine's disk means nothing to the user.
        let summary = outcome.result.unwrap_or_default().replace(&format!("{}/", folder.display()), "");
        Ok(Some(summary.trim().to_owned()).filter(|summary| !summary.is_empty()))
    }
}

/// A process keeps the folder that it was started in, so the files move and the folder stays.
fn move_entries(from: &Path, to: &Path) -> io::Result<()> {
    for entry in std::fs::read_dir(from)?.collect::<io::Result<Vec<_>>>()? {
        std::fs::rename(entry.path(), to.join(entry.file_name()))?;
    }
    Ok(())
}

fn describe(tool: &str, input: &ToolInput, folder: &Path) -> String {
    let subject = Path::new(input.subject());
    let line = format!("{tool} {}", subject.strip_prefix(folder).unwrap_or(subject).display());
    line.trim_end().chars().filter(|character| !character.is_control()).take(ACTIVITY_CHARS).collect()
}

fn declined() -> Failure {
    Failure::new(ErrorCode::UnusableReply, "The model refused the request.")
        .hint("Word it differently and try again.")
}
