//! Answers with a live job: as it happens, or at its end.

use axum::Json;
use axum::http::HeaderMap;
use axum::response::sse::{KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use pantheon_protocol::{EditDelta, Failure};
use pantheon_workflow::{Live, Update};
use serde::Serialize;

use super::event;
use super::extract::header_lists;
use super::problem::{ApiError, ApiResult};

const UPDATES_AT_ONCE: usize = 64;

pub async fn respond<T: Serialize + Send + 'static>(
    headers: &HeaderMap,
    live: Live<T>,
) -> ApiResult<Response> {
    if header_lists(headers, "accept", "text/event-stream") {
        Ok(stream_updates(live))
    } else {
        Ok(Json(wait_for_result(live).await?).into_response())
    }
}

async fn wait_for_result<T>(Live { job_id, mut updates }: Live<T>) -> ApiResult<T> {
    while let Some(update) = updates.recv().await {
        if let Update::Done(result) = update {
            return result.map_err(|failure| ApiError::of_job(job_id, failure));
        }
    }
    Err(ApiError::of_job(job_id, Failure::internal("The job ended without a result.")))
}

fn stream_updates<T: Serialize + Send + 'static>(Live { job_id, mut updates }: Live<T>) -> Response {
    let updates = stream::poll_fn(move |task| updates.poll_recv(task));
    let updates = updates.ready_chunks(UPDATES_AT_ONCE).flat_map(|ready| stream::iter(join_deltas(ready)));
    let events = updates.map(move |update| match update {
        Update::Context(context) => event("context", &context),
        Update::Delta(text) => event("delta", &EditDelta { text }),
        Update::Reset => event("reset", &serde_json::json!({})),
        Update::Done(Ok(result)) => event("result", &result),
        Update::Done(Err(failure)) => event("error", &ApiError::of_job(job_id.clone(), failure).0),
    });
    Sse::new(events).keep_alive(KeepAlive::default()).into_response()
}

/// Each event costs the client a redraw.
fn join_deltas<T>(mut updates: Vec<Update<T>>) -> Vec<Update<T>> {
    updates.dedup_by(|later, earlier| match (earlier, later) {
        (Update::Delta(text), Update::Delta(more)) => {
            text.push_str(more);
            true
        }
        _ => false,
    });
    updates
}
