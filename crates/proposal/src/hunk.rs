//! The parts of an edit that can be accepted one by one.

use std::ops::Range;

use crate::lines::{Splice, splices, split};
use crate::{Edit, File};

/// Lines shown around a hunk. Changes no further apart than this are one hunk.
const CONTEXT: usize = 3;

#[derive(Clone, Debug, PartialEq)]
pub enum Hunk<'a> {
    /// The file is added or deleted, or is not text.
    Whole,
    /// It becomes executable, or stops being so.
    Mode,
    Lines(Lines<'a>),
}

/// As in a unified diff.
#[derive(Clone, Debug, PartialEq)]
pub struct Lines<'a> {
    /// Counted from 0, with the context.
    pub old: Range<usize>,
    pub new: Range<usize>,
    /// Each line, with its ending, after its sign: a space, `-` or `+`.
    pub rows: Vec<(char, &'a [u8])>,
}

impl Edit {
    pub fn hunks(&self) -> Vec<Hunk<'_>> {
        let Some((before, after)) = self.texts() else { return vec![Hunk::Whole] };
        let (old, new) = (split(&before.bytes), split(&after.bytes));
        let splices = splices(&old, &new);
        let mode = (before.kind != after.kind).then_some(Hunk::Mode);
        mode.into_iter().chain(groups(&splices).map(|group| Hunk::Lines(lines(&old, &new, group)))).collect()
    }

    /// The edit with only those of its [`hunks`](Self::hunks) whose index is chosen.
    #[must_use]
    pub fn only(&self, is_chosen: impl Fn(usize) -> bool) -> Self {
        let after = match self.texts() {
            None if is_chosen(0) => self.after.clone(),
            None => self.before.clone(),
            Some((before, after)) => {
                let (old, new) = (split(&before.bytes), split(&after.bytes));
                let splices = splices(&old, &new);
                let numbered = groups(&splices).zip(usize::from(before.kind != after.kind)..);
                let (mut bytes, mut kept_from) = (Vec::new(), 0);
                for splice in numbered.filter(|(_, index)| is_chosen(*index)).flat_map(|(group, _)| group) {
                    bytes.extend(old[kept_from..splice.old.start].concat());
                    bytes.extend(new[splice.new.clone()].concat());
                    kept_from = splice.old.end;
                }
                bytes.extend(old[kept_from..].concat());
                Some(File::new(if is_chosen(0) { after.kind } else { before.kind }, bytes))
            }
        };
        Self { path: self.path.clone(), before: self.before.clone(), after }
    }

    fn texts(&self) -> Option<(&File, &File)> {
        self.before
            .as_ref()
            .zip(self.after.as_ref())
            .filter(|(before, after)| before.is_text() && after.is_text())
    }
}

fn groups(splices: &[Splice]) -> impl Iterator<Item = &[Splice]> {
    splices.chunk_by(|one, next| next.old.start - one.old.end <= CONTEXT)
}

fn lines<'a>(old: &[&'a [u8]], new: &[&'a [u8]], group: &[Splice]) -> Lines<'a> {
    let (first, last) = (&group[0], &group[group.len() - 1]);
    let (above, below) = (first.old.start.min(CONTEXT), (old.len() - last.old.end).min(CONTEXT));
    let mut rows = Vec::new();
    let mut add = |sign, lines: &[&'a [u8]]| rows.extend(lines.iter().map(|&line| (sign, line)));
    let mut kept_from = first.old.start - above;
    for splice in group {
        add(' ', &old[kept_from..splice.old.start]);
        add('-', &old[splice.old.clone()]);
        add('+', &new[splice.new.clone()]);
        kept_from = splice.old.end;
    }
    add(' ', &old[kept_from..kept_from + below]);
    Lines {
        old: first.old.start - above..last.old.end + below,
        new: first.new.start - above..last.new.end + below,
        rows,
    }
}
