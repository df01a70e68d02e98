//! Values that are known for secrets only by their names: in code, env files, YAML, TOML, JSON, XML and commands.

use std::ops::Range;

use super::value::{
    contains, has_letters_and_digits, is_made_up, is_random, is_stand_in, is_url_safe, words,
};
use super::{Cursor, Hit, Verdict, login};

pub(super) const ANCHORS: [&str; 9] =
    ["pass", "pwd", "secret", "token", "key", "credential", "auth", "session", "sig="];

const LONGEST_NAME: usize = 64;
const QUOTES: &[&str] = &["\"\"\"", "'''", "\\\"", "\"", "'", "`"];

/// What makes a key a secret one, unlike the key of a map.
const KEY_OWNERS: &[&str] = &[
    "api",
    "secret",
    "private",
    "access",
    "auth",
    "sign",
    "signing",
    "encryption",
    "license",
    "master",
    "account",
    "client",
    "app",
    "application",
    "service",
    "shared",
    "admin",
    "subscription",
    "hmac",
    "jwt",
    "aes",
    "role",
];
/// With one of these in its name, a value is meant to be seen.
const OPEN: &[&str] =
    &["public", "pub", "publishable", "page", "next", "continuation", "example", "fake", "dummy"];
/// With one of these after the telling word, a name is about a secret and does not hold one.
const ABOUT: &[&str] = &[
    "name",
    "id",
    "ids",
    "url",
    "uri",
    "endpoint",
    "path",
    "file",
    "dir",
    "type",
    "kind",
    "hash",
    "digest",
    "length",
    "len",
    "size",
    "field",
    "label",
    "header",
    "prefix",
    "pattern",
    "regex",
    "format",
    "algorithm",
    "arn",
    "ref",
    "address",
    "chars",
    "error",
    "message",
    "version",
    "env",
    "var",
];

#[derive(Clone, Copy, PartialEq)]
enum Holds {
    /// Which people choose, so that it may be any word.
    Password,
    /// Which is generated.
    Token,
    /// A secret only if it looks like one.
    Anything,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Quoted,
    /// `NAME=value`, which is never code.
    Variable,
    /// `name: value` or `name = value`, which may be.
    Bare,
    /// `--name value`, or prose.
    Spaced,
}

pub(super) fn read(cursor: &mut Cursor, anchor: usize) -> Option<Hit> {
    let text = cursor.text;
    if text[cursor.at - 1] == b'=' {
        cursor.at -= 1;
    }
    let end = cursor.run(is_url_safe).end;
    let start =
        anchor - text[..anchor].iter().rev().take(LONGEST_NAME).take_while(|b| is_url_safe(**b)).count();
    let name = &text[start..end];
    if name.len() > LONGEST_NAME {
        return None;
    }
    let operator = operator(cursor)?;
    let holds = holds(name)?;
    let is_tight = cursor.at == end + 1;

    let quote = opening_quote(cursor);
    match cursor.eat_any(&["basic ", "bearer ", "token ", "bot ", "apikey "]) {
        Some("basic ") => return login::basic(cursor),
        Some(_) => return login::bearer(cursor),
        None => {}
    }
    let starts_line = starts_line(&text[..start]);
    let (span, form) = match (quote, operator) {
        (Some(quote), " " | ",") => (quoted(cursor, quote)?, Form::Spaced),
        (Some(quote), _) => (quoted(cursor, quote)?, Form::Quoted),
        (None, ",") => return None,
        (None, " ") => (bare(cursor, b"&,;<)]}"), Form::Spaced),
        (None, ">") => (bare(cursor, b"<"), Form::Variable),
        (None, _) => {
            let span = bare(cursor, if starts_line { b"" } else { b"&,;<)]}" });
            let is_shouted = !name.iter().any(u8::is_ascii_lowercase);
            let is_setting = is_shouted || name.starts_with(b"--") || text[..start].ends_with(b";");
            (span, if operator == "=" && is_tight && is_setting { Form::Variable } else { Form::Bare })
        }
    };
    let verdict = judge(name, holds, form, &text[span.clone()])?;
    let is_password = holds == Holds::Password && !contains(&name.to_ascii_lowercase(), "secret");
    Some(Hit::new(if is_password { "password" } else { "key or token" }, span, verdict))
}

