//! Which tokens exist. A token's own text is never stored.

use crate::{Result, Store, new_id, now};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenState {
    Valid,
    Revoked,
    Unknown,
}

impl Store {
    /// Returns the new token's id.
    pub async fn add_token(&self, owner: &str, admin: bool) -> Result<String> {
        let id = new_id()?;
        sqlx::query("INSERT INTO tokens (id, owner, admin, created_at) VALUES ($1, $2, $3, $4)")
            .bind(&id)
            .bind(owner)
            .bind(i64::from(admin))
            .bind(now())
            .execute(&self.pool)
            .await?;
        Ok(id)
    }

    pub async fn token_state(&self, id: &str, owner: &str) -> Result<TokenState> {
        let revoked_at: Option<Option<i64>> =
            sqlx::query_scalar("SELECT revoked_at FROM tokens WHERE id = $1 AND owner = $2")
                .bind(id)
                .bind(owner)
                .fetch_optional(&self.pool)
                .await?;
        Ok(match revoked_at {
            Some(None) => TokenState::Valid,
            Some(Some(_)) => TokenState::Revoked,
            None => TokenState::Unknown,
        })
    }

    /// Returns how many tokens the user has ever had, all of which are now revoked.
    pub async fn revoke_tokens(&self, owner: &str) -> Result<u64> {
        let update = sqlx::query("UPDATE tokens SET revoked_at = COALESCE(revoked_at, $1) WHERE owner = $2");
        Ok(update.bind(now()).bind(owner).execute(&self.pool).await?.rows_affected())
    }
}
