//! The user's name and email in their global git settings.

use std::path::Path;

use pantheon_protocol::Author;

use super::program::Git;
use super::settings::{Setting, Settings};
use crate::Result;

/// Gives git this name and email, each unless the user has their own. Returns the keys that it set.
pub fn seed_identity(identity: &Author) -> Result<Vec<String>> {
    // Away from any repository, whose settings would hide the global ones.
    let git = Git { folder: "/".into() };
    let mut settings = Settings::read(&git)?;
    settings.0.retain(|setting| matches!(setting.scope.as_str(), "system" | "global"));
    let mut set = Vec::new();
    for (field, value) in [("name", &identity.name), ("email", &identity.email)] {
        // The copy tells a value that gods wrote from one that the user has put in its place.
        let (key, copy) = (format!("user.{field}"), format!("pantheon.{field}"));
        let is_due = match settings.get(&key).filter(|current| !current.trim().is_empty()) {
            Some(current) => current != value && settings.get(&copy) == Some(current),
            // A line at the end of the file would override those that it includes.
            None => !settings.0.iter().any(|setting| includes_conditionally(&git, setting, &key)),
        };
        if is_due {
            for name in [&key, &copy] {
                git.run(&["config", "--global", "--replace-all", "--", name, value])?;
            }
            set.push(key);
        }
    }
    Ok(set)
}

/// Whether this is an `includeIf` whose file sets `key`.
fn includes_conditionally(git: &Git, setting: &Setting, key: &str) -> bool {
    if setting.subsection("includeif", "path").is_none() {
        return false;
    }
    let file = match setting.value.strip_prefix("~/").zip(std::env::home_dir()) {
        Some((below, home)) => home.join(below),
        None => setting.file.parent().unwrap_or(Path::new("")).join(&setting.value),
    };
    git.succeeds(&["config", "--includes", "--file", &file.to_string_lossy(), "--get", key])
}
