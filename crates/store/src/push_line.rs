//! Jobs that push to one branch stand in line, so that those of different engines do not keep overtaking each other.
//!
//! A place lasts as long as its job's lease. Two jobs that join in the same moment may both be first: the remote
//! then takes one push, and the other is rebased.

use crate::db::{Notice, sql};
use crate::queue::{held, still_held};
use crate::{Lease, Result, Store, now, through_outage};

impl Store {
    /// Returns when no job that came earlier is still pushing to this branch of the job's repository.
    pub async fn wait_in_push_line(&self, lease: &Lease, branch: &str) -> Result<()> {
        let join = held("pushing_to = $3, pushing_since = $4", lease).bind(branch).bind(now());
        still_held(through_outage(|| join.clone().execute(&self.db)).await?)?;
        let next_ahead = || {
            let select = sql("SELECT other.id FROM jobs AS own, jobs AS other
                 WHERE own.id = $1 AND other.finished_at IS NULL AND other.lease_until >= $2
                   AND other.repo_url = own.repo_url AND other.pushing_to = own.pushing_to
                   AND (other.pushing_since, other.id) < (own.pushing_since, own.id)
                 ORDER BY other.pushing_since DESC LIMIT 1");
            select.bind(&lease.job_id).bind(now()).optional::<String>(&self.db)
        };
        let mut changes = self.subscribe();
        while let Some(ahead) = through_outage(next_ahead).await? {
            changes.wait_for_job(&ahead).await;
        }
        Ok(())
    }

    pub async fn leave_push_line(&self, lease: &Lease) -> Result<()> {
        through_outage(|| async move {
            let mut transaction = self.db.begin_quick().await?;
            still_held(held("pushing_to = NULL", lease).execute(&mut transaction).await?)?;
            transaction.announce(Notice::Changed(lease.job_id.clone()));
            transaction.commit().await
        })
        .await
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use pantheon_protocol::FlowRequest;

    use crate::tests::{LIMITS, on_both};
    use crate::{Lease, NewJob, Store};

    async fn running_on(store: &Store, repository: &str) -> Lease {
        let request = &FlowRequest { repo_url: Some(repository.into()), ..FlowRequest::default() };
        store.enqueue(NewJob { owner: "ann", request, idempotency_key: None }, LIMITS).await.unwrap();
        store.claim("worker").await.unwrap().unwrap().0
    }

    #[tokio::test]
    async fn a_job_waits_only_for_living_jobs_that_push_to_its_branch() {
        on_both(async |store| {
            let mut jobs = Vec::new();
            for repository in ["app", "app", "app", "app", "other"] {
                jobs.push(running_on(&store, repository).await);
            }
            let join = async |job: usize, branch| {
                let wait = store.wait_in_push_line(&jobs[job], branch);
                tokio::time::timeout(Duration::from_secs(60), wait).await.unwrap().unwrap();
            };
            join(0, "main").await;
            join(3, "topic").await;
            join(4, "main").await;

            let waits = tokio::time::timeout(Duration::from_millis(300), join(1, "main"));
            assert!(waits.await.is_err());
            store.leave_push_line(&jobs[0]).await.unwrap();
            join(1, "main").await;

            store.hand_back(&jobs[1]).await.unwrap();
            join(2, "main").await;
            store.leave_push_line(&jobs[2]).await.unwrap();
            assert_eq!(store.claim("next").await.unwrap().unwrap().1.handed_back, 1);
            join(0, "main").await;
        })
        .await;
    }
}
