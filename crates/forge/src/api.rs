//! Requests to a forge: addresses, time limits, retries, and the failures that all forges share.

use std::error::Error;
use std::time::Duration;

use jiff::Timestamp;
use pantheon_protocol::{ErrorCode, Failure, PullRequest};
use reqwest::header::{ACCEPT, USER_AGENT};
use reqwest::{Client, Method, RequestBuilder};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use url::Url;

use crate::Kind;
use crate::answer::Answer;

const READ_TIMEOUT: Duration = Duration::from_secs(15);
/// Gitea compares and test-merges the branches before it answers.
const WRITE_TIMEOUT: Duration = Duration::from_secs(60);
/// The pauses before a second and a third try.
const PAUSES: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];
/// A longer rate limit is reported instead of waited for.
const LONGEST_WAIT: Duration = Duration::from_secs(10);
const LARGEST_ANSWER: usize = 16 << 20;
const CHECK_ADDRESS: &str =
    "Check PANTHEON_GIT_<NAME>_URL, the forge's web address, and PANTHEON_GIT_<NAME>_FORGE.";

#[derive(Clone)]
pub struct Api {
    client: Client,
    pub kind: Kind,
    pub root: Url,
    code: ErrorCode,
}

impl Api {
    pub fn new(client: Client, web: &Url, kind: Kind, code: ErrorCode) -> Result<Self, Failure> {
        let root = kind.api_root(web).ok_or_else(|| {
            Failure::new(code, "A forge's web address must begin with https:// or http://.")
                .hint(CHECK_ADDRESS)
        })?;
        Ok(Self { client, kind, root, code })
    }

    pub async fn ask_anonymously(&self, path: &str) -> Result<Answer, Failure> {
        self.send(|| self.request(Method::GET, &[path]), None).await
    }

    fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.root.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path);
        }
        let timeout = if method == Method::GET { READ_TIMEOUT } else { WRITE_TIMEOUT };
        // With no X-GitHub-Api-Version, each GitHub uses the oldest version that it still serves. Naming one
        // would fail on an Enterprise Server that is older or much newer.
        let accept =
            if self.kind == Kind::GitHub { "application/vnd.github+json" } else { "application/json" };
        let agent = concat!("pantheon/", env!("CARGO_PKG_VERSION"));
        self.client.request(method, url).timeout(timeout).header(USER_AGENT, agent).header(ACCEPT, accept)
    }

    /// Every request here may be repeated: forges refuse a second pull request, and a spare token expires.
    async fn send(
        &self,
        request: impl Fn() -> RequestBuilder,
        token: Option<&SecretString>,
    ) -> Result<Answer, Failure> {
        let mut pauses = PAUSES.into_iter();
        loop {
            let (outcome, pause) = (read(request(), token).await, pauses.next());
            let pause = match outcome {
                Ok(answer) => match (answer.rate_limit(Timestamp::now()), pause) {
                    (Some(wait), Some(pause)) if wait <= LONGEST_WAIT => wait.max(pause),
                    (Some(wait), _) => return Err(self.limited(&answer, wait)),
                    (None, Some(pause)) if answer.status >= 500 => pause,
                    (None, _) => return Ok(answer),
                },
                Err(error) => match pause {
                    Some(pause) if !error.is_timeout() && !error.is_builder() => pause,
                    _ => return Err(self.unreachable(&error)),
                },
            };
            tokio::time::sleep(pause).await;
        }
    }

    fn limited(&self, answer: &Answer, wait: Duration) -> Failure {
        let until = (Timestamp::now() + wait).strftime("%Y-%m-%d %H:%M:%S UTC");
        let detail = format!("{} is rate limiting the engine ({}).", self.origin(), answer.quote());
        Failure::new(self.code, detail).hint(format!("Try again after {until}."))
    }

    fn unreachable(&self, error: &reqwest::Error) -> Failure {
        if error.is_builder() {
            return Failure::new(
                self.code,
                "The token has a character that cannot be sent, such as a line break.",
            )
            .hint("Paste it again into PANTHEON_GIT_<NAME>_TOKEN or GITHUB_TOKEN.");
        }
        let causes = std::iter::successors(Some(error as &dyn Error), |&cause| cause.source());
        let cause = causes.last().map(ToString::to_string).unwrap_or_default();
        let hint = if cause.contains("certificate") {
            "If a company CA signed its certificate, set PANTHEON_EXTRA_CA."
        } else {
            "Check PANTHEON_GIT_<NAME>_URL, the forge's web address, and PANTHEON_PROXY."
        };
        Failure::new(self.code, format!("The API at {} gave no answer: {cause}.", self.origin())).hint(hint)
    }

    fn origin(&self) -> String {
        self.root.origin().ascii_serialization()
    }
}

async fn read(request: RequestBuilder, token: Option<&SecretString>) -> reqwest::Result<Answer> {
    let request = token.iter().fold(request, |request, token| request.bearer_auth(token.expose_secret()));
    let mut response = request.send().await?;
    let mut bytes = Vec::new();
    while bytes.len() <= LARGEST_ANSWER
        && let Some(chunk) = response.chunk().await?
    {
        bytes.extend_from_slice(&chunk);
    }
    Ok(Answer {
        status: response.status().as_u16(),
        headers: response.headers().clone(),
        body: serde_json::from_slice(&bytes).unwrap_or_default(),
        token: token.cloned(),
    })
}

