//! Tries each allowed remote, so that a wrong setting shows before a developer needs it.

use std::time::Duration;

use futures_util::future::join_all;
use pantheon_protocol::{Check, CheckState, ErrorCode, Failure};

use crate::address::Address;
use crate::credentials::Access;
use crate::git::{QUERY_TIMEOUT, Trouble};
use crate::patterns::Pattern;
use crate::{Mirror, Patterns, Remotes};

const TIMEOUT: Duration = Duration::from_secs(25);

impl Remotes {
    /// One check for each of the engine's patterns. With a user's grant, for each that lies within both lists.
    pub async fn diagnose(&self, granted: Option<&Patterns>) -> Vec<Check> {
        let check = async |pattern: &Pattern| {
            let silent = || {
                Failure::new(ErrorCode::RemoteFailed, "No answer.")
                    .hint("Check the engine's network and PANTHEON_PROXY.")
            };
            let check = match tokio::time::timeout(TIMEOUT, self.try_pattern(pattern))
                .await
                .unwrap_or_else(|_| Err(silent()))
            {
                Ok(check) => check,
                Err(failure) => Check::of("remote", CheckState::Failed, failure),
            };
            Check { detail: format!("{}: {}", pattern.text, check.detail), ..check }
        };
        let Some(granted) = granted else { return join_all(self.allowed.iter().map(check)).await };
        let lies_in = |others: &Patterns, pattern: &Pattern| {
            pattern.example().is_some_and(|example| others.covers(&example))
        };
        let own = granted.iter().filter(|pattern| lies_in(&self.allowed, pattern));
        let shared = self
            .allowed
            .iter()
            .filter(|pattern| lies_in(granted, pattern) && !granted.texts().contains(&&*pattern.text));
        join_all(own.chain(shared).map(check)).await
    }

    async fn try_pattern(&self, pattern: &Pattern) -> Result<Check, Failure> {
        let Some(example) = pattern.example() else {
            return Ok(Check::ok("remote", "names no one host, so it was not tried"));
        };
        if let (Address::Local(path), false) = (&example, pattern.is_one_repository()) {
            return match path.parent().filter(|folder| folder.is_dir()) {
                Some(_) => Ok(Check::ok("remote", "the folder is there")),
                None => Err(Failure::new(ErrorCode::RemoteFailed, "The engine has no such folder.")
                    .hint("Correct PANTHEON_REPOS in .env.")),
            };
        }
        let mirror = self.open(&self.likeliest_form(example).to_string(), None)?;
        let access = mirror.access();
        if pattern.is_one_repository() {
            mirror.branches().await?;
        }
        match (&access.route, access.git_account()) {
            (Address::Network(endpoint), _) if endpoint.is_ssh() && !pattern.is_one_repository() => {
                self.try_key(&mirror).await
            }
            (Address::Network(endpoint), None) if !endpoint.is_ssh() => Ok(without_credential(access)),
            (_, Some(account)) if !pattern.is_one_repository() => match account.forge().await {
                Ok(forge) => Ok(Check::ok("remote", account.identify(&forge).await?)),
                // A plain git server has no API to ask, and may work all the same.
                Err(failure) => Ok(Check::of("remote", CheckState::Warning, failure)),
            },
            _ => Ok(Check::ok("remote", "the engine can read it")),
        }
    }

    /// A pattern covers SSH and HTTPS alike. The one to try is the one that has a credential.
    fn likeliest_form(&self, example: Address) -> Address {
        let Address::Network(endpoint) = &example else { return example };
        let (as_given, over_ssh) =
            (self.credentials.access(example.clone()), endpoint.over_ssh(endpoint.port));
        let has_only_a_key =
            as_given.git_account().is_none() && self.credentials.access(over_ssh.clone()).ssh_key.is_some();
        if has_only_a_key && as_given.address.protocol() != "http" { over_ssh } else { example }
    }

    /// The example repository does not exist, but a host says so only to someone whom it has let in.
    async fn try_key(&self, mirror: &Mirror) -> Result<Check, Failure> {
        let (access, url) = (mirror.access(), mirror.access().route.to_string());
        let output = self.git.run(access, &self.folder, &["ls-remote", "--", &url], QUERY_TIMEOUT).await?;
        match Trouble::of(&output.stderr) {
            Trouble::Other => Ok(Check::ok("remote", "the host accepts the engine's SSH key")),
            _ => Err(crate::git::explain(access, &output.stderr).await),
        }
    }
}

fn without_credential(access: &Access) -> Check {
    let failure = Failure::new(
        ErrorCode::RemoteFailed,
        "The engine has no credential for it, so it can only read what is public.",
    );
    Check::of("remote", CheckState::Warning, failure.hint(access.lines_to_add("TOKEN")))
}
