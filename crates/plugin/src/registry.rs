//! The installed plugins. Nothing is kept in memory, so a running engine follows each change.
//!
//! `ID/record.json` names the folder beside it that holds the files. Replacing the record is the one step that
//! makes a change.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use pantheon_protocol::Failure;
use serde::{Deserialize, Serialize};
use tempfile::{NamedTempFile, TempDir};

use crate::manifest::{Manifest, Permission, is_id};
use crate::yaml::{quote, suggest};
use crate::{failed, package};

const RECORD: &str = "record.json";
const LOCK: &str = ".lock";
const INSTALL_AGAIN: &str = "An admin can install it again, with `pantheon-engine plugin install FOLDER`.";

#[derive(Clone, Debug)]
pub struct Registry {
    root: PathBuf,
}

/// Its permissions are those of its manifest, since it is not installed without consent to all of them.
#[derive(Clone, Debug)]
pub struct Package {
    pub manifest: Manifest,
    pub checksum: String,
    pub is_enabled: bool,
    pub(crate) folder: PathBuf,
}

/// A copy that is not yet installed, so that what an admin consents to is what runs. Dropping it removes it.
#[derive(Debug)]
pub struct Candidate {
    pub package: Package,
    /// The version that it would replace.
    pub replaces: Option<Package>,
    manifest_text: String,
    copy: TempDir,
}

#[derive(Serialize, Deserialize)]
struct Record {
    /// Its own copy, or a changed manifest could drop a hook before the checksum is looked at.
    manifest: String,
    checksum: String,
    enabled: bool,
    folder: String,
}

impl Registry {
    pub fn at(root: PathBuf) -> Self {
        Self { root }
    }

