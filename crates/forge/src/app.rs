//! A GitHub App's short-lived tokens, each for one repository.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use jiff::{SignedDuration, Timestamp};
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use pantheon_protocol::{ErrorCode, Failure};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Map, Value, json};
use url::Url;

use crate::Kind;
use crate::answer::Answer;
use crate::api::{Api, Session};

/// What a token may do, of all that the app may. A push that changes `.github/workflows` needs the last.
const PERMISSIONS: [&str; 3] = ["contents", "pull_requests", "workflows"];
/// How long a token must still last when it is handed out.
const MARGIN: SignedDuration = SignedDuration::from_mins(10);
/// How long a token that cannot open pull requests is kept, so that a mended app soon works.
const WHILE_LACKING: SignedDuration = SignedDuration::from_mins(1);

pub struct GitHubApp {
    id: String,
    key: EncodingKey,
    /// By API and repository. Each has its own lock, so that jobs that start together share one request.
    tokens: Mutex<HashMap<(Url, String), Slot>>,
}

type Slot = Arc<tokio::sync::Mutex<Option<Issued>>>;

struct Issued {
    token: SecretString,
    renew_at: Timestamp,
}

impl GitHubApp {
    /// `app_id` is the app's ID or client ID. The key is PKCS#1, as GitHub issues it, or PKCS#8.
    pub fn new(app_id: &str, private_key_pem: &SecretString) -> Result<Self, String> {
        let id = app_id.trim().to_owned();
        if id.is_empty() || id.len() > 64 || !id.chars().all(|c| c.is_ascii_alphanumeric() || c == '.') {
            return Err("the app's ID is not the App ID or Client ID from its settings page".to_owned());
        }
        let unusable = || "the app's key is not an unencrypted RSA private key (the .pem file from GitHub)";
        // A key pasted into one line of an .env file has its line breaks spelled out.
        let pem = SecretString::from(private_key_pem.expose_secret().replace("\\n", "\n"));
        let key = EncodingKey::from_rsa_pem(pem.expose_secret().as_bytes()).map_err(|_| unusable())?;
        let app = Self { id, key, tokens: Mutex::default() };
        // Only signing shows that the key is private and whole.
        app.assertion().map_err(|_| unusable())?;
        Ok(app)
    }

    /// An installation token for that one repository, cached until shortly before it expires.
    pub async fn token(
        &self,
        client: &reqwest::Client,
        web: &Url,
        repository: &str,
    ) -> Result<SecretString, Failure> {
        let api = Api::new(client.clone(), web, Kind::GitHub, ErrorCode::RemoteFailed)?;
        let slot = self.slot(&api, repository);
        let mut slot = slot.lock().await;
        let issued = match slot.take().filter(|issued| Timestamp::now() < issued.renew_at) {
            Some(issued) => issued,
            None => self.issue(&api, repository).await?,
        };
        Ok(slot.insert(issued).token.clone())
    }

    /// Whether GitHub accepts the ID and key; returns a few words such as "GitHub, as the app pantheon".
    pub async fn identify(&self, client: &reqwest::Client, web: &Url) -> Result<String, Failure> {
        let api = Api::new(client.clone(), web, Kind::GitHub, ErrorCode::RemoteFailed)?;
        let assertion = self.assertion()?;
        let session = Session::new(&api, &assertion, format!("describe the app {}", self.id));
        let answer = session.get(&["app"], &[]).await?;
        match answer.body["slug"].as_str() {
            Some(slug) if answer.status == 200 => Ok(format!("GitHub, as the app {}", answer.plain(slug))),
            _ => Err(self.refusal(&session, &answer)),
        }
    }

    fn slot(&self, api: &Api, repository: &str) -> Slot {
        let mut tokens = self.tokens.lock().unwrap_or_else(PoisonError::into_inner);
        // Users choose the names, so those that led to no token must not pile up.
        tokens.retain(|_, slot| {
            Arc::strong_count(slot) > 1 || slot.try_lock().is_ok_and(|kept| kept.is_some())
        });
        tokens.entry((api.root.clone(), repository.to_lowercase())).or_default().clone()
    }

