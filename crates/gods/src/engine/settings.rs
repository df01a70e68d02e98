//! Where the engine is and who the user is: from the environment, or else from `gods login`.

use pantheon_protocol::{ErrorCode, Failure};
use url::Url;

use super::proxy::is_loopback;
use crate::Result;
use crate::login::{Authority, Login};

const DEFAULT_URL: &str = "http://127.0.0.1:7420";
pub const NEW_TOKEN: &str = "An admin makes a token with `pantheon-engine token create USER`. \
    Sign in with `gods login URL`, or put it in PANTHEON_TOKEN or in a file that PANTHEON_TOKEN_FILE names.";

/// A token from a variable was not made for the login's engine, so it goes there only by PANTHEON_URL.
pub fn url() -> Result<Url> {
    if token_variable().is_some() && variable("PANTHEON_URL").is_none() {
        return parse_url(DEFAULT_URL, "The default");
    }
    login_url()
}

/// The address that is in use once no variable gives a token.
pub fn login_url() -> Result<Url> {
    match variable("PANTHEON_URL") {
        Some(text) => parse_url(&text, "PANTHEON_URL"),
        None => Login::read()?.map_or_else(|| parse_url(DEFAULT_URL, "The default"), |login| login.url()),
    }
}

/// For the engine at `url`. Printable ASCII without spaces, so it fits a header and a line of git's
/// credential protocol.
pub fn token(url: &Url) -> Result<String> {
    let token = match (variable("PANTHEON_TOKEN"), variable("PANTHEON_TOKEN_FILE")) {
        (Some(token), _) => return parse_token(&token, "PANTHEON_TOKEN"),
        (None, Some(path)) => std::fs::read_to_string(&path)
            .map_err(|error| no_token(format!("PANTHEON_TOKEN_FILE ({path}) cannot be read: {error}.")))?,
        (None, None) => return kept_token(url),
    };
    parse_token(&token, "The file in PANTHEON_TOKEN_FILE")
}

/// The variable that wins over a login's token, if one is set.
pub fn token_variable() -> Option<&'static str> {
    ["PANTHEON_TOKEN", "PANTHEON_TOKEN_FILE"].into_iter().find(|name| variable(name).is_some())
}

/// The private CA of the engine at `url`, whichever token is used.
pub fn authority(url: &Url) -> Result<Option<Authority>> {
    Login::to(url).map_or(Ok(None), |login| login.authority())
}

/// A warning, if others could read what is sent to this address.
pub fn exposure(url: &Url) -> Option<Failure> {
    (url.scheme() == "http" && !is_loopback(url)).then(|| {
        let detail = format!("{url} is plain HTTP, so your token and your code cross the network readable.");
        Failure::new(ErrorCode::EngineUnreachable, detail).hint("Ask your admin for an https:// address.")
    })
}

fn kept_token(url: &Url) -> Result<String> {
    let Some(login) = Login::read()?.filter(|login| login.place().is_some()) else {
        return Err(no_token("No token is set."));
    };
    let own = login.url()?;
    if own != *url {
        return Err(no_token(format!("No token is set for PANTHEON_URL, {url}: your login is to {own}.")));
    }
    parse_token(&login.token()?.unwrap_or_default(), "Your login")
}

/// An empty variable counts as unset.
pub fn variable(name: &str) -> Option<String> {
    let value = bare(&std::env::var_os(name)?.to_string_lossy()).to_owned();
    (!value.is_empty()).then_some(value)
}

/// Without what pasting, editors and `.env` files put around a value.
pub fn bare(value: &str) -> &str {
    let value = value.trim_start_matches('\u{feff}').trim();
    let quotes = [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’')];
    let inner = quotes.into_iter().find_map(|(open, close)| value.strip_prefix(open)?.strip_suffix(close));
    inner.map_or(value, str::trim)
}

pub fn parse_url(text: &str, source: &str) -> Result<Url> {
    // The value is not repeated in the error: it may hold a password.
    let refuse = |fault: &str| {
        Failure::new(ErrorCode::EngineUnreachable, format!("{source} {fault}."))
            .hint(format!("An engine's address looks like https://pantheon.example.com or {DEFAULT_URL}."))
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

pub fn parse_token(text: &str, source: &str) -> Result<String> {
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
        assert!(parse_url("https://engine.test/pantheon/", "It").is_ok());
        for text in [
            "localhost:7420",
            "ftp://engine.test",
            "http://me:hunter2@engine.test",
            "hunter2",
            "http://a/ # b",
        ] {
            let failure = parse_url(text, "PANTHEON_URL").unwrap_err();
            assert!(failure.detail.starts_with("PANTHEON_URL") && !failure.to_string().contains("hunter2"));
        }
    }

    #[test]
    fn only_plain_http_to_another_machine_is_warned_of() {
        let is_exposed = |url: &str| exposure(&url.parse().unwrap()).is_some();
        assert_eq!(["http://engine.test", "http://localhost.test"].map(is_exposed), [true; 2]);
        assert_eq!(["https://engine.test", "http://localhost:1", "http://[::1]"].map(is_exposed), [false; 3]);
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
