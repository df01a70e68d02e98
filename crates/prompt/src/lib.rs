//! Loads and renders command files.
//!
//! A command's front matter is public and its body is private. No error, problem or `Debug` output of this
//! crate holds private text, so messages of the YAML and template libraries, which quote their source, are
//! never passed on. The folder is read by [`Catalog::load`] and [`Prompts`]; nothing else does I/O.

mod ask;
mod cargo;
mod catalog;
mod check;
mod command;
mod commit;
mod edit;
mod files;
mod flow;
mod front_matter;
mod gist;
mod language;
mod listing;
mod markdown;
mod place;
mod private;
mod problem;
mod prose;
mod pull_request;
mod quote;
mod reload;
mod scaffold;
mod shared;
mod template;
mod words;

#[cfg(test)]
mod tests;

use std::fmt;

use pantheon_protocol::RuleFile;

pub use ask::{AnswerForm, AskInput};
pub use catalog::Catalog;
pub use command::Command;
pub use edit::asks_for_parts;
pub use listing::landmarks;
pub use reload::Prompts;

/// The path of the one rule file that is made anew for each request. It comes last.
pub const NOTES: &str = "the team's notes that may bear on this";

/// What a flow is asked to do, and what is known of the repository.
#[derive(Clone, Copy, Debug, Default)]
pub struct FlowInput<'a> {
    pub args: &'a [String],
    pub instruction: Option<&'a str>,
    pub lang: Option<&'a str>,
    /// The folder that the user works in, from the repository's root. Never empty; it may not exist yet.
    pub path: Option<&'a str>,
    /// The root's file, then the nearest one at or above `path`.
    pub rules: &'a [RuleFile],
    /// Every file of the base tree.
    pub paths: &'a [String],
    /// The files that [`Catalog::manifest_paths`] names. Only templates need them.
    pub manifests: &'a [RuleFile],
    /// For the hybrid strategy, the files that the template has just written into the checkout.
    pub scaffolded: &'a [String],
    /// A digest of how the checkout, as it is now, fails its build or tests.
    pub failure: Option<&'a str>,
    /// The closing words of the attempt that left it so.
    pub earlier_summary: Option<&'a str>,
}

/// What is sent to a model.
#[derive(Clone)]
pub struct Prompt {
    /// Private text only. It is the same for every request of a command, so a provider can cache it.
    pub system: String,
    /// The user's and the repository's data.
    pub user: String,
    /// How much of `user` the project's other requests begin with too.
    stable_bytes: usize,
}

impl Prompt {
    /// The start of the user's text that is worth caching, which may be empty, and the rest.
    pub fn user_parts(&self) -> (&str, &str) {
        match self.user.split_at(self.stable_bytes) {
            (stable, rest) if !rest.trim().is_empty() => (stable, rest.trim_start_matches('\n')),
            _ => ("", &self.user),
        }
    }
}

impl fmt::Debug for Prompt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Prompt").finish_non_exhaustive()
    }
}

/// A file that a flow's templates write.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TemplateFile {
    /// Relative to the repository's root.
    pub path: String,
    pub contents: String,
}
