//! One attempt at a job: its lease, its log, and the ways in which it can be stopped.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use pantheon_audit::Event;
use pantheon_model::Tab;
use pantheon_prompt::Catalog;
use pantheon_protocol::{ErrorCode, Failure, JobEvent};
use pantheon_store::{Ending, Error as StoreError, Lease, Store};
use serde_json::Value;
use tokio::sync::mpsc::UnboundedSender;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use crate::resumable::Resumable;
use crate::storage::name_full_disk_of_job;
use crate::{Engine, interrupted};

/// Several can fail before the lease runs out.
pub(crate) const RENEWALS_PER_TERM: u32 = 6;

pub(crate) struct Run {
    pub engine: Engine,
    pub lease: Lease,
    pub owner: String,
    pub tab: Tab,
    /// The prompts as they were when the attempt began.
    pub catalog: Arc<Catalog>,
    pub resumable: Option<Resumable>,
    /// The attempt ends here, and leaves the job unfinished.
    pub left: CancellationToken,
    overseer: Option<Overseer>,
}

/// The build that a job is a task of.
pub(crate) struct Overseer {
    /// Is told of each step and activity.
    pub steps: UnboundedSender<String>,
    pub cancelled: CancellationToken,
}

impl Run {
    pub fn new(engine: Engine, lease: Lease, owner: String) -> Self {
        let (tab, left) = (engine.parts.gateway.open_tab(&lease.job_id, &owner), engine.halted.child_token());
        Self { catalog: engine.catalog(), engine, lease, owner, tab, resumable: None, overseer: None, left }
    }

    /// For a job that was prepared before it had a lease.
    pub fn prepared_with(self, catalog: Arc<Catalog>) -> Self {
        Self { catalog, ..self }
    }

    pub fn resumable(self, resumable: Resumable) -> Self {
        Self { resumable: Some(resumable), ..self }
    }

    /// `build_left` ends this attempt with the build's.
    pub fn under(self, overseer: Overseer, build_left: &CancellationToken) -> Self {
        Self { overseer: Some(overseer), left: build_left.child_token(), ..self }
    }

    pub fn is_task(&self) -> bool {
        self.overseer.is_some()
    }

    pub fn job_id(&self) -> &str {
        &self.lease.job_id
    }

    pub fn store(&self) -> &Store {
        &self.engine.parts.store
    }

    /// Does the job's work under its lease, and records how it ended.
    ///
    /// If the engine halts or another attempt takes over, the work is dropped and no end is recorded.
    pub async fn complete<T>(
        &self,
        work: impl Future<Output = Result<(T, Ending), Failure>>,
    ) -> Result<T, Failure> {
        let _running = pantheon_metrics::Running::job();
        let _not_to_be_claimed_here = InProgress::of(self);
        // At this level, so that any line that is logged has it.
        let span = tracing::error_span!("job", id = %self.job_id());
        let _ends_a_builds_tasks = self.left.drop_guard_ref();
        let work = AssertUnwindSafe(work).catch_unwind().then(|result| async move {
            let failure = match result {
                Ok(Ok(done)) => return Ok(done),
                Ok(Err(failure)) => failure,
                Err(_) => Failure::internal("The engine hit a bug. Its log has the details."),
            };
            self.leave_if_it_will_pass(&failure).await;
            Err(self.with_doubt_of_push(name_full_disk_of_job(failure, &self.engine.parts.settings.scratch)))
        });
        let result = tokio::select! {
            // Else a build could take it for a failure that its tasks have left with it.
            biased;
            () = self.left.cancelled() => None,
            result = work.instrument(span) => Some(result),
            () = self.renew_until_lost() => None,
        };
        self.tab.close().await;
        // Else trying again would get the same reply, from the cache.
        if let Some(Err(_)) = result {
            self.engine.parts.gateway.forget_replies(&self.tab);
        }
        let Some(result) = result else {
            self.left.cancel();
            self.engine.parts.gateway.settle_advance(&self.tab).await;
            match self.store().hand_back(&self.lease).await {
                Ok(()) => {}
                Err(StoreError::LeaseLost) => {
                    tracing::warn!(job = self.job_id(), "Another attempt has taken over the job.");
                }
                Err(error) => tracing::warn!(job = self.job_id(), %error, "cannot hand the job back"),
            }
            return Err(interrupted());
        };
        let (result, ending) = match result {
            Ok((value, ending)) => (Ok(value), ending),
            Err(failure) => (Err(failure.clone()), Ending::Failed(failure)),
        };
        match &ending {
            Ending::Succeeded { message, .. } | Ending::Unchanged { message, .. } => {
                tracing::info!(job = self.job_id(), user = self.owner, "{message}");
            }
            // Code that fails its tests is no trouble of the engine's, and nor is a user who stops a job.
            Ending::Failed(Failure {
                code: ErrorCode::VerificationFailed | ErrorCode::Cancelled,
                detail,
                ..
            }) => {
                tracing::info!(job = self.job_id(), user = self.owner, "{detail}");
            }
            Ending::Failed(failure) => {
                tracing::warn!(job = self.job_id(), user = self.owner, "{}", failure.detail)
            }
        }
        // A proposal that was paid for is still handed over.
        if let Err(error) = self.engine.parts.gateway.finish(&self.tab, &self.lease, &ending).await
            && let Err(error) =
                Box::pin(self.record_at_last(error, || self.store().finish(&self.lease, &ending))).await
        {
            tracing::error!(job = self.job_id(), %error, "cannot record the job's end");
        }
        result
    }

