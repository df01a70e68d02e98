//! Passes one call on to the provider, with the real key in place of the agent's pass.

use std::error::Error;
use std::sync::Arc;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use futures_util::{StreamExt, TryStreamExt};
use pantheon_protocol::{ErrorCode, Failure};
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use crate::gateway::{Grant, Shared};

/// The Messages API's own limit.
const REQUEST_BYTES: usize = 32 * 1024 * 1024;
const QUOTED_CHARS: usize = 300;
const REQUEST_HEADERS: [&str; 4] = ["accept", "anthropic-beta", "anthropic-version", "content-type"];
const RESPONSE_HEADERS: [&str; 4] = ["content-type", "request-id", "retry-after", "x-should-retry"];

pub(crate) fn router(shared: Arc<Shared>) -> Router {
    Router::new()
        .route("/v1/messages", post(handle))
        .route("/v1/messages/count_tokens", post(handle))
        .layer(DefaultBodyLimit::max(REQUEST_BYTES))
        .with_state(shared)
}

async fn handle(State(shared): State<Arc<Shared>>, uri: Uri, headers: HeaderMap, body: Bytes) -> Response {
    let token = headers.get("x-api-key").and_then(|token| token.to_str().ok()).unwrap_or_default();
    let answer = async {
        let grant = shared.admit(token)?;
        let response =
            grant.revoked.run_until_cancelled(forward(&shared, &grant, &uri, &headers, body)).await?;
        Some(response.unwrap_or_else(|failure| {
            let response = refusal(StatusCode::BAD_GATEWAY, &failure.detail);
            record(&grant, failure);
            response
        }))
    };
    answer.await.unwrap_or_else(|| refusal(StatusCode::FORBIDDEN, "This pass belongs to no running job."))
}

async fn forward(
    shared: &Shared,
    grant: &Arc<Grant>,
    uri: &Uri,
    headers: &HeaderMap,
    body: Bytes,
) -> Result<Response, Failure> {
    let target = uri.path_and_query().map_or("", |target| target.as_str());
    let response = call(shared, target, only(&REQUEST_HEADERS, headers), body).await?;
    let (status, headers) = (response.status(), only(&RESPONSE_HEADERS, response.headers()));
    if !status.is_success() {
        let (text, failure) = refusal_of(shared, response).await;
        record(grant, failure);
        return Ok((status, headers, text).into_response());
    }

    grant.record(None);
    let (revoked, grant) = (grant.revoked.clone().cancelled_owned(), grant.clone());
    let stream = response.bytes_stream().inspect_err(move |error| {
        let detail = format!("The connection to the model provider broke in mid-reply: {}.", cause(error));
        record(&grant, Failure::new(ErrorCode::ModelFailed, detail).hint("Try again."));
    });
    Ok((status, headers, Body::from_stream(stream.take_until(revoked))).into_response())
}

pub(crate) async fn call(
    shared: &Shared,
    target: &str,
    mut headers: HeaderMap,
    body: Bytes,
) -> Result<reqwest::Response, Failure> {
    let mut key = HeaderValue::from_str(shared.settings.provider.key()?.expose_secret()).map_err(|_| {
        Failure::new(ErrorCode::ModelKeyRefused, "The model key holds characters that no API key has.")
            .hint(KEY_HINT)
    })?;
    key.set_sensitive(true);
    headers.insert("x-api-key", key);
    shared
        .client
        .post(shared.settings.provider.endpoint(target))
        .headers(headers)
        .body(body)
        .send()
        .await
        .map_err(|error| {
            let cause = cause(&error);
            let hint = if cause.contains("certificate") {
                "If your company has its own certificate authority, set PANTHEON_EXTRA_CA in .env."
            } else {
                "Check PANTHEON_MODEL_URL in .env. If the engine needs a proxy, set PANTHEON_PROXY."
            };
            Failure::new(
                ErrorCode::ModelFailed,
                format!("The engine cannot reach the model provider: {cause}."),
            )
            .hint(hint)
        })
}

/// An error's body, without the key should it quote that, and what it means.
pub(crate) async fn refusal_of(shared: &Shared, response: reqwest::Response) -> (String, Failure) {
    let (status, mut text) = (response.status(), response.text().await.unwrap_or_default());
    if let Ok(key) = shared.settings.provider.key() {
        text = text.replace(key.expose_secret(), "[key]");
    }
    let failure = refused(status, &text);
    (text, failure)
}

const KEY_HINT: &str =
    "Correct PANTHEON_MODEL_KEY in .env, or store another key with `pantheon-engine login`.";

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
        500.. => (ErrorCode::ModelFailed, "is having trouble", "Try again in a moment."),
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

fn record(grant: &Grant, failure: Failure) {
    tracing::warn!(job = grant.job_id.get(), "{}", failure.detail);
    grant.record(Some(failure));
}

/// An error in the Messages API's shape, which agents understand.
fn refusal(status: StatusCode, message: &str) -> Response {
    (status, axum::Json(json!({"type": "error", "error": {"type": "api_error", "message": message}})))
        .into_response()
}

fn only(names: &[&'static str], headers: &HeaderMap) -> HeaderMap {
    let mut kept = HeaderMap::new();
    for name in names {
        for value in headers.get_all(*name) {
            kept.append(*name, value.clone());
        }
    }
    kept
}

/// The innermost error: the outer ones only repeat the URL, which may hold a password.
fn cause(error: &reqwest::Error) -> String {
    let innermost = std::iter::successors(error.source(), |&error| error.source()).last();
    innermost.map_or_else(|| "the request failed".to_owned(), ToString::to_string)
}
