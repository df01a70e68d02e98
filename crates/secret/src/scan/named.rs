//! Judges a value by the name that it is given.

use super::Verdict;
use super::value::{
    contains, has_letters_and_digits, is_base64, is_made_up, is_random, is_stand_in, is_url_safe,
    percent_in_words, words,
};

/// What makes a key a secret one, unlike the key of a map.
#[rustfmt::skip]
const KEY_OWNERS: &[&str] = &[
    "api", "secret", "private", "access", "auth", "sign", "signing", "encryption", "license", "master",
    "account", "client", "app", "application", "service", "shared", "admin", "subscription", "hmac", "jwt",
    "aes", "role",
];
/// With one of these in its name, a value is meant to be seen.
const OPEN: &[&str] =
    &["public", "pub", "publishable", "page", "next", "continuation", "example", "fake", "dummy"];
/// Tokens that order requests, and grant nothing.
const BOOKKEEPING: &[&str] = &["request", "idempotency", "lock", "change", "update", "sync", "cancellation"];
/// Tokens that an application makes for one visit or one link. Services' keys are not named so.
#[rustfmt::skip]
const SHORT_LIVED: &[&str] = &[
    "reset", "verify", "verification", "confirm", "confirmation", "invite", "invitation", "activation",
    "unsubscribe", "csrf", "xsrf", "session", "expired", "valid", "invalid", "unknown", "test", "mock",
];
/// With one of these after the telling word, a name is about a secret and does not hold one.
#[rustfmt::skip]
const ABOUT: &[&str] = &[
    "name", "id", "ids", "url", "uri", "endpoint", "path", "file", "dir", "type", "kind", "hash", "digest",
    "length", "len", "size", "field", "label", "header", "prefix", "pattern", "regex", "format",
    "algorithm", "arn", "ref", "address", "chars", "error", "message", "version", "env", "var",
];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Holds {
    /// Which people choose, so that it may be any word.
    Password,
    /// Which is generated.
    Token,
    /// A secret only if it looks like one.
    Anything,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Quoted,
    /// `NAME=value`, which is never code.
    Variable,
    /// `name: value` or `name = value`, which may be.
    Bare,
    /// `--name value`, or prose.
    Spaced,
}

pub(super) fn holds(name: &[u8]) -> Option<Holds> {
    let lower: Vec<_> = words(name).map(|word| String::from_utf8_lossy(word).to_ascii_lowercase()).collect();
    let (place, holds) = lower.iter().enumerate().rev().find_map(|(place, word)| {
        let owner = word.strip_suffix("key").map(|owner| match (owner, place.checked_sub(1)) {
            ("", Some(before)) => lower[before].as_str(),
            _ => owner,
        });
        let holds = match word.as_str() {
            "token" if place > 0 && BOOKKEEPING.contains(&lower[place - 1].as_str()) => return None,
            "pass" | "pwd" if name != b"PWD" => Holds::Password,
            _ if ["password", "passwd", "passphrase", "secret"].iter().any(|e| word.ends_with(e)) => {
                Holds::Password
            }
            _ if word.ends_with("token") || owner.is_some_and(|owner| KEY_OWNERS.contains(&owner)) => {
                Holds::Token
            }
            "authorization" | "credential" | "credentials" => Holds::Token,
            "auth" | "key" | "sig" | "session" | "sessionid" | "jsessionid" => Holds::Anything,
            _ => return None,
        };
        Some((place, holds))
    })?;
    let after = &lower[place + 1..];
    let is_open = lower.iter().any(|word| OPEN.contains(&word.as_str()));
    if is_open || after.iter().any(|word| ABOUT.contains(&word.as_str())) {
        return None;
    }
    // `PASSWORD_RESET` is likely something else, but `SECRET_KEY_BASE` is not.
    let is_plain = after.iter().all(|word| ["base", "value", "prod", "production"].contains(&word.as_str()));
    Some(if is_plain { holds } else { Holds::Anything })
}

