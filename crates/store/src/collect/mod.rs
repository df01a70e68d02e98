//! Deletes old rows, a few to a transaction. Several engines may do so at once.

#[cfg(test)]
mod tests;

use std::time::Duration;

use pantheon_protocol::BUILD_COMMAND;

use crate::db::sql;
use crate::{Result, Store, now};

/// Nothing that is younger goes for its size. Limits count such jobs, and clients build on such uploads.
const LEAST_AGE: Duration = Duration::from_hours(24);
/// A project's use is written down this often at most. It must be well below [`LEAST_AGE`].
const NOTE_USE_EVERY: Duration = Duration::from_hours(1);
const JOBS_PER_SEARCH: i64 = 2000;
const JOBS_PER_TRANSACTION: usize = 25;
/// Between two transactions, for the writers of other processes.
const PAUSE: Duration = Duration::from_millis(10);

/// How much of something is kept. `None` is no limit.
#[derive(Clone, Copy, Default)]
pub struct Retention {
    pub age: Option<Duration>,
    /// Bytes, or a number of jobs.
    pub size: Option<u64>,
}

impl Store {
    /// Whether the user has such a project. If so, its uploads stay for most of a day at least.
    pub async fn use_project(&self, owner: &str, id: &str) -> Result<bool> {
        let select = sql("SELECT used_at FROM projects WHERE id = $1 AND owner = $2").bind(id).bind(owner);
        let Some(used_at) = select.optional::<i64>(self.db.quick()).await? else { return Ok(false) };
        if used_at < ago(NOTE_USE_EVERY) {
            let update = sql("UPDATE projects SET used_at = $2 WHERE id = $1");
            update.bind(id).bind(now()).execute(&self.db).await?;
        }
        Ok(true)
    }

