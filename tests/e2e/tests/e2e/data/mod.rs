//! Backups, the move to PostgreSQL, the fixtures of stored formats, and the collection of old things.

mod backups;
mod collection;
mod fixtures;

use std::path::Path;

use crate::harness::{Builder, Engine, Output, command};

const SIGNING_KEY: &str = "dummy-signing-key-of-32-letters!";

/// An engine on that database, or else on SQLite.
fn on(url: Option<&str>) -> Builder {
    Engine::builder().env("PANTHEON_DATABASE_URL", url.unwrap_or_default())
}

fn arg(path: &Path) -> &str {
    path.to_str().unwrap()
}

/// One file of a backup, as an admin would take it out.
fn member(backup: &Path, name: &str) -> Vec<u8> {
    let output = command("tar", Path::new("/")).args(["-xOf", arg(backup), name]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    output.stdout
}

#[track_caller]
fn assert_refused(output: Output, words: &str) {
    let output = output.exits(1);
    assert!(output.stderr.contains(words), "{words:?} is not in {}", output.stderr);
}
