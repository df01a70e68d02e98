//! Tries the key without spending: counting tokens is free, and needs a valid key and model.

use std::time::Duration;

use axum::http::StatusCode;
use pantheon_protocol::{Check, CheckState, ErrorCode, Failure};
use serde_json::json;

use crate::gateway::Shared;
use crate::upstream::{self, Fault};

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
    let body = json!({"model": model, "messages": [{"role": "user", "content": "."}]}).to_string();
    let sent = upstream::send(shared, "/v1/messages/count_tokens", &[], body.into()).await;
    let response = sent.map_err(|fault| fault.failure)?;
    let status = response.status();
    if status.is_success() {
        return Ok(Check::ok("model", format!("{model}; the provider accepts the key")));
    }
    let Fault { body, failure, .. } = *Fault::of_response(shared, response).await;
    // Not every server of the Messages API counts tokens, and a busy one says nothing of the key.
    let is_certain = failure.code == ErrorCode::ModelKeyRefused
        || (status == StatusCode::NOT_FOUND && body.contains(model));
    if is_certain {
        return Err(failure);
    }
    Ok(Check::of(
        "model",
        CheckState::Warning,
        Failure { detail: format!("The key could not be tried. {}", failure.detail), ..failure },
    ))
}
