//! Merges a whole change with what is there now.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::merge::reads_alike;
use crate::{Clash, Edit, File, Result, TreePath, merge};

/// What a change is merged with: the disk, or an editor's buffers laid over it.
pub trait Files {
    fn find(&self, path: &TreePath) -> Result<Found>;
}

#[derive(Debug, PartialEq)]
pub enum Found {
    Nothing,
    File(File),
    /// With everything below it that is not a folder.
    Folder(Vec<PathBuf>),
    /// A file or a link where the path needs a folder, or a device or pipe at the path itself.
    Obstacle(TreePath),
}

#[derive(Debug, Default)]
pub struct Plan {
    /// From what is there now to what will be. To be made only if there are no conflicts.
    pub writes: Vec<Edit>,
    /// The files whose result holds newer work of the user's too.
    pub merged: Vec<TreePath>,
    pub conflicts: Vec<Conflict>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Conflict {
    pub path: TreePath,
    pub clash: Clash,
}

pub fn plan(edits: &[Edit], files: &impl Files) -> Result<Plan> {
    let edits = || edits.iter().filter(|edit| edit.before != edit.after);
    let deleted: BTreeSet<_> =
        edits().filter(|edit| edit.after.is_none()).map(|edit| edit.path.as_path()).collect();
    let mut plan = Plan::default();
    for edit in edits() {
        let path = edit.path.clone();
        let (now, obstacle) = match files.find(&path)? {
            Found::Nothing => (None, None),
            Found::File(file) => (Some(file), None),
            Found::Folder(inside) => {
                (None, inside.iter().any(|file| !deleted.contains(file.as_path())).then(|| path.clone()))
            }
            Found::Obstacle(obstacle) => (None, Some(obstacle).filter(|it| !deleted.contains(it.as_path()))),
        };
        let outcome = match obstacle.filter(|_| edit.after.is_some()) {
            Some(obstacle) => Err(Clash::InTheWay(obstacle)),
            None => merge(edit, now.as_ref()),
        };
        match outcome {
            Err(clash) => plan.conflicts.push(Conflict { path, clash }),
            Ok(after) => {
                if differs_in_words(after.as_ref(), edit.after.as_ref()) {
                    plan.merged.push(path.clone());
                }
                if after != now {
                    plan.writes.push(Edit { path, before: now, after });
                }
            }
        }
    }
    Ok(plan)
}

fn differs_in_words(one: Option<&File>, other: Option<&File>) -> bool {
    one.zip(other).is_some_and(|(one, other)| one.bytes != other.bytes && !reads_alike(one, other))
}