    /// In alphabetical order.
    pub fn ids(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.root).into_iter().flatten().flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        let mut ids: Vec<_> = names.filter(|name| self.has(name)).collect();
        ids.sort();
        ids
    }

    pub fn has(&self, id: &str) -> bool {
        is_id(id) && self.root.join(id).join(RECORD).exists()
    }

    pub fn get(&self, id: &str) -> Result<Package, Failure> {
        let Record { manifest, checksum, enabled, folder } = self.record(id)?;
        let manifest = Manifest::parse(&manifest).map_err(|fault| Failure {
            detail: format!("The plugin {id} does not suit this engine: {}", fault.detail),
            ..fault
        })?;
        Ok(Package { manifest, checksum, is_enabled: enabled, folder: self.root.join(id).join(folder) })
    }

    pub fn stage(&self, source: &Path) -> Result<Candidate, Failure> {
        let manifest_text = package::read_manifest(source)?;
        let manifest = Manifest::parse(&manifest_text)?;
        if source.canonicalize().is_ok_and(|source| self.root.starts_with(source)) {
            return Err(failed(format!("{} holds the engine's data.", source.display()))
                .hint("Give the plugin a folder of its own."));
        }
        let copy = fs::create_dir_all(&self.root)
            .and_then(|()| TempDir::with_prefix_in("files.", &self.root))
            .map_err(unwritable)?;
        package::copy(source, &manifest, copy.path())?;
        let replaces = self.get(&manifest.id).ok();
        let package = Package {
            manifest,
            checksum: package::checksum(copy.path())?,
            is_enabled: replaces.as_ref().is_none_or(|old| old.is_enabled),
            folder: copy.path().to_owned(),
        };
        Ok(Candidate { package, replaces, manifest_text, copy })
    }

    /// Call it only with consent to [`Candidate::new_permissions`].
    pub fn install(&self, candidate: Candidate) -> Result<Package, Failure> {
        let Candidate { package, manifest_text, copy, .. } = candidate;
        let (id, _lock) = (&package.manifest.id, self.lock()?);
        let (home, old) = (self.root.join(id), self.record(id).ok());
        let folder = copy.path().file_name().unwrap_or_default().to_string_lossy().into_owned();
        fs::create_dir_all(&home)
            .and_then(|()| fs::rename(copy.path(), home.join(&folder)))
            .map_err(unwritable)?;
        let enabled = old.as_ref().is_none_or(|old| old.enabled);
        let record = Record { manifest: manifest_text, checksum: package.checksum.clone(), enabled, folder };
        self.write(id, &record)?;

        // The version before stays, since a call to it may be under way.
        let kept = [Some(record.folder), old.map(|old| old.folder)];
        for entry in fs::read_dir(home).into_iter().flatten().flatten() {
            if entry.path().is_dir() && !kept.iter().flatten().any(|name| entry.file_name() == **name) {
                let _goes_at_the_next_upgrade = fs::remove_dir_all(entry.path());
            }
        }
        self.get(id)
    }

    pub fn set_enabled(&self, id: &str, enabled: bool) -> Result<Package, Failure> {
        let _lock = self.lock()?;
        self.write(id, &Record { enabled, ..self.record(id)? })?;
        self.get(id)
    }

    /// It works on a damaged plugin too.
    pub fn remove(&self, id: &str) -> Result<(), Failure> {
        let _lock = self.lock()?;
        self.check_installed(id)?;
        let home = self.root.join(id);
        fs::remove_file(home.join(RECORD)).and_then(|()| fs::remove_dir_all(home)).map_err(unwritable)
    }

    /// What to do about an id that is not installed.
    pub(crate) fn alternatives(&self, id: &str) -> String {
        let ids = self.ids();
        let choices = match ids.iter().map(String::as_str).collect::<Vec<_>>().as_slice() {
            [] => "The engine has none.".to_owned(),
            ids => suggest(id, ids),
        };
        format!("{choices} An admin adds one with `pantheon-engine plugin install FOLDER`.")
    }

    fn check_installed(&self, id: &str) -> Result<(), Failure> {
        if self.has(id) {
            return Ok(());
        }
        Err(failed(format!("The plugin {} is not installed.", quote(id))).hint(self.alternatives(id)))
    }

    fn record(&self, id: &str) -> Result<Record, Failure> {
        self.check_installed(id)?;
        let read = || io::Result::Ok(serde_json::from_slice(&fs::read(self.root.join(id).join(RECORD))?)?);
        read().map_err(|error| {
            failed(format!("The engine cannot read its record of the plugin {id}: {error}."))
                .hint(INSTALL_AGAIN)
        })
    }

    fn write(&self, id: &str, record: &Record) -> Result<(), Failure> {
        let home = self.root.join(id);
        let replace = || {
            let mut file = NamedTempFile::new_in(&home)?;
            file.write_all(&serde_json::to_vec_pretty(record)?)?;
            file.as_file().sync_all()?;
            file.persist(home.join(RECORD))?;
            Ok(())
        };
        replace().map_err(unwritable)
    }

    /// Nothing is installed or removed while the file is open.
    pub fn lock(&self) -> Result<File, Failure> {
        let file = fs::create_dir_all(&self.root).and_then(|()| File::create(self.root.join(LOCK)));
        file.and_then(|file| file.lock().map(|()| file)).map_err(unwritable)
    }
}

impl Candidate {
    /// What it asks for that the installed version has not been granted.
    pub fn new_permissions(&self) -> Vec<Permission> {
        let granted = self.replaces.as_ref().map_or(&[][..], |old| &old.manifest.permissions);
        self.package.manifest.permissions.iter().copied().filter(|asked| !granted.contains(asked)).collect()
    }
}

impl Package {
    /// It reads every file.
    pub(crate) fn check_files(&self) -> Result<(), Failure> {
        if package::checksum(&self.folder).is_ok_and(|checksum| checksum == self.checksum) {
            return Ok(());
        }
        let id = &self.manifest.id;
        Err(failed(format!("The plugin {id} was not run: its files have changed since it was installed."))
            .hint(INSTALL_AGAIN))
    }
}

fn unwritable(error: io::Error) -> Failure {
    failed(format!("The data folder's `plugins` cannot be written: {error}."))
        .hint("Run this as the engine's user.")
}
