//! What a user has pinned to a project's context, or dropped from it.

use pantheon_protocol::ContextChoices;

use crate::db::sql;
use crate::{Result, Store};

impl Store {
    /// `None` if the user has no such project.
    pub async fn context_choices(&self, owner: &str, project_id: &str) -> Result<Option<ContextChoices>> {
        let select = sql("SELECT context_choices FROM projects WHERE id = $1 AND owner = $2");
        let json: Option<String> = select.bind(project_id).bind(owner).optional(self.db.quick()).await?;
        Ok(json.map(|json| serde_json::from_str(&json)).transpose()?)
    }

    /// Returns whether the user has such a project.
    pub async fn choose_context(
        &self,
        owner: &str,
        project_id: &str,
        choices: &ContextChoices,
    ) -> Result<bool> {
        let update = sql("UPDATE projects SET context_choices = $3 WHERE id = $1 AND owner = $2");
        let update = update.bind(project_id).bind(owner).bind(serde_json::to_string(choices)?);
        Ok(update.execute(&self.db).await? > 0)
    }
}
