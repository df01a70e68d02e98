use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// One user's uploads from one repository.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Project {
    pub project_id: String,
}

/// Git object ids, in hex.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct ObjectIds {
    pub objects: Vec<String>,
}

/// An uploaded tree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SnapshotRef {
    pub project_id: String,
    pub tree: String,
    /// The uploaded commit of that tree, which becomes the result's parent. Its history is not needed.
    pub parent: Option<String>,
}
