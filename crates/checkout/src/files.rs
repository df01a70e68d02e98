//! The contents of a change or a tree, one file at a time.

use std::path::Path;

use git2::{Blob, DiffFile, DiffOptions, FileMode, Oid, Repository};
use pantheon_snapshot::Error;
use pantheon_snapshot::tree::{Kind, Listing};

/// A side is empty where the file is absent.
pub struct Change<'a> {
    pub path: &'a Path,
    pub before: &'a [u8],
    pub after: &'a [u8],
    pub is_new: bool,
    pub is_deleted: bool,
}

/// Visits each path that differs between two trees.
pub fn each_change(
    repository: &Repository,
    base: Oid,
    tree: Oid,
    mut visit: impl FnMut(Change<'_>),
) -> Result<(), Error> {
    let (base, tree) = (repository.find_tree(base)?, repository.find_tree(tree)?);
    let diff = repository.diff_tree_to_tree(
        Some(&base),
        Some(&tree),
        Some(DiffOptions::new().include_typechange(true)),
    )?;
    let blob = |file: DiffFile| {
        (file.exists() && file.mode() != FileMode::Commit)
            .then(|| repository.find_blob(file.id()))
            .transpose()
    };
    for delta in diff.deltas() {
        let (before, after) = (blob(delta.old_file())?, blob(delta.new_file())?);
        visit(Change {
            path: delta.new_file().path().unwrap_or(Path::new("")),
            before: before.as_ref().map_or(&[], Blob::content),
            after: after.as_ref().map_or(&[], Blob::content),
            is_new: !delta.old_file().exists(),
            is_deleted: !delta.new_file().exists(),
        });
    }
    Ok(())
}

/// Visits every file's path and contents. A link's contents are its target's name.
pub fn each_file(
    repository: &Repository,
    tree: Oid,
    mut visit: impl FnMut(&Path, &[u8]),
) -> Result<(), Error> {
    for (path, entry) in Listing::read(repository, tree)?.entries() {
        if matches!(entry.kind, Kind::File | Kind::Executable | Kind::Link) {
            visit(path, repository.find_blob(entry.id)?.content());
        }
    }
    Ok(())
}
