use pantheon_protocol::{Recipe, StepKind};

use super::{PLAIN_IMAGE, Tool, is_native};
use crate::project::{Package, Project, Scope};
use crate::shell::step;
use crate::tree::{Tree, holds};

/// In the order in which make looks for them.
const NAMES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
const BUILD_C_THEMSELVES: [&str; 5] = ["Cargo.toml", "go.mod", "pom.xml", "setup.py", "binding.gyp"];

/// Beside another tool's manifest, a Makefile is mostly a list of shortcuts, whose programs its image would lack.
pub fn find(tree: &Tree, others: &[Project]) -> Vec<Project> {
    let mut found: Vec<Project> = Vec::new();
    for folder in tree.folders_with(&NAMES) {
        let is_shared = others.iter().flat_map(|other| &other.packages).any(|other| other.folder == folder);
        let is_project = if is_shared {
            has_native_source(tree, folder) && tree.existing(folder, &BUILD_C_THEMSELVES).is_empty()
        } else {
            has_native_source(tree, folder) || target(tree, folder, &["test", "check"]).is_some()
        };
        if is_project
            && !found
                .iter()
                .any(|outer| holds(outer.folder(), folder) && has_native_source(tree, outer.folder()))
        {
            found.push(Project::single(Tool::Make, Package::at(folder)));
        }
    }
    found
}

pub fn recipe(tree: &Tree, scope: &Scope) -> Recipe {
    let folder = scope.project.folder();
    let make =
        |targets: &[&'static str]| target(tree, folder, targets).map(|target| format!("make {target}"));
    let build =
        make(&["build", "all"]).or_else(|| has_native_source(tree, folder).then(|| "make".to_owned()));
    let steps = [
        (StepKind::Build, build),
        (StepKind::Lint, make(&["lint"])),
        (StepKind::Test, make(&["test", "check"])),
    ];
    Recipe {
        image: PLAIN_IMAGE.into(),
        steps: steps.into_iter().filter_map(|(kind, command)| Some(step(kind, command?))).collect(),
        ..Recipe::default()
    }
}

fn has_native_source(tree: &Tree, folder: &str) -> bool {
    tree.own(folder).any(is_native)
}

/// The first of these that the Makefile has a rule for.
fn target(tree: &Tree, folder: &str, wanted: &[&'static str]) -> Option<&'static str> {
    let text = tree.text(folder, NAMES.iter().find(|name| tree.has(folder, name))?);
    let rules =
        text.lines().filter(|line| !line.starts_with(['\t', '#'])).filter_map(|line| line.split_once(':'));
    let targets: Vec<_> = rules
        .filter(|(targets, rest)| !targets.contains('=') && !rest.trim_start_matches(':').starts_with('='))
        .flat_map(|(targets, _)| targets.split_whitespace())
        .collect();
    wanted.iter().copied().find(|target| targets.contains(target))
}
