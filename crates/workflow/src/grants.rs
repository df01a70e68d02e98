//! What an admin lets a user do.

use std::sync::Arc;

use pantheon_prompt::{Catalog, Command};
use pantheon_protocol::{Author, CommandKind, CommandList, ErrorCode, Failure};
use pantheon_remote::{BranchName, Mirror, Patterns};
use wildmatch::WildMatch;

use crate::Engine;

impl Engine {
    /// The name and email that an admin has given the user.
    pub async fn identity(&self, user: &str) -> Result<Option<Author>, Failure> {
        Ok(self.parts.store.profile(user).await?.identity())
    }

    /// The commands that the user may run.
    pub async fn commands(&self, user: &str) -> Result<CommandList, Failure> {
        let (granted, catalog) = (self.parts.store.profile(user).await?.commands, self.catalog());
        let [commands, questions] = [catalog.commands(), catalog.questions()].map(|mut infos| {
            infos.retain(|info| granted.as_deref().is_none_or(|list| covers_command(list, &info.name)));
            infos
        });
        Ok(CommandList { commands, questions })
    }

    /// The only way to a remote: the engine must be allowed to use it, and so must this user.
    pub async fn remote(&self, user: &str, url: &str) -> Result<Arc<Mirror>, Failure> {
        self.parts.remotes.open(url, self.granted_remotes(user).await?.as_ref())
    }

    pub(crate) async fn command<'a>(
        &self,
        catalog: &'a Catalog,
        user: &str,
        name: &str,
        kind: CommandKind,
    ) -> Result<&'a Command, Failure> {
        let command = catalog.find(name, kind)?;
        self.check_command(user, name).await?;
        Ok(command)
    }

    pub(crate) async fn check_command(&self, user: &str, name: &str) -> Result<(), Failure> {
        if self.parts.store.profile(user).await?.commands.is_some_and(|list| !covers_command(&list, name)) {
            return Err(Failure::new(ErrorCode::Forbidden, format!("You may not run `{name}`."))
                .hint(format!("An admin can add it to `pantheon-engine user set {user} --commands`.")));
        }
        Ok(())
    }

    pub(crate) async fn check_branch(
        &self,
        user: &str,
        mirror: &Mirror,
        branch: &BranchName,
    ) -> Result<(), Failure> {
        if self.parts.store.profile(user).await?.may_push_default_branch {
            return Ok(());
        }
        match mirror.find_default_branch().await? {
            Some(default) if default.may_be(&branch.reference()) => {
                let detail =
                    format!("You may not push to {default}, the default branch of {}.", mirror.address());
                Err(Failure::new(ErrorCode::Forbidden, detail).hint(format!(
                    "Ask for a pull request (--pr) or a new branch (--new-branch NAME). \
                     An admin can run `pantheon-engine user set {user} --default-branch true`."
                )))
            }
            _ => Ok(()),
        }
    }

    pub(crate) async fn granted_remotes(&self, user: &str) -> Result<Option<Patterns>, Failure> {
        let list = self.parts.store.profile(user).await?.repos;
        list.map(|list| list.parse()).transpose().map_err(Failure::internal)
    }
}

/// `patterns` are separated by commas, and `*` stands for any text.
pub fn covers_command(patterns: &str, name: &str) -> bool {
    patterns.split(',').any(|pattern| WildMatch::new(pattern).matches(name))
}
