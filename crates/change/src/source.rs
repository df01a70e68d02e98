//! The selection, taken apart.

use std::collections::HashMap;

use crate::Selection;
use crate::scan::{Line, scan, split_indent, split_lines};
use crate::syntax::Syntax;

pub(crate) const BOM: char = '\u{feff}';

/// The selection is `head`, `lines` and `tail`. Models cannot be relied on to return the outer two.
pub(crate) struct Source<'a> {
    /// A byte order mark and blank lines.
    pub head: &'a str,
    pub lines: Vec<Line<'a>>,
    /// Blank lines, or the space at the end of a selection that stops within a line.
    pub tail: &'a str,
    /// The most common line ending.
    pub newline: &'static str,
    pub syntax: &'static Syntax,
    pub adds_only: bool,
    /// How often each trimmed line occurs.
    pub counts: HashMap<&'a str, usize>,
}

impl<'a> Source<'a> {
    pub fn new(selection: Selection<'a>) -> Self {
        let syntax = Syntax::detect(selection.path, selection.language);
        let (head, body, tail) = margins(selection.code);
        let lines = scan(syntax, split_lines(body));
        let mut counts = HashMap::new();
        for line in lines.iter().filter(|line| !line.content().is_empty()) {
            *counts.entry(line.content()).or_default() += 1;
        }
        let endings = split_lines(selection.code);
        let uses = |newline: &&str| endings.iter().filter(|(_, ending)| ending == newline).count();
        let newline = ["\r", "\r\n", "\n"].into_iter().max_by_key(uses).unwrap_or("\n");
        Self { head, lines, tail, newline, syntax, adds_only: selection.adds_only, counts }
    }

    pub fn has_line(&self, line: &str) -> bool {
        self.counts.contains_key(split_indent(line).1.trim_end())
    }

    /// For each prefix of `lines`, from the empty one on, how many of the selection's lines it holds.
    pub fn coverage<'b>(&self, lines: impl IntoIterator<Item = &'b str>) -> Vec<usize> {
        let mut unseen = self.counts.clone();
        let mut covered = vec![0];
        let mut total = 0;
        for line in lines {
            if let Some(count @ 1..) = unseen.get_mut(split_indent(line).1.trim_end()) {
                *count -= 1;
                total += 1;
            }
            covered.push(total);
        }
        covered
    }
}

fn margins(code: &str) -> (&str, &str, &str) {
    let text = code.strip_prefix(BOM).unwrap_or(code);
    let mark = code.len() - text.len();
    let Some(first) = text.find(|c: char| !c.is_whitespace()) else {
        let (head, tail) = code.split_at(mark + split_indent(text).0.len());
        return (head, "", tail);
    };
    let start = mark + text[..first].rfind(['\r', '\n']).map_or(0, |at| at + 1);
    let last = code.trim_end().len();
    let end = match split_lines(&code[last..]).first() {
        Some((space, ending)) if !ending.is_empty() => last + space.len() + ending.len(),
        _ => last,
    };
    (&code[..start], &code[start..end], &code[end..])
}
