//! What an admin has said about a user. A user of whom nothing was said has the defaults.

use pantheon_protocol::Author;

use crate::{Result, Store};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Profile {
    pub full_name: Option<String>,
    pub email: Option<String>,
    /// Patterns that narrow the engine's own. Absent: every remote that the engine may use.
    pub repos: Option<String>,
    pub may_force_push: bool,
}

impl Profile {
    pub fn identity(&self) -> Option<Author> {
        Some(Author { name: self.full_name.clone()?, email: self.email.clone()? })
    }
}

impl Store {
    pub async fn profile(&self, user: &str) -> Result<Profile> {
        let select =
            sqlx::query_as("SELECT full_name, email, repos, may_force_push FROM users WHERE name = $1");
        let row: Option<(_, _, _, i64)> = select.bind(user).fetch_optional(&self.pool).await?;
        Ok(row.map_or_else(Profile::default, |(full_name, email, repos, may_force_push)| Profile {
            full_name,
            email,
            repos,
            may_force_push: may_force_push != 0,
        }))
    }

    pub async fn set_profile(&self, user: &str, profile: &Profile) -> Result<()> {
        sqlx::query(
            "INSERT INTO users (name, full_name, email, repos, may_force_push) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (name) DO UPDATE SET full_name = $2, email = $3, repos = $4, may_force_push = $5",
        )
        .bind(user)
        .bind(profile.full_name.as_deref())
        .bind(profile.email.as_deref())
        .bind(profile.repos.as_deref())
        .bind(i64::from(profile.may_force_push))
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    /// Everyone who has a profile or has ever had a token.
    pub async fn users(&self) -> Result<Vec<String>> {
        let select = sqlx::query_scalar("SELECT name FROM users UNION SELECT owner FROM tokens ORDER BY 1");
        Ok(select.fetch_all(&self.pool).await?)
    }
}
