//! Says which lines of the reply are which lines of the selection.

use std::collections::HashMap;
use std::hash::Hash;
use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, capture_diff_slices_deadline};

use crate::scan::Line;
use crate::source::Source;

/// Past this, the diff is still right, but coarser.
const DIFF_TIME: Duration = Duration::from_secs(2);

/// Replaces a run of the selection's lines by a run of the reply's. One of them may be empty.
#[derive(Clone, Debug)]
pub(crate) struct Edit {
    pub old: Range<usize>,
    pub new: Range<usize>,
    pub warning: Option<&'static str>,
}

/// For each new line, the old line that has the same text apart from the space around it.
pub(crate) fn by_content(old: &[Line<'_>], new: &[Line<'_>]) -> Vec<Option<usize>> {
    let mut matches = vec![None; new.len()];
    for (old, new) in equal_runs(old.iter().map(Line::content), new.iter().map(Line::content)) {
        for (old, new) in old.zip(new) {
            matches[new] = Some(old);
        }
    }
    matches
}

/// Adds the lines that were edited in place: those in a changed run that kept its length.
pub(crate) fn counterparts(matches: &[Option<usize>], old_count: usize) -> Vec<Option<usize>> {
    let mut counterparts = matches.to_vec();
    let anchors = matches.iter().enumerate().filter_map(|(at, old)| Some(((*old)?, at)));
    let (mut old_at, mut new_at) = (0, 0);
    for (old_end, new_end) in anchors.chain([(old_count, matches.len())]) {
        if old_end - old_at == new_end - new_at {
            for (old, new) in (old_at..old_end).zip(new_at..) {
                counterparts[new] = Some(old);
            }
        }
        (old_at, new_at) = (old_end + 1, new_end + 1);
    }
    counterparts
}

/// Models drop trailing space unasked. It is put back, unless dropping it is the whole change.
pub(crate) fn restore_trailing_space<'a>(
    source: &Source<'a>,
    new: &mut [Line<'a>],
    matches: &[Option<usize>],
) {
    let is_whole_change = source.lines.len() == new.len() && matches.iter().all(Option::is_some);
    if is_whole_change && !source.adds_only {
        return;
    }
    for (line, old) in new.iter_mut().zip(matches) {
        let Some(old) = old.map(|at| &source.lines[at]) else { continue };
        if line.text == line.content() {
            line.text = old.text;
        }
        if line.content().is_empty() {
            line.indent.clone_from(&old.indent);
        }
    }
}

/// The differences, in order, with equal lines between any two.
pub(crate) fn edits(old: &[Line<'_>], new: &[Line<'_>]) -> Vec<Edit> {
    // With the role in the key, a line of code never pairs with its copy in a new docstring.
    fn key<'l>(line: &'l Line<'_>) -> impl Eq + Hash + use<'l> {
        (&*line.indent, line.text, line.role, line.inside)
    }
    let end = (old.len()..old.len(), new.len()..new.len());
    let mut edits = Vec::new();
    let (mut old_at, mut new_at) = (0, 0);
    for (old, new) in equal_runs(old.iter().map(key), new.iter().map(key)).into_iter().chain([end]) {
        if (old_at, new_at) != (old.start, new.start) {
            edits.push(Edit { old: old_at..old.start, new: new_at..new.start, warning: None });
        }
        (old_at, new_at) = (old.end, new.end);
    }
    edits
}

fn equal_runs<K: Eq + Hash>(
    old: impl Iterator<Item = K>,
    new: impl Iterator<Item = K>,
) -> Vec<(Range<usize>, Range<usize>)> {
    let mut ids = HashMap::new();
    let mut id = |key| {
        let next = ids.len();
        *ids.entry(key).or_insert(next)
    };
    let old: Vec<usize> = old.map(&mut id).collect();
    let new: Vec<usize> = new.map(&mut id).collect();
    capture_diff_slices_deadline(Algorithm::Patience, &old, &new, Some(Instant::now() + DIFF_TIME))
        .into_iter()
        .filter(|op| matches!(op, DiffOp::Equal { .. }))
        .map(|op| (op.old_range(), op.new_range()))
        .collect()
}
