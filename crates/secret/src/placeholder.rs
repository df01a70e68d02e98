//! The form of a placeholder.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

pub(crate) const PREFIX: &str = "PANTHEON_SECRET_";
pub(crate) const DIGITS: usize = 12;

static PREFIXES: LazyLock<AhoCorasick> = LazyLock::new(|| {
    AhoCorasick::builder().ascii_case_insensitive(true).build([PREFIX]).expect("one short pattern fits")
});

/// Placeholders, whole or damaged. A name such as `PANTHEON_SECRET_FILE` is neither.
pub(crate) fn look_alikes(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    PREFIXES.find_iter(text).filter_map(|prefix| {
        let rest = &text[prefix.end()..];
        let tail = &rest[..rest.iter().take(DIGITS).take_while(|byte| byte.is_ascii_alphanumeric()).count()];
        let is_name = tail.iter().all(u8::is_ascii_alphabetic)
            && !tail.iter().all(|byte| byte.is_ascii_hexdigit() || byte.eq_ignore_ascii_case(&b'x'));
        (!is_name).then(|| prefix.start()..prefix.end() + tail.len())
    })
}

/// The length of the end of `text` that more text could make a placeholder of.
pub(crate) fn unfinished(text: &str) -> usize {
    let window = &text.as_bytes()[text.len().saturating_sub(PREFIX.len() + DIGITS - 1)..];
    let Some(start) = window.iter().rposition(|byte| *byte == b'P') else { return 0 };
    let end = &window[start..];
    let may_grow = match end.strip_prefix(PREFIX.as_bytes()) {
        Some(digits) => digits.iter().all(u8::is_ascii_hexdigit),
        None => PREFIX.as_bytes().starts_with(end),
    };
    if may_grow { end.len() } else { 0 }
}