/// The requests that one token makes for one purpose.
pub struct Session<'a> {
    api: &'a Api,
    token: &'a SecretString,
    /// Ends the sentence "GitHub would not ...".
    purpose: String,
}

impl<'a> Session<'a> {
    pub fn new(api: &'a Api, token: &'a SecretString, purpose: String) -> Self {
        Self { api, token, purpose }
    }

    pub async fn get(&self, path: &[&str], query: &[(&str, &str)]) -> Result<Answer, Failure> {
        self.api.send(|| self.api.request(Method::GET, path).query(query), Some(self.token)).await
    }

    pub async fn post(&self, path: &[&str], body: &Value) -> Result<Answer, Failure> {
        self.api.send(|| self.api.request(Method::POST, path).json(body), Some(self.token)).await
    }

    pub fn failure(&self, detail: impl Into<String>) -> Failure {
        Failure::new(self.api.code, detail)
    }

    /// GitHub and Gitea address a repository by exactly two names.
    pub fn owner_and_name<'r>(&self, repository: &'r str) -> Result<(&'r str, &'r str), Failure> {
        let is_name = |name: &str| !matches!(name, "" | "." | "..") && !name.contains('/');
        repository.split_once('/').filter(|(owner, name)| is_name(owner) && is_name(name)).ok_or_else(|| {
            self.failure(format!("{repository} is not OWNER/NAME, as a repository on {} is.", self.api.kind))
                .hint("If the forge is served under a sub-path, name that in PANTHEON_GIT_<NAME>_URL.")
        })
    }

    /// Reads a pull request from its JSON. The address is shown as a link, so it must be a web address.
    pub fn pull_request(&self, number: &Value, page: &Value) -> Result<PullRequest, Failure> {
        let page = page.as_str().and_then(|page| Url::parse(page).ok());
        match (number.as_u64(), page.filter(|page| matches!(page.scheme(), "http" | "https"))) {
            (Some(number), Some(page)) => Ok(PullRequest { number, url: page.into() }),
            _ => Err(self
                .failure(format!(
                    "{} answered without the pull request's number and page.",
                    self.api.origin()
                ))
                .hint(CHECK_ADDRESS)),
        }
    }

    /// The failure for an answer that was not the one hoped for.
    pub fn refusal(&self, answer: &Answer) -> Failure {
        let Self { api, purpose, .. } = self;
        let (kind, origin, quote) = (api.kind, api.origin(), answer.quote());
        let refused = self.failure(format!("{kind} would not {purpose} ({quote})."));
        match answer.status {
            401 => self.failure(format!("{kind} at {origin} did not accept the token ({quote}).")).hint(
                "It may be mistyped, expired or revoked. Put a new one in PANTHEON_GIT_<NAME>_TOKEN \
                 (or GITHUB_TOKEN) and restart the engine.",
            ),
            // The token goes only to the address that it was configured for.
            300..=399 => self
                .failure(format!("{kind} answered with a redirect when asked to {purpose} ({quote})."))
                .hint(format!(
                    "If the repository was renamed or moved, use its new address. {CHECK_ADDRESS}"
                )),
            500.. => self
                .failure(format!("{kind} failed when asked to {purpose} ({quote})."))
                .hint("Try again in a while."),
            status if status < 300 || answer.body.is_null() => self
                .failure(format!("{} does not answer like {kind}'s API ({quote}).", api.root))
                .hint(CHECK_ADDRESS),
            403 if answer.header("x-github-sso").is_some() => {
                refused.hint("Authorize the token for the organization's single sign-on, in its settings.")
            }
            403 => refused.hint(kind.token_needs()),
            404 => self
                .failure(format!(
                    "{kind} would not {purpose}: it is missing, or hidden from the token ({quote})."
                ))
                .hint(kind.token_needs()),
            _ => refused,
        }
    }

    /// Refuses a repository in which the engine could not open a pull request.
    pub fn require(&self, repository: &str, standing: &Standing) -> Result<(), Failure> {
        let (kind, name) = (self.api.kind, self.api.kind.request_name());
        if standing.archived {
            Err(self
                .failure(format!("{repository} is archived, so it takes no {name}s."))
                .hint(format!("Unarchive it in its settings on {kind}.")))
        } else if standing.requests_off {
            Err(self
                .failure(format!("{repository} has {name}s turned off."))
                .hint(format!("Turn them on in its settings on {kind}, or run the flow without --pr.")))
        } else if standing.read_only {
            Err(self
                .failure(format!("The token's user may read {repository} but not write to it."))
                .hint(format!("Give that user write access on {kind}. {}", kind.token_needs())))
        } else {
            Ok(())
        }
    }

    /// Tries the token's right to open pull requests with a request that cannot open one. Forges judge the
    /// token first, so being told that the request is invalid means that the token passed.
    pub async fn rehearse(&self, path: &[&str], invalid: &Value) -> Result<(), Failure> {
        let answer = self.post(path, invalid).await?;
        if matches!(answer.status, 400 | 409 | 422) { Ok(()) } else { Err(self.refusal(&answer)) }
    }
}

/// What a forge says about a repository and the token's user. What it leaves unsaid is no obstacle.
pub struct Standing {
    pub archived: bool,
    pub requests_off: bool,
    pub read_only: bool,
}
