//! Works out how the reply's indentation relates to the selection's.
//!
//! The first line is the natural guide, but also the one that is often cut: a selection may start
//! within it, and a bare reply may have been trimmed.

use std::cmp::Reverse;

use super::{Mapping, Style, USUAL_STEP, most_common};
use crate::scan::{Line, Role};
use crate::source::Source;

/// An old line and its new version, by index.
type Pair = (usize, usize);

/// The mapping, and whether the first line takes the indentation of the selection's first line.
pub(super) fn infer(
    source: &Source<'_>,
    new: &[Line<'_>],
    counterparts: &[Option<usize>],
) -> (Mapping, bool) {
    let old = &source.lines;
    let pairs = counterparts.iter().enumerate().filter_map(|(at, old)| Some(((*old)?, at)));
    let moves_along = |line: &Line<'_>| !(line.content().is_empty() || line.inside && line.is_code());
    let pairs = pairs.filter(|(o, n)| moves_along(&old[*o]) && moves_along(&new[*n])).collect();
    let evidence = Evidence { old, new, pairs };
    let mapping = evidence.scale(source.adds_only);
    if let Some(shift) = evidence.shift_after_cut_line(mapping) {
        return (Mapping { shift, ..mapping }, true);
    }
    let old_levels = levels(old, |indent| mapping.old_width(indent));
    let new_levels = levels(new, |indent| mapping.new_width(indent));
    let (Some(old_first), Some(new_first)) = (old_levels.first(), new_levels.first()) else {
        return (mapping, false);
    };

    // The first line says little when the selection goes on to the left of it.
    if old_levels.iter().any(|level| level.width < old_first.width) {
        let indented = evidence.pairs.iter().filter(|(o, _)| !old[*o].indent.is_empty());
        if let Some(shift) = most_common(indented.map(|pair| evidence.distance(mapping, *pair))) {
            return (Mapping { shift, ..mapping }, false);
        }
    }
    let block_steps = [&old_levels, &new_levels].into_iter().flat_map(|levels| levels.windows(2));
    let block_steps = block_steps.filter(|pair| pair[0].code.ends_with(':') && pair[1].width > pair[0].width);
    let step = block_steps.map(|pair| pair[1].width - pair[0].width).fold(USUAL_STEP, usize::min);
    let depth = |first: &Level<'_>, levels: &[Level<'_>]| true_depth(first, &levels[1..], step).cast_signed();
    (Mapping { shift: depth(old_first, &old_levels) - depth(new_first, &new_levels), ..mapping }, true)
}

struct Evidence<'e, 'a> {
    old: &'e [Line<'a>],
    new: &'e [Line<'a>],
    pairs: Vec<Pair>,
}

impl Evidence<'_, '_> {
    fn distance(&self, mapping: Mapping, (old, new): Pair) -> isize {
        mapping.distance(&self.old[old].indent, &self.new[new].indent)
    }

    /// The steps under which most lines have moved alike. Among spaces, another step may be what the
    /// user asked for, so it is undone only when the command adds nothing but documentation.
    fn scale(&self, adds_only: bool) -> Mapping {
        let (old, new) = (Style::of(self.old), Style::of(self.new));
        let same = (old.step, old.step);
        let candidates = match (old.tabs, new.tabs) {
            (Some(true), Some(false)) => [new.step, 4, 2, 8].map(|step| (step, USUAL_STEP)).to_vec(),
            (Some(false), Some(false)) if adds_only => vec![same, (new.step, old.step)],
            _ => vec![same],
        };
        let agreement = |mapping: &Mapping| {
            let distances = || self.pairs.iter().map(|pair| self.distance(*mapping, *pair));
            let usual = most_common(distances());
            Reverse(distances().filter(|distance| Some(*distance) == usual).count())
        };
        let with_steps = |steps| Mapping { steps, tabs: old.tabs, shift: 0 };
        candidates.into_iter().map(with_steps).min_by_key(agreement).unwrap_or(with_steps(same))
    }

    /// The shift of all later lines, if they agree on one and the first line differs because it was cut.
    fn shift_after_cut_line(&self, mapping: Mapping) -> Option<isize> {
        let [first @ (0, new_at), second, ..] = self.pairs[..] else { return None };
        let (old_first, new_first) = (&self.old[0], &self.new[new_at]);
        let shift = self.distance(mapping, second);
        let opens_block = |line: &Line<'_>| line.code.ends_with([':', '{']);
        let no_code = |lines: &[Line<'_>]| !lines.iter().any(|line| line.is_code() && !line.inside);
        let nesting_is_kept = opens_block(old_first) == opens_block(new_first)
            && no_code(&self.old[1..second.0])
            && no_code(&self.new[new_at + 1..second.1])
            && self.pairs[1..].iter().all(|pair| self.distance(mapping, *pair) == shift);

        // A block that is one step in was not cut: the model only wrote it with a smaller step.
        let one_step_in = opens_block(old_first)
            && new_first.indent.is_empty()
            && mapping.old_width(&self.old[second.0].indent) <= USUAL_STEP;
        let selection_is_cut =
            old_first.indent.is_empty() && shift > self.distance(mapping, first) && !one_step_in;
        let reply_is_cut = new_at == 0 && new_first.indent.is_empty() && shift == 0;
        (nesting_is_kept && (selection_is_cut || reply_is_cut)).then_some(shift)
    }
}

struct Level<'a> {
    width: usize,
    code: &'a str,
    role: Role,
    bracketed: bool,
}

fn levels<'a>(lines: &'a [Line<'_>], width: impl Fn(&str) -> usize) -> Vec<Level<'a>> {
    let level = |line: &'a Line<'_>| Level {
        width: width(&line.indent),
        code: &line.code,
        role: line.role,
        bracketed: line.bracketed,
    };
    lines.iter().filter(|line| line.is_structural()).map(level).collect()
}

/// The depth of the first line, judged by the lines after it.
fn true_depth(first: &Level<'_>, rest: &[Level<'_>], step: usize) -> usize {
    let Some(floor) = rest.iter().min_by_key(|level| level.width).filter(|floor| floor.width > first.width)
    else {
        return first.width;
    };
    let next = &rest[0];
    let is_closer = floor.code.starts_with(['}', ')', ']'])
        || floor.code.starts_with("</")
        || ["end", "fi", "done", "esac", "else:", "finally:"].contains(&floor.code);
    let is_complete = first.role != Role::Code || is_whole_statement(first.code, next.code);
    let header_end = rest.iter().take_while(|level| level.bracketed).last().unwrap_or(first);
    let has_sibling = floor.width < next.width && !next.bracketed;
    if is_closer || has_sibling || (is_complete && !next.bracketed) {
        floor.width
    } else if header_end.code.ends_with(':') {
        floor.width.saturating_sub(step).max(first.width)
    } else {
        first.width
    }
}

/// Whether `next` neither continues `code` nor is nested in it.
fn is_whole_statement(code: &str, next: &str) -> bool {
    let callee = code.split('(').next().unwrap_or(code);
    let is_call =
        code.ends_with(')') && !callee.contains(' ') && !["if", "for", "while", "function"].contains(&callee);
    let is_assignment = code.contains(" = ")
        && !code.ends_with(" do")
        && code.ends_with(|c: char| c.is_alphanumeric() || ")]\"'".contains(c));
    let is_import = code.starts_with("import ") || code.starts_with("from ");
    code.starts_with(['@', '#'])
        || (code.ends_with([';', '}', ',']) && !next.starts_with('.'))
        || ((is_call || is_assignment || is_import) && next.starts_with(char::is_alphabetic))
}
