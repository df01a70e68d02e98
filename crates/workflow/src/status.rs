//! What works and what does not, for the start-up log, `gods doctor` and the editor.

use futures_util::future::join_all;
use pantheon_mcp::Server;
use pantheon_protocol::{Check, CheckState, ErrorCode, Failure};
use pantheon_remote::Patterns;

use crate::Engine;

impl Engine {
    /// The default model, if there is a key to call it with.
    pub fn model(&self) -> Option<String> {
        let provider = self.parts.gateway.provider();
        provider.key().is_ok().then(|| provider.model.clone())
    }

    /// What can be told without the network, to a user or, with none, to the admin.
    pub async fn checks(&self, user: Option<&str>) -> Result<Vec<Check>, Failure> {
        let mut checks = vec![self.model_check()];
        checks.extend_from_slice(self.tool_checks.get_or_init(|| self.check_tools()).await);
        checks.extend(self.parts.gateway.checks());
        checks.push(match self.narrowed_remotes(user).await? {
            Some(granted) if granted.texts().is_empty() => Check::ok("remotes", "none is granted to you"),
            Some(granted) => Check::ok("remotes", granted.texts().join(", ")),
            None => self.remotes_check(),
        });
        checks.extend(self.sandbox().err().map(|failure| Check::of("sandbox", CheckState::Warning, failure)));
        checks.extend(self.command_checks());
        checks.extend(self.parts.plugins.checks());
        Ok(checks)
    }

    /// The same, after really trying the model key, the sandbox, the remotes and the MCP servers: the user's, or with
    /// no user, all.
    pub async fn diagnose(&self, user: Option<&str>) -> Result<Vec<Check>, Failure> {
        let granted = self.narrowed_remotes(user).await?;
        let try_sandbox = async { Some(self.parts.sandbox.as_ref()?.check().await) };
        let (checks, models, sandbox, remotes, servers) = tokio::join!(
            self.checks(user),
            self.parts.gateway.try_providers(),
            try_sandbox,
            self.parts.remotes.diagnose(granted.as_ref()),
            join_all(self.parts.mcp.of(user).map(Server::check))
        );
        let mut checks = checks?;
        for tried in models {
            checks
                .iter_mut()
                .filter(|check| check.name == tried.name)
                .for_each(|check| *check = tried.clone());
        }
        checks.extend(sandbox.into_iter().chain(remotes).chain(servers));
        Ok(checks)
    }

    async fn narrowed_remotes(&self, user: Option<&str>) -> Result<Option<Patterns>, Failure> {
        match user {
            Some(user) => self.granted_remotes(user).await,
            None => Ok(None),
        }
    }

    fn model_check(&self) -> Check {
        let provider = self.parts.gateway.provider();
        match provider.key() {
            Ok(_) => Check::ok("model", provider.summary()),
            Err(failure) => {
                let detail = format!("{} Edits are off, and scaffolding uses templates.", failure.detail);
                Check::of("model", CheckState::Warning, Failure { detail, ..failure })
            }
        }
    }

    async fn check_tools(&self) -> Vec<Check> {
        let (agents, git) = tokio::join!(self.parts.agents.checks(), self.parts.remotes.git_version());
        let mut results = vec![("git", git)];
        if let Some(key) = &self.parts.settings.committer.signing_key {
            results.push(("signing", key.sign(b"a trial").await.map(|_| "commits are signed".to_owned())));
        }
        let judge = |(name, result)| match result {
            Ok::<String, _>(detail) => Check::ok(name, detail),
            Err(failure) => Check::of(name, CheckState::Failed, failure),
        };
        agents.into_iter().chain(results.into_iter().map(judge)).collect()
    }

    fn remotes_check(&self) -> Check {
        match self.parts.remotes.allowed().texts().as_slice() {
            [] => {
                let failure = Failure::new(
                    ErrorCode::RemoteNotAllowed,
                    "No remote is allowed, so commits arrive locally.",
                );
                Check::of(
                    "remotes",
                    CheckState::Warning,
                    failure.hint("To push, add a line like PANTHEON_REPOS=github.com/acme/* to .env."),
                )
            }
            patterns => Check::ok("remotes", patterns.join(", ")),
        }
    }

    fn command_checks(&self) -> Vec<Check> {
        let catalog = self.catalog();
        let loaded = Check::ok("commands", format!("{} loaded", catalog.commands().len()));
        let warn = |problem: &String| Check { state: CheckState::Warning, ..Check::ok("commands", problem) };
        std::iter::once(loaded).chain(catalog.problems().iter().map(warn)).collect()
    }
}
