//! The engine's database: users, tokens, jobs with their events, packs, conversations, spending and the audit log.
//!
//! Every statement runs on SQLite and on PostgreSQL, where several engines share the rows. There, a transaction
//! locks in this order, so that none waits for another in a circle: calls, a user's month, jobs, the audit log's head.

mod admission;
mod allowances;
mod audit;
mod builds;
mod choices;
mod collect;
mod conversations;
mod db;
mod error;
mod figures;
mod installation;
mod jobs;
pub mod knowledge;
mod oversight;
mod projects;
mod push_line;
mod queue;
pub mod spending;
mod tokens;
mod users;

#[cfg(test)]
mod tests;

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use admission::JobLimits;
pub use collect::Retention;
pub use conversations::{ConversationQuery, History, NewConversation};
pub use db::{Changes, Dialect, FORMAT, Restoration, save_database};
pub use error::{Error, Result};
pub use jobs::{Enqueued, JobQuery, NewJob, StoredJob};
pub use oversight::{Acceptance, AuditFilter, JobFilter, OverseenJob};
pub use pantheon_audit::Key as AuditKey;
pub use projects::Upload;
pub use queue::{Ending, Lease, LiveJob, NewEdit};
pub use tokens::{NewToken, Token, TokenState};
pub use users::Profile;

use crate::db::Database;

/// How long a running job's write is tried again while the database does not answer.
const OUTAGE: Duration = Duration::from_secs(30);
const RETRY_EVERY: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub struct Store {
    db: Database,
    audit_key: Arc<AuditKey>,
    lease_term: Duration,
}

impl Store {
    /// Opens the database, creating and migrating it as needed.
    pub async fn open(url: &str, audit_key: AuditKey) -> Result<Self> {
        let db = Database::open(url).await?;
        Ok(Self { db, audit_key: Arc::new(audit_key), lease_term: Lease::USUAL_TERM })
    }

    /// The URL of a SQLite file that is created if it is not there. The path must be absolute.
    pub fn sqlite_url(file: &Path) -> Option<String> {
        url::Url::from_file_path(file).ok().map(|url| format!("sqlite://{}?mode=rwc", url.path()))
    }

    pub fn dialect(&self) -> Dialect {
        self.db.dialect()
    }

    /// Wakes when a job has a new event, on whichever engine it runs.
    pub fn subscribe(&self) -> Changes {
        self.db.notices.changes()
    }

    pub async fn close(&self) {
        self.db.close().await;
    }
}

/// Carries a job's write over a restart of the database. It must do no harm if it is committed twice.
async fn through_outage<T, F: Future<Output = Result<T>>>(write: impl Fn() -> F) -> Result<T> {
    let deadline = Instant::now() + OUTAGE;
    loop {
        match write().await {
            Err(Error::Unreachable(_)) if Instant::now() < deadline => {}
            result => return result,
        }
        tokio::time::sleep(RETRY_EVERY).await;
    }
}

/// 16 random hex digits.
pub fn new_id() -> Result<String> {
    Ok(hex::encode(getrandom::u64()?.to_be_bytes()))
}

fn now() -> i64 {
    jiff::Timestamp::now().as_microsecond()
}

fn rfc3339(microseconds: i64) -> String {
    format!("{:.3}", jiff::Timestamp::from_microsecond(microseconds).unwrap_or_default())
}
