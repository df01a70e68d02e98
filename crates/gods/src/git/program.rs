//! Runs the git program.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use pantheon_protocol::Failure;

use super::address::without_logins;
use super::unusable;
use crate::Result;

pub struct Git {
    pub folder: PathBuf,
}

impl Git {
    /// What git printed, without the final newline. A failure holds git's own words.
    pub fn run(&self, args: &[&str]) -> Result<String> {
        let output = Command::new("git")
            .args(args)
            .current_dir(&self.folder)
            // Looking at a repository must not rewrite its index.
            .env("GIT_OPTIONAL_LOCKS", "0")
            // A filter or hook has no business with the user's token.
            .env_remove("PANTHEON_TOKEN")
            .stdin(Stdio::null())
            .output()
            .map_err(cannot_start)?;
        if !output.status.success() {
            let words = without_logins(String::from_utf8_lossy(&output.stderr).trim());
            return Err(unusable(if words.is_empty() {
                format!("git ended with {}", output.status)
            } else {
                words
            }));
        }
        let printed = String::from_utf8_lossy(&output.stdout);
        Ok(printed.strip_suffix('\n').unwrap_or(&printed).to_owned())
    }

    /// The entries that a command with `-z` printed.
    pub fn list(&self, args: &[&str]) -> Result<Vec<String>> {
        Ok(self.run(args)?.split_terminator('\0').map(String::from).collect())
    }

    pub fn succeeds(&self, args: &[&str]) -> bool {
        self.run(args).is_ok()
    }
}

fn cannot_start(error: std::io::Error) -> Failure {
    match error.kind() {
        ErrorKind::NotFound => unusable("The git program was not found.").hint("Install git 2.31 or later."),
        _ => unusable(format!("The git program could not be started: {error}.")),
    }
}
