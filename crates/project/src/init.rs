//! Writes what detection finds as a settings file.

use pantheon_protocol::{Recipe, StepKind};

use crate::layout::{Layout, Unit};
use crate::settings::Settings;
use crate::tree::Files;

const HEAD: &str = "\
# How Pantheon builds and tests this repository. Whatever is left out is detected.
verify:
  # attempts: 3
  # network: false
  # env:
  #   DATABASE_URL: postgres://postgres@db/postgres
  # services:
  #   db:
  #     image: postgres:17
  #     env: { POSTGRES_HOST_AUTH_METHOD: trust }
  #     ready: pg_isready -h 127.0.0.1
";

/// What `gods init` writes: a commented settings file that gives the recipes that detection gives.
/// None if nothing is recognised.
pub fn initial_settings(files: &Files) -> Option<String> {
    let settings = Settings::default();
    let layout = Layout::new(&settings, files);
    let mut roots: Vec<&Unit> = layout.units.iter().filter(|unit| layout.is_root(unit)).collect();
    roots.sort_by_key(|unit| &unit.folder);
    let (mut root, mut paths) = (Vec::new(), Vec::new());
    for units in roots.chunk_by(|a, b| a.folder == b.folder) {
        let folder = &units[0].folder;
        let sharing = layout.units.iter().filter(|unit| unit.folder == *folder);
        let tools: Vec<_> = sharing.filter_map(|unit| Some(layout.tool(unit)?.title())).collect();
        let mut lines: Vec<_> = layout.recipes(units).iter().flat_map(keys).collect();
        if tools.len() > 1 {
            let note = format!(
                "# {} share this folder. Steps given here would replace those of each.",
                tools.join(" and ")
            );
            lines = [note].into_iter().chain(commented(lines)).collect();
        } else {
            lines.insert(0, format!("# {}", tools.concat()));
        }
        if folder.is_empty() {
            root = lines;
        } else {
            let entry = [format!("{}:", scalar(folder))].into_iter().chain(indented(lines));
            if tools.len() > 1 || folder.contains(['*', '\\']) {
                paths.extend(commented(entry))
            } else {
                paths.extend(entry)
            }
        }
    }
    if !paths.is_empty() {
        root.push(if paths.iter().all(|line| line.starts_with('#')) { "# paths:" } else { "paths:" }.into());
        root.extend(indented(paths));
    }
    (!roots.is_empty()).then(|| format!("{HEAD}\n{}\n", indented(root).collect::<Vec<_>>().join("\n")))
}

fn keys(recipe: &Recipe) -> Vec<String> {
    let mut lines = vec![format!("image: {}", scalar(&recipe.image))];
    if !recipe.install.is_empty() {
        lines.push("# Left to detection, which follows the manifests as they change:".into());
        lines.extend(commented(list("install", recipe.install.iter())));
    }
    for (key, kind) in [("build", StepKind::Build), ("lint", StepKind::Lint), ("test", StepKind::Test)] {
        lines.extend(list(
            key,
            recipe.steps.iter().filter(|step| step.kind == kind).map(|step| &step.command),
        ));
    }
    lines.extend(list("reports", recipe.reports.iter()));
    if let Some(probe) = &recipe.probe {
        lines.push("probe:".into());
        let keys = [
            format!("start: {}", scalar(&probe.start)),
            format!("port: {}", probe.port),
            format!("route: {}", probe.route),
        ];
        lines.extend(indented(keys));
    }
    lines
}

fn list<'a>(key: &str, items: impl Iterator<Item = &'a String>) -> Vec<String> {
    match &items.map(|item| scalar(item)).collect::<Vec<_>>()[..] {
        [] => Vec::new(),
        [item] => vec![format!("{key}: {item}")],
        items => {
            [format!("{key}:")].into_iter().chain(items.iter().map(|item| format!("  - {item}"))).collect()
        }
    }
}

/// Bare where YAML reads it back as the same text.
fn scalar(text: &str) -> String {
    let is_bare = !text.contains(char::is_control)
        && serde_saphyr::from_str::<serde_json::Value>(&format!("key: {text}"))
            .is_ok_and(|read| read["key"] == text);
    if is_bare { text.to_owned() } else { serde_json::Value::from(text).to_string() }
}

fn indented(lines: impl IntoIterator<Item = String>) -> impl Iterator<Item = String> {
    lines.into_iter().map(|line| format!("  {line}"))
}

fn commented(lines: impl IntoIterator<Item = String>) -> impl Iterator<Item = String> {
    lines.into_iter().map(|line| format!("# {line}"))
}
