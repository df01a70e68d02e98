//! Values that all engines on a database must agree on.

use std::sync::Arc;

use crate::db::sql;
use crate::{AuditKey, Result, Store};

impl Store {
    /// For an audit key that is itself kept in the database.
    #[must_use]
    pub fn with_audit_key(self, audit_key: AuditKey) -> Self {
        Self { audit_key: Arc::new(audit_key), ..self }
    }

    pub async fn shared_value(&self, name: &str) -> Result<Option<String>> {
        sql("SELECT value FROM installation WHERE name = $1").bind(name).optional(&self.db).await
    }

    /// Of several engines that offer a value at once, all get the first one's.
    pub async fn agree_on(&self, name: &str, offer: &str) -> Result<String> {
        let upsert = sql("INSERT INTO installation (name, value) VALUES ($1, $2)
                          ON CONFLICT (name) DO UPDATE SET name = excluded.name RETURNING value");
        let mut transaction = self.db.begin().await?;
        let value = upsert.bind(name).bind(offer).one(&mut transaction).await?;
        transaction.commit().await?;
        Ok(value)
    }

    pub async fn set_shared_value(&self, name: &str, value: &str) -> Result<()> {
        let upsert = sql("INSERT INTO installation (name, value) VALUES ($1, $2)
                          ON CONFLICT (name) DO UPDATE SET value = excluded.value");
        upsert.bind(name).bind(value).execute(&self.db).await.map(drop)
    }
}
