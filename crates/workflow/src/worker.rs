//! Takes jobs from the queue, and clears away what they no longer need.

use std::time::Duration;

use pantheon_protocol::{BUILD_COMMAND, ErrorCode, Failure};
use pantheon_store::{Lease, StoredJob};

use crate::run::Run;
use crate::{Engine, build, flow, interrupted};

/// A job that keeps taking its engine down must not do so for ever.
const MOST_ATTEMPTS: i64 = 3;
const SWEEP_EVERY: Duration = Duration::from_secs(60 * 60);

impl Engine {
    pub(crate) async fn dispatch(self) {
        let mut changes = self.parts.store.watch_queue();
        while let Some(Ok(place)) =
            self.draining.run_until_cancelled(self.workers.clone().acquire_owned()).await
        {
            match self.parts.store.claim(&self.parts.settings.worker).await {
                Ok(Some((lease, job))) => {
                    // A build does no work itself, and its tasks need workers.
                    let place = (job.job.command != BUILD_COMMAND).then_some(place);
                    let attempt = self.clone().attempt(lease, job);
                    self.tasks.spawn(async move {
                        attempt.await;
                        drop(place);
                    });
                    continue;
                }
                Ok(None) => {}
                Err(error) => tracing::error!(%error, "cannot read the queue"),
            }
            drop(place);
            self.draining.run_until_cancelled(changes.wait_for_any()).await;
        }
    }

    pub(crate) async fn sweep(self) {
        let mut timer = tokio::time::interval(SWEEP_EVERY);
        while self.draining.run_until_cancelled(timer.tick()).await.is_some() {
            if let Err(error) = self.parts.store.delete_expired_packs().await {
                tracing::warn!(%error, "cannot delete expired commits");
            }
        }
    }

    async fn attempt(self, lease: Lease, stored: StoredJob) {
        let run = Run::new(self, lease, stored.owner);
        let work = async {
            if stored.request.is_none()
                && let Some(request) = run.store().build_request(run.job_id()).await?
            {
                return Ok(((), build::perform(&run, request, stored.job.outcome).await?));
            }
            // Any job but a flow ends with the connection that asked for it, so there is nothing to take up.
            let request = stored.request.ok_or_else(interrupted)?;
            check_attempts(&run)?;
            Ok(((), flow::perform(&run, &request, stored.job.outcome, stored.allowance.as_deref()).await?))
        };
        let _recorded_with_the_job = run.complete(work).await;
    }
}

pub(crate) fn check_attempts(run: &Run) -> Result<(), Failure> {
    if run.lease.attempt <= MOST_ATTEMPTS {
        return Ok(());
    }
    let detail = format!("The engine stopped {MOST_ATTEMPTS} times while it worked on this job.");
    Err(Failure::new(ErrorCode::Interrupted, detail).hint("The engine's log may say why."))
}
