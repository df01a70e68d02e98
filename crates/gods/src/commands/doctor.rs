use clap::Args;
use pantheon_protocol::{Author, Check, CheckState, ErrorCode, Failure, RemoteQuery};
use serde::Serialize;
use url::Url;

use super::connect::relay;
use crate::engine::{Engine, settings};
use crate::git::{NoRemote, Repository, unusable};
use crate::login::Login;
use crate::ui::Ui;
use crate::ui::text::{BAD, CAUTION, FAINT, GOOD, PLAIN, STRONG, Text, one_line, padded};
use crate::{Exit, Result};

/// Check the set-up, and say how to mend it
///
/// Exits with 1 if a check fails. A warning means that Pantheon works, with less than it could do.
#[derive(Args)]
pub struct Doctor {}

#[derive(Default, Serialize)]
struct Checkup {
    checks: Vec<Check>,
    /// The name and email that the engine has for the user.
    #[serde(skip)]
    identity: Option<Author>,
}

impl Doctor {
    pub async fn run(self, ui: &Ui) -> Result<Exit> {
        let mut checkup = Checkup::default();
        let engine = ui.waiting("Checking the engine, its model key and its remotes", checkup.engine()).await;
        ui.waiting("Checking the repository", checkup.repository(engine.as_ref())).await;

        let column = checkup.checks.iter().map(|check| check.name.len()).max().unwrap_or(0) + 2;
        ui.result(&checkup, checkup.checks.iter().flat_map(|check| lines(check, column)));
        let failed = checkup.checks.iter().any(|check| check.state == CheckState::Failed);
        Ok(if failed { Exit::Failed } else { Exit::Success })
    }
}

impl Checkup {
    /// The engine, if it can be used.
    async fn engine(&mut self) -> Option<Engine> {
        let url = self.require("engine", settings::url())?;
        let reachable = self.require("engine", Engine::health(&url).await).is_some();
        if reachable {
            self.pass("engine", format!("Answers at {url}"));
        }
        self.login(&url);
        let engine = self.require("token", Engine::from_environment()).filter(|_| reachable)?;
        let status = engine.status().await;
        let at_fault = match status.as_ref().map_err(|failure| failure.code) {
            Err(ErrorCode::IncompatibleClient) => "version",
            Err(ErrorCode::RateLimited) => "rate limit",
            _ => "token",
        };
        let status = self.require(at_fault, status)?;
        self.pass("token", format!("Signed in as {}, to version {}", status.user, status.version));
        self.identity = status.identity;
        let diagnosis = self.require("engine", engine.diagnosis().await);
        let theirs = diagnosis.map_or(status.checks, |diagnosis| diagnosis.checks).into_iter();
        self.checks.extend(theirs.map(|check| Check { name: format!("engine {}", check.name), ..check }));
        Some(engine)
    }

    /// What `gods login` has kept, as far as it is in use.
    fn login(&mut self, url: &Url) {
        let Some(login) = Login::to(url) else { return };
        let Some(place) = login.place() else { return };
        let ca = login.ca.map(|ca| format!(", and its CA in {}", ca.display())).unwrap_or_default();
        match (settings::token_variable(), settings::exposure(url)) {
            (Some(name), _) => self.pass("login", format!("Its token is not used, since {name} is set")),
            (None, Some(exposure)) => self.add("login", CheckState::Warning, exposure),
            (None, None) => self.pass("login", format!("Its token is in {place}{ca}")),
        }
    }

    async fn repository(&mut self, engine: Option<&Engine>) {
        let Some(version) = self.require("git", Repository::git_version()) else { return };
        self.pass("git", version);
        let repository = match Repository::discover() {
            Ok(repository) => repository,
            Err(failure) => return self.add("repository", CheckState::Warning, failure),
        };
        let branch = repository.head().branch;
        let on = branch.as_deref().unwrap_or("a detached HEAD");
        self.pass("repository", format!("{}, on {on}", repository.root.display()));

        self.identity(repository.author());
        let Some(engine) = engine else { return };
        if let Some(branch) = branch {
            self.remote(engine, &repository, &branch).await;
        }
        if repository.has_routing()
            && let Some(names) = self.require("routing", routed_remotes(engine, &repository))
        {
            self.pass("routing", format!("git fetches and pushes {} through the engine", names.join(", ")));
        }
    }

