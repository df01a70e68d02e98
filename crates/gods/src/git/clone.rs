//! A new clone, connected to the engine from its first fetch.

use std::num::NonZeroU32;
use std::path::Path;

use super::program::Git;
use super::routing::{Relay, Rule};
use crate::Result;

pub struct NewClone<'a> {
    /// In the form that the engine may see.
    pub url: &'a str,
    pub folder: &'a str,
    pub branch: Option<&'a str>,
    pub depth: Option<NonZeroU32>,
    /// The branch to be on if the remote has none yet.
    pub unborn_branch: Option<&'a str>,
}

impl NewClone<'_> {
    /// Gives git's progress to `show`. If the fetch fails, no folder is left.
    pub fn make(&self, relay: &Relay, show: impl FnMut(&str)) -> Result<()> {
        let mut args = Vec::new();
        if let Some(branch) = self.unborn_branch {
            args.extend(["-c".into(), format!("init.defaultBranch={branch}")]);
        }
        // A submodule is a repository of its own, which these settings would not reach.
        args.extend(["clone", "--progress", "--no-recurse-submodules"].map(String::from));
        let settings = relay.settings(&[Rule { written: self.url.into(), real: self.url.into() }]);
        args.extend(settings.iter().map(|(key, value)| format!("--config={key}={value}")));
        args.extend(self.branch.map(|branch| format!("--branch={branch}")));
        args.extend(self.depth.map(|depth| format!("--depth={depth}")));
        args.extend(["--", self.url, self.folder].map(String::from));

        let new_folders: Vec<_> =
            Path::new(self.folder).ancestors().filter(|folder| !folder.exists()).collect();
        let outcome = Git::here().run_signed_in(&args.iter().map(String::as_str).collect::<Vec<_>>(), show);
        if outcome.is_err() {
            // git removes the clone, but not the folders that it made above it. Only empty ones go.
            new_folders.iter().for_each(|folder| drop(std::fs::remove_dir(folder)));
        }
        outcome
    }
}
