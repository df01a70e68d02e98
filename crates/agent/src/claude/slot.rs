//! A slot: one process, one private folder and one gateway pass, made together and destroyed together.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;

use pantheon_model::{Gateway, Pass};
use pantheon_process::{Process, Scratch};
use pantheon_protocol::{ErrorCode, Failure};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{ChildStdin, ChildStdout, Command};
use tokio::task::JoinHandle;

use super::event::{Event, Outcome};
use super::{Task, declined};

const MAX_TURNS: &str = "60";

const STREAMING: &[&str] = &[
    "--print",
    "--verbose",
    "--input-format=stream-json",
    "--output-format=stream-json",
    "--include-partial-messages",
    "--no-session-persistence",
];

/// Without these, a repository's own files could run hooks or send the prompt to another address.
const IGNORING_THE_REPOSITORY: &[&str] =
    &["--restricted", "--setting-sources", "", "--strict-mcp-config", "--disable-slash-commands"];

const VARIABLES: &[(&str, &str)] = &[
    ("ANTHROPIC_BASE_URL", "http://localhost"),
    ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
    ("CLAUDE_CODE_MAX_OUTPUT_TOKENS", "64000"),
    // By default a wrong key is retried for three minutes.
    ("CLAUDE_CODE_MAX_RETRIES", "2"),
    ("CLAUDE_CODE_NO_MODEL_FALLBACK", "1"),
    // claude needs no other program. Given git, it would run it in the checkout, whose files can pose as a
    // git folder with a configuration of its own.
    ("PATH", "/nonexistent"),
];

/// A process's tools are fixed when it starts.
#[derive(Clone, Copy)]
pub(super) enum Profile {
    NoTools,
    FileTools,
}

impl Profile {
    fn variables(self) -> &'static [(&'static str, &'static str)] {
        match self {
            // Only a streamed reply shows whether it is whole.
            Self::NoTools => &[("CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK", "1")],
            Self::FileTools => &[],
        }
    }

    fn arguments(self) -> &'static [&'static str] {
        match self {
            Self::NoTools => &["--bare", "--tools", "", "--max-turns", "1"],
            Self::FileTools => &[
                "--safe-mode",
                "--tools=Read,Write,Edit,Glob,Grep",
                "--permission-mode=acceptEdits",
                "--permission-prompts=none",
                "--max-turns",
                MAX_TURNS,
            ],
        }
    }
}

pub(super) struct Launcher {
    pub program: Option<PathBuf>,
    pub slots: PathBuf,
    pub gateway: Arc<Gateway>,
}

impl Launcher {
    pub fn launch(&self, profile: Profile) -> Result<Slot, Failure> {
        let folder = Scratch::create(&self.slots).map_err(Failure::internal)?;
        let (home, work) = (folder.path().join("home"), folder.path().join("work"));
        std::fs::create_dir(&home).and_then(|()| std::fs::create_dir(&work)).map_err(Failure::internal)?;
        let pass = self.gateway.issue().map_err(Failure::internal)?;
        let mut command = self.command(&home, &work)?;
        command
            .args([STREAMING, IGNORING_THE_REPOSITORY, profile.arguments()].concat())
            .arg(format!("--model={}", self.gateway.provider().model))
            .envs(profile.variables().iter().copied())
            .env("ANTHROPIC_UNIX_SOCKET", self.gateway.socket())
            .env("ANTHROPIC_API_KEY", pass.token())
            .stdin(Stdio::piped());
        let mut process = Process::spawn(&mut command).map_err(cannot_start)?;
        Ok(Slot {
            input: process.stdin().map_err(cannot_start)?,
            output: BufReader::new(process.stdout().map_err(cannot_start)?).lines(),
            errors: tokio::spawn(pantheon_process::tail(process.stderr().map_err(cannot_start)?)),
            process,
            pass,
            work,
            _folder: folder,
        })
    }

    pub fn command(&self, home: &Path, folder: &Path) -> Result<Command, Failure> {
        let program = self.program.as_ref().ok_or_else(|| cannot_start("its path is not set"))?;
        let mut command = pantheon_process::command(program, folder);
        command.envs(VARIABLES.iter().copied()).env("HOME", home).env("TMPDIR", home);
        Ok(command)
    }
}