fn holds(name: &[u8]) -> Option<Holds> {
    let lower: Vec<_> = words(name).map(|word| String::from_utf8_lossy(word).to_ascii_lowercase()).collect();
    let (place, holds) = lower.iter().enumerate().rev().find_map(|(place, word)| {
        let owner = word.strip_suffix("key").map(|owner| match (owner, place.checked_sub(1)) {
            ("", Some(before)) => lower[before].as_str(),
            _ => owner,
        });
        let holds = match word.as_str() {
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

fn judge(name: &[u8], holds: Holds, form: Form, value: &[u8]) -> Option<Verdict> {
    let has_spaces = value.contains(&b' ');
    let is_phrase = has_spaces && !name.to_ascii_lowercase().ends_with(b"passphrase");
    if value.len() < 6 || is_phrase || is_stand_in(value) || is_something_else(value) {
        return None;
    }
    if form != Form::Quoted && is_code(value) {
        return None;
    }
    let is_generated =
        !has_spaces && is_random(value) && (has_letters_and_digits(value) || value.len() >= 24);
    let shortest = if holds == Holds::Password { 12 } else { 20 };
    if is_generated && value.len() >= shortest {
        // CocoaPods lists checksums as `SomeToken: 40 hex digits`.
        let is_checksum = form == Form::Bare
            && value.len() == 40
            && value.iter().all(u8::is_ascii_hexdigit)
            && name[0].is_ascii_uppercase()
            && name.iter().all(u8::is_ascii_alphanumeric);
        let is_named = holds != Holds::Anything && form != Form::Spaced && !is_checksum;
        // A web token has a rule of its own, which knows the tutorials' ones.
        return Some(Verdict::certain_if(is_named && !is_made_up(value) && !value.starts_with(b"eyJ")));
    }
    let is_mixed = has_letters_and_digits(value);
    let is_possible = match (holds, form) {
        (Holds::Anything, _) | (_, Form::Spaced) => false,
        // Words in other scripts are translations of the label, and so is the name itself.
        (Holds::Password, Form::Quoted | Form::Variable) => {
            is_mixed || value.is_ascii() && !echoes(name, value)
        }
        (Holds::Password, Form::Bare) => is_mixed,
        (Holds::Token, Form::Quoted | Form::Variable) => is_mixed && value.len() >= 8,
        (Holds::Token, Form::Bare) => is_generated && value.len() >= 12,
    };
    is_possible.then_some(Verdict::Possible)
}

/// As in `NEW_PASSWORD = "new-password"`.
fn echoes(name: &[u8], value: &[u8]) -> bool {
    let letters = |text| words(text).flatten().map(u8::to_ascii_lowercase).collect::<Vec<_>>();
    letters(name).ends_with(&letters(value)) && value.iter().any(u8::is_ascii_alphabetic)
}

/// A path, a URL, a version, a checksum or a password's hash.
fn is_something_else(value: &[u8]) -> bool {
    const STARTS: &[&str] = &[
        "./", "../", "~/", "sha1", "sha256", "sha384", "sha512", "$2a$", "$2b$", "$2y$", "$argon2", "pbkdf2",
        "arn:", "ENC[", "pk_",
    ];
    let number = value.strip_prefix(b"^").or(value.strip_prefix(b"~")).unwrap_or(value);
    STARTS.iter().any(|start| value.starts_with(start.as_bytes()))
        || contains(value, "://")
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
    let is_short = |part: &[u8]| part.len() < 12 || !is_random(part);
    let is_path = path.split(|byte| b".:_>".contains(byte)).all(is_short);
    is_path && (has_fields || matches!(rest, [b'(' | b'[' | b'<' | b'{', ..]))
        || value.starts_with(b"0x") && value.len() < 20
}

/// Steps from a name to its value.
fn operator(cursor: &mut Cursor) -> Option<&'static str> {
    let is_quoted = cursor.eat_any(QUOTES).is_some();
    cursor.eat("]");
    // `name: DB_PASSWORD` and then `value: …`, in YAML or XML.
    let mut ahead = *cursor;
    ahead.run(|byte| byte.is_ascii_whitespace());
    if ahead.at > cursor.at && ahead.eat_any(&["value:", "value="]).is_some() {
        ahead.skip_blanks();
        *cursor = ahead;
        return Some(":");
    }
    let is_spaced = cursor.skip_blanks();
    let operator = match cursor.eat_any(&["::", "===", "==", ":=", "=>", "=", ":", ">", ","]) {
        Some("::") => return None,
        Some(",") if !is_quoted => return None,
        Some(operator) => operator,
        None if is_spaced => " ",
        None => return None,
    };
    cursor.skip_blanks();
    if matches!(operator, ":" | " ") {
        // A type, as in `password: &'static str = …`.
        let mut ahead = *cursor;
        ahead.eat("&'static ");
        let has_type = !ahead.run(|byte| byte.is_ascii_alphanumeric() || b"&?[]".contains(&byte)).is_empty();
        if has_type && ahead.skip_blanks() && ahead.eat("= ") {
            *cursor = ahead;
            return Some("=");
        }
    }
    Some(operator)
}

fn opening_quote(cursor: &mut Cursor) -> Option<&'static str> {
    if let [b'b' | b'r' | b'u' | b'@', b'"' | b'\'', ..] = cursor.rest() {
        cursor.at += 1;
    }
    cursor.eat_any(QUOTES)
}

fn quoted(cursor: &mut Cursor, quote: &str) -> Option<Range<usize>> {
    let start = cursor.at;
    while !cursor.rest().starts_with(quote.as_bytes()) {
        cursor.at += match cursor.rest() {
            [] | [0..=31, ..] => return None,
            [b'\\', b'\\' | b'"' | b'\'', ..] => 2,
            _ => 1,
        };
    }
    Some(start..cursor.at)
}

fn bare(cursor: &mut Cursor, stops: &[u8]) -> Range<usize> {
    let mut span = cursor.run(|byte| byte > b' ' && !b"\"'`\\".contains(&byte) && !stops.contains(&byte));
    span.end -= cursor.text[span.clone()].iter().rev().take_while(|byte| b",;.".contains(byte)).count();
    span
}

fn starts_line(before: &[u8]) -> bool {
    let before = before.strip_suffix(b"export ").unwrap_or(before);
    let mut lead = before.iter().rev().take(LONGEST_NAME).take_while(|byte| **byte != b'\n');
    lead.all(|byte| b" \t-\xEF\xBB\xBF".contains(byte))
}
