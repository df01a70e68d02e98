//! Paths in a repository. The root is the empty path.

use std::iter;

use crate::FlowInput;

/// The folder whose files say most about a request: the one that gets the new folder, else the user's.
pub fn focus<'a>(input: &FlowInput<'a>, new_folder: Option<&'a str>) -> &'a str {
    new_folder.map(parent).or(input.path).unwrap_or_default()
}

pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

pub fn name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

pub fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}

/// The rest of a path that lies below the folder.
pub fn below<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    if folder.is_empty() { Some(path) } else { path.strip_prefix(folder)?.strip_prefix('/') }
}

/// The folder, then each one above it, and the root last.
pub fn outwards(folder: &str) -> impl Iterator<Item = &str> {
    iter::successors(Some(folder), |folder| (!folder.is_empty()).then(|| parent(folder)))
}

/// The files of this name in the folder and above it, the nearest first.
pub fn files_above(folder: &str, name: &str, paths: &[String]) -> impl Iterator<Item = String> {
    outwards(folder).map(move |folder| join(folder, name)).filter(|file| paths.contains(file))
}
