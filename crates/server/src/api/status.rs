use axum::extract::State;
use axum::{Extension, Json};
use pantheon_protocol::{Check, CommandList, EngineStatus, Health};
use pantheon_workflow::Engine;

use super::auth::User;
use super::problem::{ApiError, ApiResult};

/// Whether the engine is up. It needs no token.
#[utoipa::path(get, path = "/healthz", tag = "engine", security(()), responses((status = OK, description = "It is", body = Health)))]
pub async fn health() -> Json<Health> {
    Json(Health { status: "ok".to_owned() })
}

/// What works and what does not, as far as can be told at once.
#[utoipa::path(get, path = "/status", tag = "engine", responses((status = OK, description = "The state", body = EngineStatus), ApiError))]
pub async fn status(
    State(engine): State<Engine>,
    Extension(User(user)): Extension<User>,
) -> ApiResult<Json<EngineStatus>> {
    describe(&engine, user, engine.checks().await).await
}

/// The same, after trying the model key and the user's remotes. It can take 30 seconds.
#[utoipa::path(get, path = "/diagnosis", tag = "engine", responses((status = OK, description = "The state", body = EngineStatus), ApiError))]
pub async fn diagnosis(
    State(engine): State<Engine>,
    Extension(User(user)): Extension<User>,
) -> ApiResult<Json<EngineStatus>> {
    let checks = engine.diagnose(Some(&user)).await?;
    describe(&engine, user, checks).await
}

/// The commands that can be run. Their prompts are never shown.
#[utoipa::path(get, path = "/commands", tag = "engine", responses((status = OK, description = "The commands", body = CommandList), ApiError))]
pub async fn commands(State(engine): State<Engine>) -> Json<CommandList> {
    Json(CommandList { commands: engine.commands() })
}

async fn describe(engine: &Engine, user: String, checks: Vec<Check>) -> ApiResult<Json<EngineStatus>> {
    let (version, identity) = (env!("CARGO_PKG_VERSION").to_owned(), engine.identity(&user).await?);
    Ok(Json(EngineStatus { version, user, identity, model: engine.model(), checks }))
}
