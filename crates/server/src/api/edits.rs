use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::sse::{KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use futures_util::stream;
use pantheon_protocol::{Decision, EditDelta, EditRequest, EditResult, Failure};
use pantheon_workflow::{Edit, EditUpdate, Engine};

use super::auth::User;
use super::event;
use super::extract::{Id, JsonBody, header_lists};
use super::problem::{ApiError, ApiResult};

/// Proposes a new version of a selection.
///
/// With `Accept: text/event-stream`, it sends `delta` events (`EditDelta`; a `reset` discards those so far),
/// then one `result` (`EditResult`) or one `error` (`Problem`). Closing the connection stops the model.
#[utoipa::path(
    post, path = "/execute/interactive-diff", tag = "work", request_body = EditRequest,
    responses(
        (status = OK, description = "The proposal", content((EditResult = "application/json"), (String = "text/event-stream"))),
        ApiError,
    )
)]
pub async fn interactive_diff(
    State(engine): State<Engine>,
    Extension(User(user)): Extension<User>,
    headers: HeaderMap,
    JsonBody(request): JsonBody<EditRequest>,
) -> ApiResult<Response> {
    let edit = engine.start_edit(&user, request).await?;
    if header_lists(&headers, "accept", "text/event-stream") {
        Ok(stream_updates(edit))
    } else {
        Ok(Json(wait_for_result(edit).await?).into_response())
    }
}

/// Records what the user did with a proposal, for the audit log.
#[utoipa::path(
    post, path = "/jobs/{id}/decision", tag = "work", params(("id" = String, Path)), request_body = Decision,
    responses((status = NO_CONTENT, description = "It is recorded"), ApiError)
)]
pub async fn decide(
    State(engine): State<Engine>,
    Extension(User(user)): Extension<User>,
    Id(id): Id,
    JsonBody(Decision { verdict }): JsonBody<Decision>,
) -> ApiResult<StatusCode> {
    engine.decide(&user, &id, verdict).await?;
    Ok(StatusCode::NO_CONTENT)
}

async fn wait_for_result(Edit { job_id, mut updates }: Edit) -> ApiResult<EditResult> {
    while let Some(update) = updates.recv().await {
        if let EditUpdate::Done(result) = update {
            return result.map_err(|failure| ApiError::of_job(job_id, failure));
        }
    }
    Err(ApiError::of_job(job_id, Failure::internal("The edit ended without a result.")))
}

fn stream_updates(edit: Edit) -> Response {
    let events = stream::unfold(edit, async |mut edit| {
        let next = match edit.updates.recv().await? {
            EditUpdate::Delta(text) => event("delta", &EditDelta { text }),
            EditUpdate::Reset => event("reset", &serde_json::json!({})),
            EditUpdate::Done(Ok(result)) => event("result", &result),
            EditUpdate::Done(Err(failure)) => {
                event("error", &ApiError::of_job(edit.job_id.clone(), failure).0)
            }
        };
        Some((next, edit))
    });
    Sse::new(events).keep_alive(KeepAlive::default()).into_response()
}
