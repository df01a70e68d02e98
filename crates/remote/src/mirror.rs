use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use git2::{Oid, Repository};
use pantheon_protocol::{ErrorCode, Failure};
use tokio::sync::{Mutex, MutexGuard};

use crate::git::{self, Git, QUERY_TIMEOUT, TRANSFER_TIMEOUT};
use crate::{Address, BranchName, short_hash};

/// An allowed remote, and the bare repository that caches its objects.
pub struct Mirror {
    address: Address,
    folder: PathBuf,
    git: Arc<Git>,
    creating: std::sync::Mutex<()>,
    fetching: Mutex<()>,
    pushing: Mutex<()>,
}

/// A remote's branches at one moment.
pub struct Branches {
    /// What its HEAD names, if that branch exists.
    head: Option<BranchName>,
    tips: Vec<(BranchName, Oid)>,
}

impl Branches {
    pub fn tip(&self, branch: &BranchName) -> Option<Oid> {
        self.tips.iter().find(|(name, _)| name == branch).map(|(_, tip)| *tip)
    }

    pub fn is_empty(&self) -> bool {
        self.tips.is_empty()
    }
}

pub enum PushError {
    /// The remote answered and did not take the commit. These are its words.
    Refused(String),
    /// There was no answer, so the commit may have arrived or not.
    Failed(Failure),
}

impl Mirror {
    pub(crate) fn new(address: Address, folder: PathBuf, git: Arc<Git>) -> Self {
        Self {
            address,
            folder,
            git,
            creating: <_>::default(),
            fetching: Mutex::default(),
            pushing: Mutex::default(),
        }
    }

    pub fn address(&self) -> &Address {
        &self.address
    }

    /// The bare repository, which is made if the cache has lost it.
    pub fn repository(&self) -> Result<&Path, Failure> {
        let _alone = self.creating.lock();
        if Repository::open_bare(&self.folder).is_err() {
            Repository::init_bare(&self.folder).map_err(Failure::internal)?;
        }
        Ok(&self.folder)
    }

    pub async fn branches(&self) -> Result<Branches, Failure> {
        let url = self.address.to_string();
        let listing =
            self.git(&["ls-remote", "--symref", "--", &url, "HEAD", "refs/heads/*"], QUERY_TIMEOUT).await?;
        let branch =
            |reference: &str| reference.starts_with("refs/heads/").then(|| reference.parse().ok()).flatten();
        let mut branches = Branches { head: None, tips: Vec::new() };
        for (value, reference) in listing.lines().filter_map(|line| line.split_once('\t')) {
            match value.strip_prefix("ref: ") {
                Some(target) if reference == "HEAD" => branches.head = branch(target),
                Some(_) => {}
                None => branches.tips.extend(branch(reference).zip(Some(self.object_id(value)?))),
            }
        }
        Ok(branches)
    }

    /// The branch that the remote's HEAD names, or its only one.
    pub async fn default_branch(&self, branches: &Branches) -> Result<BranchName, Failure> {
        match (branches.head.as_ref().filter(|head| branches.tip(head).is_some()), branches.tips.as_slice()) {
            (Some(branch), _) | (None, [(branch, _)]) => Ok(branch.clone()),
            (None, []) => self.unborn_head().await,
            (None, _) => Err(Failure::new(
                ErrorCode::BranchNotFound,
                format!("{} has no default branch.", self.address),
            )
            .hint("Name the branch to work on.")),
        }
    }

    /// Brings a branch's history into the mirror and returns its tip, or `None` if there is no such branch.
    pub async fn fetch(&self, branches: &Branches, branch: &BranchName) -> Result<Option<Oid>, Failure> {
        let Some(advertised) = branches.tip(branch) else { return Ok(None) };
        let folder = self.repository()?;
        let _alone = self.fetching.lock().await;
        // Hashed, so that a branch `a` that is long gone does not block `a/b`.
        let cached = format!("refs/mirror/{}", short_hash(&branch.reference()));
        let cached_tip = || Repository::open_bare(folder)?.refname_to_id(&cached);
        if cached_tip().is_ok_and(|tip| tip == advertised) {
            return Ok(Some(advertised));
        }
        // A fetch that was killed may have left its lock.
        let _usually_absent = std::fs::remove_file(folder.join(format!("{cached}.lock")));
        let (url, refspec) = (self.address.to_string(), format!("+{}:{cached}", branch.reference()));
        let fetch = [
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-recurse-submodules",
            "--no-write-fetch-head",
            "--",
            &url,
            &refspec,
        ];
        self.git(&fetch, TRANSFER_TIMEOUT).await?;
        cached_tip().map(Some).map_err(Failure::internal)
    }

    /// Held from a job's first push to its last, so that this engine's jobs do not keep overtaking each other.
    pub async fn turn_to_push(&self) -> MutexGuard<'_, ()> {
        self.pushing.lock().await
    }

    /// Moves a branch to `commit`, but only from `expected`, which must be the commit's parent. With `None`,
    /// it creates the branch.
    pub async fn push(
        &self,
        commit: Oid,
        branch: &BranchName,
        expected: Option<Oid>,
    ) -> Result<(), PushError> {
        // The lease makes this stricter than a plain push, which would also undo someone's rewind of the branch.
        let reference = branch.reference();
        let lease = format!(
            "--force-with-lease={reference}:{}",
            expected.map(|id| id.to_string()).unwrap_or_default()
        );
        let (url, refspec) = (self.address.to_string(), format!("{commit}:{reference}"));
        let push = ["push", "--porcelain", &lease, "--", &url, &refspec];
        let output = self
            .git
            .run(&self.address, &self.folder, &push, TRANSFER_TIMEOUT)
            .await
            .map_err(PushError::Failed)?;
        if output.status.success() {
            return Ok(());
        }
        match output
            .stdout
            .lines()
            .find(|line| line.starts_with("!\t"))
            .and_then(|line| line.rsplit('\t').next())
        {
            Some(verdict) => Err(PushError::Refused(git::words(&format!("{}\n{verdict}", output.stderr)))),
            None => Err(PushError::Failed(git::explain(&self.address, &output.stderr))),
        }
    }

    /// Only a clone is told which branch an empty repository's HEAD names.
    async fn unborn_head(&self) -> Result<BranchName, Failure> {
        let clone = tempfile::tempdir_in(self.repository()?).map_err(Failure::internal)?;
        let (url, path) = (self.address.to_string(), clone.path().to_string_lossy());
        self.git(&["clone", "--quiet", "--bare", "--single-branch", "--", &url, &path], QUERY_TIMEOUT)
            .await?;
        let head = std::fs::read_to_string(clone.path().join("HEAD")).map_err(Failure::internal)?;
        head.trim().trim_start_matches("ref: ").parse()
    }

    fn object_id(&self, hex: &str) -> Result<Oid, Failure> {
        hex.parse().map_err(|_| {
            let detail = format!(
                "{} does not use SHA-1 object ids, the only kind that Pantheon supports.",
                self.address
            );
            Failure::new(ErrorCode::RemoteFailed, detail)
        })
    }

    async fn git(&self, args: &[&str], limit: Duration) -> Result<String, Failure> {
        let output = self.git.run(&self.address, self.repository()?, args, limit).await?;
        if output.status.success() {
            Ok(output.stdout)
        } else {
            Err(git::explain(&self.address, &output.stderr))
        }
    }
}
