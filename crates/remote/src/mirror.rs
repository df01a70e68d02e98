use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant, SystemTime};

use git2::{Oid, Repository};
use pantheon_forge::Draft;
use pantheon_protocol::{ErrorCode, Failure, PullRequest};
use tokio::sync::{Mutex, MutexGuard};
use walkdir::WalkDir;

use crate::credentials::{Access, Account};
use crate::git::{self, Git, QUERY_TIMEOUT, TRANSFER_TIMEOUT};
use crate::health::{Health, remove_partial_objects};
use crate::{Address, BranchName, short_hash};

/// An allowed remote, and the bare repository that caches its objects.
///
/// The repository holds only what the remote gave, since every user of that remote can read it.
pub struct Mirror {
    access: Access,
    folder: PathBuf,
    git: Arc<Git>,
    pub(crate) health: Health,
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
    /// git gave up without a verdict, such as when it was not let in.
    Failed(Failure),
    /// The push stood still or broke off, so the remote may take the commit even now.
    Unanswered(Failure),
}

impl Mirror {
    pub(crate) fn new(access: Access, folder: PathBuf, git: Arc<Git>) -> Self {
        Self {
            access,
            folder,
            git,
            health: Health::default(),
            fetching: Mutex::default(),
            pushing: Mutex::default(),
        }
    }

    pub fn address(&self) -> &Address {
        &self.access.address
    }

    pub(crate) fn access(&self) -> &Access {
        &self.access
    }

    pub(crate) fn git(&self) -> &Git {
        &self.git
    }

    /// The bare repository, which is made if the cache has lost it.
    pub fn repository(&self) -> Result<&Path, Failure> {
        self.health.provide(&self.folder)?;
        let _dates_its_use =
            std::fs::File::open(&self.folder).and_then(|it| it.set_modified(SystemTime::now()));
        Ok(&self.folder)
    }

    /// Whether work that began at that moment may have failed for damage to the mirror, which is then made anew.
    pub async fn was_to_blame(&self, failure: &Failure, began: Instant) -> bool {
        if failure.code != ErrorCode::Internal {
            return false;
        }
        let _alone = self.fetching.lock().await;
        if !self.health.was_emptied_since(began) {
            self.health.check_for(failure, began, &self.git, &self.folder).await;
        }
        self.health.was_emptied_since(began)
    }

    /// Does the work once more if the mirror was to blame for its failure.
    pub async fn mending<T, F: Future<Output = Result<T, Failure>>>(
        &self,
        work: impl Fn() -> F,
    ) -> Result<T, Failure> {
        let began = Instant::now();
        let failure = match work().await {
            Ok(value) => return Ok(value),
            Err(failure) => failure,
        };
        if self.was_to_blame(&failure, began).await { work().await } else { Err(failure) }
    }

