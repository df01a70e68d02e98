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

/// The value of the `Authorization` header.
pub fn credential() -> Result<HeaderValue> {
    let token = match (variable("PANTHEON_TOKEN"), variable("PANTHEON_TOKEN_FILE")) {
        (Some(token), _) => token,
        (None, Some(path)) => std::fs::read_to_string(&path)
            .map_err(|error| no_token(format!("PANTHEON_TOKEN_FILE ({path}) cannot be read: {error}.")))?,
        (None, None) => return Err(no_token("No token is set.")),
    };
    bearer(&token)
}

/// An empty variable counts as unset.
fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?.to_string_lossy().trim().to_owned();
    (!value.is_empty()).then_some(value)
}

fn parse_url(text: &str) -> Result<Url> {
    // The value is not repeated in the error: it may hold a password.
    let refuse = |fault: &str| {
        Failure::new(ErrorCode::EngineUnreachable, format!("PANTHEON_URL {fault}."))
            .hint(format!("Set it to the engine's address, such as {DEFAULT_URL}."))
    };
    match Url::parse(text) {
        Ok(url) if !url.username().is_empty() || url.password().is_some() || url.query().is_some() => {
            Err(refuse("holds a login or a query, and the engine takes only a token"))
        }
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => Err(refuse("is not an http:// or https:// address")),
    }
}

fn bearer(token: &str) -> Result<HeaderValue> {
    let token = token.trim_start_matches('\u{feff}').trim();
    let well_formed = !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic());
    let header = HeaderValue::from_str(&format!("Bearer {token}")).ok().filter(|_| well_formed);
    let mut header = header.ok_or_else(|| no_token("The token is empty, or holds more than a token."))?;
    header.set_sensitive(true);
    Ok(header)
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
        for text in ["localhost:7420", "ftp://engine.test", "http://me:hunter2@engine.test", "hunter2"] {
            let failure = parse_url(text).unwrap_err();
            assert!(failure.detail.starts_with("PANTHEON_URL") && !failure.to_string().contains("hunter2"));
        }
    }

    #[test]
    fn a_token_file_may_come_from_any_editor() {
        assert_eq!(bearer("\u{feff}a.b.c\r\n").unwrap(), "Bearer a.b.c");
        for token in ["\n", "a\nb", "a b", "é"] {
            assert_eq!(bearer(token).unwrap_err().code, ErrorCode::Unauthorized);
        }
    }
}
