//! The last run that came to an end in this working tree.

use std::io::ErrorKind;
use std::path::PathBuf;

use pantheon_protocol::{Failure, RunResult};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::git::{Repository, unusable};

#[derive(Serialize, Deserialize)]
pub struct LastRun {
    /// Empty for the project's own steps.
    pub command: Vec<String>,
    /// The folder that it ran in, from the root.
    pub path: Option<String>,
    pub result: RunResult,
}

impl LastRun {
    /// `None` if nothing has been run here.
    pub fn read(repository: &Repository) -> Result<Option<Self>> {
        let file = file(repository);
        let unreadable = |cause: &dyn std::fmt::Display| {
            unusable(format!("The last run cannot be read from {}: {cause}.", file.display()))
                .hint("`gods run` writes it anew.")
        };
        match std::fs::read(&file) {
            Ok(json) => serde_json::from_slice(&json).map_err(|error| unreadable(&error)),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(unreadable(&error)),
        }
    }

    /// Follows a snapshot, which has made the folder.
    pub fn write(&self, repository: &Repository) -> Result<()> {
        let json = serde_json::to_vec_pretty(self).map_err(Failure::internal)?;
        let file = file(repository);
        // Another gods may be reading or writing it.
        let draft = file.with_extension(std::process::id().to_string());
        std::fs::write(&draft, json)
            .and_then(|()| std::fs::rename(&draft, &file))
            .map_err(|error| unusable(format!("The run cannot be recorded in {}: {error}.", file.display())))
    }
}

fn file(repository: &Repository) -> PathBuf {
    repository.worktree().folder().join("last-run.json")
}
