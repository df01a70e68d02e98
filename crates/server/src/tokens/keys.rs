//! The keys that sign tokens: the current one, and during a rotation the one before.

use std::io;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};

use crate::data::secret_file;

const CURRENT: &str = "signing-key";
const PREVIOUS: &str = "signing-key.previous";

pub enum SigningKeys {
    FromSettings {
        current: SecretString,
        previous: Option<SecretString>,
    },
    /// Read at each use, so that a rotation needs no restart.
    InFolder(PathBuf),
}

pub struct SigningKey(SecretString);

impl SigningKey {
    pub fn bytes(&self) -> &[u8] {
        self.0.expose_secret().as_bytes()
    }

    pub fn id(&self) -> String {
        hex::encode(&Sha256::digest(self.bytes())[..4])
    }
}

impl SigningKeys {
    pub fn current(&self) -> Result<SigningKey> {
        Ok(SigningKey(match self {
            Self::FromSettings { current, .. } => current.clone(),
            Self::InFolder(folder) => secret_file::read_or_generate(&folder.join(CURRENT))?,
        }))
    }

    /// The current key, then the previous one if there is one.
    pub fn accepted(&self) -> Result<Vec<SigningKey>> {
        let previous = match self {
            Self::FromSettings { previous, .. } => previous.clone(),
            Self::InFolder(folder) => secret_file::read(&folder.join(PREVIOUS))?,
        };
        Ok([self.current()?].into_iter().chain(previous.map(SigningKey)).collect())
    }

    /// At no moment is the old key unknown, so no request is refused meanwhile.
    pub fn rotate(&self) -> Result<()> {
        let folder = self.folder(
            "Move its value to PANTHEON_PREVIOUS_SIGNING_KEY, give it a new one, and restart the engine. \
             Replicas take one more step: see docs/replicas.md.",
        )?;
        if folder.join(PREVIOUS).exists() {
            bail!("The last rotation is not finished. `key retire` ends the tokens of the previous key.");
        }
        secret_file::replace(&folder.join(PREVIOUS), &self.current()?.0)?;
        secret_file::replace(&folder.join(CURRENT), &secret_file::random()?)
    }

    pub fn retire(&self) -> Result<()> {
        let folder = self.folder("Unset PANTHEON_PREVIOUS_SIGNING_KEY, and restart the engine.")?;
        match std::fs::remove_file(folder.join(PREVIOUS)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                bail!("There is no previous key. `key rotate` comes first.")
            }
            removed => removed.context("The previous key cannot be deleted"),
        }
    }

    fn folder(&self, instead: &str) -> Result<&PathBuf> {
        match self {
            Self::InFolder(folder) => Ok(folder),
            Self::FromSettings { .. } => bail!("The key comes from PANTHEON_SIGNING_KEY. {instead}"),
        }
    }
}
