//! Lines of bytes, in any encoding that extends ASCII, and where two lists of them differ.

use std::hash::Hash;
use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

pub const BOM: &[u8] = b"\xEF\xBB\xBF";

/// Old lines that give way to new ones.
#[derive(Clone, Debug)]
pub struct Splice {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// Each line keeps its ending.
pub fn split(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.split_inclusive(|&byte| byte == b'\n').collect()
}

pub fn ending(line: &[u8]) -> &'static [u8] {
    match line {
        [.., b'\r', b'\n'] => b"\r\n",
        [.., b'\n'] => b"\n",
        _ => b"",
    }
}

pub fn body(line: &[u8]) -> &[u8] {
    &line[..line.len() - ending(line).len()]
}

/// The ending that most lines have, if any has one.
pub fn usual_ending(lines: &[&[u8]]) -> Option<&'static [u8]> {
    let count = |wanted: &[u8]| lines.iter().filter(|line| ending(line) == wanted).count();
    match (count(b"\r\n"), count(b"\n")) {
        (0, 0) => None,
        (crlf, lf) if crlf > lf => Some(b"\r\n"),
        _ => Some(b"\n"),
    }
}

/// In order, and never touching each other.
pub fn splices<T: Hash + Eq>(old: &[T], new: &[T]) -> Vec<Splice> {
    let mut splices = Vec::new();
    let (mut old_at, mut new_at) = (0, 0);
    let kept = capture_diff_slices(Algorithm::Myers, old, new).into_iter().map(|step| step.as_tag_tuple());
    let kept = kept.filter(|(tag, old, _)| *tag == DiffTag::Equal && !old.is_empty());
    let end = (old.len()..old.len(), new.len()..new.len());
    for (old, new) in kept.map(|(_, old, new)| (old, new)).chain([end]) {
        if (old_at, new_at) != (old.start, new.start) {
            splices.push(Splice { old: old_at..old.start, new: new_at..new.start });
        }
        (old_at, new_at) = (old.end, new.end);
    }
    splices
}
