//! What the engine's metrics say of jobs.

use std::time::Duration;

use pantheon_metrics::Queue;
use pantheon_protocol::Job;

use crate::db::sql;
use crate::jobs::to_word;
use crate::{Result, Store, now};

impl Store {
    /// The jobs that [`Self::claim`] would take. One whose worker is gone has waited since its request.
    pub async fn queue(&self) -> Result<Queue> {
        let select = sql("SELECT COUNT(*), MIN(created_at) FROM jobs
                          WHERE finished_at IS NULL AND lease_until < $1 AND build IS NULL");
        let (jobs, first): (i64, Option<i64>) = select.bind(now()).one(&self.db).await?;
        Ok(Queue { jobs, oldest: first.map(since).unwrap_or_default() })
    }
}

pub(crate) fn count_end(job: &Job, created_at: i64) {
    let code = job.error.as_ref().and_then(|failure| to_word(failure.code).ok());
    let ended = pantheon_metrics::Job {
        kind: &to_word(job.kind).unwrap_or_default(),
        command: &job.command,
        status: &to_word(job.status).unwrap_or_default(),
        code: &code.unwrap_or_default(),
        took: since(created_at),
    };
    ended.count();
}

/// Another engine's clock may be ahead.
fn since(time: i64) -> Duration {
    Duration::from_micros((now() - time).try_into().unwrap_or_default())
}
