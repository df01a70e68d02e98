//! Which credential goes with which remote. A token is only ever sent to one web origin.

use std::cmp::Reverse;
use std::sync::Arc;

use pantheon_forge::{Forge, GitHubApp, Kind};
use pantheon_protocol::{ErrorCode, Failure};
use secrecy::SecretString;
use url::Url;

use crate::address::{Address, Endpoint, Transport};
use crate::patterns::pattern_for;
use crate::{Patterns, SshKey};

/// One group of settings: for which repositories, and what to sign in with.
pub struct Credential {
    /// What its variables' names begin with, for messages.
    pub prefix: String,
    pub scope: Scope,
    pub ssh_key: Option<SshKey>,
    pub login: Option<Login>,
    pub forge: Option<Kind>,
    /// The forge's web address, where it cannot be told from the remote's.
    pub web: Option<Url>,
}

pub enum Scope {
    Repositories(Patterns),
    /// SSH remotes that nothing else covers. A host learns nothing from a key that it could use elsewhere.
    AnySshHost,
}

pub enum Login {
    Token { user: String, token: SecretString },
    App(Box<GitHubApp>),
}

pub(crate) struct Credentials {
    all: Vec<Arc<Credential>>,
    client: reqwest::Client,
}

/// How the engine reaches one remote.
pub(crate) struct Access {
    /// As the user knows it.
    pub address: Address,
    /// As git is given it: a developer's clone may use SSH while the engine has only a token, or the reverse.
    pub route: Address,
    pub ssh_key: Option<SshKey>,
    pub account: Option<Account>,
}

/// A login, with the one place where it may be used.
pub(crate) struct Account {
    credential: Arc<Credential>,
    client: reqwest::Client,
    web: Url,
    /// `owner/name`
    pub repository: String,
}

impl Credentials {
    pub fn new(all: Vec<Credential>, client: reqwest::Client) -> Self {
        Self { all: all.into_iter().map(Arc::new).collect(), client }
    }

    pub fn access(&self, address: Address) -> Access {
        let Address::Network(endpoint) = &address else {
            return Access { route: address.clone(), address, ssh_key: None, account: None };
        };
        let closeness = |credential: &Credential| match &credential.scope {
            Scope::Repositories(patterns) => patterns.closest(&address).map(|found| found.exactness),
            Scope::AnySshHost => endpoint.is_ssh().then_some(0),
        };
        let mut fitting: Vec<_> =
            self.all.iter().filter(|credential| closeness(credential).is_some()).collect();
        fitting.sort_by_key(|credential| Reverse(closeness(credential)));

        let ssh_key = fitting.iter().find_map(|credential| credential.ssh_key.clone());
        let account = fitting.iter().find_map(|credential| self.account(credential, &address, endpoint));
        let route = match (fitting.first().map(|best| (&best.ssh_key, &best.login)), &account) {
            (Some((None, Some(_))), Some(account)) if endpoint.is_ssh() => account.git_address(endpoint),
            (Some((Some(_), None)), _) if !endpoint.is_ssh() && endpoint.port.is_none() => {
                Some(endpoint.over_ssh(None))
            }
            _ => None,
        };
        Access { route: route.unwrap_or_else(|| address.clone()), address, ssh_key, account }
    }

    fn account(
        &self,
        credential: &Arc<Credential>,
        address: &Address,
        endpoint: &Endpoint,
    ) -> Option<Account> {
        let (Scope::Repositories(patterns), Some(_)) = (&credential.scope, &credential.login) else {
            return None;
        };
        // Another port may be another service, so it must have been named.
        let is_own_origin =
            !endpoint.is_ssh() && (endpoint.port.is_none() || patterns.closest(address)?.names_port);
        let web = match &credential.web {
            Some(web) => web.clone(),
            None if is_own_origin => origin(endpoint)?,
            None => Url::parse(&format!("https://{}", endpoint.host)).ok()?,
        };
        let path = endpoint.path.trim_start_matches('/');
        let below_web = Some(path).filter(|_| !endpoint.is_ssh()).and_then(|path| {
            path.strip_prefix(web.path().trim_matches('/')).and_then(|rest| rest.strip_prefix('/'))
        });
        let repository = below_web.unwrap_or(path);
        let repository = repository.strip_suffix(".git").unwrap_or(repository).to_owned();
        Some(Account { credential: credential.clone(), client: self.client.clone(), web, repository })
    }
}

