//! Git remotes: which are allowed, how the engine signs in to them, and moving commits to and from them.
//!
//! The network is left to the git program: libgit2 cannot be cancelled, and can take a refused push for a
//! success.

mod address;
mod branch;
mod credentials;
mod diagnosis;
mod git;
mod health;
mod known_hosts;
mod mirror;
mod patterns;
mod relay;
mod ssh_key;
mod stall;
mod upkeep;

#[cfg(test)]
mod properties;

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use pantheon_protocol::{ErrorCode, Failure};
use sha2::{Digest, Sha256};

pub use address::Address;
pub use branch::BranchName;
pub use credentials::{Credential, Login, Scope};
pub use git::tells_of_full_disk;
pub use known_hosts::{HostKey, KnownHosts, SshHost};
pub use mirror::{Branches, Mirror, PushError};
pub use pantheon_forge::{Draft, GitHubApp, Kind as ForgeKind};
pub use patterns::Patterns;
pub use relay::{PushRequest, PushRights, Relayed, Service, Update};
pub use ssh_key::SshKey;

use crate::credentials::Credentials;
use crate::git::Git;
use crate::patterns::{pattern_for, resolve_links};

pub struct RemoteSettings {
    /// The remotes that the engine may use.
    pub allowed: Patterns,
    /// It is never a remote, whatever the patterns say.
    pub data_folder: PathBuf,
    pub credentials: Vec<Credential>,
    pub known_hosts: KnownHosts,
    /// Where the mirrors are. It is a cache.
    pub mirrors: PathBuf,
    /// The variables that git is given: its search path, its proxy, and which certificates to trust.
    pub variables: Vec<(String, String)>,
    /// How long a transfer may stand still.
    pub silence: Duration,
    /// For forges' APIs.
    pub client: reqwest::Client,
}

/// The only way to a [`Mirror`], so that no remote is used without being allowed.
pub struct Remotes {
    allowed: Patterns,
    data_folder: PathBuf,
    credentials: Credentials,
    git: Arc<Git>,
    folder: PathBuf,
    mirrors: Mutex<HashMap<String, Arc<Mirror>>>,
}

impl Remotes {
    /// `private` is a folder that nobody else may read.
    pub fn new(settings: RemoteSettings, private: &Path) -> io::Result<Self> {
        std::fs::create_dir_all(&settings.mirrors)?;
        Ok(Self {
            allowed: settings.allowed,
            data_folder: resolve_links(&settings.data_folder),
            credentials: Credentials::new(settings.credentials, settings.client),
            git: Arc::new(Git::new(settings.known_hosts, settings.variables, settings.silence, private)?),
            folder: settings.mirrors,
            mirrors: Mutex::default(),
        })
    }

    pub fn allowed(&self) -> &Patterns {
        &self.allowed
    }

    /// Checks a URL as a user gave it, against the engine's patterns and the user's own if there are any.
    /// Nothing is fetched yet.
    pub fn open(&self, url: &str, granted: Option<&Patterns>) -> Result<Arc<Mirror>, Failure> {
        let address = match url.parse()? {
            Address::Local(path) => Address::Local(resolve_links(&path)),
            network => network,
        };
        let refusal = |who| {
            Failure::new(ErrorCode::RemoteNotAllowed, format!("{who} may not use the remote {address}."))
        };
        if matches!(&address, Address::Local(path) if path.starts_with(&self.data_folder)) {
            return Err(refusal("The engine"));
        }
        if !self.allowed.covers(&address) {
            let hint = format!("An admin can add {} to PANTHEON_REPOS in .env.", pattern_for(&address));
            return Err(refusal("The engine").hint(hint));
        }
        if granted.is_some_and(|granted| !granted.covers(&address)) {
            let hint = format!(
                "An admin can add {} to your `pantheon-engine user set --repos`.",
                pattern_for(&address)
            );
            return Err(refusal("You").hint(hint));
        }
        Ok(self.mirror(address))
    }

    pub async fn git_version(&self) -> Result<String, Failure> {
        self.git.version().await
    }

    fn mirror(&self, address: Address) -> Arc<Mirror> {
        let name = short_hash(&address.to_string());
        let folder = self.folder.join(format!("{name}.git"));
        let create = || Arc::new(Mirror::new(self.credentials.access(address), folder, self.git.clone()));
        self.mirrors.lock().unwrap_or_else(PoisonError::into_inner).entry(name).or_insert_with(create).clone()
    }
}

fn short_hash(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..16])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_local_remote_is_judged_by_where_it_really_is() {
        let root = tempfile::tempdir().unwrap();
        let path = |name: &str| root.path().join(name);
        for folder in ["repos/app.git", "repos/data/cache.git", "private.git"] {
            std::fs::create_dir_all(path(folder)).unwrap();
        }
        std::os::unix::fs::symlink(path("private.git"), path("repos/link.git")).unwrap();
        std::os::unix::fs::symlink(path("repos"), path("alias")).unwrap();
        let settings = RemoteSettings {
            allowed: format!("file://{}/*", path("alias").display()).parse().unwrap(),
            data_folder: path("repos/data"),
            credentials: Vec::new(),
            known_hosts: KnownHosts { from_settings: String::new(), file: path("known_hosts") },
            mirrors: path("mirrors"),
            variables: Vec::new(),
            silence: Duration::from_secs(60),
            client: reqwest::Client::new(),
        };
        let remotes = Remotes::new(settings, root.path()).unwrap();
        let admits = |name| remotes.open(&format!("file://{}", path(name).display()), None).is_ok();

        assert!(admits("repos/app.git") && admits("alias/app.git"));
        assert!(!admits("repos/link.git") && !admits("repos/data/cache.git") && !admits("repos/data"));
    }
}
