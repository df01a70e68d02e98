//! The secrets that a whole change adds.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use git2::{Oid, Repository};
use pantheon_secret::{Added, Finding, mask};
use pantheon_snapshot::Error;
use pantheon_snapshot::tree::Listing;

use crate::each_change;

/// By path, then line. A value from a deleted file has only moved, and is not new.
///
/// A secret in a new file's name is at line 0. The paths are for reports, so they are masked.
pub fn added_secrets(
    repository: &Repository,
    base: Oid,
    tree: Oid,
) -> Result<Vec<(PathBuf, Finding)>, Error> {
    let (mut in_files, mut in_names) = (Added::default(), Added::default());
    each_change(repository, base, tree, |change| {
        in_files.append(Added::between(change.path.to_owned(), change.before, change.after));
        if change.is_new {
            in_names.append(Added::between(change.path.to_owned(), b"", change.path.as_os_str().as_bytes()));
        }
    })?;
    if !in_files.is_empty() {
        each_change(repository, base, tree, |change| {
            if change.is_deleted {
                in_files.forget(change.before);
            }
        })?;
    }
    if !in_names.is_empty() {
        let listing = Listing::read(repository, base)?;
        let old_names: Vec<_> = listing.entries().map(|(path, _)| path.as_os_str().as_bytes()).collect();
        in_names.forget(&old_names.join(&b'\n'));
    }
    let in_names = in_names.findings().map(|(path, finding)| (path, Finding { line: 0, ..finding }));
    let mut found: Vec<_> =
        in_names.chain(in_files.findings()).map(|(path, finding)| (masked(&path), finding)).collect();
    found.sort_by(|(a, first), (b, second)| (a, first.line).cmp(&(b, second.line)));
    Ok(found)
}

fn masked(path: &Path) -> PathBuf {
    mask(&path.to_string_lossy()).into_owned().into()
}