    /// The remotes of unfinished jobs, and of commits that are kept only here.
    pub async fn remotes_in_use(&self) -> Result<Vec<String>> {
        let select = sql("SELECT DISTINCT repo_url FROM jobs
             WHERE repo_url IS NOT NULL AND (finished_at IS NULL OR (pushed = 0 AND kept_until > $1))");
        select.bind(now()).all(&self.db).await
    }

    /// Deletes the packs of finished jobs that are past their time. The jobs and their logs stay.
    pub async fn delete_expired_packs(&self) -> Result<u64> {
        let select = sql(
            "SELECT job_id FROM job_packs
             WHERE EXISTS (SELECT 1 FROM jobs WHERE id = job_id AND finished_at IS NOT NULL AND COALESCE(kept_until, 0) <= $1)",
        );
        let mut deleted = 0;
        for id in select.bind(now()).all::<String>(&self.db).await? {
            deleted += sql("DELETE FROM job_packs WHERE job_id = $1").bind(id).execute(&self.db).await?;
            tokio::time::sleep(PAUSE).await;
        }
        Ok(deleted)
    }

    /// Deletes finished jobs with their events. A build counts as one, and takes its tasks along.
    pub async fn delete_old_jobs(&self, keep: Retention) -> Result<u64> {
        let Some(before) = keep.age.map(ago).max(self.end_of_surplus(keep.size).await?) else { return Ok(0) };
        // An unfinished build may be resuming any other of its owner's.
        let select = sql(
            "SELECT id FROM jobs AS job
             WHERE build IS NULL AND finished_at < $1 AND COALESCE(kept_until, 0) <= $2
               AND NOT EXISTS (SELECT 1 FROM jobs AS task
                               WHERE task.build = job.id AND (task.finished_at IS NULL OR task.kept_until > $2))
               AND NOT (command = $3 AND owner IN (SELECT owner FROM jobs WHERE finished_at IS NULL AND command = $3))
             LIMIT $4",
        );
        let select =
            select.bind(before.min(ago(LEAST_AGE))).bind(now()).bind(BUILD_COMMAND).bind(JOBS_PER_SEARCH);
        let mut deleted = 0;
        loop {
            let mut ids: Vec<String> = select.clone().all(&self.db).await?;
            if ids.is_empty() {
                return Ok(deleted);
            }
            // Engines that meet lock them in the same order.
            ids.sort();
            for batch in ids.chunks(JOBS_PER_TRANSACTION) {
                let mut transaction = self.db.begin().await?;
                for id in batch {
                    deleted +=
                        sql("DELETE FROM jobs WHERE id = $1").bind(id).execute(&mut transaction).await?;
                    sql("DELETE FROM jobs WHERE build = $1").bind(id).execute(&mut transaction).await?;
                }
                transaction.commit().await?;
                tokio::time::sleep(PAUSE).await;
            }
        }
    }

    /// If there are more finished jobs than `most`, when the oldest of those that stay ended.
    async fn end_of_surplus(&self, most: Option<u64>) -> Result<Option<i64>> {
        const FINISHED: &str = "FROM jobs WHERE build IS NULL AND finished_at IS NOT NULL";
        let Some(most) = most.and_then(|most| i64::try_from(most).ok()) else { return Ok(None) };
        // One statement, since another engine may be deleting.
        let select = sql(format!(
            "SELECT finished_at {FINISHED} AND (SELECT COUNT(*) {FINISHED}) > $1 ORDER BY finished_at
             LIMIT 1 OFFSET (SELECT CASE WHEN COUNT(*) > $1 THEN COUNT(*) - $1 ELSE 0 END {FINISHED})"
        ));
        select.bind(most).optional(&self.db).await
    }

    /// Deletes the uploads of the projects that were used longest ago, and returns how many projects those were.
    ///
    /// A project loses all or none, since clients take a tree that is here to be whole. Its row stays, and with that
    /// its pins and knowledge.
    pub async fn delete_idle_uploads(&self, keep: Retention) -> Result<u64> {
        // Whatever pins a project after this has also noted its use.
        let pinned = sql("SELECT DISTINCT project_id FROM jobs
             WHERE project_id IS NOT NULL AND (finished_at IS NULL OR kept_until > $1)");
        let pinned: Vec<String> = pinned.bind(now()).all(&self.db).await?;
        let projects: Vec<(String, i64, i64)> = sql(
            "SELECT project_id, used_at, bytes FROM projects
             JOIN (SELECT project_id, CAST(SUM(length(pack)) AS BIGINT) AS bytes FROM uploads GROUP BY project_id) AS sizes
               ON project_id = id
             ORDER BY used_at",
        )
        .all(&self.db)
        .await?;
        let mut total: i64 = projects.iter().map(|(_, _, bytes)| bytes).sum();
        let mut emptied = 0;
        for (id, used_at, bytes) in projects {
            let is_due = keep.age.is_some_and(|age| used_at < ago(age))
                || keep.size.is_some_and(|size| total.unsigned_abs() > size);
            if is_due && !pinned.contains(&id) && self.empty_if_idle(&id).await? {
                (total, emptied) = (total - bytes, emptied + 1);
                tokio::time::sleep(PAUSE).await;
            }
        }
        Ok(emptied)
    }

    /// A request that comes meanwhile waits for the project's row, and then finds no upload.
    async fn empty_if_idle(&self, project_id: &str) -> Result<bool> {
        let mut transaction = self.db.begin().await?;
        let lock = sql("UPDATE projects SET used_at = used_at WHERE id = $1 AND used_at < $2");
        if lock.bind(project_id).bind(ago(LEAST_AGE)).execute(&mut transaction).await? == 0 {
            return Ok(false);
        }
        // One by one, since gigabytes could take longer than a statement may.
        let uploads = sql("SELECT id FROM uploads WHERE project_id = $1").bind(project_id);
        for id in uploads.all::<String>(&mut transaction).await? {
            sql("DELETE FROM uploads WHERE id = $1").bind(id).execute(&mut transaction).await?;
        }
        transaction.commit().await?;
        Ok(true)
    }
}

fn ago(time: Duration) -> i64 {
    now() - time.as_micros() as i64
}
