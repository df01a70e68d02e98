mod commits;
mod echoes;
mod folders;
mod free_text;
mod loading;
mod messages;
mod private;
mod pull_requests;
mod questions;
mod reloading;
mod requests;
mod scaffolds;
mod services;

use std::fs;
use std::path::Path;

use pantheon_protocol::{CommandKind, Failure};
use proptest::test_runner::{Config, RngSeed};

use crate::{Catalog, Command, FlowInput, TemplateFile};

/// Stands for a private prompt. No message may hold any of its words.
const PRIVATE: &str = "Weigh marmalade against zeppelins";

fn write(root: &Path, path: &str, contents: impl AsRef<[u8]>) {
    let path = root.join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, contents).unwrap();
}

/// The built-in commands under a folder with these files.
fn overlaid<T: AsRef<[u8]>>(files: &[(&str, T)]) -> Catalog {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(path, contents)| write(folder.path(), path, contents));
    Catalog::load(Some(folder.path()))
}

/// `keys` begin on line 6.
fn command_file(name: &str, kind: &str, keys: &str) -> String {
    format!(
        "---\nname: {name}\ntitle: Tidy API Docs\nkind: {kind}\ndescription: Tidies.\n{keys}---\n{PRIVATE}\n"
    )
}

/// A catalog with the flow `tidy:docs`, which has these keys beyond the four.
fn with_flow(keys: &str) -> Catalog {
    let catalog = overlaid(&[("flow/tidy.md", command_file("tidy:docs", "flow", keys))]);
    assert_eq!(catalog.problems(), [""; 0]);
    catalog
}

fn edit<'a>(catalog: &'a Catalog, name: &str) -> &'a Command {
    catalog.find(name, CommandKind::Edit).unwrap()
}

fn flow<'a>(catalog: &'a Catalog, name: &str) -> &'a Command {
    catalog.find(name, CommandKind::Flow).unwrap()
}

fn strings(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|&text| text.to_owned()).collect()
}

fn service(
    catalog: &Catalog,
    name: &str,
    lang: Option<&str>,
    paths: &[&str],
) -> Result<Vec<TemplateFile>, Failure> {
    let input = FlowInput { args: &strings(&[name]), lang, paths: &strings(paths), ..FlowInput::default() };
    catalog.scaffold(flow(catalog, "scaffold:service"), &input)
}

#[track_caller]
fn assert_keeps_secret(text: &str) {
    assert!(!text.contains("marmalade") && !text.contains("zeppelins"), "{text}");
}

fn seeded() -> Config {
    Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
