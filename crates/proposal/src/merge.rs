//! The three-way merge of one file. It knows no disk, so an editor's buffer merges as a file does.

use std::ops::Range;

use crate::lines::{Splice, body, ending, splices, split, usual_ending};
use crate::{Edit, File, Kind, TreePath};

/// Why an edit cannot be made without losing something of the user's.
#[derive(Clone, Debug, PartialEq)]
pub enum Clash {
    /// Both changed the same lines.
    Lines(Vec<Overlap>),
    /// The user changed a file that the edit deletes, or that cannot be merged by lines.
    Changed,
    /// The user deleted a file that the edit changes.
    Deleted,
    /// The edit adds a file where the user has another.
    Exists,
    /// Something that the change does not know lies where it needs a file or a folder.
    InTheWay(TreePath),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Overlap {
    /// Where it is in the user's file, counted from 1.
    pub line: usize,
    pub yours: Vec<u8>,
    pub theirs: Vec<u8>,
}

/// The file once the edit is made, given what it is `now`. `None` is no file.
pub fn merge(edit: &Edit, now: Option<&File>) -> Result<Option<File>, Clash> {
    let (before, after) = (edit.before.as_ref(), edit.after.as_ref());
    if now == before {
        return Ok(after.cloned());
    }
    if now == after || before == after {
        return Ok(now.cloned());
    }
    match (before, after, now) {
        (_, _, None) => Err(Clash::Deleted),
        (None, Some(after), Some(now)) if reads_alike(after, now) => Ok(Some(now.clone())),
        (None, _, _) => Err(Clash::Exists),
        (Some(before), None, Some(now)) if reads_alike(before, now) => Ok(None),
        (Some(_), None, _) => Err(Clash::Changed),
        (Some(before), Some(after), Some(now)) => merge_files(before, after, now).map(Some),
    }
}

fn merge_files(before: &File, after: &File, now: &File) -> Result<File, Clash> {
    let versions = [before, after, now];
    let bytes = match versions.map(|file| &file.bytes) {
        _ if versions.iter().any(|file| file.kind == Kind::Link) => return Err(Clash::Changed),
        [before, after, now] if now == before => after.clone(),
        [before, after, now] if after == before || after == now => now.clone(),
        _ if !versions.iter().all(|file| file.is_text()) => return Err(Clash::Changed),
        [before, after, now] => merge_lines(&split(before), &split(after), &split(now))?,
    };
    Ok(File::new(if before.kind == after.kind { now.kind } else { after.kind }, bytes))
}

/// Carries the edit's splices over to the user's lines. Every line that no splice replaces stays byte for byte.
fn merge_lines(before: &[&[u8]], after: &[&[u8]], now: &[&[u8]]) -> Result<Vec<u8>, Clash> {
    // To git's autocrlf and to an editor that converts endings, every line is new. To the user, none is.
    let (after_words, now_words) = (words(after), words(now));
    let typed = splices(&words(before), &now_words);
    let usual = usual_ending(now);
    let converted = usual.filter(|_| usual != usual_ending(before));
    let mut merged = Vec::new();
    let mut add = |line: &[u8], new_ending: Option<&[u8]>| {
        if merged.last().is_some_and(|&byte| byte != b'\n') {
            merged.extend(usual.unwrap_or(b"\n"));
        }
        merged.extend(body(line));
        merged.extend(new_ending.filter(|_| !ending(line).is_empty()).unwrap_or(ending(line)));
    };

    let (mut overlaps, mut kept_from) = (Vec::new(), 0);
    for splice in splices(before, after) {
        let rivals: Vec<_> = typed.iter().filter(|typed| collide(&typed.old, &splice.old)).collect();
        match rivals[..] {
            [] => {
                let start = moved(&typed, splice.old.start);
                now[kept_from..start].iter().for_each(|line| add(line, None));
                after[splice.new].iter().for_each(|line| add(line, converted));
                kept_from = start + splice.old.len();
            }
            [same]
                if same.old == splice.old
                    && now_words[same.new.clone()] == after_words[splice.new.clone()] => {}
            [first, ..] => {
                let yours = first.new.start..rivals[rivals.len() - 1].new.end;
                let (line, theirs) = (yours.start + 1, after[splice.new].concat());
                overlaps.push(Overlap { line, yours: now[yours].concat(), theirs });
            }
        }
    }
    now[kept_from..].iter().for_each(|line| add(line, None));
    if overlaps.is_empty() { Ok(merged) } else { Err(Clash::Lines(overlaps)) }
}

/// They share a line, one lies within the other, or both insert at one place.
fn collide(one: &Range<usize>, other: &Range<usize>) -> bool {
    one == other || (one.start < other.end && other.start < one.end)
}

/// Where an old line is, after the splices above it.
fn moved(splices: &[Splice], line: usize) -> usize {
    let above = splices.iter().rfind(|splice| splice.old.end <= line);
    above.map_or(line, |above| above.new.end + (line - above.old.end))
}

/// They are text, and differ in line endings at most.
pub(crate) fn reads_alike(one: &File, other: &File) -> bool {
    one.is_text() && other.is_text() && words(&split(&one.bytes)) == words(&split(&other.bytes))
}

fn words<'a>(lines: &[&'a [u8]]) -> Vec<&'a [u8]> {
    lines.iter().map(|line| body(line)).collect()
}
