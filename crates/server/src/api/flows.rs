use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use pantheon_protocol::{
    Allowance, BuildRequest, FlowRequest, Job, JobAccepted, PullRequest, PullRequestDraft, RemoteQuery,
    RemoteState,
};
use pantheon_workflow::Engine;

use super::auth::User;
use super::extract::{Id, JsonBody, header_lists, invalid};
use super::problem::{ApiError, ApiResult};

const LONGEST_KEY: usize = 255;

/// Runs a flow, which ends in one commit.
///
/// The job goes on if the connection closes.
#[utoipa::path(
    post, path = "/execute/git-flow", tag = "work", request_body = FlowRequest,
    params(
        ("Prefer" = Option<String>, Header, description = "`respond-async` answers at once, with 202"),
        ("Idempotency-Key" = Option<String>, Header, description = "The same request with the same key is the same job"),
    ),
    responses(
        (status = OK, description = "The job succeeded or changed nothing", body = Job),
        (status = ACCEPTED, description = "The job is queued", body = JobAccepted),
        ApiError,
    )
)]
pub async fn git_flow(
    State(engine): State<Engine>,
    Extension(User(user)): Extension<User>,
    headers: HeaderMap,
    JsonBody(request): JsonBody<FlowRequest>,
) -> ApiResult<Response> {
    let job_id = engine.submit_flow(&user, request, idempotency_key(&headers)?).await?;
    answer(&engine, &user, &headers, job_id).await
}

/// Runs a plan, with a commit for each task.
///
/// The job goes on if the connection closes, and after the engine has restarted. It fails with `tasks_failed` unless
/// every task is done; its `tasks` and its events say how each stands.
#[utoipa::path(
    post, path = "/execute/build", tag = "work", request_body = BuildRequest,
    params(
        ("Prefer" = Option<String>, Header, description = "`respond-async` answers at once, with 202"),
        ("Idempotency-Key" = Option<String>, Header, description = "The same request with the same key is the same job"),
    ),
    responses(
        (status = OK, description = "Every task is done", body = Job),
        (status = ACCEPTED, description = "The job is queued", body = JobAccepted),
        ApiError,
    )
)]
pub async fn build(
    State(engine): State<Engine>,
    Extension(User(user)): Extension<User>,
    headers: HeaderMap,
    JsonBody(request): JsonBody<BuildRequest>,
) -> ApiResult<Response> {
    let job_id = engine.submit_build(&user, request, idempotency_key(&headers)?).await?;
    answer(&engine, &user, &headers, job_id).await
}

/// Pushes the commit of a job that failed with `secret_found`, as a new job that needs no model.
///
/// The values that were found are audited, and pass from now on for this user and repository. Asking again gives the
/// same job, unless that could not push.
#[utoipa::path(
    post, path = "/jobs/{id}/allow", tag = "work", request_body = Allowance,
    params(("id" = String, Path), ("Prefer" = Option<String>, Header, description = "`respond-async` answers at once, with 202")),
    responses(
        (status = OK, description = "The new job succeeded", body = Job),
        (status = ACCEPTED, description = "The new job is queued", body = JobAccepted),
        ApiError,
    )
)]
pub async fn allow_secrets(
    State(engine): State<Engine>,
    Extension(User(user)): Extension<User>,
    Id(id): Id,
    headers: HeaderMap,
    JsonBody(Allowance { reason }): JsonBody<Allowance>,
) -> ApiResult<Response> {
    let job_id = engine.allow_secrets(&user, &id, &reason).await?;
    answer(&engine, &user, &headers, job_id).await
}

async fn answer(engine: &Engine, user: &str, headers: &HeaderMap, job_id: String) -> ApiResult<Response> {
    tracing::info!(target: "access", job = job_id, user, "Queued");
    if header_lists(headers, "prefer", "respond-async") {
        let location = [(header::LOCATION, format!("/jobs/{job_id}"))];
        return Ok((StatusCode::ACCEPTED, location, Json(JobAccepted { job_id })).into_response());
    }
    match engine.wait_for_job(user, &job_id).await {
        Ok(Job { error: Some(failure), .. }) | Err(failure) => Err(ApiError::of_job(job_id, failure)),
        Ok(job) => Ok(Json(job).into_response()),
    }
}

/// Says how a branch stands on a remote.
#[utoipa::path(
    post, path = "/remotes/inspect", tag = "work", request_body = RemoteQuery,
    responses((status = OK, description = "The branch", body = RemoteState), ApiError)
)]
pub async fn inspect_remote(
    State(engine): State<Engine>,
    Extension(User(user)): Extension<User>,
    JsonBody(query): JsonBody<RemoteQuery>,
) -> ApiResult<Json<RemoteState>> {
    Ok(Json(engine.inspect_remote(&user, &query).await?))
}

/// Opens a pull request for a branch that is on the remote, or returns the one that is open.
#[utoipa::path(
    post, path = "/remotes/pull-requests", tag = "work", request_body = PullRequestDraft,
    responses((status = OK, description = "The pull request", body = PullRequest), ApiError)
)]
pub async fn open_pull_request(
    State(engine): State<Engine>,
    Extension(User(user)): Extension<User>,
    JsonBody(draft): JsonBody<PullRequestDraft>,
) -> ApiResult<Json<PullRequest>> {
    Ok(Json(engine.open_pull_request(&user, draft).await?))
}

fn idempotency_key(headers: &HeaderMap) -> ApiResult<Option<&str>> {
    let Some(value) = headers.get("idempotency-key") else { return Ok(None) };
    let key = value.to_str().ok().filter(|key| (1..=LONGEST_KEY).contains(&key.len()));
    key.map(Some)
        .ok_or_else(|| invalid(&format!("An Idempotency-Key must be 1 to {LONGEST_KEY} ASCII characters")))
}