    fn identity(&mut self, in_git: Option<Author>) {
        let named = |author: &Author| format!("{} <{}>", author.name, author.email);
        let unset = match (in_git, self.identity.take()) {
            (Some(own), Some(given)) if own != given => {
                return self
                    .pass("identity", format!("{}, but flows commit as {}", named(&own), named(&given)));
            }
            (Some(own), _) => return self.pass("identity", named(&own)),
            (None, Some(given)) => unusable("git lacks your name or email, so you cannot commit by hand.")
                .hint(format!("`gods setup` makes it {}.", named(&given))),
            (None, None) => {
                unusable("git lacks your name or email, so commits will carry your Pantheon user name.")
                    .hint("Set user.name and user.email with `git config --global`.")
            }
        };
        self.add("identity", CheckState::Warning, unset);
    }

    async fn remote(&mut self, engine: &Engine, repository: &Repository, branch: &str) {
        let upstream = match repository.upstream(branch) {
            Ok(upstream) => upstream,
            Err(NoRemote(reason)) => {
                let local = unusable(format!("Commits will not be pushed, as {reason}."))
                    .hint("Give the branch an upstream on a remote that is in the engine's PANTHEON_REPOS.");
                return self.add("remote", CheckState::Warning, local);
            }
        };
        let url = &upstream.remote.url;
        let query =
            RemoteQuery { repo_url: url.clone(), branch: Some(upstream.branch.clone()), commit: None };
        match engine.inspect(&query).await {
            Ok(_) => self.pass("remote", format!("The engine can fetch {} ({url})", upstream.remote.name)),
            Err(failure) if failure.code == ErrorCode::RemoteNotAllowed => {
                self.add("remote", CheckState::Warning, failure)
            }
            Err(failure) => {
                let hint =
                    failure.hint.clone().unwrap_or("Until that is mended, run flows with --local.".into());
                self.add("remote", CheckState::Failed, failure.hint(hint));
            }
        }
    }

    fn require<T>(&mut self, name: &str, outcome: Result<T>) -> Option<T> {
        outcome.map_err(|failure| self.add(name, CheckState::Failed, failure)).ok()
    }

    fn pass(&mut self, name: &str, detail: String) {
        self.checks.push(Check::ok(name, detail));
    }

    fn add(&mut self, name: &str, state: CheckState, failure: Failure) {
        self.checks.push(Check::of(name, state, failure));
    }
}

/// The connected remotes, once git itself has reached each of them.
fn routed_remotes(engine: &Engine, repository: &Repository) -> Result<Vec<String>> {
    let names = repository.connected_remotes();
    repository.check_routing(&relay(engine.url())?, &names)?;
    for name in &names {
        repository.try_remote(name).map_err(|failure| {
            unusable(format!("git cannot fetch {name} through the engine: {}", failure.detail))
                .hint("Mend what git names. `gods disconnect` goes back to your own credentials.")
        })?;
    }
    Ok(names)
}

fn lines(check: &Check, column: usize) -> Vec<Text> {
    let mark = match check.state {
        CheckState::Ok => Text::styled(GOOD, "✓ "),
        CheckState::Warning => Text::styled(CAUTION, "! "),
        CheckState::Failed => Text::styled(BAD, "✗ "),
    };
    let name = mark.and(STRONG, padded(&one_line(&check.name), column));
    let hint =
        check.hint.iter().map(|hint| Text::styled(FAINT, format!("  {:column$}{}", "", one_line(hint))));
    [name.and(PLAIN, one_line(&check.detail))]
        .into_iter()
        .chain(hint)
        .map(|line| line.prose(column + 2))
        .collect()
}
