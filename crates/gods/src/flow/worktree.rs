//! Sends the engine the working tree, uncommitted work included.

use git2::{DiffFile, Oid};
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
        let objects = objects(repository)?;
        match upload_from(ui, engine, repository, &objects, Some(commit)).await {
            Err(failure) if failure.code == ErrorCode::TooLarge => {
                let advice = "List build output and large data in .gitignore.";
                Err(failure.hint(match largest_file(&objects, tree) {
                    Some(path) => format!("{advice} The largest file is {path}."),
                    None => advice.into(),
                }))
            }
            uploaded => uploaded.map(|reference| Snapshot { reference, tree }),
        }
    };
    match attempt().await {
        // `git gc` may have taken an object that an earlier snapshot found among the user's.
        Err(failure) if failure.code == ErrorCode::LocalRepository => {
            worktree.forget().map_err(|error| explained(&worktree, error))?;
            attempt().await
        }
        outcome => outcome,
    }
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

fn largest_file(objects: &git2::Repository, tree: Oid) -> Option<String> {
    let (database, tree) = (objects.odb().ok()?, objects.find_tree(tree).ok()?);
    let files = objects.diff_tree_to_tree(None, Some(&tree), None).ok()?;
    let size = |file: &DiffFile<'_>| database.read_header(file.id()).map_or(0, |(size, _)| size);
    Some(files.deltas().map(|delta| delta.new_file()).max_by_key(size)?.path()?.display().to_string())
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::scratch::Scratch;

    #[test]
    fn the_largest_file_is_found_wherever_it_is() {
        let scratch = Scratch::new();
        scratch.commit(&[("a", "12"), ("z", "123")]);
        scratch.write("data/dump.csv", "1234");
        let repository = scratch.open();
        let tree = repository.worktree().capture().unwrap().tree;
        assert_eq!(largest_file(&objects(&repository).unwrap(), tree).unwrap(), "data/dump.csv");
    }
}
