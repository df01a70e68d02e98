//! Whether a user may have one more job. It is counted in the database, so it holds across restarts and engines.

use pantheon_audit::Event;
use pantheon_protocol::{ErrorCode, Failure};

use crate::db::{Target, Transaction, sql};
use crate::{Error, Result, Store, now};

const SECOND: i64 = 1_000_000;
const MINUTE: i64 = 60 * SECOND;
const HOUR: i64 = 60 * MINUTE;
/// Nobody knows when a job will end.
const BUSY_WAIT_SECS: u32 = 5;

/// For each user. A build counts as one job.
#[derive(Clone, Copy)]
pub struct JobLimits {
    /// Queued or running.
    pub at_once: u32,
    pub per_minute: u32,
    /// After this many prompt leaks within an hour, no job begins.
    pub leaks_per_hour: u32,
}

impl Store {
    /// Fails if the user's jobs are paused for prompt leaks.
    pub async fn check_pause(&self, user: &str, limits: JobLimits) -> Result<()> {
        limits.enforce_pause(self.db.quick(), user).await
    }

    /// Forgets a user's prompt leaks, and returns how many there were.
    pub async fn pardon(&self, user: &str) -> Result<u64> {
        let mut transaction = self.db.begin().await?;
        let update = sql("UPDATE jobs SET leaked = 0 WHERE owner = $1 AND leaked = 1");
        let leaks = update.bind(user).execute(&mut transaction).await?;
        if leaks > 0 {
            self.audit_in(&mut transaction, Some(user), &Event::UserPardoned).await?;
        }
        transaction.commit().await?;
        Ok(leaks)
    }
}

impl JobLimits {
    /// Call it once the new job is inserted and audited: it is then counted, and no other is being admitted.
    pub(crate) async fn enforce(self, transaction: &mut Transaction, owner: &str) -> Result<()> {
        let Self { at_once, per_minute, .. } = self;
        self.enforce_pause(transaction.into(), owner).await?;

        let starts = "SELECT created_at FROM jobs WHERE owner = $1 AND build IS NULL AND created_at > $2
                      ORDER BY created_at DESC LIMIT 1 OFFSET $3";
        if let Some(wait) = wait_for(transaction.into(), starts, owner, MINUTE, per_minute).await? {
            let detail = format!("You have reached the limit of jobs in a minute, which is {per_minute}.");
            let hint = format!("Wait {wait} seconds. An admin can raise PANTHEON_USER_JOBS_PER_MINUTE.");
            return Err(over_limit(detail, hint, wait));
        }

        // Given the bare column, SQLite would read every job that the user has ever had.
        let unfinished =
            sql("SELECT COUNT(*) FROM jobs WHERE finished_at IS NULL AND build IS NULL AND owner || '' = $1");
        let unfinished: i64 = unfinished.bind(owner).one(transaction).await?;
        if unfinished > at_once.into() {
            let detail = format!("You have reached the limit of unfinished jobs, which is {at_once}.");
            let hint = "Wait for one, or stop one with `gods cancel`. An admin can raise PANTHEON_USER_JOBS_AT_ONCE.";
            return Err(over_limit(detail, hint.to_owned(), BUSY_WAIT_SECS));
        }
        Ok(())
    }

    async fn enforce_pause(self, on: Target<'_>, owner: &str) -> Result<()> {
        let leaks_per_hour = self.leaks_per_hour;
        let leaks = "SELECT finished_at FROM jobs WHERE owner = $1 AND leaked = 1 AND finished_at > $2
                     ORDER BY finished_at DESC LIMIT 1 OFFSET $3";
        if let Some(wait) = wait_for(on, leaks, owner, HOUR, leaks_per_hour.saturating_sub(1)).await? {
            let detail = format!(
                "The model repeated a private prompt in {leaks_per_hour} of your jobs within an hour, so your jobs are paused."
            );
            let hint = format!(
                "Wait {} minutes, or an admin can run `pantheon-engine user pardon {owner}`.",
                wait.div_ceil(60)
            );
            return Err(over_limit(detail, hint, wait));
        }
        Ok(())
    }
}

/// If the query finds more than `allowed` times within the window, the seconds until it no longer does.
async fn wait_for(
    on: Target<'_>,
    newest_first: &'static str,
    owner: &str,
    window: i64,
    allowed: u32,
) -> Result<Option<u32>> {
    let start = now() - window;
    let select = sql(newest_first).bind(owner).bind(start).bind(i64::from(allowed));
    let one_too_many: Option<i64> = select.optional(on).await?;
    Ok(one_too_many.map(|time| u32::try_from((time - start) / SECOND + 1).unwrap_or(u32::MAX)))
}

fn over_limit(detail: String, hint: String, wait: u32) -> Error {
    Error::OverLimit(Failure::new(ErrorCode::RateLimited, detail).hint(hint).retry_after(wait))
}
