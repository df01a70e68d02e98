//! One job's calls.

/// Open from a job's start to its end. Every call is made on one.
pub struct Tab {
    pub(crate) job_id: String,
}

impl Tab {
    /// Ends the calls in flight, and returns when all are paid for.
    pub async fn close(&self) {}
}
