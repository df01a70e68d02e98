//! Which software a forge runs, and where its API is.

use std::fmt;
use std::str::FromStr;

use pantheon_protocol::{ErrorCode, Failure};
use url::Url;

use crate::answer::Answer;
use crate::api::Api;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    GitHub,
    GitLab,
    /// Also Forgejo, which has the same API.
    Gitea,
}

impl FromStr for Kind {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name.trim().to_ascii_lowercase().as_str() {
            "github" => Ok(Self::GitHub),
            "gitlab" => Ok(Self::GitLab),
            "gitea" | "forgejo" => Ok(Self::Gitea),
            _ => Err(format!("{name:?} is not one of github, gitlab, gitea and forgejo")),
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::GitHub => "GitHub",
            Self::GitLab => "GitLab",
            Self::Gitea => "Gitea",
        })
    }
}

impl Kind {
    pub(crate) fn of_known_host(web: &Url) -> Option<Self> {
        hosted_api(web).map(|(kind, _)| kind)
    }

    /// Where this kind of forge, at `web`, has its API.
    pub(crate) fn api_root(self, web: &Url) -> Option<Url> {
        if let Some((_, root)) = hosted_api(web).filter(|(kind, _)| *kind == self) {
            return root.parse().ok();
        }
        let version = match self {
            Self::GitHub => "v3",
            Self::GitLab => "v4",
            Self::Gitea => "v1",
        };
        // Starting from the origin drops a user name, password, query or fragment.
        let origin = web.origin().ascii_serialization();
        let root = format!("{origin}{}/api/{version}", web.path().trim_end_matches('/'));
        root.parse().ok().filter(|_| matches!(web.scheme(), "http" | "https"))
    }

    pub(crate) fn request_name(self) -> &'static str {
        if self == Self::GitLab { "merge request" } else { "pull request" }
    }

    /// What a token must have, as a next step.
    pub(crate) fn token_needs(self) -> &'static str {
        match self {
            Self::GitHub => {
                "A fine-grained token or a GitHub App needs this repository, with \"Contents\" and \
                 \"Pull requests\" set to read and write; a classic token needs the repo scope."
            }
            Self::GitLab => "The token needs the api scope, and the Developer role or higher in the project.",
            Self::Gitea => {
                "The token needs the write:repository scope, and its user needs write access to the repository."
            }
        }
    }

    /// Whether this kind of forge gives `answer` to a stranger, with or without a sign-in wall.
    fn gives(self, answer: &Answer) -> bool {
        match self {
            Self::Gitea => answer.body["version"].is_string() || answer.says("only signed in user"),
            Self::GitLab => answer.header("x-gitlab-meta").is_some() || answer.says("401 Unauthorized"),
            Self::GitHub => ["x-github-request-id", "x-github-enterprise-version"]
                .iter()
                .any(|h| answer.header(h).is_some()),
        }
    }
}

/// The public services, under their web and SSH names.
fn hosted_api(web: &Url) -> Option<(Kind, String)> {
    let host = web.domain().filter(|_| web.port().is_none())?;
    Some(match host {
        "github.com" | "www.github.com" | "ssh.github.com" => (Kind::GitHub, "https://api.github.com".into()),
        "gitlab.com" | "altssh.gitlab.com" => (Kind::GitLab, "https://gitlab.com/api/v4".into()),
        "codeberg.org" | "gitea.com" => (Kind::Gitea, format!("https://{host}/api/v1")),
        _ if host.ends_with(".ghe.com") => (Kind::GitHub, format!("https://api.{host}")),
        _ => return None,
    })
}

pub(crate) async fn detect(client: &reqwest::Client, web: &Url) -> Result<Kind, Failure> {
    let mut heard = Vec::new();
    for (kind, path) in [(Kind::Gitea, "version"), (Kind::GitLab, "version"), (Kind::GitHub, "meta")] {
        let api = Api::new(client.clone(), web, kind, ErrorCode::PullRequestFailed)?;
        let answer = api.ask_anonymously(path).await?;
        if kind.gives(&answer) {
            return Ok(kind);
        }
        heard.push(format!("{kind}: HTTP {}", answer.status));
    }
    let (origin, path) = (web.origin().ascii_serialization(), web.path().trim_end_matches('/'));
    let detail = format!("{origin}{path} does not answer like a forge's API ({}).", heard.join(", "));
    Err(Failure::new(ErrorCode::PullRequestFailed, detail).hint(
        "Set PANTHEON_GIT_<NAME>_URL to the forge's web address, and PANTHEON_GIT_<NAME>_FORGE to github, \
         gitlab or gitea.",
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_read_in_any_case() {
        assert_eq!(" GitHub".parse(), Ok(Kind::GitHub));
        assert_eq!("gitlab".parse(), Ok(Kind::GitLab));
        assert_eq!("Forgejo".parse(), Ok(Kind::Gitea));
        assert!("bitbucket".parse::<Kind>().unwrap_err().contains("github, gitlab, gitea"));
    }

    #[test]
    fn public_hosts_are_known_by_their_whole_name() {
        for (web, kind) in [
            ("https://GitHub.com/", Some(Kind::GitHub)),
            ("https://acme.ghe.com", Some(Kind::GitHub)),
            ("https://gitlab.com", Some(Kind::GitLab)),
            ("https://codeberg.org", Some(Kind::Gitea)),
            ("https://github.com.example.test", None),
            ("https://github.example.test", None),
            ("https://github.com:8443", None),
        ] {
            assert_eq!(Kind::of_known_host(&web.parse().unwrap()), kind, "{web}");
        }
    }

    #[test]
    fn each_forge_has_its_api_where_it_documents() {
        for (kind, web, root) in [
            (Kind::GitHub, "https://github.com", Some("https://api.github.com/")),
            (Kind::GitHub, "https://ssh.github.com", Some("https://api.github.com/")),
            (Kind::GitHub, "https://acme.ghe.com", Some("https://api.acme.ghe.com/")),
            (Kind::GitHub, "https://git.example.test", Some("https://git.example.test/api/v3")),
            (Kind::GitLab, "https://altssh.gitlab.com", Some("https://gitlab.com/api/v4")),
            (Kind::GitLab, "https://example.test/lab/", Some("https://example.test/lab/api/v4")),
            (Kind::Gitea, "http://me:pw@example.test:3000?a#b", Some("http://example.test:3000/api/v1")),
            (Kind::Gitea, "ssh://example.test", None),
            (Kind::Gitea, "ftp://example.test", None),
        ] {
            assert_eq!(kind.api_root(&web.parse().unwrap()).as_ref().map(Url::as_str), root, "{web}");
        }
    }
}
