//! A job whose text is streamed to the connection that asked for it, and that ends with that connection.

use std::sync::Arc;

use pantheon_prompt::Catalog;
use pantheon_protocol::{Context, Failure};
use pantheon_store::{Ending, Lease};
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tracing::Instrument;

use crate::Engine;
use crate::run::{Run, cancelled};

/// Dropping it stops the model.
pub struct Live<T> {
    pub job_id: String,
    /// Ends with [`Update::Done`].
    pub updates: UnboundedReceiver<Update<T>>,
}

pub enum Update<T> {
    /// What a question is being sent with.
    Context(Context),
    /// More of the provisional text.
    Delta(String),
    /// The provisional text so far is void.
    Reset,
    Done(Result<T, Failure>),
}

/// The job's end of the connection.
pub(crate) struct Listener<T>(UnboundedSender<Update<T>>);

impl Engine {
    pub(crate) fn go_live<T, F>(
        &self,
        user: &str,
        lease: Lease,
        catalog: Arc<Catalog>,
        work: impl FnOnce(Arc<Run>, Listener<T>) -> F + Send + 'static,
    ) -> Live<T>
    where
        T: Send + 'static,
        F: Future<Output = Result<(T, Ending), Failure>> + Send,
    {
        let (sender, updates) = mpsc::unbounded_channel();
        let live = Live { job_id: lease.job_id.clone(), updates };
        let run = Arc::new(Run::new(self.clone(), lease, user.to_owned()).prepared_with(catalog));
        let job = async move {
            let result = run.complete(Box::pin(work(run.clone(), Listener(sender.clone())))).await;
            Listener(sender).send(Update::Done(result));
        };
        self.tasks.spawn(job.in_current_span());
        live
    }
}

impl<T> Listener<T> {
    pub fn send(&self, update: Update<T>) {
        let _nobody_listens = self.0.send(update);
    }

    pub fn delta(&self, text: String) {
        if !text.is_empty() {
            self.send(Update::Delta(text));
        }
    }

    /// Drops the work when the user cancels or hangs up.
    pub async fn waiting_for<U>(
        &self,
        run: &Run,
        work: impl Future<Output = Result<U, Failure>>,
    ) -> Result<U, Failure> {
        tokio::select! {
            result = run.cancellable(work) => result,
            () = self.0.closed() => Err(cancelled()),
        }
    }
}
