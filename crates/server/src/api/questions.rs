use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use axum::{Extension, Json};
use pantheon_protocol::{Answer, AskRequest, Conversation, ConversationList};
use pantheon_store::ConversationQuery;
use pantheon_workflow::Engine;
use serde::Deserialize;
use utoipa::IntoParams;

use super::auth::User;
use super::extract::{Id, JsonBody, Query, page_size};
use super::live::respond;
use super::problem::{ApiError, ApiResult};

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase")]
#[into_params(parameter_in = Query)]
pub struct Page {
    /// Only those that began in this project.
    project_id: Option<String>,
    /// The `next` of the page before.
    before: Option<String>,
    /// 20 unless given, and never more than 200.
    limit: Option<u32>,
}

/// Answers a question about a working tree, a change or attached text.
///
/// With `Accept: text/event-stream`, it sends `context` (`Context`) and `delta` events (`EditDelta`; a `reset` discards
/// those so far), then one `result` (`Answer`) or one `error` (`Problem`). Closing the connection stops the model.
#[utoipa::path(
    post, path = "/execute/ask", tag = "work", request_body = AskRequest,
    responses(
        (status = OK, description = "The answer", content((Answer = "application/json"), ("text/event-stream"))),
        ApiError,
    )
)]
pub async fn ask(
    State(engine): State<Engine>,
    Extension(User(user)): Extension<User>,
    headers: HeaderMap,
    JsonBody(request): JsonBody<AskRequest>,
) -> ApiResult<Response> {
    respond(&headers, engine.ask(&user, request).await?).await
}

/// The user's conversations, the latest first.
#[utoipa::path(
    get, path = "/conversations", tag = "conversations", params(Page),
    responses((status = OK, description = "A page", body = ConversationList), ApiError)
)]
pub async fn list_conversations(
    State(engine): State<Engine>,
    Extension(User(user)): Extension<User>,
    Query(page): Query<Page>,
) -> ApiResult<Json<ConversationList>> {
    let (project_id, before) = (page.project_id.as_deref(), page.before.as_deref());
    Ok(Json(
        engine
            .conversations(&user, ConversationQuery { project_id, before, limit: page_size(page.limit) })
            .await?,
    ))
}

/// One conversation. Another user's is a 404.
#[utoipa::path(
    get, path = "/conversations/{id}", tag = "conversations", params(("id" = String, Path)),
    responses((status = OK, description = "The conversation", body = Conversation), ApiError)
)]
pub async fn get_conversation(
    State(engine): State<Engine>,
    Extension(User(user)): Extension<User>,
    Id(id): Id,
) -> ApiResult<Json<Conversation>> {
    Ok(Json(engine.conversation(&user, &id).await?))
}

/// Deletes a conversation with its turns and its summary.
#[utoipa::path(
    delete, path = "/conversations/{id}", tag = "conversations", params(("id" = String, Path)),
    responses((status = NO_CONTENT, description = "It is gone"), ApiError)
)]
pub async fn delete_conversation(
    State(engine): State<Engine>,
    Extension(User(user)): Extension<User>,
    Id(id): Id,
) -> ApiResult<StatusCode> {
    engine.delete_conversation(&user, &id).await?;
    Ok(StatusCode::NO_CONTENT)
}
