//! The HTTP API. Each handler's declaration gives both its route and its OpenAPI entry.

mod audit;
mod auth;
mod context;
mod door;
mod edits;
mod extract;
mod flows;
mod git;
mod jobs;
mod knowledge;
mod live;
mod monitor;
mod observe;
mod plans;
mod probe;
mod problem;
mod projects;
mod questions;
mod revision;
mod runs;
mod search;
mod status;
mod usage;

use std::sync::Arc;

use axum::middleware::{from_fn, from_fn_with_state};
use axum::response::IntoResponse;
use axum::response::sse::Event;
use axum::{Extension, Router};
use pantheon_protocol::{
    CliEvent, EditDelta, EditorRequest, ErrorCode, Failure, IndexReport, JobEvent, Problem, RunOutput,
    RunResult,
};
use pantheon_workflow::Engine;
use serde::Serialize;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::trace::TraceLayer;
use utoipa::OpenApi;
use utoipa::openapi::security::{HttpAuthScheme, HttpBuilder, SecurityScheme};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub use self::door::Door;
pub use self::extract::header_text;
pub use self::monitor::Monitor;
use self::problem::ApiError;
pub use self::problem::status_of;

#[derive(OpenApi)]
#[openapi(
    info(title = "Pantheon engine", description = "Every error is an RFC 9457 problem document."),
    // Events and the lines of `gods --events` are in no route's JSON body.
    components(schemas(Problem, EditDelta, JobEvent, CliEvent, EditorRequest, RunOutput, RunResult, IndexReport)),
    security(("token" = []))
)]
struct Description;

pub fn router(engine: Engine, door: Door, monitor: Arc<Monitor>) -> Router {
    let guarded = Router::from(guarded_routes())
        .fallback(async || ApiError::from(Failure::new(ErrorCode::NotFound, "There is no such route.")))
        .method_not_allowed_fallback(wrong_method)
        .layer(from_fn(revision::require_compatible))
        .layer(from_fn_with_state(door.clone(), auth::require_token));
    Router::from(open_routes())
        .method_not_allowed_fallback(wrong_method)
        .layer(Extension(monitor))
        .merge(git::router(door))
        .merge(guarded)
        .layer(CatchPanicLayer::custom(|_| {
            ApiError::from(Failure::internal("The engine hit a bug. Its log has the details."))
                .into_response()
        }))
        .layer(TraceLayer::new_for_http().on_failure(()))
        .layer(from_fn(observe::observe))
        .with_state(engine)
}

/// The OpenAPI document, as JSON.
pub fn description() -> String {
    let mut document = OpenApiRouter::with_openapi(Description::openapi())
        .merge(open_routes())
        .merge(guarded_routes())
        .into_openapi();
    document.info.license = None;
    let bearer = HttpBuilder::new().scheme(HttpAuthScheme::Bearer).bearer_format("JWT").build();
    document.components.get_or_insert_default().add_security_scheme("token", SecurityScheme::Http(bearer));
    document.to_pretty_json().unwrap_or_else(|error| unreachable!("the description is plain data: {error}"))
}

/// `/metrics` checks its token itself.
fn open_routes() -> OpenApiRouter<Engine> {
    OpenApiRouter::new()
        .routes(routes!(status::health))
        .routes(routes!(monitor::ready))
        .routes(routes!(monitor::metrics))
}

fn guarded_routes() -> OpenApiRouter<Engine> {
    OpenApiRouter::new()
        .routes(routes!(status::status))
        .routes(routes!(status::diagnosis))
        .routes(routes!(status::commands))
        .routes(routes!(edits::interactive_diff))
        .routes(routes!(edits::decide))
        .routes(routes!(edits::complete))
        .routes(routes!(questions::ask))
        .routes(routes!(questions::list_conversations))
        .routes(routes!(questions::get_conversation, questions::delete_conversation))
        .routes(routes!(context::preview_context))
        .routes(routes!(context::context_choices, context::choose_context))
        .routes(routes!(flows::open_pull_request))
        .routes(routes!(flows::git_flow))
        .routes(routes!(flows::build))
        .routes(routes!(flows::allow_secrets))
        .routes(routes!(flows::inspect_remote))
        .routes(routes!(runs::run))
        .routes(routes!(jobs::list_jobs))
        .routes(routes!(jobs::get_job))
        .routes(routes!(jobs::job_events))
        .routes(routes!(jobs::cancel_job))
        .routes(routes!(jobs::job_pack))
        .routes(routes!(projects::create_project))
        .routes(routes!(projects::missing_objects))
        .routes(routes!(projects::upload_pack))
        .routes(routes!(search::search))
        .routes(routes!(search::index))
        .routes(routes!(usage::own_usage))
        .merge(plans::routes())
        .merge(knowledge::routes())
        .merge(admin_routes())
}

fn admin_routes() -> OpenApiRouter<Engine> {
    OpenApiRouter::new()
        .routes(routes!(usage::all_usage))
        .routes(routes!(audit::entries))
        .routes(routes!(audit::head))
        .route_layer(from_fn(auth::require_admin))
}

async fn wrong_method() -> ApiError {
    Failure::new(ErrorCode::MethodNotAllowed, "This route does not take that method.")
        .hint("The Allow header names those that it takes.")
        .into()
}

fn event(name: &str, data: &impl Serialize) -> Result<Event, axum::Error> {
    Event::default().event(name).json_data(data)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_committed_description_is_current() {
        let committed =
            std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/openapi.json")).unwrap();
        assert!(
            committed.trim_end() == super::description(),
            "docs/openapi.json is stale: run `cargo xtask codegen`"
        );
    }
}