impl Access {
    /// The account that git signs in with, if the route leads to its origin.
    pub fn git_account(&self) -> Option<&Account> {
        let Address::Network(endpoint) = &self.route else { return None };
        self.account
            .as_ref()
            .filter(|account| origin(endpoint).is_some_and(|url| url.origin() == account.web.origin()))
    }

    /// The lines that would give this remote a credential. `kind` is `TOKEN` or `SSH_KEY`.
    pub fn lines_to_add(&self, kind: &str) -> String {
        let Address::Network(endpoint) = &self.address else { return String::new() };
        if endpoint.host == "github.com" {
            return format!("An admin can add GITHUB_{kind}=... to .env.");
        }
        // A new group with only a token would take git away from the key that works.
        let own_group = self.ssh_key.as_ref().and_then(|key| key.setting().strip_suffix("_SSH_KEY"));
        let (prefix, mut lines) = match own_group.filter(|prefix| *prefix != "GITHUB") {
            Some(prefix) => (prefix.to_owned(), Vec::new()),
            None => {
                let name = endpoint.path.trim_end_matches(".git").rsplit('/').next().unwrap_or_default();
                let prefix = format!(
                    "PANTHEON_GIT_{}",
                    name.to_uppercase().replace(|c: char| !c.is_alphanumeric(), "_")
                );
                let repos = format!("{prefix}_REPOS={}", pattern_for(&self.address));
                (prefix, vec![repos])
            }
        };
        lines.push(format!("{prefix}_{kind}=..."));
        if kind == "TOKEN" && endpoint.is_ssh() {
            lines.push(format!("{prefix}_URL=<the forge's web address>"));
        }
        format!("An admin can add {} to .env.", lines.join(" and "))
    }
}

impl Account {
    pub fn setting(&self) -> String {
        let kind = if matches!(self.credential.login, Some(Login::App(_))) { "APP_KEY" } else { "TOKEN" };
        format!("{}_{kind}", self.credential.prefix)
    }

    /// The user name and the token for this repository.
    pub async fn sign_in(&self) -> Result<(&str, SecretString), Failure> {
        match self.login()? {
            Login::Token { user, token } => Ok((user, token.clone())),
            Login::App(app) => Ok((
                "x-access-token",
                self.named(app.token(&self.client, &self.web, &self.repository).await)?,
            )),
        }
    }

    pub async fn forge(&self) -> Result<Forge, Failure> {
        let kind =
            if matches!(self.login()?, Login::App(_)) { Some(Kind::GitHub) } else { self.credential.forge };
        self.named(Forge::locate(self.client.clone(), self.web.clone(), kind).await)
    }

    /// Whom the forge takes the engine for.
    pub async fn identify(&self, forge: &Forge) -> Result<String, Failure> {
        self.named(match self.login()? {
            Login::Token { token, .. } => forge.identify(token).await,
            Login::App(app) => app.identify(&self.client, &self.web).await,
        })
    }

    /// A forge's hints cannot know which group of settings its token is from.
    pub fn named<T>(&self, result: Result<T, Failure>) -> Result<T, Failure> {
        let prefix = &self.credential.prefix;
        let exact = |hint: String| {
            let hint =
                hint.replace("PANTHEON_GIT_<NAME>_TOKEN (or GITHUB_TOKEN)", &format!("{prefix}_TOKEN"));
            if prefix == "GITHUB" { hint } else { hint.replace("PANTHEON_GIT_<NAME>", prefix) }
        };
        result.map_err(|failure| Failure { hint: failure.hint.map(exact), ..failure })
    }

    fn login(&self) -> Result<&Login, Failure> {
        self.credential
            .login
            .as_ref()
            .ok_or_else(|| Failure::new(ErrorCode::Internal, "An account has no login."))
    }

    fn git_address(&self, endpoint: &Endpoint) -> Option<Address> {
        format!("{}/{}", self.web.as_str().trim_end_matches('/'), endpoint.path.trim_start_matches('/'))
            .parse()
            .ok()
    }
}

