use axum::extract::State;
use axum::{Extension, Json};
use pantheon_protocol::{CommandList, EngineStatus, Health};
use pantheon_workflow::Engine;

use super::auth::User;
use super::problem::ApiError;

/// Whether the engine is up. It needs no token.
#[utoipa::path(get, path = "/healthz", tag = "engine", security(()), responses((status = OK, description = "It is", body = Health)))]
pub async fn health() -> Json<Health> {
    Json(Health { status: "ok".to_owned() })
}

/// What works and what does not.
#[utoipa::path(get, path = "/status", tag = "engine", responses((status = OK, description = "The state", body = EngineStatus), ApiError))]
pub async fn status(
    State(engine): State<Engine>,
    Extension(User(user)): Extension<User>,
) -> Json<EngineStatus> {
    Json(EngineStatus {
        version: env!("CARGO_PKG_VERSION").to_owned(),
        user,
        model: engine.model(),
        checks: engine.checks().await,
    })
}

/// The commands that can be run. Their prompts are never shown.
#[utoipa::path(get, path = "/commands", tag = "engine", responses((status = OK, description = "The commands", body = CommandList), ApiError))]
pub async fn commands(State(engine): State<Engine>) -> Json<CommandList> {
    Json(CommandList { commands: engine.commands() })
}
