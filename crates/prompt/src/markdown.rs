//! Turns untrusted text into Markdown that a forge shows and does not act on.
//!
//! A backslash is no protection, since forges look for mentions and references after rendering. They all skip
//! code, so each word that could mean something becomes a code span, which is also how a path reads best.

use crate::quote;
use crate::words::one_line;

const NO_BREAK_SPACE: char = '\u{a0}';

/// The start of the text, with its lines and its own code spans.
pub fn prose(text: &str, bytes: usize) -> String {
    let kept = quote::first_lines(text.trim(), bytes);
    let mut lines: Vec<String> = kept.lines().map(|text| line(&one_line(text))).collect();
    lines.dedup_by(|line, above| line.is_empty() && above.is_empty());
    format!("{}{}", lines.join("\n").trim(), if kept.len() < text.trim().len() { " ..." } else { "" })
}

/// A short value as a code span. GitLab finds `fixes #1` even there, but only with a plain space.
pub fn code(text: &str) -> String {
    let mut span = String::new();
    for word in quote::inline(text).split(' ') {
        if !span.is_empty() {
            let is_reference = word.contains('#') || word.contains(':') || is_ticket(word);
            let is_padding = span.chars().all(|c| c == '`');
            span.push(if is_reference && !is_padding { NO_BREAK_SPACE } else { ' ' });
        }
        span.push_str(word);
    }
    span
}

fn line(text: &str) -> String {
    // Alone on a line, it would make a heading of the line above.
    if text.trim_matches(['`', ' ']) == "-" {
        return code("-");
    }
    let has_spans = text.matches('`').count().is_multiple_of(2) && !text.contains("``");
    let text = if has_spans { text.to_owned() } else { one_line(&text.replace('`', " ")) };
    let mut line = String::new();
    for (index, piece) in text.split('`').enumerate() {
        if index % 2 == 1 {
            push_code(&mut line, piece);
        } else {
            piece.split_inclusive(' ').for_each(|word| push_word(&mut line, word));
        }
    }
    line
}

fn push_word(line: &mut String, word: &str) {
    let rest = word.trim_start_matches(['(', '"', '\'']);
    let core = rest.trim_end_matches([' ', '.', ',', ';', ':', '!', '?', ')', '"', '\'']);
    if is_plain(core) {
        return line.push_str(word);
    }
    line.push_str(&word[..word.len() - rest.len()]);
    push_code(line, core);
    line.push_str(&rest[core.len()..]);
}

fn push_code(line: &mut String, text: &str) {
    // Two spans that touch would be read as one longer delimiter.
    if line.ends_with('`') {
        line.push(' ');
    }
    line.push_str(&code(text));
}

fn is_plain(word: &str) -> bool {
    let is_harmless = |c: char| !c.is_ascii_punctuation() || matches!(c, '-' | '\'' | '.' | ',' | '(' | ')');
    word.chars().all(is_harmless) && !word.starts_with("--") && !word.contains("www.") && !is_ticket(word)
}

/// `GH-12`, or a key of an outside tracker.
fn is_ticket(word: &str) -> bool {
    word.split('-').skip(1).any(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}
