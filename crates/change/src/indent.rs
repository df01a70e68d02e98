//! Puts the reply's lines back at the selection's depth, in its kind of indentation.
//!
//! All lines move by the same amount, so nesting that the model changed on purpose survives.

use std::collections::HashMap;
use std::hash::Hash;

use crate::scan::{Line, Role};
use crate::source::Source;
use crate::syntax::Dialect;

/// The columns of one level, where nothing says otherwise.
pub(crate) const USUAL_STEP: usize = 4;

/// How a text is indented.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Style {
    /// Absent when no line is indented.
    pub tabs: Option<bool>,
    /// The columns of one level, and of a tab.
    pub step: usize,
}

impl Style {
    pub fn of(lines: &[Line<'_>]) -> Self {
        let indents: Vec<&str> =
            lines.iter().filter(|line| line.is_structural()).map(|line| &*line.indent).collect();
        let tabs = most_common(indents.iter().filter(|it| !it.is_empty()).map(|it| it.starts_with('\t')));
        let steps = indents.windows(2).filter(|pair| !pair[0].contains('\t') && !pair[1].contains('\t'));
        let steps = steps.map(|pair| pair[1].len().saturating_sub(pair[0].len()));
        Self { tabs, step: most_common(steps.filter(|step| (2..=8).contains(step))).unwrap_or(USUAL_STEP) }
    }
}

/// Turns the reply's indentation into the selection's.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mapping {
    /// The columns of a level in the reply, and in the selection.
    pub steps: (usize, usize),
    pub tabs: Option<bool>,
    /// Columns to add.
    pub shift: isize,
}

impl Mapping {
    pub fn apply(&self, indent: &str) -> String {
        let width = self.new_width(indent).saturating_add_signed(self.shift);
        if self.tabs.unwrap_or(indent.starts_with('\t')) {
            "\t".repeat(width / self.steps.1) + &" ".repeat(width % self.steps.1)
        } else {
            " ".repeat(width)
        }
    }

    /// The shift that takes `new` to `old`.
    pub fn distance(&self, old: &str, new: &str) -> isize {
        self.old_width(old).cast_signed() - self.new_width(new).cast_signed()
    }

    fn old_width(&self, indent: &str) -> usize {
        width(indent, self.steps.1)
    }

    fn new_width(&self, indent: &str) -> usize {
        let (from, to) = self.steps;
        let width = width(indent, from);
        width / from * to + width % from
    }
}

pub(crate) fn restore(source: &Source<'_>, new: &mut [Line<'_>], matches: &[Option<usize>]) {
    let Some(old_first) = source.lines.first() else { return };
    let (mapping, first_stays) = mapping(source, new, matches);
    let old_indent = |at: usize| matches[at].map(|old| &*source.lines[old].indent);
    let mut in_recipe = false;
    let mut run_moves = true;
    for at in 0..new.len() {
        if new[at].inside && !new[at - 1].inside {
            // A string's lines are its value: they move only if the model evidently moved them.
            let run =
                (at..new.len()).take_while(|at| new[*at].inside).filter(|at| !new[*at].content().is_empty());
            let mut known = run.filter_map(|at| Some((old_indent(at)?, &*new[at].indent))).peekable();
            run_moves = match known.peek() {
                Some(_) => known.any(|(old, new)| old != new && old == mapping.apply(new)),
                None => !new[at].is_code(),
            };
        }
        let line = &new[at];
        if line.content().is_empty() {
            continue;
        }
        // A line further left than the shift, such as `#endif`, had no room to move with the others.
        let unmoved = |old: &&str| match mapping.shift {
            0 => **old == *line.indent && mapping.steps.0 == mapping.steps.1,
            shift => mapping.old_width(old).cast_signed() < shift && line.indent.len() <= old.len(),
        };
        let mut indent = match old_indent(at).filter(unmoved) {
            _ if at == 0 && first_stays => old_first.indent.to_string(),
            _ if line.inside && !run_moves => line.indent.to_string(),
            Some(old) => old.to_owned(),
            None => mapping.apply(&line.indent),
        };
        if let Some(old) = old_indent(at).filter(|old| mapping.old_width(old) == mapping.old_width(&indent)) {
            old.clone_into(&mut indent);
        }
        if source.syntax.dialect == Dialect::Make && line.is_code() {
            let was_spaced = old_indent(at).is_some_and(|old| old.starts_with(' '));
            if in_recipe && indent.starts_with(' ') && !was_spaced {
                indent = "\t".to_owned();
            }
            in_recipe = indent.starts_with('\t') || (indent.is_empty() && is_make_rule(&line.code));
        }
        new[at].indent = indent.into();
    }
}

