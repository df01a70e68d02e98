//! What works and what does not, for the start-up log, `gods doctor` and the editor.

use pantheon_protocol::{Check, CheckState, Failure};

use crate::Engine;

impl Engine {
    /// The default model, if there is a key to call it with.
    pub fn model(&self) -> Option<String> {
        let provider = self.parts.gateway.provider();
        provider.key().is_ok().then(|| provider.model.clone())
    }

    pub async fn checks(&self) -> Vec<Check> {
        let mut checks = vec![self.model_check()];
        checks.extend_from_slice(self.tool_checks.get_or_init(|| self.check_tools()).await);
        checks.push(self.remotes_check());
        checks.extend(self.command_checks());
        checks
    }

    fn model_check(&self) -> Check {
        let provider = self.parts.gateway.provider();
        match provider.key() {
            Ok(_) => check("model", CheckState::Ok, format!("{}, with a key", provider.model)),
            Err(Failure { detail, hint, .. }) => {
                let detail = format!("{detail} Edits are off, and scaffolding uses templates.");
                Check { hint, ..check("model", CheckState::Warning, detail) }
            }
        }
    }

    async fn check_tools(&self) -> Vec<Check> {
        let (claude, git) = tokio::join!(self.parts.claude.version(), self.parts.remotes.git_version());
        let judge = |(name, version): (&str, Result<String, Failure>)| match version {
            Ok(version) => check(name, CheckState::Ok, version),
            Err(Failure { detail, hint, .. }) => Check { hint, ..check(name, CheckState::Failed, detail) },
        };
        [("claude", claude), ("git", git)].map(judge).into()
    }

    fn remotes_check(&self) -> Check {
        match self.parts.remotes.policy().patterns() {
            [] => Check {
                hint: Some("To push, add a line like PANTHEON_REPOS=github.com/acme/* to .env.".to_owned()),
                ..check(
                    "remotes",
                    CheckState::Warning,
                    "No remote is allowed, so commits arrive locally.".to_owned(),
                )
            },
            patterns => check("remotes", CheckState::Ok, patterns.join(", ")),
        }
    }

    fn command_checks(&self) -> impl Iterator<Item = Check> {
        let loaded = check("commands", CheckState::Ok, format!("{} loaded", self.commands().len()));
        let problems = self.parts.catalog.problems().iter();
        std::iter::once(loaded)
            .chain(problems.map(|problem| check("commands", CheckState::Warning, problem.clone())))
    }
}

fn check(name: &str, state: CheckState, detail: String) -> Check {
    Check { name: name.to_owned(), state, detail, hint: None }
}