fn origin(endpoint: &Endpoint) -> Option<Url> {
    let scheme = match endpoint.transport {
        Transport::Https => "https",
        Transport::Http => "http",
        Transport::Ssh { .. } => return None,
    };
    Url::parse(&format!("{scheme}://{}", endpoint.authority())).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each credential is `prefix`, `patterns`, and which of `key`, `token` and a web address it has.
    fn resolve(credentials: &[(&str, &str, &str)], url: &str) -> String {
        let folder = tempfile::tempdir().unwrap();
        let credential = |&(prefix, patterns, has): &(&str, &str, &str)| Credential {
            prefix: prefix.to_owned(),
            scope: if patterns.is_empty() {
                Scope::AnySshHost
            } else {
                Scope::Repositories(patterns.parse().unwrap())
            },
            ssh_key: has.contains("key").then(|| SshKey::store(prefix, &"".into(), folder.path()).unwrap()),
            login: has.contains("token").then(|| Login::Token { user: String::new(), token: "".into() }),
            forge: None,
            web: has.split(' ').find_map(|word| word.parse().ok()),
        };
        let access = Credentials::new(credentials.iter().map(credential).collect(), reqwest::Client::new())
            .access(url.parse().unwrap());
        let used = match (&access.route, access.git_account()) {
            (_, Some(account)) => format!("{} for {}", account.setting(), account.repository),
            (Address::Network(endpoint), _) if endpoint.is_ssh() => {
                access.ssh_key.map_or("nothing".into(), |key| key.setting().into())
            }
            _ => "nothing".to_owned(),
        };
        format!("{} with {used}", access.route)
    }

    #[test]
    fn the_closest_pattern_wins() {
        let all = [("ANY", "", "key"), ("HOST", "a.test/*", "key token"), ("TEAM", "a.test/team/*", "token")];
        assert_eq!(
            resolve(&all, "https://a.test/team/app.git"),
            "https://a.test/team/app.git with TEAM_TOKEN for team/app"
        );
        assert_eq!(
            resolve(&all, "https://a.test/other/app"),
            "https://a.test/other/app with HOST_TOKEN for other/app"
        );
        assert_eq!(resolve(&all, "git@a.test:other/app"), "git@a.test:other/app with HOST");
        assert_eq!(resolve(&all, "git@b.test:app"), "git@b.test:app with ANY");
        assert_eq!(resolve(&all, "https://b.test/app"), "https://b.test/app with nothing");
    }

    #[test]
    fn the_route_follows_the_credential_that_there_is() {
        assert_eq!(
            resolve(&[("A", "a.test/*", "key")], "https://a.test/x/y.git"),
            "git@a.test:x/y.git with A"
        );
        assert_eq!(
            resolve(&[("A", "a.test/*", "token")], "git@a.test:x/y.git"),
            "https://a.test/x/y.git with A_TOKEN for x/y"
        );
        let below = [("A", "a.test/*", "token https://a.test:3000/git/")];
        for url in ["ssh://git@a.test:2222/x/y", "https://a.test:3000/git/x/y"] {
            assert_eq!(resolve(&below, url), "https://a.test:3000/git/x/y with A_TOKEN for x/y");
        }
    }

    #[test]
    fn a_missing_token_is_asked_for_in_the_group_that_has_the_key() {
        let folder = tempfile::tempdir().unwrap();
        let hint = |setting| {
            let address: Address = "ssh://git@a.test:2222/x/my-app.git".parse().unwrap();
            let ssh_key = Some(SshKey::store(setting, &"".into(), folder.path()).unwrap());
            Access { route: address.clone(), address, ssh_key, account: None }.lines_to_add("TOKEN")
        };
        assert!(
            hint("PANTHEON_GIT_A_SSH_KEY").contains("add PANTHEON_GIT_A_TOKEN=... and PANTHEON_GIT_A_URL=")
        );
        assert!(hint("GITHUB_SSH_KEY").contains("add PANTHEON_GIT_MY_APP_REPOS=a.test:2222/x/my-app and"));
    }

    #[test]
    fn a_token_goes_to_one_origin_only() {
        for (patterns, has, url) in [
            ("a.test/*", "token", "https://a.test:8443/x/y"),
            ("a.test/*", "token", "http://a.test/x/y"),
            ("a.test/*", "token", "https://a.test.other.test/x/y"),
            ("*.test/*", "token https://a.test", "https://b.test/x/y"),
        ] {
            assert_eq!(resolve(&[("A", patterns, has)], url), format!("{url} with nothing"));
        }
        assert!(
            resolve(&[("A", "a.test:8443/*", "token")], "https://a.test:8443/x/y")
                .ends_with("A_TOKEN for x/y")
        );
    }
}
