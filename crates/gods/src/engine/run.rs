//! A run in the sandbox, which lasts as long as its connection.

use futures_util::StreamExt;
use pantheon_protocol::{
    Check, CheckState, ErrorCode, Failure, Problem, RunOutput, RunRequest, RunResult, Step,
};
use reqwest::header::ACCEPT;
use serde::Deserialize;
use sse_stream::SseByteStream;

use super::Engine;
use super::events::LONGEST_SILENCE;
use super::transport::{self, decode};
use crate::Result;

pub enum RunEvent {
    Preparing(String),
    Step(Step),
    Output(RunOutput),
}

#[derive(Deserialize)]
struct Preparing {
    message: String,
}

impl Engine {
    /// Spares the upload for a run that cannot be made.
    pub async fn require_sandbox(&self) -> Result<()> {
        // The next request meets any other fault too.
        let checks = self.status().await.map(|status| status.checks).unwrap_or_default();
        match checks.into_iter().find(|check| check.name == "sandbox" && check.state != CheckState::Ok) {
            Some(Check { detail, hint, .. }) => {
                Err(Failure { hint, ..Failure::new(ErrorCode::SandboxUnavailable, detail) })
            }
            None => Ok(()),
        }
    }

    /// A command that fails is a result too. Dropping the future stops the run.
    pub async fn run(&self, request: &RunRequest, mut show: impl FnMut(RunEvent)) -> Result<RunResult> {
        let client =
            self.client_builder().read_timeout(LONGEST_SILENCE).build().map_err(Failure::internal)?;
        let post = self.signed(client.post(self.address(&["execute", "run"])));
        let response = transport::send(post.header(ACCEPT, "text/event-stream").json(request)).await?;
        let mut stream = std::pin::pin!(SseByteStream::new(response.bytes_stream()));
        while let Some(Ok(event)) = stream.next().await {
            let data = event.data.as_deref().unwrap_or_default().as_bytes();
            match event.event.as_deref() {
                Some("preparing") => show(RunEvent::Preparing(decode::<Preparing>(data)?.message)),
                Some("step") => show(RunEvent::Step(decode(data)?)),
                Some("output") => show(RunEvent::Output(decode(data)?)),
                Some("result") => return decode(data),
                Some("error") => return Err(decode::<Problem>(data)?.failure),
                _ => {}
            }
        }
        let detail = format!("The connection to the engine at {} broke, which stopped the run.", self.url);
        Err(Failure::new(ErrorCode::EngineUnreachable, detail).hint("Run it again once the engine answers."))
    }
}
