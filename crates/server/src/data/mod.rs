//! The data folder.
//!
//! | Path | |
//! |---|---|
//! | `pantheon.db`, `signing-key*`, `audit-key`, `known_hosts`, `auth/`, `plugins/` | State, which a backup holds |
//! | `engine-id` | This engine's name on leases |
//! | `cache/` | Mirrors, unpacked uploads, indexes and embedding models, rebuilt when missing or damaged |
//! | `scratch/` | Checkouts and slots, emptied at each start |
//! | `staging/` | A backup that is being made or restored |

pub mod archive;
mod lock;
pub mod secret_file;
mod shared_key;

use std::fs::{self, DirBuilder, File, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use pantheon_remote::KnownHosts;
use pantheon_store::{AuditKey, Dialect, Store};
use secrecy::{ExposeSecret, SecretString};
use tempfile::TempDir;

use self::archive::AUDIT_KEY;
use self::lock::Lock;
use crate::settings::Settings;
use crate::tokens::SigningKeys;

const STAGING: &str = "staging";
const STAGING_LOCK: &str = "staging.lock";

pub struct DataFolder {
    root: PathBuf,
}

/// Deleted when dropped. Until then, an engine that starts leaves it alone.
pub struct Stage {
    folder: TempDir,
    _in_use: Lock,
}

impl Stage {
    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

impl DataFolder {
    pub const DATABASE: &str = "pantheon.db";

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

    pub fn database_url(&self, settings: &Settings) -> Result<SecretString> {
        let own = || Store::sqlite_url(&self.root.join(Self::DATABASE)).map(SecretString::from);
        settings.database_url()?.or_else(own).context("the data folder has no URL")
    }

    /// For a backup's files, which may be too large for `/tmp`. What a crash leaves goes at the next start.
    pub fn stage(&self) -> Result<Stage> {
        let (in_use, staging) = (self.lock_file(STAGING_LOCK)?, self.root.join(STAGING));
        let create = || {
            let _in_use = Lock::share(in_use)?;
            DirBuilder::new().recursive(true).mode(0o700).create(&staging)?;
            let folder =
                tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir_in(&staging)?;
            io::Result::Ok(Stage { folder, _in_use })
        };
        create().with_context(|| format!("The data folder {} cannot be written", self.root.display()))
    }

    pub async fn store(&self, settings: &Settings) -> Result<Store> {
        Ok(self.open_store(settings).await?.0)
    }

    /// What the audit key is made from, wherever it is kept.
    pub async fn audit_secret(&self, settings: &Settings) -> Result<SecretString> {
        let (store, secret) = self.open_store(settings).await?;
        store.close().await;
        Ok(secret)
    }

    /// Makes this the audit key of the engines that open the store from now on.
    pub async fn keep_audit_secret(
        &self,
        settings: &Settings,
        store: &Store,
        secret: &SecretString,
    ) -> Result<()> {
        match store.dialect() {
            Dialect::Postgres => {
                shared_key::replace(store, &self.signing_keys(settings)?.accepted()?, secret).await
            }
            Dialect::Sqlite => secret_file::replace(&self.root.join(AUDIT_KEY), secret),
        }
    }

    async fn open_store(&self, settings: &Settings) -> Result<(Store, SecretString)> {
        let url = self.database_url(settings)?;
        // `serve` and `token create` may both be first, and only one of them may generate a key.
        let _first = Lock::wait_for(self.lock_file("setup.lock")?)?;
        let (given, file) = (settings.key("PANTHEON_AUDIT_KEY")?, self.root.join(AUDIT_KEY));
        let own = given.clone().map_or_else(|| secret_file::read(&file), |key| Ok(Some(key)))?;
        let new = secret_file::random()?;
        let store = Store::open(url.expose_secret(), AuditKey::from_secret(new.expose_secret()))
            .await
            .map_err(|error| anyhow::anyhow!("{error}"))?;
        let secret = match (store.dialect(), own) {
            (Dialect::Postgres, own) => {
                let shared =
                    shared_key::agree_on(&store, &self.signing_keys(settings)?.accepted()?, own).await?;
                ensure!(
                    given.is_none_or(|given| given.expose_secret() == shared.expose_secret()),
                    "PANTHEON_AUDIT_KEY is not the audit key that the database holds for all replicas. Unset it. \
                     docs/replicas.md says how to replace that key."
                );
                shared
            }
            (Dialect::Sqlite, Some(own)) => own,
            (Dialect::Sqlite, None) => {
                ensure!(
                    store.audit_head().await?.number == 0,
                    "The audit log has entries, but its key {} is missing. Restore it, or set PANTHEON_AUDIT_KEY to go on with a new key.",
                    file.display()
                );
                secret_file::replace(&file, &new)?;
                new
            }
        };
        Ok((store.with_audit_key(AuditKey::from_secret(secret.expose_secret())), secret))
    }

    pub fn signing_keys(&self, settings: &Settings) -> Result<SigningKeys> {
        let keys =
            match (settings.key("PANTHEON_SIGNING_KEY")?, settings.key("PANTHEON_PREVIOUS_SIGNING_KEY")?) {
                (Some(current), previous) => SigningKeys::FromSettings { current, previous },
                (None, None) => SigningKeys::InFolder(self.root.clone()),
                (None, Some(_)) => {
                    bail!("PANTHEON_PREVIOUS_SIGNING_KEY needs PANTHEON_SIGNING_KEY beside it.")
                }
            };
        keys.accepted()?;
        Ok(keys)
    }

    pub fn engine_id(&self) -> Result<String> {
        let random = secret_file::read_or_generate(&self.root.join("engine-id"))?;
        Ok(random.expose_secret().chars().take(16).collect())
    }

    /// Makes this process the folder's only engine for as long as it keeps the lock, and gives it an
    /// empty scratch folder.
    pub fn take_over(&self) -> Result<(Lock, PathBuf)> {
        let Some(lock) = Lock::take(self.lock_file("serve.lock")?)? else {
            bail!(
                "Another engine is using {}. Stop it, or set PANTHEON_DATA_DIR to another folder.",
                self.root.display()
            )
        };
        if let Some(_no_backup) = Lock::take(self.lock_file(STAGING_LOCK)?)? {
            let _usually_absent = fs::remove_dir_all(self.root.join(STAGING));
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
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_start_clears_what_a_backup_has_left_and_not_one_that_is_being_made() {
        let root = tempfile::tempdir().unwrap();
        let data = DataFolder { root: root.path().to_owned() };
        let Stage { folder, _in_use: in_use } = data.stage().unwrap();
        let folder = folder.keep();
        drop(data.take_over().unwrap());
        assert!(folder.exists());

        drop(in_use);
        data.take_over().unwrap();
        assert!(!folder.exists());
    }
}
