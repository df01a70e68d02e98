//! The data folder.
//!
//! | Path | |
//! |---|---|
//! | `pantheon.db`, `signing-key`, `known_hosts`, `auth/` | State: back these up |
//! | `engine-id` | This engine's name on leases |
//! | `cache/` | Mirrors and unpacked uploads, rebuilt when missing |
//! | `scratch/` | Checkouts and slots, emptied at each start |

use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use pantheon_remote::KnownHosts;
use pantheon_store::Store;
use secrecy::{ExposeSecret, SecretString};
use tempfile::TempDir;

use crate::settings::Settings;

pub struct DataFolder {
    root: PathBuf,
}

impl DataFolder {
    pub fn open(settings: &Settings) -> Result<Self> {
        let root = settings.data_folder()?;
        let root = DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&root)
            .and_then(|()| root.canonicalize())
            .with_context(|| {
                format!(
                    "The data folder {} cannot be created. Set PANTHEON_DATA_DIR to one that you can write",
                    root.display()
                )
            })?;
        Ok(Self { root })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn cache(&self, name: &str) -> PathBuf {
        self.root.join("cache").join(name)
    }

    pub fn known_hosts(&self, settings: &Settings) -> Result<KnownHosts> {
        Ok(KnownHosts { from_settings: settings.known_hosts()?, file: self.root.join("known_hosts") })
    }

    pub async fn store(&self, settings: &Settings) -> Result<Store> {
        let url = match settings.database_url()? {
            Some(url) => url.expose_secret().to_owned(),
            None => {
                Store::sqlite_url(&self.root.join("pantheon.db")).context("the data folder has no URL")?
            }
        };
        // `serve` and `token create` may both be first, and SQLite has no lock for migrations.
        let lock = self.lock_file("setup.lock")?;
        lock.lock()?;
        Store::open(&url).await.map_err(|error| anyhow::anyhow!("{error}"))
    }

    pub fn signing_key(&self, settings: &Settings) -> Result<SecretString> {
        settings
            .signing_key()?
            .map_or_else(|| self.random_once("signing-key", 32).map(SecretString::from), Ok)
    }

    pub fn engine_id(&self) -> Result<String> {
        self.random_once("engine-id", 8)
    }

    /// Makes this process the folder's only engine for as long as the returned file is open, and gives it an
    /// empty scratch folder.
    pub fn take_over(&self) -> Result<(File, PathBuf)> {
        let lock = self.lock_file("serve.lock")?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                bail!(
                    "Another engine is using {}. Stop it, or set PANTHEON_DATA_DIR to another folder.",
                    self.root.display()
                )
            }
            Err(TryLockError::Error(error)) => return Err(error.into()),
        }
        let scratch = self.root.join("scratch");
        match fs::remove_dir_all(&scratch) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                tracing::warn!(%error, "cannot empty the scratch folder")
            }
            _ => {}
        }
        DirBuilder::new().recursive(true).mode(0o700).create(&scratch)?;
        Ok((lock, scratch))
    }

    /// A folder for SSH keys, which should not reach the data's disk, and for a socket, whose path must be short.
    ///
    /// Its name is this engine's own, so that what a crash left there goes at the next start. Call it only after
    /// [`Self::take_over`].
    pub fn private_folder(&self) -> Result<TempDir> {
        let name = format!("pantheon-{}-{:x}", self.engine_id()?, fs::metadata(&self.root)?.ino());
        let _usually_absent = fs::remove_dir_all(std::env::temp_dir().join(&name));
        Ok(tempfile::Builder::new()
            .prefix(&name)
            .rand_bytes(0)
            .permissions(Permissions::from_mode(0o700))
            .tempdir()?)
    }

    fn lock_file(&self, name: &str) -> Result<File> {
        File::create(self.root.join(name))
            .with_context(|| format!("The data folder {} cannot be written", self.root.display()))
    }

    /// Random hex digits in a private file, which the first process to ask creates in one step.
    fn random_once(&self, name: &str, bytes: usize) -> Result<String> {
        let path = self.root.join(name);
        if !path.exists() {
            let mut random = vec![0; bytes];
            getrandom::fill(&mut random)?;
            let mut file = tempfile::NamedTempFile::new_in(&self.root)?;
            file.write_all(hex::encode(random).as_bytes())?;
            file.as_file().sync_all()?;
            match file.persist_noclobber(&path) {
                Err(error) if error.error.kind() != io::ErrorKind::AlreadyExists => return Err(error.into()),
                _ => {}
            }
        }
        let text = fs::read_to_string(&path).with_context(|| format!("{} cannot be read", path.display()))?;
        if text.trim().len() < 2 * bytes {
            bail!("{} is damaged. Restore it, or delete it to have a new one generated.", path.display());
        }
        Ok(text.trim().to_owned())
    }
}
