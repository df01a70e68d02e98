//! Generated secrets, each in a file that only its owner can read and that is never seen half written.

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};
use secrecy::{ExposeSecret, SecretString};
use tempfile::NamedTempFile;

use crate::settings::SHORTEST_KEY;

const BYTES: usize = 32;

pub fn random() -> Result<SecretString> {
    let mut random = [0; BYTES];
    getrandom::fill(&mut random)?;
    Ok(hex::encode(random).into())
}

/// A restore may have put a key there that was once a setting.
pub fn read(path: &Path) -> Result<Option<SecretString>> {
    match std::fs::read_to_string(path) {
        Ok(text) if text.trim().len() >= SHORTEST_KEY => Ok(Some(text.trim().into())),
        Ok(_) => {
            bail!("{} is damaged. Restore it, or delete it to have a new one generated.", path.display())
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error).with_context(|| format!("{} cannot be read", path.display())),
    }
}

/// Of several processes that ask at once, all get the first one's.
pub fn read_or_generate(path: &Path) -> Result<SecretString> {
    loop {
        if let Some(secret) = read(path)? {
            return Ok(secret);
        }
        match beside(path, &random()?)?.persist_noclobber(path) {
            Err(error) if error.error.kind() != io::ErrorKind::AlreadyExists || path.is_symlink() => {
                return Err(error).with_context(|| format!("{} cannot be written", path.display()));
            }
            _ => {}
        }
    }
}

pub fn replace(path: &Path, secret: &SecretString) -> Result<()> {
    beside(path, secret)?.persist(path).with_context(|| format!("{} cannot be written", path.display()))?;
    Ok(())
}

fn beside(path: &Path, secret: &SecretString) -> Result<NamedTempFile> {
    let mut file = NamedTempFile::new_in(path.parent().unwrap_or(path))
        .with_context(|| format!("{} cannot be written", path.display()))?;
    file.write_all(secret.expose_secret().as_bytes())?;
    file.as_file().sync_all()?;
    Ok(file)
}