pub(super) fn judge(name: &[u8], holds: Holds, form: Form, value: &[u8]) -> Option<Verdict> {
    let has_spaces = value.contains(&b' ');
    let is_phrase = has_spaces && !name.to_ascii_lowercase().ends_with(b"passphrase");
    if value.len() < 6 || is_phrase || is_stand_in(value) || is_something_else(value) {
        return None;
    }
    if form != Form::Quoted && is_code(value) {
        return None;
    }
    let is_flag_or_constant = name.starts_with(b"--") || !name.iter().any(u8::is_ascii_lowercase);
    let is_hinted = holds == Holds::Anything || form == Form::Spaced && !is_flag_or_constant;
    if is_hinted && !is_encoded(value) {
        return None;
    }
    let is_generated = !has_spaces
        && is_random(value)
        && (has_letters_and_digits(value) || value.len() >= 24 && form != Form::Bare);
    let shortest = if holds == Holds::Password && !is_hinted { 12 } else { 20 };
    if is_generated && value.len() >= shortest {
        // CocoaPods lists checksums as `SomeToken: 40 hex digits`.
        let is_checksum = form == Form::Bare
            && value.len() == 40
            && value.iter().all(u8::is_ascii_hexdigit)
            && name[0].is_ascii_uppercase()
            && name.iter().all(u8::is_ascii_alphanumeric);
        let is_escaped = value.iter().filter(|byte| **byte == b'%').count() * 5 > value.len();
        let is_named =
            holds != Holds::Anything && form != Form::Spaced && !is_checksum && !is_identifier(name, value);
        // A web token has a rule of its own, which knows the tutorials' ones.
        return Some(Verdict::certain_if(
            is_named && !is_made_up(value) && !value.starts_with(b"eyJ") && !is_escaped,
        ));
    }
    let is_mixed = has_letters_and_digits(value);
    let is_possible = match (holds, form) {
        (Holds::Password, Form::Spaced) => is_mixed && is_flag_or_constant,
        (Holds::Anything, _) | (_, Form::Spaced) => false,
        // Words in other scripts are translations of the label, and so is the name itself.
        (Holds::Password, Form::Quoted | Form::Variable) => {
            value.iter().any(u8::is_ascii_digit) || value.is_ascii() && !echoes(name, value)
        }
        (Holds::Password, Form::Bare) => is_mixed,
        (Holds::Token, Form::Quoted | Form::Variable) => is_mixed && value.len() >= 8,
        (Holds::Token, Form::Bare) => is_generated && value.len() >= 12,
    };
    is_possible.then_some(Verdict::Possible)
}

/// Tests are full of UUIDs. But some services' keys are UUIDs too, so the name decides.
fn is_identifier(name: &[u8], value: &[u8]) -> bool {
    let is_uuid = value.split(|byte| *byte == b'-').map(<[u8]>::len).eq([8, 4, 4, 4, 12])
        && value.iter().all(|byte| byte.is_ascii_hexdigit() || *byte == b'-');
    let is_short_lived =
        |word: &[u8]| SHORT_LIVED.iter().any(|known| word.eq_ignore_ascii_case(known.as_bytes()));
    is_uuid && (name == b"token" || words(name).any(is_short_lived))
}

/// Hex or base64, as opposed to a name in code.
fn is_encoded(value: &[u8]) -> bool {
    has_letters_and_digits(value)
        && value.iter().all(|byte| is_base64(*byte) || is_url_safe(*byte))
        && percent_in_words(value) < 40
        && value.iter().filter(|byte| **byte == b'_').count() * 20 < value.len()
}

/// As in `NEW_PASSWORD = "new-password"`.
fn echoes(name: &[u8], value: &[u8]) -> bool {
    let letters = |text| words(text).flatten().map(u8::to_ascii_lowercase).collect::<Vec<_>>();
    letters(name).ends_with(&letters(value)) && value.iter().any(u8::is_ascii_alphabetic)
}

/// A path, a URL, a pattern, a version, a checksum or a password's hash.
fn is_something_else(value: &[u8]) -> bool {
    const STARTS: &[&str] = &[
        "./", "../", "~/", "sha1", "sha256", "sha384", "sha512", "$2a$", "$2b$", "$2y$", "$argon2", "pbkdf2",
        "arn:", "ENC[", "pk_",
    ];
    let number = value.strip_prefix(b"^").or(value.strip_prefix(b"~")).unwrap_or(value);
    STARTS.iter().any(|start| value.starts_with(start.as_bytes()))
        || contains(value, "://")
        || contains(value, "A-Za-z")
        || value.starts_with(b"/") && !is_random(value)
        || matches!(
            number,
            [b'0'..=b'9', b'.', b'0'..=b'9', ..] | [b'0'..=b'9', b'0'..=b'9', b'.', b'0'..=b'9', ..]
        )
}

/// A call, an index, a generic type, a field or a number.
fn is_code(value: &[u8]) -> bool {
    let path = value.iter().take_while(|byte| is_url_safe(**byte) || b".:&*!$>?".contains(byte)).count();
    let (path, rest) = value.split_at(path);
    let has_fields = path.contains(&b'.') || contains(path, "::") || contains(path, "->");
    let is_field = |part: &[u8]| part.len() < 12 || percent_in_words(part) >= 50;
    let is_path = path.split(|byte| b".:_>".contains(byte)).all(is_field);
    let is_name = path.len() < 4 || rest.starts_with(b"()") || percent_in_words(path) >= 30;
    is_path && has_fields
        || is_name && matches!(rest, [b'(' | b'[' | b'<' | b'{', ..])
        || value.starts_with(b"0x") && value.len() < 20
        || is_typed_number(value)
}

/// As in `-2147212282i32`.
fn is_typed_number(value: &[u8]) -> bool {
    let [digits @ .., b'i' | b'u', b'1' | b'3' | b'6', b'6' | b'2' | b'4'] = value else { return false };
    digits.iter().all(|byte| byte.is_ascii_digit() || b"-_".contains(byte))
}
