//! Pull requests and app tokens, through the APIs of GitHub, GitLab and Gitea.

mod answer;
mod api;
mod app;
mod draft;
mod gitea;
mod github;
mod gitlab;
mod kind;
#[cfg(test)]
mod tests;

use pantheon_protocol::{ErrorCode, Failure, PullRequest};
use secrecy::SecretString;
use url::Url;

use crate::api::{Api, Session};
pub use crate::app::GitHubApp;
pub use crate::draft::Draft;
pub use crate::kind::Kind;

/// One forge's API. A `repository` is its path there, such as `acme/app`, without `.git`.
#[derive(Clone)]
pub struct Forge {
    api: Api,
}

impl Forge {
    /// `web` is the forge's web address, perhaps with a sub-path. With no `kind`, well-known hosts are told
    /// by name, and any other is asked what it is, without a token.
    pub async fn locate(client: reqwest::Client, web: Url, kind: Option<Kind>) -> Result<Forge, Failure> {
        let kind = match kind.or_else(|| Kind::of_known_host(&web)) {
            Some(kind) => kind,
            None => kind::detect(&client, &web).await?,
        };
        Ok(Self { api: Api::new(client, &web, kind, ErrorCode::PullRequestFailed)? })
    }

    /// Whether the token is accepted; returns a few words such as "GitLab, as bot".
    pub async fn identify(&self, token: &SecretString) -> Result<String, Failure> {
        let kind = self.api.kind;
        let session = Session::new(&self.api, token, "say whose token this is".to_owned());
        let answer = session.get(&["user"], &[]).await?;
        let name = answer.body[if kind == Kind::GitLab { "username" } else { "login" }].as_str();
        match name {
            Some(name) if answer.status == 200 => Ok(format!("{kind}, as {}", answer.plain(name))),
            // The token is known, and only this question is beyond it.
            _ if answer.status == 403 && (answer.says("scope") || answer.says("by integration")) => {
                Ok(format!("{kind}, with a token that may not read its user's name"))
            }
            _ => Err(session.refusal(&answer)),
        }
    }

    /// Whether, as far as the API can tell, this token can open a pull request there. Changes nothing.
    pub async fn check(&self, token: &SecretString, repository: &str) -> Result<(), Failure> {
        let session = self.session(token, repository);
        match self.api.kind {
            Kind::GitHub => github::check(&session, repository).await,
            Kind::GitLab => gitlab::check(&session, repository).await,
            Kind::Gitea => gitea::check(&session, repository).await,
        }
    }

    /// Opens a pull request, or returns the one that is already open for these branches.
    pub async fn open(
        &self,
        token: &SecretString,
        repository: &str,
        draft: &Draft<'_>,
    ) -> Result<PullRequest, Failure> {
        let session = self.session(token, repository);
        let (title, body) = draft.text_for(self.api.kind);
        let draft = Draft { title: &title, body: &body, ..*draft };
        match self.api.kind {
            Kind::GitHub => github::open(&session, repository, &draft).await,
            Kind::GitLab => gitlab::open(&session, repository, &draft).await,
            Kind::Gitea => gitea::open(&session, repository, &draft).await,
        }
    }

    fn session<'a>(&'a self, token: &'a SecretString, repository: &str) -> Session<'a> {
        Session::new(&self.api, token, format!("open a {} on {repository}", self.api.kind.request_name()))
    }
}
