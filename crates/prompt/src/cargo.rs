//! Tells whether a Cargo workspace will claim a new crate.
//!
//! A claimed crate must not have a `[workspace]` table, or the whole repository stops building. Any other crate
//! below a workspace must have one, or it does not build itself. Only the manifests above it can tell which.

use std::path::{Component, Path, PathBuf};

use glob::{MatchOptions, Pattern};
use pantheon_protocol::RuleFile;
use serde::Deserialize;

use crate::{TemplateFile, place, quote};

const MANIFEST: &str = "Cargo.toml";

#[derive(Deserialize)]
struct Manifest {
    workspace: Option<Workspace>,
}

#[derive(Deserialize)]
struct Workspace {
    #[serde(default)]
    members: Vec<String>,
    #[serde(default)]
    exclude: Vec<String>,
}

pub fn manifests_above(folder: &str, paths: &[String]) -> Vec<String> {
    place::files_above(place::parent(folder), MANIFEST, paths).collect()
}

/// As in cargo, the nearest workspace that does not exclude the folder decides.
pub fn is_member(folder: &str, manifests: &[RuleFile]) -> bool {
    let verdict = |root: &str| {
        let file = manifests.iter().find(|file| file.path == place::join(root, MANIFEST))?;
        let workspace = toml::from_str::<Manifest>(&file.text).ok()?.workspace?;
        workspace.claims(Path::new(place::below(root, folder)?))
    };
    place::outwards(folder).skip(1).find_map(verdict).unwrap_or(false)
}

/// Cargo refuses a whole workspace when one of its members is not a crate.
pub fn warning(folder: &str, files: &[TemplateFile], manifests: &[RuleFile]) -> Option<String> {
    let is_crate = files.iter().any(|file| file.path == place::join(folder, MANIFEST));
    (!is_crate && is_member(folder, manifests)).then(|| {
        let folder = quote::inline(folder);
        format!("The Cargo workspace above covers {folder}, and will not build until its `exclude` names that folder.")
    })
}

impl Workspace {
    /// `None` if the folder is excluded.
    fn claims(&self, folder: &Path) -> Option<bool> {
        let holds = |entries: &[String]| entries.iter().any(|entry| folder.starts_with(normalised(entry)));
        if holds(&self.exclude) && !holds(&self.members) {
            return None;
        }
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let matches = |member: &String| {
            Pattern::new(&normalised(member).to_string_lossy())
                .is_ok_and(|pattern| pattern.matches_path_with(folder, options))
        };
        Some(self.members.iter().any(matches))
    }
}

/// Without a leading `./` or a final `/`.
fn normalised(entry: &str) -> PathBuf {
    Path::new(entry).components().filter(|part| *part != Component::CurDir).collect()
}
