//! Markdown code fences.

use crate::scan::split_indent;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Fence {
    pub mark: char,
    pub length: usize,
    pub indent: usize,
    /// A label such as `python` follows the marks, so the fence can only open a block.
    pub labelled: bool,
}

pub(crate) const MARKS: [char; 2] = ['`', '~'];
pub(crate) const SHORTEST: usize = 3;

impl Fence {
    pub fn parse(line: &str) -> Option<Self> {
        let (indent, text) = split_indent(line);
        let mark = text.chars().next().filter(|mark| MARKS.contains(mark))?;
        let label = text.trim_start_matches(mark);
        let length = text.len() - label.len();
        let fence = Self { mark, length, indent: indent.len(), labelled: !label.trim().is_empty() };
        (length >= SHORTEST && !label.contains(mark)).then_some(fence)
    }

    /// Whether this fence, within the block that `opener` began, could be taken for a fence of its rank.
    pub fn rivals(self, opener: Self) -> bool {
        self.mark == opener.mark && self.length >= opener.length && self.indent < opener.indent + 4
    }
}

/// The first word after a fence's marks.
pub(crate) fn label(line: &str) -> &str {
    line.trim_start().trim_start_matches(MARKS).split_whitespace().next().unwrap_or("")
}
