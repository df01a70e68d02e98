use axum::extract::State;
use axum::{Extension, Json};
use pantheon_protocol::{Failure, Usage, UsageList};
use pantheon_workflow::Engine;
use serde::Deserialize;
use utoipa::IntoParams;

use super::auth::User;
use super::extract::Query;
use super::problem::{ApiError, ApiResult};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Period {
    /// Such as `2026-12`. Default: the current month, in UTC.
    month: Option<String>,
}

/// What the user has spent in a month, and may spend.
#[utoipa::path(get, path = "/usage", tag = "usage", params(Period), responses((status = OK, description = "The month", body = Usage), ApiError))]
pub async fn own_usage(
    State(engine): State<Engine>,
    Extension(User(user)): Extension<User>,
    Query(Period { month }): Query<Period>,
) -> ApiResult<Json<Usage>> {
    let usage = engine.gateway().usage(Some(&user), month.as_deref()).await?.pop();
    Ok(Json(usage.ok_or_else(|| Failure::internal("The user has no usage."))?))
}

/// The same for everyone. It needs an admin's token.
#[utoipa::path(get, path = "/admin/usage", tag = "admin", params(Period), responses((status = OK, description = "The month", body = UsageList), ApiError))]
pub async fn all_usage(
    State(engine): State<Engine>,
    Query(Period { month }): Query<Period>,
) -> ApiResult<Json<UsageList>> {
    Ok(Json(UsageList { users: engine.gateway().usage(None, month.as_deref()).await? }))
}
