//! What an admin has said about a user. A user of whom nothing was said has the defaults.

use pantheon_audit::Event;
use pantheon_protocol::Author;
use serde_json::json;

use crate::db::{Row, sql};
use crate::spending::{self, Budget};
use crate::{Result, Store};

#[derive(Clone, Debug, PartialEq)]
pub struct Profile {
    pub full_name: Option<String>,
    pub email: Option<String>,
    /// Patterns that narrow the engine's own. Absent: every remote that the engine may use.
    pub repos: Option<String>,
    /// Patterns for commands' names, separated by commas. Absent: every command.
    pub commands: Option<String>,
    pub may_force_push: bool,
    pub may_push_default_branch: bool,
}

impl Default for Profile {
    fn default() -> Self {
        Self {
            full_name: None,
            email: None,
            repos: None,
            commands: None,
            may_force_push: false,
            may_push_default_branch: true,
        }
    }
}

impl Profile {
    pub fn identity(&self) -> Option<Author> {
        Some(Author { name: self.full_name.clone()?, email: self.email.clone()? })
    }
}

impl Store {
    pub async fn profile(&self, user: &str) -> Result<Profile> {
        let select = sql("SELECT * FROM users WHERE name = $1").bind(user);
        let Some(row) = select.optional::<Row>(self.db.quick()).await? else { return Ok(Profile::default()) };
        Ok(Profile {
            full_name: row.get("full_name")?,
            email: row.get("email")?,
            repos: row.get("repos")?,
            commands: row.get("commands")?,
            may_force_push: row.get::<i64>("may_force_push")? != 0,
            may_push_default_branch: row.get::<i64>("may_push_default_branch")? != 0,
        })
    }

    pub async fn set_profile(&self, user: &str, profile: &Profile, budget: Budget) -> Result<()> {
        let mut transaction = self.db.begin().await?;
        sql(
            "INSERT INTO users (name, full_name, email, repos, commands, may_force_push, may_push_default_branch)
             VALUES ($1, $2, $3, $4, $5, $6, $7)
             ON CONFLICT (name) DO UPDATE SET
               full_name = $2, email = $3, repos = $4, commands = $5, may_force_push = $6, may_push_default_branch = $7",
        )
        .bind(user)
        .bind(profile.full_name.as_deref())
        .bind(profile.email.as_deref())
        .bind(profile.repos.as_deref())
        .bind(profile.commands.as_deref())
        .bind(i64::from(profile.may_force_push))
        .bind(i64::from(profile.may_push_default_branch))
        .execute(&mut transaction)
        .await?;
        spending::set_budget(&mut transaction, user, budget).await?;
        let profile = &json!({
            "name": profile.full_name,
            "email": profile.email,
            "repos": profile.repos,
            "commands": profile.commands,
            "forcePush": profile.may_force_push,
            "defaultBranch": profile.may_push_default_branch,
            "budget": match budget {
                Budget::Default => json!("default"),
                Budget::Unlimited => json!("unlimited"),
                Budget::Monthly(cap) => json!(cap.as_f64()),
            },
        });
        self.audit_in(&mut transaction, Some(user), &Event::UserChanged { profile }).await?;
        transaction.commit().await
    }

    /// Everyone who has a profile or has ever had a token.
    pub async fn users(&self) -> Result<Vec<String>> {
        let select = sql("SELECT name FROM users UNION SELECT owner FROM tokens ORDER BY 1");
        select.all(&self.db).await
    }
}
