//! Chooses the formatters that a project visibly uses.

use crate::settings::{Settings, Switch};
use crate::shell::operand;
use crate::tools::{Tool, is_native};
use crate::tree::{Files, Tree, at, extension, matches, name, parent, relative, upwards};

/// A program to run on the user's machine, without a shell.
#[derive(Clone, Debug, PartialEq)]
pub struct Formatter {
    pub folder: String,
    /// With the files, relative to `folder`.
    pub command: Vec<String>,
}

pub fn formatters(settings: &Settings, files: &Files, touched: &[String]) -> Vec<Formatter> {
    let tree = Tree::new(files);
    let mut found: Vec<(Formatter, Vec<String>)> = Vec::new();
    for path in touched.iter().filter(|path| tree.has("", path)) {
        for formatter in for_file(settings, &tree, path) {
            let file = operand(relative(&formatter.folder, path).unwrap_or(path));
            match found.iter_mut().find(|(other, _)| *other == formatter) {
                Some((_, files)) => files.push(file),
                None => found.push((formatter, vec![file])),
            }
        }
    }
    found
        .into_iter()
        .map(|(Formatter { folder, command }, files)| Formatter {
            folder,
            command: [command, files].concat(),
        })
        .collect()
}

fn for_file(settings: &Settings, tree: &Tree, path: &str) -> Vec<Formatter> {
    let formatter = |folder: &str, command: &str| {
        Some(Formatter { folder: folder.to_owned(), command: shlex::split(command)? })
    };
    match settings.above(parent(path)).find_map(|(folder, section)| Some((folder, section.format.as_ref()?)))
    {
        Some((folder, Switch::On(commands))) => {
            let place = relative(folder, path).unwrap_or(path);
            let fits =
                |pattern: &str| matches(pattern, if pattern.contains('/') { place } else { name(path) });
            commands
                .iter()
                .filter(|(pattern, _)| fits(pattern))
                .filter_map(|(_, command)| formatter(folder, &command.value))
                .collect()
        }
        Some((_, Switch::Off)) => Vec::new(),
        None => {
            detect(tree, path).and_then(|(folder, command)| formatter(folder, &command)).into_iter().collect()
        }
    }
}

fn detect<'p>(tree: &Tree, path: &'p str) -> Option<(&'p str, String)> {
    let folder = parent(path);
    match extension(path) {
        "rs" => {
            let root = tree.nearest(folder, &["rustfmt.toml", ".rustfmt.toml"])?;
            // Else rustfmt also rewrites the untouched modules that a file declares.
            Some((
                root,
                format!("rustfmt --edition {} --config skip_children=true", rust_edition(tree, folder)),
            ))
        }
        "go" => Some((tree.nearest(folder, &["go.mod"])?, "gofmt -w".into())),
        "py" | "pyi" => {
            upwards(folder).find_map(|folder| Some((folder, python_formatter(tree, folder)?.into())))
        }
        _ if is_native(path) => Some((tree.nearest(folder, &[".clang-format"])?, "clang-format -i".into())),
        other
            if matches!(other, "css" | "scss")
                || (Tool::of_file(path) == Some(Tool::Node)
                    && !matches!(other, "json" | "yaml" | "lock")) =>
        {
            let root = upwards(folder).find(|folder| uses_prettier(tree, folder))?;
            Some((root, "npx --no-install prettier --write --ignore-unknown".into()))
        }
        _ => None,
    }
}

fn rust_edition(tree: &Tree, folder: &str) -> u32 {
    let edition = upwards(folder).find_map(|folder| {
        let manifest = tree.toml(folder, "Cargo.toml");
        ["package.edition", "workspace.package.edition"]
            .iter()
            .find_map(|key| at(&manifest, key)?.as_str()?.parse().ok())
    });
    edition.unwrap_or(2015)
}

/// Ruff's lint settings do not say that the project formats with it.
fn python_formatter(tree: &Tree, folder: &str) -> Option<&'static str> {
    let pyproject = tree.toml(folder, "pyproject.toml");
    let hooks = tree.text(folder, ".pre-commit-config.yaml");
    if at(&pyproject, "tool.black").is_some() || hooks.contains("id: black") {
        return Some("black --quiet");
    }
    let uses_ruff = at(&pyproject, "tool.ruff.format").is_some()
        || hooks.contains("id: ruff-format")
        || ["ruff.toml", ".ruff.toml"].iter().any(|file| tree.toml(folder, file).get("format").is_some());
    uses_ruff.then_some("ruff format --force-exclude")
}

fn uses_prettier(tree: &Tree, folder: &str) -> bool {
    let manifest = tree.json(folder, "package.json");
    let endings = ["", ".json", ".yaml", ".yml", ".toml", ".js", ".cjs", ".mjs"];
    [&manifest, &manifest["devDependencies"]].iter().any(|keys| !keys["prettier"].is_null())
        || endings.iter().any(|ending| {
            tree.has(folder, &format!(".prettierrc{ending}"))
                || tree.has(folder, &format!("prettier.config{ending}"))
        })
}
