use axum::Json;
use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use pantheon_audit::Head;
use pantheon_protocol::Failure;
use pantheon_workflow::Engine;
use serde::Deserialize;
use utoipa::IntoParams;

use super::extract::Query;
use super::problem::{ApiError, ApiResult};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct After {
    /// The number of the last entry that the client has.
    #[serde(default)]
    after: u32,
}

/// The next 1,000 entries of the audit log, as `audit export` prints them. It needs an admin's token.
#[utoipa::path(
    get, path = "/admin/audit", tag = "admin", params(After),
    responses((status = OK, description = "An entry to a line", body = String, content_type = "application/jsonl"), ApiError)
)]
pub async fn entries(
    State(engine): State<Engine>,
    Query(After { after }): Query<After>,
) -> ApiResult<impl IntoResponse> {
    let page = engine.store().audit_entries(after.into()).await.map_err(Failure::from)?;
    let lines: String = page.iter().map(|(_, sealed)| format!("{sealed}\n")).collect();
    Ok(([(header::CONTENT_TYPE, "application/jsonl")], lines))
}

/// The end of the audit log, as `audit head` prints it. It needs an admin's token.
#[utoipa::path(
    get, path = "/admin/audit/head", tag = "admin",
    responses((status = OK, description = "`number`, `hash` and `publicKey`", body = Object), ApiError)
)]
pub async fn head(State(engine): State<Engine>) -> ApiResult<Json<Head>> {
    Ok(Json(engine.store().audit_head().await.map_err(Failure::from)?))
}
