//! Stays with a job that this `gods` has started.

use std::cell::RefCell;

use pantheon_protocol::{Job, JobStatus};

use super::report;
use super::verification::Outputs;
use crate::Result;
use crate::context::Context;
use crate::engine::{Engine, patiently};

/// Shows the job's progress until it ends. Ctrl-C cancels it.
pub async fn watch(context: &Context, engine: &Engine, job_id: &str) -> Result<Job> {
    let ui = &*context.ui;
    let outputs = RefCell::new(Outputs::default());
    let mut following = std::pin::pin!(engine.follow(job_id, |event| {
        outputs.borrow_mut().hear(event);
        ui.progress(event);
    }));
    let job = match context.interrupt.run_until_cancelled(&mut following).await {
        Some(job) => job?,
        None => {
            ui.say("Cancelling the job. Press Ctrl-C again to leave without waiting.");
            let retry = format!("The job may still be running: try `gods cancel {job_id}`.");
            patiently(ui, async || engine.cancel(job_id).await)
                .await
                .map_err(|failure| failure.hint(retry))?;
            let job = following.await?;
            if job.status == JobStatus::Succeeded {
                ui.warn("It was too late to cancel: the job has finished.");
            }
            job
        }
    };
    report::end_progress(ui, &job);
    ui.recall(outputs.borrow().failing(&job));
    Ok(job)
}
