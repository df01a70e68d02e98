use axum::Extension;
use axum::extract::State;
use axum::response::IntoResponse;
use axum::response::sse::{KeepAlive, Sse};
use futures_util::stream;
use pantheon_protocol::RunRequest;
use pantheon_sandbox::Progress;
use pantheon_workflow::{Engine, RunUpdate};

use super::auth::User;
use super::event;
use super::extract::JsonBody;
use super::problem::{ApiError, ApiResult};

/// Builds and tests a snapshot in the sandbox, or runs one command on it.
///
/// It sends `preparing` (`{"message"}`), `step` (`Step`) and `output` (`RunOutput`) events, then one `result`
/// (`RunResult`) or one `error` (`Problem`). A command that fails is a result. Closing the connection stops the run.
#[utoipa::path(
    post, path = "/execute/run", tag = "work", request_body = RunRequest,
    responses((status = OK, description = "The events", content(("text/event-stream"))), ApiError)
)]
pub async fn run(
    State(engine): State<Engine>,
    Extension(User(user)): Extension<User>,
    JsonBody(request): JsonBody<RunRequest>,
) -> ApiResult<impl IntoResponse> {
    let events = stream::unfold(engine.start_run(&user, request).await?, async |mut running| {
        let next = match running.updates.recv().await? {
            RunUpdate::Progress(Progress::Preparing { message }) => {
                event("preparing", &serde_json::json!({ "message": message }))
            }
            RunUpdate::Progress(Progress::Step(step)) => event("step", &step),
            RunUpdate::Progress(Progress::Output(output)) => event("output", &output),
            RunUpdate::Done(Ok(result)) => event("result", &result),
            RunUpdate::Done(Err(failure)) => {
                event("error", &ApiError::of_job(running.job_id.clone(), failure).0)
            }
        };
        Some((next, running))
    });
    Ok(Sse::new(events).keep_alive(KeepAlive::default()))
}
