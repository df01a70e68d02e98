//! Moves between files and git objects, for both the engine and `gods`.

pub mod commit;
pub mod diff;
pub mod pack;
pub mod series;
pub mod tree;
pub mod worktree;

#[cfg(any(test, feature = "fixture"))]
pub mod fixture;

use std::path::Path;

use git2::Repository;
use pantheon_protocol::{ErrorCode, Failure};

/// Makes a bare repository in an empty folder, which sees the objects of `below` and keeps new ones to itself.
pub fn overlay(below: &Path, folder: &Path) -> Result<(), Error> {
    Repository::init_bare(folder)?;
    Ok(std::fs::write(
        folder.join("objects/info/alternates"),
        below.join("objects").as_os_str().as_encoded_bytes(),
    )?)
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("git: {}", .0.message())]
    Git(#[from] git2::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// The tree or the change is at fault, and the user can do something about it.
    #[error(transparent)]
    Refused(#[from] Failure),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Refused(failure) => failure,
            // Windows and macOS count a name's length in characters.
            Error::Io(cause) if cause.kind() == std::io::ErrorKind::InvalidFilename => {
                Failure::new(ErrorCode::TooLarge, "A path in the repository is too long for the file system.")
                    .hint("Rename it. Each part of a path can have 255 bytes.")
            }
            other => Failure::internal(other),
        }
    }
}
