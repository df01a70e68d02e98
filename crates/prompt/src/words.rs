//! Phrases that messages share.

use crate::quote;

const SHOWN_BYTES: usize = 80;

/// A user's value, short and safe to print.
pub fn shown(value: &str) -> String {
    let start = quote::head(value, SHOWN_BYTES);
    let rest = if start.len() < value.len() { "..." } else { "" };
    format!("`{}{rest}`", quote::escape_controls(start))
}

pub fn list<'a>(items: impl IntoIterator<Item = &'a str>) -> String {
    items.into_iter().map(|item| format!("`{item}`")).collect::<Vec<_>>().join(", ")
}

/// The candidate that `typed` is most likely a slip for.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = quote::head(typed, SHOWN_BYTES).to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (strsim::damerau_levenshtein(&typed, candidate), candidate))
        .filter(|(distance, candidate)| {
            *distance <= (candidate.len() / 3).max(1) || (typed.len() >= 3 && candidate.contains(&typed))
        })
        .min()
        .map(|(_, candidate)| candidate)
}

/// Treats blank text as none.
pub fn given(text: Option<&str>) -> Option<&str> {
    text.filter(|text| !text.trim().is_empty())
}

pub fn one_line(text: &str) -> String {
    let words = text.split_whitespace().map(|word| word.replace(is_invisible, ""));
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// Characters that steer a terminal, reorder a line or hide in it. Joiners are left alone: scripts need them.
pub fn is_invisible(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{200b}' | '\u{2028}'..='\u{202e}' | '\u{2060}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}
