//! The one path from a command to a proposal or a commit: workspace, agent, change, gate, delivery.
//!
//! This crate knows no HTTP and reads no environment variable.

mod agents;
mod ask;
mod build;
mod cache;
mod collect;
mod completion;
mod context;
mod edit;
mod flow;
mod grants;
mod job_diff;
mod jobs;
mod knowledge;
mod live;
mod objects;
mod planning;
mod plugins;
mod projects;
mod prompts;
mod pull_request;
mod relay;
mod resumable;
mod run;
mod sandbox;
mod search;
mod status;
mod storage;
mod worker;

use std::collections::HashSet;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use pantheon_agent::Agents;
use pantheon_index::Indexes;
use pantheon_model::Gateway;
use pantheon_prompt::Prompts;
use pantheon_protocol::{ErrorCode, Failure};
use pantheon_remote::Remotes;
use pantheon_sandbox::Sandbox;
use pantheon_store::{JobLimits, Store};
use tokio::sync::{OnceCell, Semaphore};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use collect::Keep;
pub use completion::COMPLETE_COMMAND;
pub use flow::{Committer, check_author};
pub use grants::covers_command;
pub use job_diff::JobDiff;
pub use live::{Live, Update};
pub use sandbox::{RUN_COMMAND, RunUpdate, Running};
pub use storage::name_full_disk;

const PATH_BYTES: usize = 4096;
/// How many paths a message names.
const NAMED: usize = 10;
/// After a drain, how long the unfinished jobs get to be handed back. Past that, their leases run out.
const HAND_BACK: Duration = Duration::from_secs(5);

/// What the workflows are made of.
pub struct Parts {
    pub store: Store,
    pub prompts: Prompts,
    pub gateway: Arc<Gateway>,
    pub agents: Agents,
    pub mcp: pantheon_mcp::Servers,
    pub plugins: pantheon_plugin::Plugins,
    pub remotes: Remotes,
    pub indexes: Arc<Indexes>,
    /// Without one, nothing is verified.
    pub sandbox: Option<Arc<dyn Sandbox>>,
    pub settings: Settings,
}

pub struct Settings {
    /// This engine's name on leases. It stays the same across restarts, and no two running engines share it.
    pub worker: String,
    /// How many flows run at once.
    pub workers: usize,
    pub edit_timeout: Duration,
    pub flow_timeout: Duration,
    /// The most of a repository that a question is sent with.
    pub context_tokens: u32,
    /// How long a job's commit can be fetched.
    pub keep_commits: Duration,
    pub keep: Keep,
    pub committer: Committer,
    pub job_limits: JobLimits,
    /// The admin's patterns, over the built-in ones and a repository's own.
    pub protected_paths: String,
    /// Makes the placeholders that stand for users' secrets.
    pub placeholder_key: [u8; 32],
    /// Only a commit that has passed is pushed.
    pub require_verification: bool,
    /// Whether the audit log gets users' words and code.
    pub audit_text: bool,
    /// For checkouts and other files that do not outlive this process. It must be empty.
    pub scratch: PathBuf,
    /// The most that checkouts may take there between jobs.
    pub kept_checkout_bytes: usize,
    /// For unpacked uploads. It is a cache.
    pub projects: PathBuf,
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Engine {
    parts: Arc<Parts>,
    /// Every job in progress.
    tasks: TaskTracker,
    /// No further job begins.
    draining: CancellationToken,
    /// The jobs in progress are dropped.
    halted: CancellationToken,
    /// A permit for each flow or task of a build that may run.
    workers: Arc<Semaphore>,
    /// The ids of the jobs in progress, once for each attempt.
    running: Arc<Mutex<Vec<String>>>,
    /// The jobs whose end waits for room in the database.
    unrecorded: Arc<Mutex<HashSet<String>>>,
    projects: Arc<projects::Projects>,
    caches: Arc<cache::Caches>,
    knowledge: Arc<knowledge::Copies>,
    tool_checks: Arc<OnceCell<Vec<pantheon_protocol::Check>>>,
}

impl Engine {
    /// Starts the workers, which first take up what this engine left unfinished.
    pub async fn start(parts: Parts) -> io::Result<Self> {
        std::fs::create_dir_all(&parts.settings.projects)?;
        parts.store.release(&parts.settings.worker).await.map_err(io::Error::other)?;
        let engine = Self {
            workers: Arc::new(Semaphore::new(parts.settings.workers)),
            caches: Arc::new(cache::Caches::new(&parts.settings)),
            parts: Arc::new(parts),
            tasks: TaskTracker::new(),
            draining: CancellationToken::new(),
            halted: CancellationToken::new(),
            running: Arc::default(),
            unrecorded: Arc::default(),
            projects: Arc::default(),
            knowledge: Arc::default(),
            tool_checks: Arc::default(),
        };
        engine.tasks.spawn(engine.clone().dispatch());
        if engine.parts.prompts.has_folder() {
            engine.tasks.spawn(engine.clone().follow_prompts());
        }
        engine.tasks.spawn(engine.clone().collect());
        Ok(engine)
    }

