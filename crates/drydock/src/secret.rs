//! The secret that the service shares with the engine.

use std::path::PathBuf;

use secrecy::{ExposeSecret, SecretString};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

const MIN_CHARACTERS: usize = 16;

pub enum Secret {
    Given(SecretString),
    /// Read at each request, since the engine may make it after the service has started.
    File(PathBuf),
}

impl Secret {
    /// An error says why nobody can be let in.
    pub(crate) async fn admits(&self, offered: &[u8]) -> Result<bool, String> {
        let expected = self.read().await?;
        // Digests have one length, so the time taken does not tell the secret's.
        Ok(Sha256::digest(expected.expose_secret()).ct_eq(&Sha256::digest(offered)).into())
    }

    pub async fn read(&self) -> Result<SecretString, String> {
        match self {
            Self::Given(secret) => usable(secret.expose_secret()),
            Self::File(path) => usable(&tokio::fs::read_to_string(path).await.map_err(|error| {
                format!("The file that PANTHEON_SANDBOX_SECRET_FILE names cannot be read: {error}.")
            })?),
        }
    }
}

/// Without what an editor or pasting puts around it, which the engine's settings also take off.
pub(crate) fn usable(text: &str) -> Result<SecretString, String> {
    let text = text.trim_matches(|sign: char| sign.is_whitespace() || "\u{feff}\"'“”‘’".contains(sign));
    if text.chars().count() < MIN_CHARACTERS || text.contains(char::is_control) {
        return Err(format!(
            "PANTHEON_SANDBOX_SECRET must be one line of at least {MIN_CHARACTERS} characters. \
             `openssl rand -hex 32` makes one."
        ));
    }
    Ok(text.into())
}
