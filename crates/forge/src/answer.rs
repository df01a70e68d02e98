//! What a forge answered, and what of it may be shown.

use std::time::Duration;

use jiff::Timestamp;
use reqwest::header::HeaderMap;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use crate::draft::{one_line, shorten};

const QUOTED_CHARS: usize = 300;
/// GitHub asks for at least a minute when its headers name no time.
const UNSTATED_WAIT: Duration = Duration::from_secs(60);

pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    /// Null unless the body is JSON.
    pub body: Value,
    /// The token that was sent, which some forges repeat in their errors.
    pub token: Option<SecretString>,
}

impl Answer {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The forge's own account of an error, fit to show. Empty if it gave none.
    pub fn message(&self) -> String {
        let mut parts = Vec::new();
        for key in ["message", "errors", "error", "error_description"] {
            collect_messages("", &self.body[key], &mut parts);
        }
        self.plain(&parts.join(": "))
    }

    pub fn says(&self, words: &str) -> bool {
        self.message().to_lowercase().contains(&words.to_lowercase())
    }

    /// Text from this answer as one short line without the token.
    pub fn plain(&self, text: &str) -> String {
        let text = match self.token.as_ref().map(ExposeSecret::expose_secret) {
            Some(token) if !token.is_empty() => one_line(text).replace(token, "[token]"),
            _ => one_line(text),
        };
        shorten(&text, QUOTED_CHARS, "…")
    }

    /// The status and the message, to end a sentence with.
    pub fn quote(&self) -> String {
        match self.message().as_str() {
            "" => format!("HTTP {}", self.status),
            message => format!("HTTP {}: {}", self.status, message.trim_end_matches('.')),
        }
    }

    /// How long to wait, if the request was refused by a rate limit.
    pub fn rate_limit(&self, now: Timestamp) -> Option<Duration> {
        let number = |name: &str| self.header(name)?.trim().parse::<u32>().ok();
        let stated = number("retry-after").map(|seconds| Duration::from_secs(seconds.into()));
        // The reset time comes with every answer, but it matters only when nothing remains.
        let reset = ["x-ratelimit", "ratelimit"].iter().find_map(|prefix| {
            let at = number(&format!("{prefix}-reset"))?;
            let left = (i64::from(at) - now.as_second()).max(0).unsigned_abs();
            (number(&format!("{prefix}-remaining"))? == 0).then(|| Duration::from_secs(left + 1))
        });
        let wait = stated.or(reset);
        let limited = self.status == 429 || self.status == 403 && (wait.is_some() || self.says("rate limit"));
        limited.then(|| wait.unwrap_or(UNSTATED_WAIT))
    }
}

/// Errors come as text, as lists, as GitHub's `{field, code, message}` and as GitLab's `{field: [text]}`.
fn collect_messages(field: &str, value: &Value, into: &mut Vec<String>) {
    match value {
        Value::String(text) if !text.is_empty() => into.push(format!("{field} {text}").trim().to_owned()),
        Value::Array(items) => items.iter().for_each(|item| collect_messages(field, item, into)),
        Value::Object(_) if value["message"].is_string() => collect_messages("", &value["message"], into),
        Value::Object(_) if value["code"].is_string() => {
            collect_messages(value["field"].as_str().unwrap_or_default(), &value["code"], into);
        }
        Value::Object(fields) => fields.iter().for_each(|(name, texts)| collect_messages(name, texts, into)),
        _ => {}
    }
}
