//! Notices saves by taking snapshots, which works on any file system and follows git's ignore rules.

use std::time::{Duration, Instant};

use git2::Oid;
use pantheon_snapshot::worktree::Worktree;
use tokio::time::sleep;

use super::worktree::capture;

const PAUSE: Duration = Duration::from_millis(300);
/// In a large tree the pause grows, so that looking takes a fifth of the time at most.
const PAUSE_PER_LOOK: u32 = 4;
/// Files that never come to rest are run as they are.
const MOST_PAUSES: usize = 10;

/// The tree of the files. `None` while no snapshot can be taken.
pub async fn look(worktree: &Worktree) -> Option<Oid> {
    capture(worktree).await.ok().map(|capture| capture.tree)
}

/// Waits until the files differ from `seen`, and gives their tree.
pub async fn next(worktree: &Worktree, seen: Option<Oid>) -> Option<Oid> {
    let mut pause = PAUSE;
    loop {
        sleep(pause).await;
        let start = Instant::now();
        let tree = look(worktree).await;
        if tree != seen {
            return tree;
        }
        pause = PAUSE.max(start.elapsed() * PAUSE_PER_LOOK);
    }
}

/// Waits for a burst of saves to end.
pub async fn settled(worktree: &Worktree, mut tree: Option<Oid>) -> Option<Oid> {
    for _ in 0..MOST_PAUSES {
        sleep(PAUSE).await;
        if std::mem::replace(&mut tree, look(worktree).await) == tree {
            break;
        }
    }
    tree
}

/// The paths that differ between two snapshots.
pub fn between(objects: &git2::Repository, before: Oid, after: Oid) -> Option<Vec<String>> {
    let (before, after) = (objects.find_tree(before).ok()?, objects.find_tree(after).ok()?);
    let diff = objects.diff_tree_to_tree(Some(&before), Some(&after), None).ok()?;
    diff.deltas().map(|delta| Some(delta.new_file().path()?.display().to_string())).collect()
}
