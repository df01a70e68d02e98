//! Puts names into `sh -c` commands.

use pantheon_protocol::{Step, StepKind};

pub fn quote(word: &str) -> String {
    // No argument can hold a NUL, and it is all that shlex refuses.
    shlex::try_quote(&word.replace('\0', "")).unwrap_or_default().into_owned()
}

pub fn words<S: AsRef<str>>(words: impl IntoIterator<Item = S>) -> String {
    words.into_iter().map(|word| quote(word.as_ref())).collect::<Vec<_>>().join(" ")
}

/// A relative path that no program takes for an option.
pub fn operand(path: &str) -> String {
    if path.starts_with(['-', '@']) { format!("./{path}") } else { path.to_owned() }
}

/// Runs the command in a folder below the recipe's.
pub fn inside(folder: &str, command: &str) -> String {
    if folder.is_empty() {
        command.to_owned()
    } else {
        format!("cd {} && {command}", quote(&operand(folder)))
    }
}

pub fn step(kind: StepKind, command: impl Into<String>) -> Step {
    Step { kind, command: command.into() }
}
