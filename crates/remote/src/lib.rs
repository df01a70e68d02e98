//! Git remotes: which are allowed, and fetching from and pushing to them through a mirror.
//!
//! The network is left to the git program: libgit2 cannot be cancelled, and can take a refused push for a
//! success.

mod address;
mod branch;
mod credentials;
mod git;
mod mirror;
mod policy;

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use pantheon_protocol::Failure;
use sha2::{Digest, Sha256};

pub use address::Address;
pub use branch::BranchName;
pub use credentials::Credentials;
pub use mirror::{Branches, Mirror, PushError};
pub use policy::Policy;

use crate::git::Git;

pub struct RemoteSettings {
    pub policy: Policy,
    pub credentials: Credentials,
    /// Where the mirrors are. It is a cache.
    pub mirrors: PathBuf,
    /// The variables that git may inherit: its search path, and which certificates to trust.
    pub variables: Vec<(String, String)>,
}

/// The only way to a [`Mirror`], so that no remote is used without being allowed.
pub struct Remotes {
    policy: Policy,
    git: Arc<Git>,
    folder: PathBuf,
    mirrors: Mutex<HashMap<String, Arc<Mirror>>>,
}

impl Remotes {
    /// `private` is a folder for the SSH key, which nobody else may read.
    pub fn new(settings: RemoteSettings, private: &Path) -> io::Result<Self> {
        std::fs::create_dir_all(&settings.mirrors)?;
        let git = Arc::new(Git::new(settings.credentials, settings.variables, private)?);
        Ok(Self { policy: settings.policy, git, folder: settings.mirrors, mirrors: Mutex::default() })
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// Checks a URL as a user gave it. Nothing is fetched yet.
    pub fn open(&self, url: &str) -> Result<Arc<Mirror>, Failure> {
        let address = self.git.credentials().reachable_form(self.policy.admit(url.parse()?)?);
        let name = short_hash(&address.to_string());
        let folder = self.folder.join(format!("{name}.git"));
        let mut mirrors = self.mirrors.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(mirrors
            .entry(name)
            .or_insert_with(|| Arc::new(Mirror::new(address, folder, self.git.clone())))
            .clone())
    }

    pub async fn git_version(&self) -> Result<String, Failure> {
        self.git.version().await
    }
}

fn short_hash(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..16])
}
