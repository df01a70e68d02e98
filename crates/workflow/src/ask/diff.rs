//! The change between two trees, as a model may see it: with line numbers, and without secrets or withheld files.

use std::collections::BTreeMap;
use std::path::Path;

use git2::{Delta, DiffDelta, DiffFile, DiffFindOptions, DiffOptions, FileMode, Oid, Patch, Repository};
use pantheon_checkout::{View, decode};
use pantheon_index::tokens;
use pantheon_secret::{Vault, Withheld, mask};
use pantheon_snapshot::Error;

use super::material::is_among;
use super::room::start_of;
use crate::some_of;

const FILE_BYTES: usize = 1 << 20;
const LINES_AROUND: u32 = 8;
const LINE_BYTES: usize = 1_000;
/// Less of a file's change than this would say nothing.
const LEAST_TOKENS: u32 = 200;
const LOCK_FILES: [&str; 7] =
    [".lock", "-lock.json", "-lock.yaml", ".lockb", ".lockfile", "npm-shrinkwrap.json", "go.sum"];

#[derive(Default)]
pub(super) struct Diff {
    pub text: String,
    /// The lines that it adds or removes, to search for related code.
    pub changed_lines: String,
    /// The files that it shows, each with the number of lines that it now has.
    pub files: BTreeMap<String, u32>,
    withheld: Vec<String>,
    cut: Vec<String>,
    unread: Vec<String>,
}

/// One file's change.
#[derive(Default)]
struct Part {
    path: String,
    text: String,
    changed_lines: String,
    lines: u32,
}

impl Diff {
    /// Where room is short, small changes stay whole and large ones lose their ends.
    pub fn read(
        repository: &Repository,
        [base, tree]: [Oid; 2],
        view: &View,
        listed: &[Withheld],
        key: &[u8; 32],
        room: u32,
    ) -> Result<Self, Error> {
        let base_view = View::read(repository, base)?;
        // A pattern that the change adds also covers the files that it deletes.
        let is_withheld =
            |path: &Path| view.is_withheld(path) || base_view.is_withheld(path) || is_among(listed, path);
        let (base, tree) = (repository.find_tree(base)?, repository.find_tree(tree)?);
        let mut changes = repository.diff_tree_to_tree(
            Some(&base),
            Some(&tree),
            Some(DiffOptions::new().include_typechange(true)),
        )?;
        changes.find_similar(Some(DiffFindOptions::new().renames(true)))?;

        let (mut diff, mut parts) = (Self::default(), Vec::new());
        for delta in changes.deltas() {
            let name = name_of(&delta.new_file());
            if [delta.old_file(), delta.new_file()].iter().filter_map(DiffFile::path).any(is_withheld) {
                diff.withheld.push(name);
            } else if parts.len() as u32 >= (room / LEAST_TOKENS).max(1) {
                diff.unread.push(name);
            } else {
                parts.push(Part::read(repository, &delta, key)?);
            }
        }

        parts.sort_by_key(|part| part.text.len());
        let (mut left, count) = (room, parts.len());
        for (done, part) in parts.iter_mut().enumerate() {
            let kept = start_of(&part.text, left / (count - done) as u32);
            if kept.len() < part.text.len() {
                part.text = format!(
                    "{}\n(The rest of this file's change is not shown.)\n",
                    kept.rsplit_once('\n').unwrap_or_default().0
                );
                diff.cut.push(part.path.clone());
            }
            left = left.saturating_sub(tokens(&part.text));
        }
        parts.sort_by(|one, other| one.path.cmp(&other.path));
        for Part { path, text, changed_lines, lines } in parts {
            diff.text += &text;
            diff.changed_lines += &changed_lines;
            diff.files.insert(path, lines);
        }
        Ok(diff)
    }

    pub fn is_partial(&self) -> bool {
        !self.cut.is_empty() || !self.unread.is_empty()
    }

