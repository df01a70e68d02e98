//! A job that outlives its connection and its engine: a flow, a build, or a build's task.

use std::pin::pin;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use pantheon_protocol::{ErrorCode, Failure};
use pantheon_store::{Error as StoreError, Lease, StoredJob};
use tokio::sync::OwnedSemaphorePermit;

use crate::flow::{pending_push, uncertain};
use crate::run::Run;
use crate::storage::is_outage;

/// Attempts that were handed back do not count against a job, up to this many.
const MOST_FORGIVEN: i64 = 20;
/// git finds fault with some old repositories however often they are fetched.
const MOST_NEW_MIRRORS: i64 = 2;
/// A job that has waited this long for its remote lets another have its worker.
const SLOW_REMOTE: Duration = Duration::from_secs(5);
const RECORD_AGAIN: Duration = Duration::from_secs(1);

pub(crate) struct Resumable {
    /// When the attempt began to use its mirror. For a task, that is when its build's did.
    pub began: Instant,
    repo_url: Option<String>,
    handed_back: i64,
    has_commit: bool,
    is_pushed: bool,
    /// The branch that an earlier attempt may have pushed to, or this one has, while the record does not say so.
    unrecorded_push: Mutex<Option<String>>,
    worker: Mutex<Worker>,
}

enum Worker {
    /// A build needs none, and holds those of its tasks itself.
    None,
    Held(#[expect(dead_code, reason = "it is kept until it is dropped")] OwnedSemaphorePermit),
    Lent,
}

impl Resumable {
    pub fn new(
        lease: &Lease,
        stored: &StoredJob,
        began: Instant,
        worker: Option<OwnedSemaphorePermit>,
    ) -> Self {
        let worker = Mutex::new(worker.map_or(Worker::None, Worker::Held));
        let has_commit = stored.job.outcome.commit.is_some();
        Self {
            began,
            has_commit,
            is_pushed: stored.job.outcome.pushed,
            unrecorded_push: Mutex::new(pending_push(stored).filter(|_| lease.attempt > 1)),
            repo_url: stored.job.repo_url.clone(),
            handed_back: stored.handed_back,
            worker,
        }
    }

    fn worker(&self) -> MutexGuard<'_, Worker> {
        self.worker.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Run {
    /// A job that keeps taking its engine down must not do so for ever.
    pub fn check_attempts(&self, most: i64) -> Result<(), Failure> {
        let forgiven = self.resumable.as_ref().map_or(0, |job| job.handed_back.min(MOST_FORGIVEN));
        // Then another attempt costs no model run, and only it can tell whether the push has arrived.
        let has_commit = self.resumable.as_ref().is_some_and(|job| job.has_commit);
        let most = if has_commit { 2 * most } else { most };
        if self.lease.attempt - forgiven <= most {
            return Ok(());
        }
        let detail =
            format!("The engine stopped {} times while it worked on this job.", self.lease.attempt - 1);
        let is_pushed = self.resumable.as_ref().is_some_and(|job| job.is_pushed);
        let pushed = if is_pushed {
            " Its push has arrived, but a hook or a pull request may be missing."
        } else {
            ""
        };
        Err(Failure::new(ErrorCode::Interrupted, detail)
            .hint(format!("The engine's log may say why.{pushed}")))
    }

    /// Names the branch that may hold the commit though the record does not say so. `None` once that is settled.
    pub fn set_unrecorded_push(&self, branch: Option<String>) {
        if let Some(job) = &self.resumable {
            *job.unrecorded_push.lock().unwrap_or_else(PoisonError::into_inner) = branch;
        }
    }

    /// Whatever ends the job, it must not pass for unpushed while that is not known.
    pub fn with_doubt_of_push(&self, failure: Failure) -> Failure {
        let Some(job) = &self.resumable else { return failure };
        let branch = job.unrecorded_push.lock().unwrap_or_else(PoisonError::into_inner).clone();
        match branch {
            Some(branch) => uncertain(failure, &branch),
            None => failure,
        }
    }

    /// If the cause was a lost database or a damaged mirror, this never returns: the next attempt will not meet it.
    pub async fn leave_if_it_will_pass(&self, failure: &Failure) {
        let Some(job) = &self.resumable else { return };
        let mirror = (job.repo_url.as_ref())
            .filter(|_| job.handed_back < MOST_NEW_MIRRORS)
            .and_then(|url| self.engine.parts.remotes.open(url, None).ok());
        let will_pass = match mirror {
            _ if is_outage(failure) => true,
            Some(mirror) => Box::pin(mirror.was_to_blame(failure, job.began)).await,
            None => false,
        };
        if will_pass {
            tracing::warn!(job = self.job_id(), "{} The job will be taken up again.", failure.detail);
            self.leave_for_the_next_attempt().await;
        }
    }

    /// So that a remote that hangs holds up no job on another.
    pub async fn waiting_for_remote<T>(&self, wait: impl Future<Output = T>) -> T {
        let mut wait = pin!(wait);
        if let Ok(result) = tokio::time::timeout(SLOW_REMOTE, &mut wait).await {
            return result;
        }
        if let Some(job) = &self.resumable {
            let mut worker = job.worker();
            if matches!(*worker, Worker::Held(_)) {
                *worker = Worker::Lent;
            }
        }
        wait.await
    }

    /// Call it before an agent starts, and never with a turn to push, which the other workers may be waiting for.
    pub async fn regain_worker(&self) {
        let Some(job) = self.resumable.as_ref().filter(|job| matches!(*job.worker(), Worker::Lent)) else {
            return;
        };
        if let Ok(worker) = self.engine.workers.clone().acquire_owned().await {
            *job.worker() = Worker::Held(worker);
        }
    }

    /// For what has happened for good, such as a push or the job's end: it is written as soon as storage allows.
    /// Meanwhile, whoever waits for the job is told of a full disk.
    pub async fn record_at_last<F: Future<Output = Result<(), StoreError>>>(
        &self,
        mut error: StoreError,
        write: impl Fn() -> F,
    ) -> Result<(), StoreError> {
        let _unmarks_the_job = Unrecorded(self);
        while self.resumable.is_some() && matches!(error, StoreError::Full | StoreError::Unreachable(_)) {
            if matches!(error, StoreError::Full) {
                self.engine.unrecorded().insert(self.job_id().to_owned());
            }
            if self.left.run_until_cancelled(tokio::time::sleep(RECORD_AGAIN)).await.is_none() {
                break;
            }
            match write().await {
                Ok(()) => return Ok(()),
                Err(again) => error = again,
            }
        }
        Err(error)
    }
}

struct Unrecorded<'a>(&'a Run);

impl Drop for Unrecorded<'_> {
    fn drop(&mut self) {
        self.0.engine.unrecorded().remove(self.0.job_id());
    }
}