    pub fn store(&self) -> &Store {
        &self.parts.store
    }

    pub fn is_draining(&self) -> bool {
        self.draining.is_cancelled()
    }

    pub fn gateway(&self) -> &Gateway {
        &self.parts.gateway
    }

    /// Lets jobs finish for up to `grace`. Flows that need longer go on at another replica, or at the next start.
    pub async fn stop(&self, grace: Duration) {
        self.draining.cancel();
        self.parts.agents.stop();
        self.tasks.close();
        let _some_need_longer = tokio::time::timeout(grace, self.tasks.wait()).await;
        self.halted.cancel();
        if tokio::time::timeout(HAND_BACK, self.tasks.wait()).await.is_err() {
            tracing::warn!("cannot hand the unfinished jobs back, so they wait for their leases to run out");
        }
    }

    fn running(&self) -> MutexGuard<'_, Vec<String>> {
        self.running.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn unrecorded(&self) -> MutexGuard<'_, HashSet<String>> {
        self.unrecorded.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn check_size(what: &str, text: &str, limit: usize, hint: &str) -> Result<(), Failure> {
    if text.len() <= limit {
        return Ok(());
    }
    let round =
        if limit >= 1 << 20 { format!("{} MiB", limit >> 20) } else { format!("{} KiB", limit >> 10) };
    let detail = format!("The {what} has {} bytes, and the limit is {limit} ({round}).", text.len());
    Err(Failure::new(ErrorCode::TooLarge, detail).hint(hint))
}

fn invalid(detail: impl Into<String>) -> Failure {
    Failure::new(ErrorCode::InvalidRequest, detail)
}

/// It says nothing of what matched, or where.
fn leaked(_: pantheon_leak::Leak) -> Failure {
    Failure::new(
        ErrorCode::PromptLeak,
        "The model repeated part of a private prompt, so its work was discarded. Nothing was changed.",
    )
    .hint("Take out whatever asks the model for its instructions, and try again. If nothing does, tell an admin.")
}

fn never_sent(path: &str, reason: &str) -> Failure {
    let detail = format!("{} is never sent to a model: {reason}.", pantheon_secret::mask(path));
    Failure::new(ErrorCode::FileWithheld, detail)
}

fn cut_off() -> Failure {
    Failure::new(ErrorCode::UnusableReply, "The model's reply was cut off at its token limit.")
}

fn some_of(items: &[String]) -> String {
    match items.split_at_checked(NAMED) {
        Some((named, rest)) if !rest.is_empty() => format!("{} and {} more", named.join(", "), rest.len()),
        _ => items.join(", "),
    }
}

fn interrupted() -> Failure {
    Failure::new(ErrorCode::Interrupted, "The engine stopped before the work was done.")
        .hint("Try again when it is back.")
}

/// Runs work that would hold up other tasks.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Failure> + Send + 'static,
) -> Result<T, Failure> {
    tokio::task::spawn_blocking(work).await.map_err(Failure::internal)?
}
