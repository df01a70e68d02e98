//! Passwords in URLs, and the values of `Authorization` headers.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::value::{
    contains, has_letters_and_digits, is_base64, is_made_up, is_random, is_stand_in, is_url_safe,
};
use super::{Cursor, Hit, Verdict};

/// Reads on from `://`.
pub(super) fn url(cursor: &mut Cursor) -> Option<Hit> {
    let span = cursor.run(|byte| byte > b' ' && !b"/\"'`\\".contains(&byte));
    let authority = &cursor.text[span.clone()];
    let at = authority.iter().rposition(|byte| *byte == b'@')?;
    let (login, host) = (&authority[..at], &authority[at + 1..]);
    let Some(colon) = login.iter().position(|byte| *byte == b':') else {
        let is_token = login.len() >= 20 && login.iter().all(|byte| is_url_safe(*byte)) && is_random(login);
        return is_token.then(|| Hit::new("token in a URL", span.start..span.start + at, Verdict::Possible));
    };
    let (user, password) = (&login[..colon], &login[colon + 1..]);
    // In `host:80?to=a@b` and `a:1,b@c`, what follows the colon is a port.
    let after_digits = password.iter().find(|byte| !byte.is_ascii_digit());
    let is_port =
        password.first().is_some_and(u8::is_ascii_digit) && matches!(after_digits, Some(b'?' | b'#' | b','));
    if password.len() < 4 || password == user || is_port || is_stand_in(password) {
        return None;
    }
    let is_live =
        is_chosen_with_care(password) && (!is_local(host) || password.len() >= 16 && is_random(password));
    Some(Hit::new("password in a URL", span.start + colon + 1..span.start + at, Verdict::certain_if(is_live)))
}

/// Reads on from a scheme such as `Bearer `.
pub(super) fn bearer(cursor: &mut Cursor) -> Option<Hit> {
    let mut span = cursor.run(|byte| is_base64(byte) || is_url_safe(byte) || b".~%|".contains(&byte));
    span.end -= cursor.text[span.clone()].iter().rev().take_while(|byte| **byte == b'.').count();
    let token = &cursor.text[span.clone()];
    let is_token = token.len() >= 8 && has_letters_and_digits(token) || token.len() >= 16 && is_random(token);
    if !is_token || is_stand_in(token) {
        return None;
    }
    let is_live = token.len() >= 24 && is_random(token) && !is_made_up(token) && !token.starts_with(b"eyJ");
    Some(Hit::new("bearer token", span, Verdict::certain_if(is_live && !cursor.eat("..."))))
}

/// Reads on from `Basic `.
pub(super) fn basic(cursor: &mut Cursor) -> Option<Hit> {
    let span = cursor.run(is_base64);
    let login = STANDARD.decode(&cursor.text[span.clone()]).ok().filter(|login| login.len() > 2)?;
    let password = &login[login.iter().position(|byte| *byte == b':')? + 1..];
    let is_live = is_chosen_with_care(if password.is_empty() { &login } else { password });
    Some(Hit::new("password in a header", span, Verdict::certain_if(is_live)))
}

fn is_chosen_with_care(password: &[u8]) -> bool {
    let escapes = password.iter().filter(|byte| **byte == b'%').count();
    password.len() >= 8 + 2 * escapes
        && (password.len() >= 16 || !contains(password, "1234"))
        && (has_letters_and_digits(password) || password.len() >= 16 && is_random(password))
        && !password.iter().any(|byte| b"{}<>[]".contains(byte))
        && !is_made_up(password)
}

/// This machine, a name within a Compose file, or a domain that is kept for examples.
fn is_local(host: &[u8]) -> bool {
    let name = host.split(|byte| !is_url_safe(*byte) && *byte != b'.').next().unwrap_or(host);
    !name.contains(&b'.')
        || name.starts_with(b"127.")
        || contains(name, "example")
        || [".test", ".invalid", ".localhost"].iter().any(|ending| name.ends_with(ending.as_bytes()))
}
