//! Where the engine is and who the user is, from the environment.

use pantheon_protocol::{ErrorCode, Failure};
use reqwest::header::HeaderValue;
use url::Url;

use crate::Result;

const DEFAULT_URL: &str = "http://127.0.0.1:7420";
pub const NEW_TOKEN: &str = "An admin makes a token with `pantheon-engine token create USER`. \
    Put it in PANTHEON_TOKEN, or in a file that PANTHEON_TOKEN_FILE names.";

pub fn url() -> Result<Url> {
    parse_url(variable("PANTHEON_URL").as_deref().unwrap_or(DEFAULT_URL))
}

/// Printable ASCII without spaces, so it fits a header and a line of git's credential protocol.
pub fn token() -> Result<String> {
    let token = match (variable("PANTHEON_TOKEN"), variable("PANTHEON_TOKEN_FILE")) {
        (Some(token), _) => return parse_token(&token, "PANTHEON_TOKEN"),
        (None, Some(path)) => std::fs::read_to_string(&path)
            .map_err(|error| no_token(format!("PANTHEON_TOKEN_FILE ({path}) cannot be read: {error}.")))?,
        (None, None) => return Err(no_token("No token is set.")),
    };
    parse_token(&token, "The file in PANTHEON_TOKEN_FILE")
}

/// The value of the `Authorization` header.
pub fn credential() -> Result<HeaderValue> {
    let mut header = HeaderValue::from_str(&format!("Bearer {}", token()?)).map_err(Failure::internal)?;
    header.set_sensitive(true);
    Ok(header)
}

/// An empty variable counts as unset.
pub(super) fn variable(name: &str) -> Option<String> {
    let value = bare(&std::env::var_os(name)?.to_string_lossy()).to_owned();
    (!value.is_empty()).then_some(value)
}

/// Without what pasting, editors and `.env` files put around a value.
fn bare(value: &str) -> &str {
    let value = value.trim_start_matches('\u{feff}').trim();
    let quotes = [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’')];
    let inner = quotes.into_iter().find_map(|(open, close)| value.strip_prefix(open)?.strip_suffix(close));
    inner.map_or(value, str::trim)
}

fn parse_url(text: &str) -> Result<Url> {
    // The value is not repeated in the error: it may hold a password.
    let refuse = |fault: &str| {
        Failure::new(ErrorCode::EngineUnreachable, format!("PANTHEON_URL {fault}."))
            .hint(format!("Set it to the engine's address, such as {DEFAULT_URL}."))
    };
    if text.contains(|letter: char| letter.is_whitespace() || "\"'#".contains(letter)) {
        return Err(refuse("holds a space, a stray quote or a comment"));
    }
    match Url::parse(text.trim_end_matches('/')) {
        Ok(url) if !url.username().is_empty() || url.password().is_some() || url.query().is_some() => {
            Err(refuse("holds a login or a query, and the engine takes only a token"))
        }
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => Err(refuse("is not an http:// or https:// address")),
    }
}

fn parse_token(text: &str, source: &str) -> Result<String> {
    match bare(text) {
        "" => Err(no_token(format!("{source} is empty."))),
        token if token.bytes().all(|byte| byte.is_ascii_graphic() && !b"\"'=".contains(&byte)) => {
            Ok(token.into())
        }
        _ => Err(no_token(format!(
            "{source} holds more than a token: a space, a line break, a stray quote or a name."
        ))),
    }
}

fn no_token(detail: impl Into<String>) -> Failure {
    Failure::new(ErrorCode::Unauthorized, detail).hint(NEW_TOKEN)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_address_is_refused_without_being_repeated() {
        assert!(parse_url("https://engine.test/pantheon/").is_ok());
        for text in [
            "localhost:7420",
            "ftp://engine.test",
            "http://me:hunter2@engine.test",
            "hunter2",
            "http://a/ # b",
        ] {
            let failure = parse_url(text).unwrap_err();
            assert!(failure.detail.starts_with("PANTHEON_URL") && !failure.to_string().contains("hunter2"));
        }
    }

    #[test]
    fn a_token_file_may_come_from_any_editor() {
        for text in ["\u{feff}a.b.c\r\n", " \"a.b.c\" ", "' a.b.c'\r", "“a.b.c”"] {
            assert_eq!(parse_token(text, "It").unwrap(), "a.b.c");
        }
        for token in ["\n", "a\nb", "a b", "é", "\"a.b.c", "PANTHEON_TOKEN=a.b.c"] {
            assert_eq!(parse_token(token, "It").unwrap_err().code, ErrorCode::Unauthorized);
        }
    }
}