    pub async fn branches(&self) -> Result<Branches, Failure> {
        let url = self.access.route.to_string();
        let listing =
            self.run(&["ls-remote", "--symref", "--", &url, "HEAD", "refs/heads/*"], QUERY_TIMEOUT).await?;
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
                format!("{} has no default branch.", self.address()),
            )
            .hint("Name the branch to work on.")),
        }
    }

    /// The default branch as it is now, if the remote has one.
    pub async fn find_default_branch(&self) -> Result<Option<BranchName>, Failure> {
        match self.default_branch(&self.branches().await?).await {
            Err(failure) if failure.code == ErrorCode::BranchNotFound => Ok(None),
            found => found.map(Some),
        }
    }

    /// Brings a branch's history into the mirror and returns its tip, or `None` if there is no such branch.
    pub async fn fetch(&self, branches: &Branches, branch: &BranchName) -> Result<Option<Oid>, Failure> {
        let Some(advertised) = branches.tip(branch) else { return Ok(None) };
        let folder = self.repository()?;
        // Hashed, so that a branch `a` that is long gone does not block `a/b`.
        let cached = format!("refs/mirror/{}", short_hash(&branch.reference()));
        let cached_tip = || {
            let repository = Repository::open_bare(folder)?;
            let tip = repository.find_commit(repository.refname_to_id(&cached)?)?;
            tip.tree().map(|_| tip.id())
        };
        if !cached_tip().is_ok_and(|tip| tip == advertised) {
            self.fetch_refspecs(&[format!("+{}:{cached}", branch.reference())]).await?;
        }
        cached_tip().map(Some).map_err(Failure::internal)
    }

    /// Gives the mirror the remote's branches, tags and HEAD.
    pub(crate) async fn synchronize(&self) -> Result<(), Failure> {
        let branches = self.branches().await?;
        self.fetch_refs(&["refs/heads/*".to_owned(), "refs/tags/*".to_owned()]).await?;
        let head = match self.default_branch(&branches).await {
            Ok(branch) => branch.reference(),
            Err(_) => "refs/heads/none".to_owned(),
        };
        let _alone = self.fetching.lock().await;
        Repository::open_bare(&self.folder)
            .and_then(|repository| repository.reference_symbolic("HEAD", &head, true, "").map(drop))
            .map_err(Failure::internal)
    }

    /// Makes the refs that match these patterns the same as the remote's.
    pub(crate) async fn fetch_refs(&self, patterns: &[String]) -> Result<(), Failure> {
        self.fetch_refspecs(
            &patterns.iter().map(|pattern| format!("+{pattern}:{pattern}")).collect::<Vec<_>>(),
        )
        .await
    }

    async fn fetch_refspecs(&self, refspecs: &[String]) -> Result<(), Failure> {
        let _alone = self.fetching.lock().await;
        if self.health.is_suspect.swap(false, Ordering::Relaxed) {
            self.health.check(&self.git, &self.folder).await;
        }
        remove_stale_locks(&self.folder);
        let url = self.access.route.to_string();
        let mut fetch = vec![
            "fetch",
            "--quiet",
            "--prune",
            "--no-tags",
            "--no-recurse-submodules",
            "--no-write-fetch-head",
        ];
        fetch.extend(["--", &url].into_iter().chain(refspecs.iter().map(String::as_str)));
        let began = Instant::now();
        let output = self.git.run(&self.access, self.repository()?, &fetch, TRANSFER_TIMEOUT).await;
        if output.as_ref().is_ok_and(|output| output.status.success()) {
            return Ok(());
        }
        remove_partial_objects(&self.folder);
        // A check reads every object, so none follows a stall, a refused sign-in or a failed connection.
        let stderr = output?.stderr;
        let failure = self.explain(&stderr).await;
        if !git::tells_of_no_access(&stderr) {
            self.health.check_for(&failure, began, &self.git, &self.folder).await;
        }
        if !self.health.was_emptied_since(began) {
            return Err(failure);
        }
        self.run(&fetch, TRANSFER_TIMEOUT).await.map(drop)
    }

    /// Held from a job's first push to its last, so that this engine's jobs do not keep overtaking each other.
    pub async fn turn_to_push(&self) -> MutexGuard<'_, ()> {
        self.pushing.lock().await
    }

    /// Moves a branch to `commit`, but only from `expected`, which must be the commit's parent. With `None`,
    /// it creates the branch. `from` is a repository that has the commit.
    pub async fn push(
        &self,
        from: &Path,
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
        let (url, refspec) = (self.access.route.to_string(), format!("{commit}:{reference}"));
        let push = ["push", "--porcelain", &lease, "--", &url, &refspec];
        let output =
            self.git.run(&self.access, from, &push, TRANSFER_TIMEOUT).await.map_err(PushError::Unanswered)?;
        match git::verdicts(&output.stdout).get(reference.as_str()) {
            Some(Ok(())) => Ok(()),
            Some(Err(reason)) => {
                Err(PushError::Refused(git::words(&format!("{}\n({reason})", output.stderr))))
            }
            None if git::tells_of_break(&output.stderr) => {
                Err(PushError::Unanswered(git::explain(&self.access, &output.stderr).await))
            }
            None => Err(PushError::Failed(git::explain(&self.access, &output.stderr).await)),
        }
    }

    /// Fails if it is already plain that no pull request could be opened. It changes nothing.
    pub async fn check_pull_requests(&self) -> Result<(), Failure> {
        let account = self.forge_account()?;
        account.named(account.forge().await?.check(&account.sign_in().await?.1, &account.repository).await)
    }

    /// Opens a pull request, or returns the one that is open for these branches.
    pub async fn open_pull_request(&self, draft: &Draft<'_>) -> Result<PullRequest, Failure> {
        let account = self.forge_account()?;
        account
            .named(account.forge().await?.open(&account.sign_in().await?.1, &account.repository, draft).await)
    }

    fn forge_account(&self) -> Result<&Account, Failure> {
        let failure = |detail| Failure::new(ErrorCode::PullRequestFailed, detail);
        self.access.account.as_ref().ok_or_else(|| match self.address() {
            local @ Address::Local(_) => failure(format!("{local} is a folder, which has no pull requests."))
                .hint("Ask for a new branch instead."),
            remote => failure(format!("A pull request needs a token for {remote}, and the engine has none."))
                .hint(self.access.lines_to_add("TOKEN")),
        })
    }

    /// Only a clone is told which branch an empty repository's HEAD names.
    async fn unborn_head(&self) -> Result<BranchName, Failure> {
        let clone = tempfile::tempdir_in(self.repository()?).map_err(Failure::internal)?;
        let (url, path) = (self.access.route.to_string(), clone.path().to_string_lossy());
        self.run(&["clone", "--quiet", "--bare", "--single-branch", "--", &url, &path], QUERY_TIMEOUT)
            .await?;
        let head = std::fs::read_to_string(clone.path().join("HEAD")).map_err(Failure::internal)?;
        head.trim().trim_start_matches("ref: ").parse()
    }

    fn object_id(&self, hex: &str) -> Result<Oid, Failure> {
        hex.parse().map_err(|_| {
            let detail = format!(
                "{} does not use SHA-1 object ids, the only kind that Pantheon supports.",
                self.address()
            );
            Failure::new(ErrorCode::RemoteFailed, detail)
        })
    }

    async fn run(&self, args: &[&str], limit: Duration) -> Result<String, Failure> {
        let output = self.git.run(&self.access, self.repository()?, args, limit).await?;
        if output.status.success() { Ok(output.text()) } else { Err(self.explain(&output.stderr).await) }
    }

    async fn explain(&self, stderr: &str) -> Failure {
        if git::tells_of_full_disk(stderr) {
            Failure::internal(format!("git cannot write the mirror: {}", git::words(stderr)))
        } else {
            git::explain(&self.access, stderr).await
        }
    }
}

/// A fetch that was killed may have left its locks. This engine runs no other at the same time.
fn remove_stale_locks(repository: &Path) {
    let files = WalkDir::new(repository)
        .into_iter()
        .filter_entry(|entry| entry.depth() != 1 || entry.file_name() != "objects");
    for lock in
        files.flatten().filter(|entry| entry.path().extension().is_some_and(|extension| extension == "lock"))
    {
        let _the_fetch_will_say = std::fs::remove_file(lock.path());
    }
}