    async fn issue(&self, api: &Api, repository: &str) -> Result<Issued, Failure> {
        let assertion = self.assertion()?;
        let session = Session::new(api, &assertion, format!("give the app a token for {repository}"));
        let (owner, name) = session.owner_and_name(repository)?;
        let answer = session.get(&["repos", owner, name, "installation"], &[]).await?;
        let installation = match answer.body["id"].as_u64() {
            Some(id) if answer.status == 200 => id.to_string(),
            _ if answer.status == 404 && !answer.says("integration") && !answer.body.is_null() => {
                let detail = format!("The GitHub App {} is not installed on {repository}.", self.id);
                let hint = "Check the repository's name, and add it to the app's installation on GitHub.";
                return Err(session.failure(detail).hint(hint));
            }
            _ => return Err(self.refusal(&session, &answer)),
        };

        // Asking for more than was granted is an error, and asking for nothing yields everything.
        let granted = &answer.body["permissions"];
        if !granted["contents"].is_string() {
            let detail = format!("The GitHub App {} may not read the contents of {repository}.", self.id);
            return Err(session.failure(detail).hint(
                "Set \"Contents\" and \"Pull requests\" to read and write in the app's permissions, then \
                 accept the change in its installation.",
            ));
        }
        let permissions: Map<String, Value> = PERMISSIONS
            .iter()
            .filter_map(|&name| Some((name.to_owned(), granted.get(name)?.clone())))
            .collect();
        let is_complete = granted["contents"] == "write" && granted["pull_requests"] == "write";

        let request = json!({"repositories": [name], "permissions": permissions});
        let answer =
            session.post(&["app", "installations", &installation, "access_tokens"], &request).await?;
        let expires = answer.body["expires_at"].as_str().and_then(|at| at.parse::<Timestamp>().ok());
        match (answer.body["token"].as_str(), expires.and_then(|at| at.checked_sub(MARGIN).ok())) {
            (Some(token), Some(at)) if answer.status == 201 => {
                let renew_at = if is_complete { at } else { at.min(Timestamp::now() + WHILE_LACKING) };
                Ok(Issued { token: token.into(), renew_at })
            }
            _ => Err(self.refusal(&session, &answer)),
        }
    }

    /// The JWT by which the app proves who it is. GitHub refuses one from the future, or one that lasts more
    /// than ten minutes from now, so both ends leave a minute for a clock that runs ahead.
    fn assertion(&self) -> Result<SecretString, Failure> {
        let now = Timestamp::now().as_second();
        // Older Enterprise Servers take an App ID only as a number.
        let issuer = self.id.parse::<u64>().map_or_else(|_| json!(self.id), Value::from);
        let claims = json!({"iss": issuer, "iat": now - 60, "exp": now + 540});
        let signed = jsonwebtoken::encode(&Header::new(Algorithm::RS256), &claims, &self.key);
        signed.map(SecretString::from).map_err(Failure::internal)
    }

    fn refusal(&self, session: &Session<'_>, answer: &Answer) -> Failure {
        let unknown = format!("GitHub did not accept the app {} ({}).", self.id, answer.quote());
        if answer.says("'exp'") || answer.says("'iat'") {
            session.failure(unknown).hint("The engine's clock differs from GitHub's. Set it right.")
        } else if answer.status == 401 || answer.says("integration not found") {
            session.failure(unknown).hint(
                "Check that PANTHEON_GIT_<NAME>_APP_ID and PANTHEON_GIT_<NAME>_APP_KEY belong to the same app, \
                 and that the key has not been deleted there.",
            )
        } else if answer.says("suspended") {
            session
                .refusal(answer)
                .hint("Unsuspend the app's installation in the owner's settings on GitHub.")
        } else {
            session.refusal(answer)
        }
    }
}
