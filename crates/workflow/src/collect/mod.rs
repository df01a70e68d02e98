//! Clears away what is old, at the start and then each hour: rows that all engines share, and this one's caches.

mod caches;

use std::time::Duration;

use pantheon_protocol::Failure;
use pantheon_store::Retention;
use tokio::time::MissedTickBehavior;

use crate::Engine;

const EVERY: Duration = Duration::from_hours(1);

/// How much of each is kept.
#[derive(Clone, Copy)]
pub struct Keep {
    pub jobs: Retention,
    pub snapshots: Retention,
    /// Mirrors, unpacked uploads and indexes together.
    pub caches: Retention,
}

impl Engine {
    pub(crate) async fn collect(self) {
        let (store, keep) = (&self.parts.store, self.parts.settings.keep);
        let mut timer = tokio::time::interval(EVERY);
        timer.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let rounds = async {
            loop {
                timer.tick().await;
                // First, since on a full disk even deleting a row fails.
                report("caches", self.remove_old_caches().await);
                report("expired commits", store.delete_expired_packs().await.map_err(Failure::from));
                report("jobs", store.delete_old_jobs(keep.jobs).await.map_err(Failure::from));
                report(
                    "projects' snapshots",
                    store.delete_idle_uploads(keep.snapshots).await.map_err(Failure::from),
                );
                self.compact_mirrors().await;
            }
        };
        self.draining.run_until_cancelled(rounds).await;
    }
}

fn report(what: &str, deleted: Result<u64, Failure>) {
    match deleted {
        Ok(0) => {}
        Ok(count) => tracing::info!("Collected {what}: {count}"),
        Err(failure) => tracing::warn!("Cannot collect {what}: {failure}"),
    }
}
