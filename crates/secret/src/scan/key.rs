//! Private keys in PEM, OpenSSH, PGP and PuTTY form, also where code or JSON quotes them.

use std::ops::Range;

use super::value::{contains, has_letters_and_digits, is_base64, is_random};
use super::{Cursor, Hit, Verdict, scan};

pub(super) const ANCHORS: [&str; 3] = ["PRIVATE KEY-", "PRIVATE KEY BLOCK-", "Private-Lines:"];

/// The most that comes between two lines of a key: headers, indentation, quotes, a method call.
const MOST_GAP: usize = 240;
/// A run of base64 this long is a line of the key, whatever it looks like.
const LINE: usize = 20;
/// An Ed25519 key in PuTTY's form, the shortest there is.
const SHORTEST: usize = 48;

pub(super) fn read(cursor: &mut Cursor, start: usize) -> Option<Hit> {
    let text = cursor.text;
    let before = &text[start.saturating_sub(24)..start];
    let parts = if text[cursor.at - 1] == b':' || contains(before, "BEGIN ") {
        lines_after(cursor)
    } else if contains(before, "-END ") {
        // A selection or a log may start in the middle of a key.
        let parts = lines_before(text, start);
        return (!parts.is_empty()).then_some(Hit {
            kind: "private key",
            prefix: "",
            parts,
            verdict: Verdict::Possible,
        });
    } else {
        return None;
    };
    let is_cut_short = parts.last().is_some_and(|last| contains(&text[last.end..cursor.at], "..."));
    let is_example = is_cut_short || parts.iter().any(|part| contains(&text[part.clone()], "EXAMPLE"));
    let verdict = Verdict::certain_if(parts.iter().map(Range::len).sum::<usize>() >= SHORTEST && !is_example);
    (!parts.is_empty()).then_some(Hit { kind: "private key", prefix: "", parts, verdict })
}

/// Whether a file holds a private key and nothing else but certificates.
pub(crate) fn is_private_key(contents: &[u8]) -> bool {
    let text = contents.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(contents).trim_ascii();
    let is_armoured = text.starts_with(b"-----BEGIN ") || text.starts_with(b"Bag Attributes");
    text.starts_with(b"PuTTY-User-Key-File-")
        || is_armoured
            && text.ends_with(b"-----")
            && scan(text).iter().any(|hit| hit.kind == "private key" && hit.verdict == Verdict::Certain)
}

fn lines_after(cursor: &mut Cursor) -> Vec<Range<usize>> {
    let text = cursor.text;
    let (mut lines, mut short, mut reached) = (Vec::new(), Vec::new(), cursor.at);
    while cursor.at < text.len() && cursor.at - reached < MOST_GAP {
        if cursor.eat("-END ") || cursor.eat("Private-MAC") {
            // A key's last line can be of any length, but only the end marker tells it from a word.
            lines.append(&mut short);
            break;
        }
        if cursor.eat("-BEGIN ") {
            break;
        }
        let run = base64_run(cursor);
        let piece = &text[run.clone()];
        if piece.is_empty() {
            // With an escape such as `\n`, the letter goes too.
            let is_escape = matches!(cursor.rest(), [b'\\', b'n' | b'r' | b't', ..]);
            cursor.at += 1 + usize::from(is_escape);
        } else if piece.len() >= LINE && (!lines.is_empty() || can_begin(piece)) {
            reached = run.end;
            short.clear();
            lines.push(run);
        } else if !lines.is_empty()
            && piece.len() >= 4
            && (piece.len().is_multiple_of(4) || piece.contains(&b'='))
        {
            short.push(run);
        }
    }
    lines
}

/// Not a name in the code that follows a header, nor the hex of `DEK-Info`.
fn can_begin(line: &[u8]) -> bool {
    line.iter().any(u8::is_ascii_lowercase)
        && (is_random(line) && (line.len() >= SHORTEST || has_letters_and_digits(line))
            || line.starts_with(b"MI")
            || line.starts_with(b"b3Bl"))
}

fn base64_run(cursor: &mut Cursor) -> Range<usize> {
    let start = cursor.at;
    // Some writers of JSON escape these characters.
    while !cursor.run(is_base64).is_empty() || cursor.eat_any(&["\\/", "\\u002b", "\\u003d"]).is_some() {}
    start..cursor.at
}

/// The longest run of base64 in each line above an end marker, for as long as that is most of the line.
fn lines_before(text: &[u8], marker: usize) -> Vec<Range<usize>> {
    let mut parts = Vec::new();
    let line_start = |end: usize| {
        let from = end.saturating_sub(MOST_GAP);
        text[from..end]
            .iter()
            .rposition(|byte| *byte == b'\n')
            .map(|at| from + at + 1)
            .or((from == 0).then_some(0))
    };
    let mut below = line_start(marker);
    while let Some(end) = below.and_then(|start| start.checked_sub(1))
        && let Some(start) = line_start(end)
    {
        let (mut cursor, mut longest) = (Cursor { text: &text[..end], at: start }, start..start);
        while cursor.at < end {
            cursor.run(|byte| !is_base64(byte));
            longest = std::cmp::max_by_key(longest, cursor.run(is_base64), Range::len);
        }
        let is_last_line = parts.is_empty() && longest.len() >= 4 && longest.len().is_multiple_of(4);
        if !is_last_line && longest.len() < SHORTEST || contains(&text[start..end], "-END ") {
            break;
        }
        parts.push(longest);
        below = Some(start);
    }
    parts.reverse();
    if parts.first().is_some_and(|first| first.len() >= SHORTEST) { parts } else { Vec::new() }
}
