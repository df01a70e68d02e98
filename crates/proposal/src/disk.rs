//! The working tree's files. No link is ever followed.

use std::ffi::OsStr;
use std::fs::{self, Metadata, OpenOptions, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use crate::{Edit, Error, File, Files, Found, Kind, Result, TreePath, at};

#[derive(Clone)]
pub struct Disk {
    pub root: PathBuf,
}

impl Files for Disk {
    fn find(&self, path: &TreePath) -> Result<Found> {
        for folder in path.folders().into_iter().rev() {
            match metadata(&self.place(&folder))? {
                None => return Ok(Found::Nothing),
                Some(metadata) if metadata.is_dir() => {}
                Some(_) => return Ok(Found::Obstacle(folder)),
            }
        }
        let place = self.place(path);
        let Some(metadata) = metadata(&place)? else { return Ok(Found::Nothing) };
        let found = if metadata.is_symlink() {
            fs::read_link(&place).map(|to| Found::File(File::new(Kind::Link, to.into_os_string().into_vec())))
        } else if metadata.is_file() {
            let kind = if metadata.mode() & 0o100 == 0 { Kind::Plain } else { Kind::Executable };
            let permissions = Some(metadata.mode() & 0o777);
            fs::read(&place).map(|bytes| Found::File(File { kind, bytes, permissions }))
        } else if metadata.is_dir() {
            self.files_below(path.as_path()).map(Found::Folder)
        } else {
            Ok(Found::Obstacle(path.clone()))
        };
        found.map_err(at(&place))
    }
}

impl Disk {
    pub(crate) fn place(&self, path: &TreePath) -> PathBuf {
        self.root.join(path.as_path())
    }

    /// The innermost folder on the way to `path` that exists, from the root. A file made there can be renamed to `path`.
    pub(crate) fn nearest_folder(&self, path: &TreePath) -> Option<TreePath> {
        let is_folder = |folder: &TreePath| self.place(folder).symlink_metadata().is_ok_and(|it| it.is_dir());
        path.folders().into_iter().rev().take_while(is_folder).last()
    }

    /// Writes what the edit leaves, in full, under another name.
    pub(crate) fn draft(&self, edit: &Edit, draft: &Path) -> Result<()> {
        let Some(file) = &edit.after else { return Ok(()) };
        let place = self.place(&edit.path);
        if file.kind == Kind::Link {
            return std::os::unix::fs::symlink(OsStr::from_bytes(&file.bytes), draft).map_err(at(&place));
        }
        let known = edit.before.as_ref().and_then(|before| before.permissions).or(file.permissions);
        let mode = match (known.unwrap_or(0o666), file.kind == Kind::Executable) {
            (mode, is_executable) if is_executable == (mode & 0o100 != 0) => mode,
            (mode, true) => mode | 0o100 | (mode & 0o044) >> 2,
            (mode, false) => mode & !0o111,
        };
        let write = || {
            let mut out = OpenOptions::new().write(true).create_new(true).mode(mode).open(draft)?;
            if known.is_some() {
                // The umask is for new files only.
                out.set_permissions(Permissions::from_mode(mode))?;
            }
            if let Some(old) = place.symlink_metadata().ok().filter(|_| edit.before.is_some()) {
                // Only root may give a file away, and only root needs to.
                let _ = std::os::unix::fs::fchown(&out, Some(old.uid()), Some(old.gid()));
            }
            out.write_all(&file.bytes)?;
            out.sync_all()
        };
        write().map_err(at(&place))
    }

    /// Deletes the file or puts its draft in its place, provided that it is still as the edit found it.
    pub(crate) fn make(&self, edit: &Edit, draft: &Path) -> Result<()> {
        let place = self.place(&edit.path);
        match self.find(&edit.path)? {
            Found::File(now) if Some(&now) == edit.before.as_ref() => {}
            Found::Nothing if edit.before.is_none() => {}
            Found::Folder(files) if files.is_empty() && edit.before.is_none() => {
                remove_folders(&place).map_err(at(&place))?;
            }
            _ => return Err(Error::Moved(edit.path.clone())),
        }
        let folder = place.parent().unwrap_or(&self.root);
        let made = match edit.after {
            Some(_) => fs::create_dir_all(folder).and_then(|()| fs::rename(draft, &place)),
            None => fs::remove_file(&place),
        };
        made.map_err(at(&place))?;
        sync_folder(folder);
        Ok(())
    }

    /// Removes the empty folders on the way to `path`, as git does, but not the one that the user is in.
    pub(crate) fn prune(&self, path: &TreePath) {
        let current = std::env::current_dir().ok();
        let Some(nearest) = self.nearest_folder(path) else { return };
        for folder in [nearest.clone()].into_iter().chain(nearest.folders()) {
            let place = self.place(&folder);
            if Some(&place) == current.as_ref() || fs::remove_dir(place).is_err() {
                break;
            }
        }
    }

    fn files_below(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for entry in fs::read_dir(self.root.join(folder))? {
            let entry = entry?;
            let path = folder.join(entry.file_name());
            if entry.file_type()?.is_dir() {
                files.extend(self.files_below(&path)?);
            } else {
                files.push(path);
            }
        }
        Ok(files)
    }
}

/// Makes a folder's entries outlast a power cut, on the file systems that can.
pub(crate) fn sync_folder(folder: &Path) {
    let _ = fs::File::open(folder).and_then(|folder| folder.sync_all());
}

fn metadata(place: &Path) -> Result<Option<Metadata>> {
    match place.symlink_metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some).map_err(at(place)),
    }
}

/// Fails at the first thing that is not a folder.
fn remove_folders(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            remove_folders(&entry.path())?;
        }
    }
    fs::remove_dir(folder)
}
