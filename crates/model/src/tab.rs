//! One job's calls.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

/// Open from a job's start to its end. Every call is made on one.
pub struct Tab(pub(crate) Arc<Account>);

#[derive(Default)]
pub(crate) struct Account {
    pub job_id: String,
    pub user: String,
    /// A job that has moved stays, so that it keeps its prompt cache and does not wait out the retries each turn.
    pub is_on_fallback: AtomicBool,
    pub closed: CancellationToken,
    /// Each ends when its call is settled.
    pub calls: TaskTracker,
}

impl Tab {
    pub(crate) fn open(job_id: &str, user: &str) -> Self {
        Self(Arc::new(Account { job_id: job_id.to_owned(), user: user.to_owned(), ..Account::default() }))
    }

    /// Ends the calls in flight, and returns when all are paid for.
    pub async fn close(&self) {
        self.0.closed.cancel();
        self.0.calls.close();
        self.0.calls.wait().await;
    }
}
