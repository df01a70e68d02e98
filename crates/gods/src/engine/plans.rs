//! Plans that a model writes or reviews.

use futures_util::StreamExt;
use pantheon_protocol::{ErrorCode, Failure, PlanDraft, PlanRequest, PlanReview, PlanReviewRequest, Problem};
use reqwest::header::ACCEPT;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sse_stream::SseByteStream;

use super::Engine;
use super::events::LONGEST_SILENCE;
use super::transport::{decode, send};
use crate::Result;

impl Engine {
    pub async fn plan(&self, request: &PlanRequest) -> Result<PlanDraft> {
        self.consult("plan", request).await
    }

    pub async fn review_plan(&self, request: &PlanReviewRequest) -> Result<PlanReview> {
        self.consult("plan-review", request).await
    }

    /// As a stream, since a proxy would close a connection that is silent for minutes. Dropping it stops the model.
    async fn consult<T: DeserializeOwned>(&self, route: &str, request: &impl Serialize) -> Result<T> {
        let client =
            self.client_builder().read_timeout(LONGEST_SILENCE).build().map_err(Failure::internal)?;
        let post = self.signed(client.post(self.address(&["execute", route])));
        let response = send(post.header(ACCEPT, "text/event-stream").json(request)).await?;
        let mut events = std::pin::pin!(SseByteStream::new(response.bytes_stream()));
        while let Some(Ok(event)) = events.next().await {
            let data = event.data.as_deref().unwrap_or_default().as_bytes();
            match event.event.as_deref() {
                Some("result") => return decode(data),
                Some("error") => return Err(decode::<Problem>(data)?.failure),
                _ => {}
            }
        }
        let detail = format!("The connection to the engine at {} broke, which stopped the model.", self.url);
        Err(Failure::new(ErrorCode::EngineUnreachable, detail).hint("Try again once the engine answers."))
    }
}