    /// Ends this attempt as a halt of the engine would. It never returns.
    pub async fn leave_for_the_next_attempt(&self) {
        self.left.cancel();
        std::future::pending().await
    }

    /// Drops the work when the user cancels.
    pub async fn cancellable<T>(&self, work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
        tokio::select! {
            result = work => result,
            () = self.cancel_requested() => Err(cancelled()),
        }
    }

    pub async fn step(&self, message: impl Into<String>) -> Result<(), Failure> {
        self.log(JobEvent::Step { message: message.into() }).await
    }

    pub async fn note(&self, message: impl Into<String>) -> Result<(), Failure> {
        self.log(JobEvent::Note { message: message.into() }).await
    }

    pub async fn log(&self, event: JobEvent) -> Result<(), Failure> {
        if let (Some(overseer), JobEvent::Step { message } | JobEvent::Activity { message }) =
            (&self.overseer, &event)
        {
            let _the_build_is_gone = overseer.steps.send(message.clone());
        }
        Ok(self.store().append(&self.lease, &event).await?)
    }

    /// Puts users' words and code in the audit log, if the admin has turned that on.
    pub async fn audit_text(&self, text: impl FnOnce() -> Value) -> Result<(), Failure> {
        if self.engine.parts.settings.audit_text {
            let event = Event::JobText { job: self.job_id(), text: &text() };
            self.store().audit(Some(&self.owner), &event).await?;
        }
        Ok(())
    }

    async fn renew_until_lost(&self) {
        loop {
            tokio::time::sleep(self.store().lease_term() / RENEWALS_PER_TERM).await;
            match self.store().renew(&self.lease).await {
                Ok(()) => {}
                Err(StoreError::LeaseLost) => return,
                Err(error) => tracing::warn!(job = self.job_id(), %error, "cannot renew the lease"),
            }
        }
    }

    pub async fn cancel_requested(&self) {
        let own = self.store().cancel_requested(self.job_id());
        match &self.overseer {
            Some(overseer) => overseer.cancelled.run_until_cancelled(own).await.unwrap_or_default(),
            None => own.await,
        }
    }
}

/// Lists an attempt among its engine's.
struct InProgress<'a>(&'a Run);

impl<'a> InProgress<'a> {
    fn of(run: &'a Run) -> Self {
        run.engine.running().push(run.job_id().to_owned());
        Self(run)
    }
}

impl Drop for InProgress<'_> {
    fn drop(&mut self) {
        let mut running = self.0.engine.running();
        if let Some(place) = running.iter().position(|id| id == self.0.job_id()) {
            running.swap_remove(place);
        }
    }
}

/// When a job's time is up.
pub(crate) struct Deadline {
    at: Instant,
    failure: Failure,
}

impl Deadline {
    pub fn after(limit: Duration, setting: &str) -> Self {
        let detail = format!("The work was stopped after {} seconds, its time limit.", limit.as_secs());
        let hint =
            format!("Try again, or ask for less. An admin can check the model provider, or raise {setting}.");
        Self { at: Instant::now() + limit, failure: Failure::new(ErrorCode::TimedOut, detail).hint(hint) }
    }

    /// For an edit, and for each reply to a question.
    pub fn of_reply(run: &Run) -> Self {
        Self::after(run.engine.parts.settings.edit_timeout, "PANTHEON_EDIT_TIMEOUT_SECS")
    }

    /// For a flow's fetch, and anew for each turn of its agent. The sandbox has a limit of its own.
    pub fn of_flow(run: &Run) -> Self {
        Self::after(run.engine.parts.settings.flow_timeout, "PANTHEON_FLOW_TIMEOUT_SECS")
    }

    pub async fn reached(&self) -> Failure {
        tokio::time::sleep_until(self.at).await;
        self.failure.clone()
    }

    /// Drops the work when the time is up.
    pub async fn limit<T>(&self, work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
        tokio::time::timeout_at(self.at, work).await.unwrap_or_else(|_| Err(self.failure.clone()))
    }
}

pub(crate) fn cancelled() -> Failure {
    Failure::new(ErrorCode::Cancelled, "The job was cancelled. Nothing was changed.")
}
