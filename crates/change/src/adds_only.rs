//! Separates added documentation from changes to code, so that each can be taken without the other.

use std::collections::HashSet;
use std::ops::Range;

use crate::align::Edit;
use crate::prose::words;
use crate::scan::{Line, Role, Scanner};
use crate::source::Source;
use crate::syntax::Content;

const CHANGES_CODE: &str = "This changes code, though the command only adds documentation.";
const REMOVES_COMMENT: &str = "This removes a comment, though the command only adds documentation.";
const CHANGES_TEXT: &str = "This changes existing text, though the command only adds to it.";

/// Pairing lines takes the product of their counts. A larger rewrite stays in one piece.
const MOST_PAIRINGS: usize = 2_500;

pub(crate) fn separate(source: &Source<'_>, new: &[Line<'_>], edits: &[Edit]) -> Vec<Edit> {
    if source.syntax.content == Content::Prose {
        let judge =
            |edit: &Edit| Edit { warning: (!edit.old.is_empty()).then_some(CHANGES_TEXT), ..edit.clone() };
        return edits.iter().map(judge).collect();
    }
    let mut splitter = Splitter { old: &source.lines, new, edits: Vec::new() };
    for edit in edits {
        splitter.split(edit);
    }
    let mut edits = splitter.edits;
    if !keeps_code(source, new, &edits) {
        for edit in &mut edits {
            edit.warning = Some(CHANGES_CODE);
        }
    }
    edits
}

struct Splitter<'s, 'a> {
    old: &'s [Line<'a>],
    new: &'s [Line<'a>],
    edits: Vec<Edit>,
}

impl Splitter<'_, '_> {
    fn split(&mut self, edit: &Edit) {
        let (mut old_at, mut new_at) = (edit.old.start, edit.new.start);
        for (old, new) in self.pairs(edit) {
            self.split_gap(old_at..old, new_at..new);
            let (before, after) = (&self.old[old], &self.new[new]);
            let warning = if (&before.indent, &before.code) != (&after.indent, &after.code) || before.inside {
                Some(CHANGES_CODE)
            } else {
                (after.comment.is_empty() && !before.comment.is_empty()).then_some(REMOVES_COMMENT)
            };
            self.push(old..old + 1, new..new + 1, warning);
            (old_at, new_at) = (old + 1, new + 1);
        }
        self.split_gap(old_at..edit.old.end, new_at..edit.new.end);
    }

