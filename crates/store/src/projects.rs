//! Users' uploads, by project.

use crate::{Result, Store, new_id, now};

impl Store {
    pub async fn create_project(&self, owner: &str) -> Result<String> {
        let id = new_id()?;
        let insert = sqlx::query("INSERT INTO projects (id, owner, created_at) VALUES ($1, $2, $3)");
        insert.bind(&id).bind(owner).bind(now()).execute(&self.pool).await?;
        Ok(id)
    }

    pub async fn owns_project(&self, owner: &str, id: &str) -> Result<bool> {
        let select = sqlx::query("SELECT id FROM projects WHERE id = $1 AND owner = $2");
        Ok(select.bind(id).bind(owner).fetch_optional(&self.pool).await?.is_some())
    }

    pub async fn add_upload(&self, project_id: &str, pack: Vec<u8>) -> Result<()> {
        let insert =
            sqlx::query("INSERT INTO uploads (id, project_id, created_at, pack) VALUES ($1, $2, $3, $4)");
        insert.bind(new_id()?).bind(project_id).bind(now()).bind(pack).execute(&self.pool).await?;
        Ok(())
    }

    /// The ids of a project's uploads, oldest first.
    pub async fn uploads(&self, project_id: &str) -> Result<Vec<String>> {
        let select = sqlx::query_scalar("SELECT id FROM uploads WHERE project_id = $1 ORDER BY created_at");
        Ok(select.bind(project_id).fetch_all(&self.pool).await?)
    }

    pub async fn upload(&self, id: &str) -> Result<Vec<u8>> {
        Ok(sqlx::query_scalar("SELECT pack FROM uploads WHERE id = $1")
            .bind(id)
            .fetch_one(&self.pool)
            .await?)
    }
}
