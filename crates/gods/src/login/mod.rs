//! The login that `gods login` keeps: one engine, its private CA, and the user's token for it.
//!
//! The editor's extension reads the same file, so both are signed in together.

mod authority;
mod secret_store;

use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use pantheon_protocol::{ErrorCode, Failure};
use serde::{Deserialize, Serialize};
use url::Url;

pub use self::authority::Authority;
use crate::engine::settings::parse_url;
use crate::git::unusable;
use crate::{Result, decode};

const SECRET_STORE: &str = "the system's secret store";

#[derive(Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Login {
    url: String,
    /// A copy of the engine's CA, which git reads too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ca: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    token: Option<String>,
    #[serde(default)]
    pub in_secret_store: bool,
}

impl Login {
    pub fn read() -> Result<Option<Self>> {
        let Ok(file) = file() else { return Ok(None) };
        let damaged = |fault: String| {
            unusable(format!("{} cannot be read: {fault}.", file.display()))
                .hint("`gods login URL` writes it anew.")
        };
        match std::fs::read(&file) {
            // The parser's own words could quote the token.
            Ok(bytes) => serde_json::from_str(&decode(&bytes)).map_err(|_| damaged("it is damaged".into())),
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
            Err(error) => Err(damaged(error.to_string())),
        }
    }

    /// The login, if it is to exactly this engine.
    pub fn to(url: &Url) -> Option<Self> {
        Self::read().ok().flatten().filter(|login| login.url().is_ok_and(|own| own == *url))
    }

    /// A login without a token. The CA's file is named after the engine, since clones go on naming it.
    pub fn new(url: &Url, authority: Option<&Authority>) -> Result<Self> {
        let (host, port) = (url.host_str().unwrap_or_default(), url.port_or_known_default());
        let ca = file()?.with_file_name(format!("ca-{host}-{}.pem", port.unwrap_or_default()));
        let ca = authority.map(|authority| write_private(&ca, &authority.pem).map(|()| ca)).transpose()?;
        Ok(Self { url: url.as_str().trim_end_matches('/').into(), ca, ..Self::default() })
    }

    pub fn url(&self) -> Result<Url> {
        parse_url(&self.url, "The address of your login")
    }

    pub fn authority(&self) -> Result<Option<Authority>> {
        let renew =
            |failure: Failure| unusable(failure.detail).hint("Sign in again with `gods login --ca FILE`.");
        self.ca.as_deref().map(|file| Authority::read(file).map_err(renew)).transpose()
    }

    /// Where the token is kept, if there is one.
    pub fn place(&self) -> Option<String> {
        match (&self.token, self.in_secret_store) {
            (_, true) => Some(SECRET_STORE.into()),
            (Some(_), false) => Some(file().ok()?.display().to_string()),
            (None, false) => None,
        }
    }

    pub fn token(&self) -> Result<Option<String>> {
        if !self.in_secret_store {
            return Ok(self.token.clone());
        }
        secret_store::read(&self.url).map(Some).map_err(|fault| {
            Failure::new(ErrorCode::Unauthorized, format!("Your token is in {SECRET_STORE}, but {fault}."))
                .hint("Unlock the store, or run `gods login` again: with --no-secret-store it uses a file.")
        })
    }

    /// Gives the reason if the store does not take it.
    pub fn keep_in_secret_store(&mut self, token: &str) -> std::result::Result<(), String> {
        secret_store::write(&self.url, token)?;
        self.in_secret_store = true;
        Ok(())
    }

    pub fn keep_in_file(&mut self, token: &str) {
        self.token = Some(token.into());
    }

    /// The address and the CA stay, for the next `gods login`.
    pub fn without_token(&self) -> Self {
        Self { url: self.url.clone(), ca: self.ca.clone(), ..Self::default() }
    }

    /// Takes the token out of the secret store, unless `successor` has put its own in its place.
    pub fn give_way_to(&self, successor: &Self) -> Result<()> {
        if !self.in_secret_store || (successor.in_secret_store && successor.url == self.url) {
            return Ok(());
        }
        secret_store::remove(&self.url).map_err(|fault| {
            unusable(format!("The token for {} may still be in {SECRET_STORE}, as {fault}.", self.url))
                .hint("Remove the entry for Pantheon in your system's password manager.")
        })
    }

    pub fn save(&self) -> Result<()> {
        write_private(&file()?, &(serde_json::to_string_pretty(self).map_err(Failure::internal)? + "\n"))
    }
}

fn file() -> Result<PathBuf> {
    let named = std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let folder = named.or_else(|| Some(std::env::home_dir()?.join(".config"))).ok_or_else(|| {
        unusable("There is no home folder to keep the login in.").hint("Set HOME or XDG_CONFIG_HOME.")
    })?;
    Ok(folder.join("pantheon/login.json"))
}

/// Whole or not at all, and never readable by others: a temporary file is made with mode 0600.
fn write_private(path: &Path, text: &str) -> Result<()> {
    let write = || -> io::Result<()> {
        let folder = path.parent().unwrap_or(path);
        std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    };
    write().map_err(|error| {
        unusable(format!("{} cannot be written: {error}.", path.display()))
            .hint("Mend that, or name another folder in XDG_CONFIG_HOME.")
    })
}
