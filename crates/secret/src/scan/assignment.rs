//! Values that are known for secrets only by their names: in code, env files, YAML, TOML, JSON, XML and commands.

use std::ops::Range;

use super::named::{Form, Holds, holds, judge};
use super::value::{contains, is_url_safe};
use super::{Cursor, Hit, login};

pub(super) const ANCHORS: [&str; 9] =
    ["pass", "pwd", "secret", "token", "key", "credential", "auth", "session", "sig="];

const LONGEST_NAME: usize = 64;
const QUOTES: &[&str] = &["\"\"\"", "'''", "\\\"", "\"", "'", "`"];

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
    // Part of a longer name, as in `arn:…:secret:name`.
    if operator == ":" && text[..start].ends_with(b":") {
        return None;
    }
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
        (None, ">") => (Some(bare(cursor, b"<")).filter(|_| cursor.eat("</"))?, Form::Variable),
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
        let has_type = !ahead.run(|byte| byte.is_ascii_alphanumeric() || b"&?[]_".contains(&byte)).is_empty();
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
