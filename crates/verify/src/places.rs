//! Turns the places that tools print into paths from the tree's root.

use std::collections::HashMap;

use crate::readers::Finding;
use crate::text::is_foreign;

/// A finding's place is among its first or last few.
const MOST_MENTIONS: usize = 40;

pub struct Places<'a> {
    by_name: HashMap<&'a str, Vec<&'a str>>,
}

impl<'a> Places<'a> {
    pub fn new(paths: &'a [String]) -> Self {
        let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
        for path in paths {
            by_name.entry(path.rsplit('/').next().unwrap_or(path)).or_default().push(path.as_str());
        }
        Self { by_name }
    }

    /// The innermost place in the tree. `folder` is where the tool ran.
    pub fn of(&self, finding: &Finding, folder: &str) -> Option<(&'a str, u32)> {
        let mut mentions: Vec<_> =
            finding.lines.iter().filter(|line| !is_foreign(line)).flat_map(|line| mentions(line)).collect();
        if finding.ends_with_cause {
            mentions.reverse();
        }
        mentions
            .into_iter()
            .take(MOST_MENTIONS)
            .find_map(|(text, line)| Some((self.path_ending(text, folder)?, line)))
    }

    /// The file whose path the text ends with. Paths may hold spaces, so where one starts is found by trying.
    fn path_ending(&self, text: &str, folder: &str) -> Option<&'a str> {
        let tail = text.rsplit('/').next()?;
        let starts = tail.match_indices([' ', '(', '"', '\'', '\t']).map(|(index, _)| index + 1);
        let candidates = [0].into_iter().chain(starts).find_map(|start| self.by_name.get(&tail[start..]))?;
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let rank = |path: &str| {
            let shared = shared_ending(text, path);
            let inside = path.strip_prefix(&prefix);
            let is_exact = inside.is_some_and(|inside| shared >= inside.len()) || shared == path.len();
            // A bare name, as Go's tests and Java's stacks print, or a path from some package's folder.
            let is_partial = !text[..text.len() - shared].trim_end_matches("./").ends_with('/');
            (is_exact || is_partial).then_some((shared, inside.is_some(), is_exact))
        };
        let mut ranked: Vec<_> = candidates.iter().filter_map(|path| Some((rank(path)?, *path))).collect();
        ranked.sort_unstable();
        match ranked[..] {
            [.., (second, _), (best, _)] if second == best => None,
            _ => ranked.pop().map(|(_, path)| path),
        }
    }
}

/// The text up to the end of each file name that a line number follows, and that number.
fn mentions(line: &str) -> impl Iterator<Item = (&str, u32)> {
    pattern!(r#"(\.[A-Za-z+]{1,6})(?:", line |:\[?|\()([0-9]{1,9})"#).captures_iter(line).filter_map(
        |found| Some((&line[..found.get(1)?.end()], found[2].parse().ok().filter(|number| *number > 0)?)),
    )
}

/// The length of the most whole parts of the path that the text ends with.
fn shared_ending(text: &str, path: &str) -> usize {
    let starts = [0].into_iter().chain(path.match_indices('/').map(|(index, _)| index + 1));
    let is_shared = |ending: &&str| {
        text.strip_suffix(ending)
            .is_some_and(|before| !before.ends_with(|c: char| c.is_alphanumeric() || "_-".contains(c)))
    };
    starts.map(|start| &path[start..]).find(is_shared).map_or(0, str::len)
}
