//! The provider's side: a request with the real key in place of the agent's pass, and what can go wrong.

use std::error::Error;
use std::fmt;
use std::time::Duration;

use axum::body::Bytes;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use pantheon_protocol::{ErrorCode, Failure};
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use crate::gateway::{Grant, Shared};
use crate::retry::{self, LONGEST_WAIT, Remedy};

pub(crate) const API_VERSION: &str = "2023-06-01";
const JSON: &str = "application/json";
const QUOTED_CHARS: usize = 300;
const KEY_HINT: &str =
    "Correct PANTHEON_MODEL_KEY in .env, or store another key with `pantheon-engine login`.";

/// Every header is the gateway's own.
pub(crate) async fn send(
    shared: &Shared,
    target: &str,
    betas: &[&str],
    body: Bytes,
) -> Result<reqwest::Response, Box<Fault>> {
    let key = key_header(shared).map_err(|failure| Fault::own(StatusCode::BAD_GATEWAY, failure))?;
    let mut request = (shared.client.post(shared.settings.provider.endpoint(target)))
        .header("x-api-key", key)
        .header("anthropic-version", API_VERSION)
        .header("accept", JSON)
        .header(CONTENT_TYPE, JSON);
    if !betas.is_empty() {
        request = request.header("anthropic-beta", betas.join(","));
    }
    request.body(body).send().await.map_err(|error| Fault::of_connection(&error))
}

fn key_header(shared: &Shared) -> Result<HeaderValue, Failure> {
    let mut key = HeaderValue::from_str(shared.settings.provider.key()?.expose_secret()).map_err(|_| {
        Failure::new(ErrorCode::ModelKeyRefused, "The model key holds characters that no API key has.")
            .hint(KEY_HINT)
    })?;
    key.set_sensitive(true);
    Ok(key)
}

pub(crate) fn is_stream(response: &reqwest::Response) -> bool {
    response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"))
}

