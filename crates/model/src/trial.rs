//! Tries the key without spending: counting tokens is free, and needs a valid key and model.

use std::time::Duration;

use axum::http::{HeaderMap, HeaderValue, StatusCode};
use pantheon_protocol::{Check, CheckState, ErrorCode, Failure};
use serde_json::json;

use crate::forward::{call, refusal_of};
use crate::gateway::Shared;

const TIMEOUT: Duration = Duration::from_secs(20);

pub(crate) async fn try_key(shared: &Shared) -> Check {
    let silent = || {
        Failure::new(ErrorCode::ModelFailed, "The model provider does not answer.")
            .hint("Check PANTHEON_MODEL_URL and PANTHEON_PROXY in .env.")
    };
    match tokio::time::timeout(TIMEOUT, count_tokens(shared)).await.unwrap_or_else(|_| Err(silent())) {
        Ok(check) => check,
        Err(failure) => Check::of("model", CheckState::Failed, failure),
    }
}

async fn count_tokens(shared: &Shared) -> Result<Check, Failure> {
    let model = &shared.settings.provider.model;
    let mut headers = HeaderMap::new();
    headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
    headers.insert("content-type", HeaderValue::from_static("application/json"));
    let body = json!({"model": model, "messages": [{"role": "user", "content": "."}]}).to_string();
    let response = call(shared, "/v1/messages/count_tokens", headers, body.into()).await?;
    let status = response.status();
    if status.is_success() {
        return Ok(Check::ok("model", format!("{model}; the provider accepts the key")));
    }
    let (text, failure) = refusal_of(shared, response).await;
    // Not every server of the Messages API counts tokens, and a busy one says nothing of the key.
    let is_certain = failure.code == ErrorCode::ModelKeyRefused
        || (status == StatusCode::NOT_FOUND && text.contains(model));
    if is_certain {
        return Err(failure);
    }
    Ok(Check::of(
        "model",
        CheckState::Warning,
        Failure { detail: format!("The key could not be tried. {}", failure.detail), ..failure },
    ))
}
