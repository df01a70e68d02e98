//! The settings for remotes and commits.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use pantheon_protocol::Author;
use pantheon_remote::{Credential, GitHubApp, Login, Patterns, Scope, SshKey};
use pantheon_workflow::Committer;
use secrecy::ExposeSecret;
use url::Url;

use super::Settings;

const GROUP_PREFIX: &str = "PANTHEON_GIT_";
const GROUP_PARTS: [&str; 8] =
    ["_REPOS", "_TOKEN", "_USER", "_SSH_KEY", "_APP_ID", "_APP_KEY", "_FORGE", "_URL"];
/// GitHub wants this user name with a token. GitLab and Gitea take any.
const TOKEN_USER: &str = "x-access-token";

impl Settings {
    pub fn allowed_remotes(&self) -> Result<Patterns> {
        self.patterns("PANTHEON_REPOS")
    }

    pub fn known_hosts(&self) -> Result<String> {
        Ok(self.text_or_file("PANTHEON_KNOWN_HOSTS")?.unwrap_or_default())
    }

    /// Each `PANTHEON_GIT_NAME_*` group, then the `GITHUB_*` pair. Keys are written to the private folder.
    pub fn credentials(&self, private: &Path) -> Result<Vec<Credential>> {
        let mut all =
            self.groups()?.iter().map(|prefix| self.group(prefix, private)).collect::<Result<Vec<_>>>()?;
        let (ssh_key, login) = (self.ssh_key("GITHUB_SSH_KEY", private)?, self.token("GITHUB")?);
        let github = |scope, login| Credential {
            prefix: "GITHUB".to_owned(),
            scope,
            ssh_key: ssh_key.clone(),
            login,
            forge: None,
            web: None,
        };
        if ssh_key.is_some() || login.is_some() {
            all.push(github(Scope::Repositories("github.com/*".parse().map_err(anyhow::Error::msg)?), login));
        }
        if ssh_key.is_some() {
            all.push(github(Scope::AnySshHost, None));
        }
        Ok(all)
    }

    pub fn committer(&self, private: &Path) -> Result<Committer> {
        let identity = Author {
            name: self.text("PANTHEON_COMMITTER_NAME").unwrap_or("Pantheon").to_owned(),
            email: self.text("PANTHEON_COMMITTER_EMAIL").unwrap_or("engine@pantheon.invalid").to_owned(),
        };
        ensure!(
            pantheon_workflow::check_author(&identity).is_ok(),
            "PANTHEON_COMMITTER_NAME and PANTHEON_COMMITTER_EMAIL must each be one short line, without angle brackets."
        );
        Ok(Committer { identity, signing_key: self.ssh_key("PANTHEON_COMMIT_SIGNING_KEY", private)? })
    }

    fn groups(&self) -> Result<BTreeSet<&str>> {
        fn prefix_of(name: &str) -> Result<&str> {
            let plain = name.strip_suffix("_FILE").unwrap_or(name);
            let prefix = GROUP_PARTS
                .iter()
                .find_map(|part| plain.strip_suffix(part))
                .filter(|prefix| prefix.starts_with(GROUP_PREFIX));
            prefix.with_context(|| {
                format!(
                    "{name} is not a setting. Use {GROUP_PREFIX}, a name of your own, and one of {}.",
                    GROUP_PARTS.join(", ")
                )
            })
        }
        self.variables
            .keys()
            .filter(|name| name.starts_with(GROUP_PREFIX))
            .map(|name| prefix_of(name))
            .collect()
    }

    fn group(&self, prefix: &str, private: &Path) -> Result<Credential> {
        let text = |part: &str| self.text(&format!("{prefix}_{part}"));
        let ssh_key = self.ssh_key(&format!("{prefix}_SSH_KEY"), private)?;
        let login = match (self.token(prefix)?, self.app(prefix)?) {
            (Some(_), Some(_)) => {
                bail!("{prefix}_TOKEN and {prefix}_APP_ID are both set. Unset one of them.")
            }
            (token, app) => token.or(app),
        };
        ensure!(
            ssh_key.is_some() || login.is_some(),
            "{prefix}_REPOS needs {prefix}_TOKEN, {prefix}_SSH_KEY or {prefix}_APP_ID beside it."
        );
        ensure!(
            text("REPOS").is_some(),
            "{prefix}_TOKEN, _SSH_KEY and _APP_ID need a line like {prefix}_REPOS=git.example.com/acme/*."
        );
        let web = text("URL").map(|url| {
            let url = Url::parse(url)
                .ok()
                .filter(|url| ["http", "https"].contains(&url.scheme()) && url.username().is_empty());
            url.with_context(|| {
                format!("{prefix}_URL must be the forge's web address, such as https://git.example.com.")
            })
        });
        Ok(Credential {
            prefix: prefix.to_owned(),
            scope: Scope::Repositories(self.patterns(&format!("{prefix}_REPOS"))?),
            ssh_key,
            login,
            forge: text("FORGE")
                .map(str::parse)
                .transpose()
                .map_err(|error| anyhow!("In {prefix}_FORGE, {error}"))?,
            web: web.transpose()?,
        })
    }

    fn token(&self, prefix: &str) -> Result<Option<Login>> {
        let Some(token) = self.secret(&format!("{prefix}_TOKEN"))? else { return Ok(None) };
        ensure!(
            token.expose_secret().chars().all(|character| character.is_ascii_graphic()),
            "{prefix}_TOKEN has spaces or characters that no token has. Paste the token alone."
        );
        let user = self.text(&format!("{prefix}_USER")).filter(|_| prefix.starts_with(GROUP_PREFIX));
        Ok(Some(Login::Token { user: user.unwrap_or(TOKEN_USER).to_owned(), token }))
    }

    fn app(&self, prefix: &str) -> Result<Option<Login>> {
        match (self.text(&format!("{prefix}_APP_ID")), self.text_or_file(&format!("{prefix}_APP_KEY"))?) {
            (Some(id), Some(key)) => {
                let app = GitHubApp::new(id, &key.replace("\\n", "\n").into());
                Ok(Some(Login::App(Box::new(
                    app.map_err(|error| anyhow!("In {prefix}_APP_ID or {prefix}_APP_KEY, {error}"))?,
                ))))
            }
            (None, None) => Ok(None),
            _ => bail!("{prefix}_APP_ID and {prefix}_APP_KEY go together. Set both."),
        }
    }

    fn ssh_key(&self, name: &str, private: &Path) -> Result<Option<SshKey>> {
        Ok(self.secret(name)?.map(|key| SshKey::store(name, &key, private)).transpose()?)
    }

    fn patterns(&self, name: &str) -> Result<Patterns> {
        self.text(name).unwrap_or_default().parse().map_err(|error| anyhow!("In {name}, {error}."))
    }
}
