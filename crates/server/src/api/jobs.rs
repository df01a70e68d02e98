use axum::extract::State;
use axum::http::{HeaderMap, header};
use axum::response::IntoResponse;
use axum::response::sse::{KeepAlive, Sse};
use axum::{BoxError, Extension, Json};
use futures_util::StreamExt;
use pantheon_protocol::{CommandKind, Job, JobList, PackRequest};
use pantheon_store::JobQuery;
use pantheon_workflow::Engine;
use serde::Deserialize;
use utoipa::IntoParams;

use super::auth::User;
use super::event;
use super::extract::{Id, JsonBody, Query, header_text, invalid, page_size};
use super::problem::{ApiError, ApiResult};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Page {
    /// Only jobs of this kind.
    kind: Option<CommandKind>,
    /// Only jobs whose commit is still kept, and is on no remote.
    #[serde(default)]
    kept: bool,
    /// The `next` of the page before.
    before: Option<String>,
    /// 20 unless given, and never more than 200.
    limit: Option<u32>,
}

/// The user's jobs, newest first.
#[utoipa::path(get, path = "/jobs", tag = "jobs", params(Page), responses((status = OK, description = "A page", body = JobList), ApiError))]
pub async fn list_jobs(
    State(engine): State<Engine>,
    Extension(User(user)): Extension<User>,
    Query(page): Query<Page>,
) -> ApiResult<Json<JobList>> {
    let limit = page_size(page.limit);
    Ok(Json(
        engine
            .jobs(&user, JobQuery { kind: page.kind, kept: page.kept, before: page.before.as_deref(), limit })
            .await?,
    ))
}

/// One job. Another user's is a 404.
#[utoipa::path(
    get, path = "/jobs/{id}", tag = "jobs", params(("id" = String, Path)),
    responses((status = OK, description = "The job", body = Job), ApiError)
)]
pub async fn get_job(
    State(engine): State<Engine>,
    Extension(User(user)): Extension<User>,
    Id(id): Id,
) -> ApiResult<Json<Job>> {
    Ok(Json(engine.job(&user, &id).await?))
}

/// The job's log, as server-sent `JobEvent`s. It ends after `finished`.
#[utoipa::path(
    get, path = "/jobs/{id}/events", tag = "jobs",
    params(("id" = String, Path), ("Last-Event-ID" = Option<u32>, Header, description = "Send only later events")),
    responses((status = OK, description = "The events", content(("text/event-stream"))), ApiError)
)]
pub async fn job_events(
    State(engine): State<Engine>,
    Extension(User(user)): Extension<User>,
    Id(id): Id,
    headers: HeaderMap,
) -> ApiResult<impl IntoResponse> {
    let after = header_text(&headers, "last-event-id")
        .filter(|last| !last.is_empty())
        .map(str::parse::<u32>)
        .transpose();
    let after = after.map_err(|_| invalid("Last-Event-ID must be the id of an event of this job"))?;
    let events = engine.events(&user, &id, after.unwrap_or(0).into()).await?.map(|entry| {
        let (number, entry) = entry?;
        let data = serde_json::to_value(entry)?;
        Ok::<_, BoxError>(event(data["type"].as_str().unwrap_or_default(), &data)?.id(number.to_string()))
    });
    Ok(Sse::new(events).keep_alive(KeepAlive::default()))
}

/// Asks the job to stop. One that has made its commit goes on to its end.
#[utoipa::path(
    post, path = "/jobs/{id}/cancel", tag = "jobs", params(("id" = String, Path)),
    responses((status = OK, description = "The job, which may still run for a moment", body = Job), ApiError)
)]
pub async fn cancel_job(
    State(engine): State<Engine>,
    Extension(User(user)): Extension<User>,
    Id(id): Id,
) -> ApiResult<Json<Job>> {
    Ok(Json(engine.cancel(&user, &id).await?))
}

/// The job's commit as a git pack, with the history that the client lacks.
#[utoipa::path(
    post, path = "/jobs/{id}/pack", tag = "jobs", params(("id" = String, Path)), request_body = PackRequest,
    responses((status = OK, description = "The pack", content(("application/x-git-packed-objects"))), ApiError)
)]
pub async fn job_pack(
    State(engine): State<Engine>,
    Extension(User(user)): Extension<User>,
    Id(id): Id,
    JsonBody(request): JsonBody<PackRequest>,
) -> ApiResult<impl IntoResponse> {
    Ok((
        [(header::CONTENT_TYPE, "application/x-git-packed-objects")],
        engine.job_pack(&user, &id, &request).await?,
    ))
}
