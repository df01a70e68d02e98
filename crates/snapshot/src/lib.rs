//! Moves between files and git objects, for both the engine and `gods`.

pub mod checkout;
pub mod commit;
pub mod pack;
pub mod tree;

#[cfg(test)]
mod fixture;

use pantheon_protocol::Failure;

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
            other => Failure::internal(other),
        }
    }
}
