//! End-to-end tests: the real engine, `gods`, claude and git, with only the model scripted.
//!
//! They are one program, since linking is slow. Build `pantheon-engine` and `gods` before running them.

#![allow(clippy::unwrap_used, reason = "a helper that panics fails its test")]

mod agents;
mod builds;
mod confinement;
mod data;
mod diagnosis;
mod edits;
mod flows;
mod gateway;
mod gods;
mod harness;
mod knowledge;
mod lockdown;
mod models;
mod operations;
mod plans;
mod plugins;
mod questions;
mod remotes;
mod replicas;
mod search;
mod verification;

use std::path::Path;

/// A file that no `mod` line names would be skipped in silence.
#[test]
fn no_file_is_left_out() {
    fn check(folder: &Path, parent: &Path) {
        let declarations = std::fs::read_to_string(parent).unwrap();
        for entry in std::fs::read_dir(folder).unwrap() {
            let path = entry.unwrap().path();
            let module =
                [path.join("mod.rs"), path.with_extension("rs")].into_iter().find(|file| file.is_file());
            let Some(module) = module.filter(|module| module != parent) else { continue };
            let declaration = format!("mod {};", path.file_stem().unwrap().display());
            let is_declared = declarations.lines().any(|line| line.trim_start_matches("pub ") == declaration);
            assert!(is_declared, "add `{declaration}` to {}", parent.display());
            if path.is_dir() {
                check(&path, &module);
            }
        }
    }
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/e2e");
    check(&folder, &folder.join("main.rs"));
}
