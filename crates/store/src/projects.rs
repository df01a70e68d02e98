//! Users' uploads, by project.

use crate::db::sql;
use crate::{Result, Store, new_id, now};

pub struct Upload {
    pub id: String,
    pub bytes: usize,
}

impl Store {
    pub async fn create_project(&self, owner: &str) -> Result<String> {
        let id = new_id()?;
        let insert = sql("INSERT INTO projects (id, owner, created_at, used_at) VALUES ($1, $2, $3, $3)");
        insert.bind(&id).bind(owner).bind(now()).execute(&self.db).await?;
        Ok(id)
    }

    pub async fn owns_project(&self, owner: &str, id: &str) -> Result<bool> {
        let select = sql("SELECT id FROM projects WHERE id = $1 AND owner = $2");
        select.bind(id).bind(owner).finds_a_row(self.db.quick()).await
    }

    pub async fn add_upload(&self, project_id: &str, pack: Vec<u8>) -> Result<()> {
        self.replace_uploads(project_id, &[], pack).await
    }

    /// Puts one pack in place of these uploads, whose objects it must hold. If another engine has been quicker,
    /// nothing changes.
    pub async fn replace_uploads(&self, project_id: &str, ids: &[String], pack: Vec<u8>) -> Result<()> {
        let mut transaction = self.db.begin().await?;
        let insert = sql("INSERT INTO uploads (id, project_id, created_at, pack) VALUES ($1, $2, $3, $4)");
        insert.bind(new_id()?).bind(project_id).bind(now()).bind(pack).execute(&mut transaction).await?;
        for id in ids {
            let delete = sql("DELETE FROM uploads WHERE id = $1 AND project_id = $2");
            if delete.bind(id).bind(project_id).execute(&mut transaction).await? == 0 {
                return Ok(());
            }
        }
        transaction.commit().await
    }

    /// A project's uploads, oldest first.
    pub async fn uploads(&self, project_id: &str) -> Result<Vec<Upload>> {
        let select = sql(
            "SELECT id, CAST(length(pack) AS BIGINT) FROM uploads WHERE project_id = $1 ORDER BY created_at",
        );
        let rows: Vec<(String, i64)> = select.bind(project_id).all(&self.db).await?;
        Ok(rows
            .into_iter()
            .map(|(id, bytes)| Upload { id, bytes: bytes.try_into().unwrap_or_default() })
            .collect())
    }

    pub async fn upload(&self, id: &str) -> Result<Vec<u8>> {
        sql("SELECT pack FROM uploads WHERE id = $1").bind(id).one(&self.db).await
    }
}
