//! Runs the git program.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, ErrorKind};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use pantheon_protocol::Failure;
use tokio::signal::unix::SignalKind;

use super::address::without_logins;
use super::unusable;
use crate::Result;
use crate::context::interrupted;

pub struct Git {
    pub folder: PathBuf,
}

impl Git {
    pub fn here() -> Self {
        Self { folder: ".".into() }
    }

    /// What git printed, without the final newline. A failure holds git's own words.
    pub fn run(&self, args: &[&str]) -> Result<String> {
        let printed = self.bytes(args, &[])?;
        let printed = String::from_utf8_lossy(&printed);
        Ok(printed.strip_suffix('\n').unwrap_or(&printed).to_owned())
    }

    /// Exactly what git printed, with these variables set.
    pub fn bytes(&self, args: &[impl AsRef<OsStr>], variables: &[(&str, &Path)]) -> Result<Vec<u8>> {
        let mut command = self.command(args);
        // A filter or hook has no business with the user's token.
        command.envs(variables.iter().copied()).env_remove("PANTHEON_TOKEN");
        let output = command.output().map_err(cannot_start)?;
        judge(output.status, &String::from_utf8_lossy(&output.stderr))?;
        Ok(output.stdout)
    }

    /// For a command that goes through the engine, whose credential helper needs the token. Each
    /// line of progress is given to `show`.
    pub fn run_signed_in(&self, args: &[&str], mut show: impl FnMut(&str)) -> Result<()> {
        let mut command = self.command(args);
        command.env("GIT_TERMINAL_PROMPT", "0").stdout(Stdio::null()).stderr(Stdio::piped());
        let mut git = command.spawn().map_err(cannot_start)?;
        let mut words = String::new();
        // Progress ends in a carriage return, to be written over. Whole lines are what git has to say.
        let pieces = git.stderr.take().into_iter().flat_map(|stderr| BufReader::new(stderr).split(b'\r'));
        for piece in pieces.map_while(std::result::Result::ok) {
            let piece = String::from_utf8_lossy(&piece);
            let (lines, progress) = piece.split_at(piece.rfind('\n').map_or(0, |end| end + 1));
            words.extend(lines.split_inclusive('\n').filter(|line| !is_chatter(line)));
            show(progress.trim_start_matches("remote: "));
        }
        judge(git.wait().map_err(Failure::internal)?, &words)
    }

    /// The entries that a command with `-z` printed.
    pub fn list(&self, args: &[&str]) -> Result<Vec<String>> {
        Ok(self.run(args)?.split_terminator('\0').map(String::from).collect())
    }

    pub fn succeeds(&self, args: &[&str]) -> bool {
        self.run(args).is_ok()
    }

    fn command(&self, args: &[impl AsRef<OsStr>]) -> Command {
        let mut command = Command::new("git");
        // Looking at a repository must not rewrite its index.
        command.args(args).current_dir(&self.folder).env("GIT_OPTIONAL_LOCKS", "0").stdin(Stdio::null());
        command
    }
}

/// What git says of a step that began or went well, which would only bury the cause of a failure.
fn is_chatter(line: &str) -> bool {
    line.starts_with("Cloning into ") || line.trim_end().ends_with(", done.")
}

fn judge(status: ExitStatus, stderr: &str) -> Result<()> {
    match without_logins(stderr.trim()) {
        _ if status.success() => Ok(()),
        _ if status.signal() == Some(SignalKind::interrupt().as_raw_value()) => Err(interrupted()),
        words if words.is_empty() => Err(unusable(format!("git ended with {status}"))),
        words => Err(unusable(words)),
    }
}

fn cannot_start(error: std::io::Error) -> Failure {
    match error.kind() {
        ErrorKind::NotFound => unusable("The git program was not found.").hint("Install git 2.31 or later."),
        _ => unusable(format!("The git program could not be started: {error}.")),
    }
}
