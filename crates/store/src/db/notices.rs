//! Tells whoever waits that it is worth reading again. A notice can be lost, so they also wake by themselves.

use std::time::Duration;

use tokio::sync::broadcast;

const POLL: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Notice {
    /// The job has a new event.
    Changed(String),
    /// The job's owner wants it stopped.
    Cancelled(String),
    /// A job can be claimed.
    Queued,
}

impl Notice {
    pub(super) fn payload(&self) -> String {
        match self {
            Self::Changed(job_id) => format!("changed {job_id}"),
            Self::Cancelled(job_id) => format!("cancelled {job_id}"),
            Self::Queued => "queued ".to_owned(),
        }
    }

    pub(super) fn from_payload(payload: &str) -> Option<Self> {
        match payload.split_once(' ')? {
            ("changed", job_id) => Some(Self::Changed(job_id.to_owned())),
            ("cancelled", job_id) => Some(Self::Cancelled(job_id.to_owned())),
            ("queued", _) => Some(Self::Queued),
            _ => None,
        }
    }
}

/// A channel for each kind, so that a busy job's events wake neither the other jobs nor the queue's reader.
pub(crate) struct Notices {
    changes: broadcast::Sender<String>,
    cancels: broadcast::Sender<String>,
    queue: broadcast::Sender<String>,
}

impl Notices {
    pub(super) fn new() -> Self {
        let [changes, cancels, queue] = [1024, 64, 1].map(|room| broadcast::channel(room).0);
        Self { changes, cancels, queue }
    }

    pub(super) fn send(&self, notice: Notice) {
        let _nobody_listens = match notice {
            Notice::Changed(job_id) => self.changes.send(job_id),
            Notice::Cancelled(job_id) => self.cancels.send(job_id),
            Notice::Queued => self.queue.send(String::new()),
        };
    }

    pub fn changes(&self) -> Changes {
        Changes(self.changes.subscribe())
    }

    pub fn cancels(&self) -> Changes {
        Changes(self.cancels.subscribe())
    }

    pub fn queue(&self) -> Changes {
        Changes(self.queue.subscribe())
    }
}

/// Get it before reading, so that no change falls between the read and the wait.
pub struct Changes(broadcast::Receiver<String>);

impl Changes {
    pub async fn wait_for_job(&mut self, job_id: &str) {
        let changed = async { while self.0.recv().await.is_ok_and(|changed| changed != job_id) {} };
        let _time_to_poll = tokio::time::timeout(POLL, changed).await;
    }

    pub async fn wait_for_any(&mut self) {
        let _time_to_poll = tokio::time::timeout(POLL, self.0.recv()).await;
        self.0 = self.0.resubscribe();
    }

    /// Unlike the others, it never wakes by itself.
    #[cfg(test)]
    pub(crate) async fn next(&mut self) -> String {
        self.0.recv().await.unwrap()
    }
}
