use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use axum::{Extension, Json};
use pantheon_protocol::{Completion, CompletionRequest, Decision, EditRequest, EditResult};
use pantheon_workflow::Engine;

use super::auth::User;
use super::extract::{Id, JsonBody};
use super::live::respond;
use super::problem::{ApiError, ApiResult};

/// Proposes a new version of a selection.
///
/// With `Accept: text/event-stream`, it sends `delta` events (`EditDelta`; a `reset` discards those so far),
/// then one `result` (`EditResult`) or one `error` (`Problem`). Closing the connection stops the model.
#[utoipa::path(
    post, path = "/execute/interactive-diff", tag = "work", request_body = EditRequest,
    responses(
        (status = OK, description = "The proposal", content((EditResult = "application/json"), ("text/event-stream"))),
        ApiError,
    )
)]
pub async fn interactive_diff(
    State(engine): State<Engine>,
    Extension(User(user)): Extension<User>,
    headers: HeaderMap,
    JsonBody(request): JsonBody<EditRequest>,
) -> ApiResult<Response> {
    respond(&headers, engine.start_edit(&user, request).await?).await
}

/// Suggests the text that belongs at the cursor. Closing the connection stops the model.
#[utoipa::path(
    post, path = "/execute/complete", tag = "work", request_body = CompletionRequest,
    responses((status = OK, description = "The text", body = Completion), ApiError)
)]
pub async fn complete(
    State(engine): State<Engine>,
    Extension(User(user)): Extension<User>,
    JsonBody(request): JsonBody<CompletionRequest>,
) -> ApiResult<Json<Completion>> {
    Ok(Json(engine.complete(&user, request).await?))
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
