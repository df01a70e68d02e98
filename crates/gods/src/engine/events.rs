//! A job's event stream, rejoined where it broke off.

use std::time::{Duration, Instant};

use futures_util::StreamExt;
use pantheon_protocol::{CliEvent, ErrorCode, Failure, Job, JobEvent};
use reqwest::header::ACCEPT;
use sse_stream::SseByteStream;

use super::{Engine, limit, transport};
use crate::Result;

/// The engine sends a keep-alive every 15 seconds.
pub(super) const LONGEST_SILENCE: Duration = Duration::from_secs(45);
/// Long enough for an engine to restart.
const LONGEST_OUTAGE: Duration = Duration::from_secs(60);
const RECONNECT_PAUSE: Duration = Duration::from_millis(500);

impl Engine {
    /// Gives each of the job's events to `show`, once, and returns the job as it ended.
    pub async fn follow(&self, job_id: &str, show: impl Fn(&CliEvent)) -> Result<Job> {
        let client =
            self.client_builder().read_timeout(LONGEST_SILENCE).build().map_err(Failure::internal)?;
        let mut last_id: Option<String> = None;
        let mut lost_at: Option<Instant> = None;
        loop {
            let mut request = self
                .signed(client.get(self.address(&["jobs", job_id, "events"])))
                .header(ACCEPT, "text/event-stream");
            if let Some(id) = &last_id {
                request = request.header("Last-Event-ID", id);
            }
            match transport::send(request).await {
                Ok(response) => {
                    if lost_at.is_some() {
                        show(&CliEvent::Activity { message: "Reconnected".into() });
                    }
                    let connected_at = Instant::now();
                    let mut stream = std::pin::pin!(SseByteStream::new(response.bytes_stream()));
                    while let Some(Ok(event)) = stream.next().await {
                        let Some(data) = event.data else { continue };
                        (last_id, lost_at) = (event.id.or(last_id), None);
                        match transport::decode(data.as_bytes())? {
                            JobEvent::Output { text } => show(&CliEvent::Output { text, is_stderr: None }),
                            JobEvent::Step { message } => show(&CliEvent::Step { message }),
                            JobEvent::Activity { message } => show(&CliEvent::Activity { message }),
                            JobEvent::Note { message } => show(&CliEvent::Note { message }),
                            JobEvent::Tasks { tasks } => show(&CliEvent::Tasks { tasks }),
                            JobEvent::Finished { job } => return Ok(*job),
                            JobEvent::Unknown => {}
                        }
                    }
                    // A connection that lasted was a good one, even if the job had nothing to say.
                    lost_at = lost_at.filter(|_| connected_at.elapsed() < RECONNECT_PAUSE * 10);
                }
                Err(failure) if failure.code == ErrorCode::EngineUnreachable => {}
                Err(failure) if failure.code == ErrorCode::StorageUnavailable => {
                    if failure.retry_after_secs.is_none()
                        || lost_at.is_some_and(|at| at.elapsed() > LONGEST_OUTAGE)
                    {
                        let hint = failure.hint.as_deref().unwrap_or_default();
                        let hint = format!("{hint} Then `gods apply {job_id}` waits for the job's commit.");
                        return Err(failure.hint(hint));
                    }
                }
                Err(failure) if failure.code == ErrorCode::RateLimited => {
                    limit::wait_out(&failure, |message| show(&CliEvent::Activity { message })).await;
                    // The engine is there, so this is no part of an outage.
                    lost_at = None;
                    continue;
                }
                Err(failure) => return Err(failure),
            }
            let lost_at = lost_at.get_or_insert_with(|| {
                show(&CliEvent::Activity { message: "Reconnecting to the engine".into() });
                Instant::now()
            });
            if lost_at.elapsed() > LONGEST_OUTAGE {
                let detail = format!("The engine at {} stopped answering during job {job_id}.", self.url);
                let hint = format!("Once it is back, `gods apply {job_id}` waits for the job's commit.");
                return Err(Failure::new(ErrorCode::EngineUnreachable, detail).hint(hint));
            }
            tokio::time::sleep(RECONNECT_PAUSE).await;
        }
    }
}