    /// The model gets these too, so a withheld file is counted and not named.
    pub fn notes(&self) -> Vec<String> {
        let withheld = match self.withheld.len() {
            0 => None,
            1 => Some("1 changed file is withheld from models.".to_owned()),
            count => Some(format!("{count} changed files are withheld from models.")),
        };
        let naming = |what: &str, paths: &[String]| {
            (!paths.is_empty())
                .then(|| format!("The change is too large for the model, which {what} {}.", some_of(paths)))
        };
        [withheld, naming("saw only the start of", &self.cut), naming("did not see", &self.unread)]
            .into_iter()
            .flatten()
            .collect()
    }
}

impl Part {
    fn read(repository: &Repository, delta: &DiffDelta<'_>, key: &[u8; 32]) -> Result<Self, Error> {
        let (old, new) = (delta.old_file(), delta.new_file());
        let path = name_of(&new);
        let what = match delta.status() {
            Delta::Added => "added".to_owned(),
            Delta::Deleted => "deleted".to_owned(),
            Delta::Renamed => format!("renamed from {:?}", name_of(&old)),
            _ if old.mode() != new.mode() => {
                format!("mode {:o} to {:o}", u32::from(old.mode()), u32::from(new.mode()))
            }
            _ => "modified".to_owned(),
        };
        let mut part = Self { text: format!("=== {path:?} ({what})\n"), path, ..Self::default() };
        let is_lock_file = LOCK_FILES.iter().any(|ending| part.path.ends_with(ending));
        let texts =
            if is_lock_file { None } else { text_of(repository, &old)?.zip(text_of(repository, &new)?) };
        let Some((before, after)) = texts else {
            part.text += "(Not shown: it is binary, huge, a lock file or a submodule.)\n";
            return Ok(part);
        };
        if !before.is_empty() && !after.is_empty() && before.contains("\r\n") != after.contains("\r\n") {
            part.text += "(Its line endings are changed.)\n";
        }
        // As one text, since either side may be the one that shows a value to be a secret.
        let [before, _, after] = Vault::new(key).hide_parts([&before, "\n", &after]);
        part.lines = after.lines().count() as u32;
        part.add_hunks(&before, &after)?;
        Ok(part)
    }

    fn add_hunks(&mut self, before: &str, after: &str) -> Result<(), Error> {
        let mut options = DiffOptions::new();
        options.context_lines(LINES_AROUND).force_text(true).indent_heuristic(true);
        let patch = Patch::from_buffers(before.as_bytes(), None, after.as_bytes(), None, Some(&mut options))?;
        for hunk in 0..patch.num_hunks() {
            self.text += "@@\n";
            for number in 0..patch.num_lines_in_hunk(hunk)? {
                let line = patch.line_in_hunk(hunk, number)?;
                let (sign @ (' ' | '+' | '-'), text) =
                    (line.origin(), String::from_utf8_lossy(line.content()))
                else {
                    continue;
                };
                let whole = text.trim_end_matches(['\r', '\n']);
                let text = &whole[..whole.floor_char_boundary(LINE_BYTES)];
                let cut = if text.len() < whole.len() { " (The line goes on.)" } else { "" };
                let number = line.new_lineno().map(|number| number.to_string()).unwrap_or_default();
                self.text += &format!("{sign}{number}|{text}{cut}\n");
                if sign != ' ' {
                    self.changed_lines.extend([text, "\n"]);
                }
            }
        }
        Ok(())
    }
}

pub(crate) fn name_of(file: &DiffFile<'_>) -> String {
    mask(&String::from_utf8_lossy(file.path_bytes().unwrap_or_default())).into_owned()
}

/// Empty for a file that is absent, and `None` for one that is no text.
pub(crate) fn text_of(repository: &Repository, file: &DiffFile<'_>) -> Result<Option<String>, Error> {
    if !file.exists() {
        return Ok(Some(String::new()));
    }
    if file.mode() == FileMode::Commit || repository.odb()?.read_header(file.id())?.0 > FILE_BYTES {
        return Ok(None);
    }
    Ok(Some(decode(repository.find_blob(file.id())?.content())).filter(|text| !text.contains('\0')))
}