/// The mapping, and whether the first line takes the indentation of the selection's first line.
fn mapping(source: &Source<'_>, new: &[Line<'_>], matches: &[Option<usize>]) -> (Mapping, bool) {
    let old = &source.lines;
    let (old_style, new_style) = (Style::of(old), Style::of(new));
    let steps = match (old_style.tabs, new_style.tabs) {
        (Some(true), Some(false)) => (new_style.step, USUAL_STEP),
        (Some(false), Some(false)) if source.adds_only && is_rescaled(old, new, matches) => {
            (new_style.step, old_style.step)
        }
        _ => (old_style.step, old_style.step),
    };
    let mut mapping = Mapping { steps, tabs: old_style.tabs, shift: 0 };
    let old_levels = levels(old, |indent| mapping.old_width(indent));
    let new_levels = levels(new, |indent| mapping.new_width(indent));
    let (Some(old_first), Some(new_first)) = (old_levels.first(), new_levels.first()) else {
        return (mapping, false);
    };

    // The first line says little when the selection goes on to the left of it.
    if old_levels.iter().any(|level| level.width < old_first.width) {
        let pairs = new.iter().zip(matches).filter_map(|(line, at)| Some((&old[(*at)?], line)));
        let pairs = pairs.filter(|(old, _)| old.is_structural() && !old.indent.is_empty());
        if let Some(shift) = most_common(pairs.map(|(old, new)| mapping.distance(&old.indent, &new.indent))) {
            return (Mapping { shift, ..mapping }, matches[0] == Some(0));
        }
    }
    let block_steps = [&old_levels, &new_levels].into_iter().flat_map(|levels| levels.windows(2));
    let block_steps = block_steps.filter(|pair| pair[0].code.ends_with(':') && pair[1].width > pair[0].width);
    let step = block_steps.map(|pair| pair[1].width - pair[0].width).fold(USUAL_STEP, usize::min);
    let depth = |first: &Level<'_>, levels: &[Level<'_>]| true_depth(first, &levels[1..], step).cast_signed();
    mapping.shift = depth(old_first, &old_levels) - depth(new_first, &new_levels);
    (mapping, true)
}

/// Whether the model wrote the same nesting with another step, such as four spaces for two.
fn is_rescaled(old: &[Line<'_>], new: &[Line<'_>], matches: &[Option<usize>]) -> bool {
    let scaled = Mapping { steps: (Style::of(new).step, Style::of(old).step), tabs: None, shift: 0 };
    let pairs = || {
        let pairs = new.iter().zip(matches).filter_map(|(line, at)| Some((&old[(*at)?], line)));
        pairs.filter(|(old, _)| old.is_structural())
    };
    let is_uniform = |mapping: Mapping| {
        let mut distances = pairs().map(|(old, new)| mapping.distance(&old.indent, &new.indent));
        distances.next().is_some_and(|first| distances.all(|distance| distance == first))
    };
    is_uniform(scaled) && !is_uniform(Mapping { steps: (USUAL_STEP, USUAL_STEP), ..scaled })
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
///
/// A selection that starts within a line lacks that line's indentation, and so does a trimmed reply.
fn true_depth(first: &Level<'_>, rest: &[Level<'_>], step: usize) -> usize {
    let Some(floor) = rest.iter().min_by_key(|level| level.width).filter(|floor| floor.width > first.width)
    else {
        return first.width;
    };
    let next = &rest[0];
    let is_closer = floor.code.starts_with(['}', ')', ']'])
        || floor.code.starts_with("</")
        || ["end", "fi", "done", "esac", "else:", "finally:"].contains(&floor.code);
    let is_complete = first.role != Role::Code
        || first.code.starts_with(['@', '#'])
        || (first.code.ends_with([';', '}']) && !next.code.starts_with('.'))
        || (first.code.contains(" = ")
            && first.code.ends_with(|c: char| c.is_alphanumeric() || ")]\"'".contains(c))
            && next.code.starts_with(char::is_alphabetic));
    if is_closer || floor.width < next.width || (is_complete && !next.bracketed) {
        floor.width
    } else if first.code.ends_with(':') {
        floor.width.saturating_sub(step).max(first.width)
    } else {
        first.width
    }
}

fn is_make_rule(code: &str) -> bool {
    code.split_once(':')
        .is_some_and(|(targets, rest)| !targets.contains('=') && !rest.contains('=') && !rest.ends_with('\\'))
}

fn width(indent: &str, tab: usize) -> usize {
    indent.bytes().map(|byte| if byte == b'\t' { tab } else { 1 }).sum()
}

/// The earliest of the most frequent items.
fn most_common<T: Copy + Eq + Hash>(items: impl Iterator<Item = T>) -> Option<T> {
    let mut tallies = HashMap::new();
    for (at, item) in items.enumerate() {
        tallies.entry(item).or_insert((0_usize, std::cmp::Reverse(at))).0 += 1;
    }
    tallies.into_iter().max_by_key(|(_, tally)| *tally).map(|(item, _)| item)
}
