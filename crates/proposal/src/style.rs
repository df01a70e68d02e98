//! Gives a rewritten file back what a model drops without meaning to.

use std::borrow::Cow;

use crate::lines::{BOM, Splice, body, ending, splices, split, usual_ending};

/// `new` with the line endings and the byte order mark of `old`. A line whose words are unchanged keeps its bytes.
///
/// Where nothing but endings or the mark differ, that is the point of the change, and it stands.
pub fn in_style_of(old: &[u8], new: &[u8]) -> Vec<u8> {
    let (old_text, new_text) = (old.strip_prefix(BOM).unwrap_or(old), new.strip_prefix(BOM).unwrap_or(new));
    let (old_lines, new_lines) = (split(old_text), split(new_text));
    if old.is_empty() || old_lines.iter().copied().map(body).eq(new_lines.iter().copied().map(body)) {
        return new.to_vec();
    }
    let usual = usual_ending(&old_lines).or(usual_ending(&new_lines)).unwrap_or(b"\n");
    // Bytes that are not UTF-8 reach a model, and come back from it, as replacement characters.
    let is_decoded = str::from_utf8(new_text).is_ok();
    let (old_words, new_words) = (words(&old_lines, is_decoded), words(&new_lines, is_decoded));

    let mut lines: Vec<(&[u8], &[u8])> = Vec::new();
    let mut kept_from = 0;
    let end = Splice { old: old_lines.len()..old_lines.len(), new: 0..0 };
    for splice in splices(&old_words, &new_words).into_iter().chain([end]) {
        lines.extend(old_lines[kept_from..splice.old.start].iter().map(|line| (body(line), ending(line))));
        let mut replaced = old_lines[splice.old.clone()].iter().map(|line| ending(line));
        lines.extend(new_lines[splice.new].iter().map(|line| (body(line), replaced.next().unwrap_or(usual))));
        kept_from = splice.old.end;
    }

    let ends_open = old_lines.last().is_some_and(|line| ending(line).is_empty());
    let mut styled = old[..old.len() - old_text.len()].to_vec();
    for (number, &(body, ending)) in (1..).zip(&lines) {
        styled.extend(body);
        if number < lines.len() || !ends_open || body.is_empty() {
            styled.extend(if ending.is_empty() { usual } else { ending });
        }
    }
    styled
}

fn words<'a>(lines: &[&'a [u8]], is_decoded: bool) -> Vec<Cow<'a, [u8]>> {
    let words = |body| match String::from_utf8_lossy(body) {
        Cow::Owned(decoded) if is_decoded => Cow::Owned(decoded.into_bytes()),
        _ => Cow::Borrowed(body),
    };
    lines.iter().map(|line| words(body(line))).collect()
}
