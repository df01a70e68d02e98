//! A change as git holds it: two trees.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use git2::{Diff, DiffFile, DiffFormat, DiffOptions, FileMode, Index, Oid, Repository};

use crate::style::in_style_of;
use crate::{Edit, Error, File, Kind, Result, TreePath};

/// `new`, with each changed text file in the line endings and the encoding that it has in `old`.
pub fn restyled(objects: &Repository, old: Oid, new: Oid) -> Result<Oid> {
    let mut index = Index::new()?;
    index.read_tree(&objects.find_tree(new)?)?;
    let mut is_restyled = false;
    for edit in edits(objects, old, new)? {
        let (Some(before), Some(after)) = (&edit.before, &edit.after) else { continue };
        if !before.is_text() || !after.is_text() {
            continue;
        }
        let styled = in_style_of(&before.bytes, &after.bytes);
        if let Some(mut entry) = index.get_path(edit.path.as_path(), 0).filter(|_| styled != after.bytes) {
            entry.id = objects.blob(&styled)?;
            index.add(&entry)?;
            is_restyled = true;
        }
    }
    Ok(if is_restyled { index.write_tree_to(objects)? } else { new })
}

/// In the order of their paths. A renamed file is deleted and added.
pub fn edits(objects: &Repository, old: Oid, new: Oid) -> Result<Vec<Edit>> {
    let diff = diff(objects, old, new, DiffOptions::new().include_typechange(true))?;
    let edits = diff.deltas().map(|delta| {
        let path = TreePath::new(OsStr::from_bytes(delta.new_file().path_bytes().unwrap_or_default()))?;
        let before = file(objects, &path, &delta.old_file())?;
        let after = file(objects, &path, &delta.new_file())?;
        Ok(Edit { path, before, after })
    });
    edits.collect()
}

/// A patch for `git apply`, binary files included.
pub fn patch(objects: &Repository, old: Oid, new: Oid) -> Result<Vec<u8>> {
    let mut patch = Vec::new();
    let diff =
        diff(objects, old, new, DiffOptions::new().show_binary(true).old_prefix("a/").new_prefix("b/"))?;
    diff.print(DiffFormat::Patch, |_, _, line| {
        if let sign @ (' ' | '-' | '+') = line.origin() {
            patch.push(sign as u8);
        }
        patch.extend(line.content());
        true
    })?;
    Ok(patch)
}

fn diff<'a>(objects: &'a Repository, old: Oid, new: Oid, options: &mut DiffOptions) -> Result<Diff<'a>> {
    let (old, new) = (objects.find_tree(old)?, objects.find_tree(new)?);
    Ok(objects.diff_tree_to_tree(Some(&old), Some(&new), Some(options))?)
}

fn file(objects: &Repository, path: &TreePath, side: &DiffFile<'_>) -> Result<Option<File>> {
    if !side.exists() {
        return Ok(None);
    }
    let kind = match side.mode() {
        FileMode::BlobExecutable => Kind::Executable,
        FileMode::Link => Kind::Link,
        FileMode::Commit => return Err(Error::Submodule(path.clone())),
        _ => Kind::Plain,
    };
    Ok(Some(File::new(kind, objects.find_blob(side.id())?.content())))
}
