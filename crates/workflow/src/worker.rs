//! Takes jobs from the queue.

use std::time::{Duration, Instant};

use pantheon_protocol::BUILD_COMMAND;
use pantheon_store::{Lease, StoredJob};
use tokio::sync::OwnedSemaphorePermit;

use crate::resumable::Resumable;
use crate::run::{RENEWALS_PER_TERM, Run};
use crate::{Engine, build, flow, interrupted};

pub(crate) const MOST_ATTEMPTS: i64 = 3;
/// Leases may have run out while the database was away. Their holders get this long beyond their next renewal.
const AFTER_OUTAGE: Duration = Duration::from_secs(3);

impl Engine {
    pub(crate) async fn dispatch(self) {
        let mut changes = self.parts.store.watch_queue();
        while let Some(Ok(place)) =
            self.draining.run_until_cancelled(self.workers.clone().acquire_owned()).await
        {
            let running = self.running().clone();
            match self.parts.store.claim_other_than(&self.parts.settings.worker, &running).await {
                Ok(Some((lease, job))) => {
                    // A build does no work itself, and its tasks need workers.
                    let place = (job.job.command != BUILD_COMMAND).then_some(place);
                    self.tasks.spawn(self.clone().attempt(lease, job, place));
                    continue;
                }
                Ok(None) => {}
                Err(error) => {
                    tracing::error!(%error, "cannot read the queue");
                    self.draining.run_until_cancelled(self.outlast_outage()).await;
                }
            }
            drop(place);
            self.draining.run_until_cancelled(changes.wait_for_any()).await;
        }
    }

    async fn outlast_outage(&self) {
        while self.parts.store.probe_leases().await.is_err() {
            tokio::time::sleep(AFTER_OUTAGE).await;
        }
        tokio::time::sleep(self.parts.store.lease_term() / RENEWALS_PER_TERM + AFTER_OUTAGE).await;
    }

    async fn attempt(self, lease: Lease, stored: StoredJob, worker: Option<OwnedSemaphorePermit>) {
        tracing::info!(target: "access", job = lease.job_id, attempt = lease.attempt, "Taken from the queue");
        let resumable = Resumable::new(&lease, &stored, Instant::now(), worker);
        let run = Run::new(self, lease, stored.owner).resumable(resumable);
        let work = async {
            if stored.request.is_none()
                && let Some(request) = run.store().build_request(run.job_id()).await?
            {
                return Ok(((), build::perform(&run, request, stored.job.outcome).await?));
            }
            // Any job but a flow ends with the connection that asked for it, so there is nothing to take up.
            let request = stored.request.ok_or_else(interrupted)?;
            run.check_attempts(MOST_ATTEMPTS)?;
            Ok(((), flow::perform(&run, &request, stored.job.outcome, stored.allowance.as_deref()).await?))
        };
        let _recorded_with_the_job = run.complete(work).await;
    }
}
