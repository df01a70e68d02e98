use axum::Extension;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;
use pantheon_protocol::{PlanDraft, PlanRequest, PlanReview, PlanReviewRequest};
use pantheon_workflow::Engine;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::auth::User;
use super::extract::JsonBody;
use super::live::respond;
use super::problem::{ApiError, ApiResult};

pub fn routes() -> OpenApiRouter<Engine> {
    OpenApiRouter::new().routes(routes!(plan)).routes(routes!(review_plan))
}

/// Turns requirements into a plan, or asks one question about them.
///
/// With `Accept: text/event-stream`, it keeps the connection alive, then sends one `result` (`PlanDraft`) or one
/// `error` (`Problem`). Closing the connection stops the model.
#[utoipa::path(
    post, path = "/execute/plan", tag = "work", request_body = PlanRequest,
    responses(
        (status = OK, description = "A plan or a question", content((PlanDraft = "application/json"), ("text/event-stream"))),
        ApiError,
    )
)]
async fn plan(
    State(engine): State<Engine>,
    Extension(User(user)): Extension<User>,
    headers: HeaderMap,
    JsonBody(request): JsonBody<PlanRequest>,
) -> ApiResult<Response> {
    respond(&headers, engine.plan(&user, request).await?).await
}

/// Finds the faults in a plan, and which requirements it covers.
///
/// It streams as `/execute/plan` does.
#[utoipa::path(
    post, path = "/execute/plan-review", tag = "work", request_body = PlanReviewRequest,
    responses(
        (status = OK, description = "The review", content((PlanReview = "application/json"), ("text/event-stream"))),
        ApiError,
    )
)]
async fn review_plan(
    State(engine): State<Engine>,
    Extension(User(user)): Extension<User>,
    headers: HeaderMap,
    JsonBody(request): JsonBody<PlanReviewRequest>,
) -> ApiResult<Response> {
    respond(&headers, engine.review_plan(&user, request).await?).await
}
