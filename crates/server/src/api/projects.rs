use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use pantheon_protocol::{ObjectIds, Project, SnapshotRef, limits};
use pantheon_workflow::Engine;
use serde::Deserialize;
use utoipa::IntoParams;

use super::auth::User;
use super::extract::{Body, Id, JsonBody, Query};
use super::problem::{ApiError, ApiResult};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Completes {
    /// The tree that is whole with this pack.
    tree: String,
    /// The commit of that tree.
    parent: Option<String>,
}

/// Makes a place for the uploads of one repository.
#[utoipa::path(post, path = "/projects", tag = "snapshots", responses((status = CREATED, description = "The project", body = Project), ApiError))]
pub async fn create_project(
    State(engine): State<Engine>,
    Extension(User(user)): Extension<User>,
) -> ApiResult<(StatusCode, Json<Project>)> {
    Ok((StatusCode::CREATED, Json(engine.create_project(&user).await?)))
}

/// Says which of these objects the project lacks. Having a tree means having all that is below it.
#[utoipa::path(
    post, path = "/projects/{id}/missing", tag = "snapshots", params(("id" = String, Path)), request_body = ObjectIds,
    responses((status = OK, description = "The objects to upload", body = ObjectIds), ApiError)
)]
pub async fn missing_objects(
    State(engine): State<Engine>,
    Extension(User(user)): Extension<User>,
    Id(id): Id,
    JsonBody(asked): JsonBody<ObjectIds>,
) -> ApiResult<Json<ObjectIds>> {
    Ok(Json(engine.missing_objects(&user, &id, asked).await?))
}

/// Uploads the objects that a snapshot still lacks, as a git pack that is not thin.
#[utoipa::path(
    post, path = "/projects/{id}/packs", tag = "snapshots", params(("id" = String, Path), Completes),
    request_body(content(("application/x-git-packed-objects"))),
    responses((status = NO_CONTENT, description = "The snapshot is whole"), ApiError)
)]
pub async fn upload_pack(
    State(engine): State<Engine>,
    Extension(User(user)): Extension<User>,
    Id(project_id): Id,
    Query(Completes { tree, parent }): Query<Completes>,
    Body(pack): Body<{ limits::PACK_BYTES }>,
) -> ApiResult<StatusCode> {
    engine.upload(&user, &SnapshotRef { project_id, tree, parent }, pack).await?;
    Ok(StatusCode::NO_CONTENT)
}