pub(super) struct Slot {
    // Fields drop in order: the process is killed before its folder is removed.
    process: Process,
    input: ChildStdin,
    output: Lines<BufReader<ChildStdout>>,
    errors: JoinHandle<String>,
    pass: Pass,
    work: PathBuf,
    _folder: Scratch,
}

impl Slot {
    pub fn is_alive(&mut self) -> bool {
        self.process.is_running()
    }

    pub fn work_folder(&self) -> PathBuf {
        self.work.clone()
    }

    /// Sends the prompts by standard input: arguments and files could be read by other processes.
    pub async fn assign(&mut self, task: Task<'_>) -> Result<(), Failure> {
        self.pass.bind(task.tab);
        let initialize = json!({
            "type": "control_request",
            "request_id": "1",
            "request": {"subtype": "initialize", "systemPrompt": [task.system]},
        });
        // `client_composed` keeps `/commands` and `@paths` in the user's text from being acted on.
        let message = json!({"type": "user", "client_composed": true, "message": {"role": "user", "content": task.user}});
        match self.input.write_all(format!("{initialize}\n{message}\n").as_bytes()).await {
            Ok(()) => Ok(()),
            Err(_) => Err(self.died().await),
        }
    }

    pub async fn next_event(&mut self) -> Result<Event, Failure> {
        let Ok(Some(line)) = self.output.next_line().await else {
            return Err(self.died().await);
        };
        // Skipping a line could lose a piece of the reply. The error's own text could quote the line.
        serde_json::from_str(&line).map_err(|error| {
            let detail =
                format!("claude printed a line that the engine cannot read ({:?}).", error.classify());
            Failure::new(ErrorCode::AgentFailed, detail).hint(PROGRAM_HINT)
        })
    }

    /// Whether the provider began a reply and then reported an error within it, which claude does not retry.
    pub fn failed_in_mid_reply(&self, outcome: &Outcome) -> bool {
        outcome.is_error
            && outcome.terminal_reason.as_deref() == Some("api_error")
            && self.pass.last_failure().is_none()
    }

    /// Turns a failed turn into its cause.
    pub fn judge(&self, outcome: &Outcome) -> Result<(), Failure> {
        if !outcome.is_error {
            return Ok(());
        }
        if let Some(failure) = self.pass.last_failure() {
            return Err(failure);
        }
        if outcome.stop_reason.as_deref() == Some("refusal") {
            return Err(declined());
        }
        let words = outcome.result.clone().unwrap_or_else(|| outcome.errors.join("; "));
        Err(match outcome.terminal_reason.as_deref() {
            Some("max_turns") => {
                Failure::new(ErrorCode::AgentFailed, "The agent used all its turns without finishing.")
                    .hint("Ask for a smaller change.")
            }
            Some("api_error" | "prompt_too_long") => {
                Failure::new(ErrorCode::ModelFailed, format!("The model call failed: {words}"))
                    .hint("Try again.")
            }
            _ => Failure::new(ErrorCode::AgentFailed, format!("claude failed: {words}")).hint("Try again."),
        })
    }

    /// Ends the process, so that nothing writes to the folder any more.
    pub async fn stop(&mut self) {
        if let Err(error) = self.process.stop().await {
            tracing::warn!(%error, "cannot wait for claude");
        }
    }

    async fn died(&mut self) -> Failure {
        let status =
            self.process.stop().await.map_or_else(|error| error.to_string(), |status| status.to_string());
        let errors = (&mut self.errors).await.unwrap_or_default();
        tracing::error!(status, errors, "claude ended early");
        Failure::new(ErrorCode::AgentFailed, format!("claude ended before it answered ({status})."))
            .hint("Try again. If it happens again, the engine's log has claude's own words.")
    }
}

const PROGRAM_HINT: &str = "Set PANTHEON_CLAUDE_BIN to the full path of the pinned claude CLI.";

pub(super) fn cannot_start(cause: impl Display) -> Failure {
    Failure::new(ErrorCode::AgentFailed, format!("The engine cannot start claude: {cause}."))
        .hint(PROGRAM_HINT)
}