pub(crate) fn headers_for_agent(response: &reqwest::Response) -> HeaderMap {
    let kept = response.headers().iter().filter(|(name, _)| *name == CONTENT_TYPE || *name == "request-id");
    kept.map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// A call that failed before any of its reply went to the agent.
pub(crate) struct Fault {
    /// For the user.
    pub failure: Failure,
    /// For the agent, which mends some requests by the provider's words.
    status: StatusCode,
    pub body: String,
    pub remedy: Remedy,
    pub asked_wait: Option<Duration>,
    /// False if the provider surely never had the request.
    pub is_from_provider: bool,
}

impl Fault {
    /// The gateway's own answer, in the Messages API's shape.
    pub fn own(status: StatusCode, failure: Failure) -> Box<Self> {
        let body =
            json!({"type": "error", "error": {"type": "api_error", "message": failure.detail}}).to_string();
        Box::new(Self {
            failure,
            status,
            body,
            remedy: Remedy::None,
            asked_wait: None,
            is_from_provider: false,
        })
    }

    pub async fn of_response(shared: &Shared, response: reqwest::Response) -> Box<Self> {
        let (status, headers) = (response.status(), response.headers().clone());
        Self::of_answer(shared, status, &headers, response.text().await.unwrap_or_default())
    }

    /// A stream that opens with an `error` event is a refusal in all but its status.
    pub fn of_event(shared: &Shared, event: &Value) -> Box<Self> {
        let status = match event["error"]["type"].as_str() {
            Some("invalid_request_error") => StatusCode::BAD_REQUEST,
            Some("authentication_error" | "permission_error") => StatusCode::FORBIDDEN,
            Some("not_found_error") => StatusCode::NOT_FOUND,
            Some("rate_limit_error") => StatusCode::TOO_MANY_REQUESTS,
            _ => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self::of_answer(shared, status, &HeaderMap::new(), event.to_string())
    }

    pub fn of_cut(error: &reqwest::Error) -> Box<Self> {
        let detail = format!("The connection to the model provider broke in mid-reply: {}.", cause(error));
        let failure = Failure::new(ErrorCode::ModelFailed, detail).hint("Try again.");
        Box::new(Self {
            remedy: Remedy::Retry,
            is_from_provider: true,
            ..*Self::own(StatusCode::BAD_GATEWAY, failure)
        })
    }

    fn of_connection(error: &reqwest::Error) -> Box<Self> {
        let cause = cause(error);
        let (remedy, hint) = if cause.contains("certificate") {
            (
                Remedy::None,
                "If your company has its own certificate authority, set PANTHEON_EXTRA_CA in .env.",
            )
        } else {
            (
                Remedy::Retry,
                "Check PANTHEON_MODEL_URL in .env. If the engine needs a proxy, set PANTHEON_PROXY.",
            )
        };
        let detail = format!("The engine cannot reach the model provider: {cause}.");
        let fault =
            Self::own(StatusCode::BAD_GATEWAY, Failure::new(ErrorCode::ModelFailed, detail).hint(hint));
        Box::new(Self { remedy, is_from_provider: !error.is_connect(), ..*fault })
    }

    fn of_answer(shared: &Shared, status: StatusCode, headers: &HeaderMap, mut body: String) -> Box<Self> {
        if let Ok(key) = shared.settings.provider.key() {
            body = body.replace(key.expose_secret(), "[key]");
        }
        let asked_wait = retry::asked_wait(headers, jiff::Timestamp::now());
        let (mut failure, remedy) = (refused(status, &body), retry::remedy(status, headers, asked_wait));
        if let Some(wait) = asked_wait.filter(|wait| remedy != Remedy::None && !wait.is_zero()) {
            let seconds = wait.as_secs_f64().ceil() as u32;
            if wait > LONGEST_WAIT {
                failure.detail += &format!(" It asks for {seconds} seconds, longer than the engine waits.");
                failure = failure.hint("Try again after that.");
            }
            failure = failure.retry_after(seconds);
        }
        Box::new(Self { failure, status, body, remedy, asked_wait, is_from_provider: true })
    }

    /// Notes the failure on the pass, and gives the agent's response.
    pub fn report(&self, grant: &Grant) -> Response {
        tracing::warn!(job = grant.account.job_id, "{self}");
        grant.record(self.failure.clone());
        self.response()
    }

    /// The gateway has done the retrying, so the agent is told not to multiply it.
    pub fn response(&self) -> Response {
        (self.status, [("content-type", JSON), ("x-should-retry", "false")], self.body.clone())
            .into_response()
    }
}

/// For the log. It leaves out the provider's words, which can quote the prompt and have not passed the leak guard.
impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_from_provider {
            write!(f, "A model call failed with HTTP {}.", self.status.as_u16())
        } else {
            f.write_str(&self.failure.detail)
        }
    }
}

fn refused(status: StatusCode, body: &str) -> Failure {
    let document: Value = serde_json::from_str(body).unwrap_or_default();
    let words: String =
        document["error"]["message"].as_str().unwrap_or_default().chars().take(QUOTED_CHARS).collect();
    let answer = match words.trim().trim_end_matches('.') {
        "" => format!("HTTP {}", status.as_u16()),
        words => format!("HTTP {}: {words}", status.as_u16()),
    };
    let (code, what, hint) = match status.as_u16() {
        401 | 403 => (ErrorCode::ModelKeyRefused, "refused the engine's key", KEY_HINT),
        300..=399 | 404 | 405 => (
            ErrorCode::ModelFailed,
            "has no such route or model",
            "Check PANTHEON_MODEL_URL and PANTHEON_MODEL in .env.",
        ),
        429 => (ErrorCode::ModelFailed, "is limiting the engine's rate", "Wait a minute and try again."),
        408 | 500.. => (ErrorCode::ModelFailed, "is having trouble", "Try again in a moment."),
        _ if words.contains("too long") || status == StatusCode::PAYLOAD_TOO_LARGE => {
            (ErrorCode::ModelFailed, "refused the request", "Select less code, or ask for a smaller change.")
        }
        _ => (
            ErrorCode::ModelFailed,
            "refused the request",
            "An admin can check the account with the provider.",
        ),
    };
    Failure::new(code, format!("The model provider {what} ({answer}).")).hint(hint)
}

/// The innermost error: the outer ones only repeat the URL, which may hold a password.
fn cause(error: &reqwest::Error) -> String {
    let innermost = std::iter::successors(error.source(), |&error| error.source()).last();
    innermost.map_or_else(|| "the request failed".to_owned(), ToString::to_string)
}