    /// Splits a stretch whose code, if any, was removed or added outright.
    fn split_gap(&mut self, mut old: Range<usize>, mut new: Range<usize>) {
        // A signature that was joined or wrapped ends before its docstring begins.
        if self.new[new.clone()].iter().any(|line| line.role == Role::Docstring) {
            let continues = |line: &&Line<'_>| line.bracketed;
            let old_end = old.start + self.old[old.clone()].iter().take_while(continues).count();
            let new_end = new.start + self.new[new.clone()].iter().take_while(continues).count();
            self.push(old.start..old_end, new.start..new_end, Some(CHANGES_CODE));
            (old.start, new.start) = (old_end, new_end);
        }
        let (old_code, new_code) = (code_span(self.old, &old), code_span(self.new, &new));
        if old_code.is_empty() && new_code.is_empty() {
            return self.push_documentation(old, new);
        }
        // Documentation of added code, and blank lines around it, stand or fall with that code.
        let adds_item = old_code.is_empty() && !self.new[new_code.start].code.starts_with(['@', '#', '[']);
        let (old_lead, new_lead) = (old.start..old_code.start, new.start..new_code.start);
        let (old_trail, new_trail) = (old_code.end..old.end, new_code.end..new.end);
        let only = |lines: &[Line<'_>], roles: &[Role]| lines.iter().all(|line| roles.contains(&line.role));
        let lead = &self.new[new_lead.clone()];
        let lead_is_bound =
            only(lead, &[Role::Blank]) || (adds_item && only(lead, &[Role::Blank, Role::Comment]));
        if lead_is_bound && !lead.first().is_some_and(|line| line.inside) {
            self.push(old_lead, new_lead, Some(CHANGES_CODE));
        } else {
            self.push_documentation(old_lead, new_lead);
        }
        self.push(old_code, new_code, Some(CHANGES_CODE));
        let trail = &self.new[new_trail.clone()];
        if only(trail, &[Role::Blank]) || trail[0].role == Role::Docstring {
            self.push(old_trail, new_trail, Some(CHANGES_CODE));
        } else {
            self.push_documentation(old_trail, new_trail);
        }
    }

    fn push_documentation(&mut self, old: Range<usize>, new: Range<usize>) {
        let has_text = |lines: &[Line<'_>]| lines.iter().any(|line| !line.content().is_empty());
        let is_inside = |at: usize| self.old.get(at).is_some_and(|line| line.inside);
        let removes = has_text(&self.old[old.clone()]) && !has_text(&self.new[new.clone()]);
        let breaks_continuation = self.old[..old.start].last().is_some_and(|line| line.code.ends_with('\\'));
        let warning = if breaks_continuation {
            Some(CHANGES_CODE)
        } else {
            // Keeping one delimiter of a comment would be worse than losing it.
            (removes && is_inside(old.start) == is_inside(old.end)).then_some(REMOVES_COMMENT)
        };
        self.push(old, new, warning);
    }

    fn push(&mut self, old: Range<usize>, new: Range<usize>, warning: Option<&'static str>) {
        if !old.is_empty() || !new.is_empty() {
            self.edits.push(Edit { old, new, warning });
        }
    }

    /// The old and new lines of code that are versions of each other: the pairing, in order, that shares most words.
    fn pairs(&self, edit: &Edit) -> Vec<(usize, usize)> {
        let code = |lines: &[Line<'_>], range: Range<usize>| -> Vec<(usize, HashSet<String>)> {
            let tokens = |code: &str| words(code).chain(code.chars().last().map(String::from)).collect();
            range.filter(|at| lines[*at].is_code()).map(|at| (at, tokens(&lines[at].code))).collect()
        };
        let (old, new) = (code(self.old, edit.old.clone()), code(self.new, edit.new.clone()));
        if old.len() * new.len() > MOST_PAIRINGS {
            return Vec::new();
        }
        let likeness = |o: usize, n: usize| {
            let (before, after) = (&self.old[old[o].0], &self.new[new[n].0]);
            if (&before.indent, before.bracketed) != (&after.indent, after.bracketed) {
                return 0;
            }
            let (old, new) = (&old[o].1, &new[n].1);
            200 * old.intersection(new).count() / (old.len() + new.len()).max(1)
        };
        let mut best = vec![vec![0; new.len() + 1]; old.len() + 1];
        for o in (0..old.len()).rev() {
            for n in (0..new.len()).rev() {
                best[o][n] = (best[o + 1][n + 1] + likeness(o, n)).max(best[o + 1][n]).max(best[o][n + 1]);
            }
        }
        let (mut pairs, mut o, mut n) = (Vec::new(), 0, 0);
        while best[o][n] > 0 {
            let likeness = likeness(o, n);
            if likeness > 0 && best[o][n] == best[o + 1][n + 1] + likeness {
                pairs.push((old[o].0, new[n].0));
                (o, n) = (o + 1, n + 1);
            } else if best[o][n] == best[o + 1][n] {
                o += 1;
            } else {
                n += 1;
            }
        }
        pairs
    }
}

/// From the first line of code in `range` to the last; without any, empty and at the end of the range.
fn code_span(lines: &[Line<'_>], range: &Range<usize>) -> Range<usize> {
    let mut code = range.clone().filter(|at| lines[*at].is_code());
    match code.next() {
        Some(first) => first..code.next_back().unwrap_or(first) + 1,
        None => range.end..range.end,
    }
}

/// Checks the promise itself: with only the unwarned edits applied, the code is what it was.
fn keeps_code(source: &Source<'_>, new: &[Line<'_>], edits: &[Edit]) -> bool {
    let mut accepted = Vec::new();
    let mut at = 0;
    for edit in edits.iter().filter(|edit| edit.warning.is_none()) {
        accepted.extend(source.lines[at..edit.old.start].iter().chain(&new[edit.new.clone()]));
        at = edit.old.end;
    }
    accepted.extend(&source.lines[at..]);
    if has_misplaced_docstring(&accepted) {
        return false;
    }
    let mut scanner = Scanner::new(source.syntax);
    let rescanned = accepted.into_iter().map(|line| scanner.line((line.text, line.ending)));
    let code = rescanned.filter(Line::is_code).map(|line| line.code);
    code.eq(source.lines.iter().filter(|line| line.is_code()).map(|line| line.code.as_str()))
}

/// A docstring is a statement, so one at another depth than its block is a syntax error.
fn has_misplaced_docstring(lines: &[&Line<'_>]) -> bool {
    let is_statement = |line: &&&Line<'_>| !line.inside && matches!(line.role, Role::Code | Role::Docstring);
    let statements: Vec<_> = lines.iter().filter(is_statement).collect();
    statements.windows(3).any(|window| {
        let [header, docstring, next] = window else { return false };
        docstring.role == Role::Docstring
            && header.code.ends_with(':')
            && next.indent.len() > docstring.indent.len()
    })
}
