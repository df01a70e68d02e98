//! Sends the engine the working tree, uncommitted work included.

use git2::Oid;
use pantheon_protocol::{ErrorCode, Failure, SnapshotRef};
use pantheon_snapshot::Error;
use pantheon_snapshot::worktree::{Capture, Worktree};

use super::upload::upload_from;
use crate::Result;
use crate::engine::Engine;
use crate::git::{Repository, unusable};
use crate::ui::Ui;

/// The working tree as the engine now has it.
pub struct Snapshot {
    /// Its `parent` is a commit of that tree, which has no parent itself.
    pub reference: SnapshotRef,
    /// To be read from [`objects`].
    pub tree: Oid,
}

/// Takes the files as `git add -A` would see them, and uploads what the engine lacks.
pub async fn snapshot(ui: &Ui, engine: &Engine, repository: &Repository) -> Result<Snapshot> {
    let worktree = repository.worktree();
    let attempt = async || {
        let Capture { tree, commit } = ui.waiting("Reading the working tree", capture(&worktree)).await?;
        let reference = upload_from(ui, engine, repository, &objects(repository)?, Some(commit)).await?;
        Ok::<_, Failure>(Snapshot { reference, tree })
    };
    let outcome = match attempt().await {
        // `git gc` may have taken an object that an earlier snapshot found among the user's.
        Err(failure) if failure.code == ErrorCode::LocalRepository => {
            worktree.forget().map_err(|error| explained(&worktree, error))?;
            attempt().await
        }
        outcome => outcome,
    };
    outcome.map_err(|failure| match failure.code {
        ErrorCode::TooLarge => failure.hint("List build output and large data in .gitignore."),
        _ => failure,
    })
}

/// The ids of the files as they are now. Nothing is uploaded.
pub async fn capture(worktree: &Worktree) -> Result<Capture> {
    let worktree = worktree.clone();
    let capture = move || worktree.capture().map_err(|error| explained(&worktree, error));
    tokio::task::spawn_blocking(capture).await.map_err(Failure::internal)?
}

/// Sees the user's objects and those of every snapshot. What is written to it stays out of the user's.
pub fn objects(repository: &Repository) -> Result<git2::Repository> {
    let worktree = repository.worktree();
    worktree.objects().map_err(|error| explained(&worktree, error))
}

fn explained(worktree: &Worktree, error: Error) -> Failure {
    match error {
        Error::Refused(failure) => failure,
        other => {
            unusable(format!("The snapshot cannot be kept in {}: {other}.", worktree.folder().display()))
                .hint("gods needs to write to the repository, as `git add` does.")
        }
    }
}
