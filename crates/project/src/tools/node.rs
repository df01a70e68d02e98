use pantheon_protocol::{Recipe, Step, StepKind};
use serde::Deserialize;
use serde_json::Value;

use super::node_manager::Manager;
use super::{Tool, env};
use crate::project::{Package, Project, Scope};
use crate::shell::{inside, step};
use crate::tree::{Tree, extension, holds, join, matches, relative, resolve};

const MANIFEST: &str = "package.json";
const REPORT: &str = ".pantheon-junit.xml";
const DEFAULT_VERSION: u32 = 22;
const INSTALL_INPUTS: [&str; 8] = [
    "package-lock.json",
    "npm-shrinkwrap.json",
    "pnpm-lock.yaml",
    "pnpm-workspace.yaml",
    "yarn.lock",
    ".npmrc",
    ".yarnrc",
    ".yarnrc.yml",
];

pub fn find(tree: &Tree) -> Vec<Project> {
    let manifests: Vec<_> = tree
        .folders_with(&[MANIFEST])
        .into_iter()
        .map(|folder| (folder, tree.json(folder, MANIFEST)))
        .collect();
    let mut found: Vec<(Project, Vec<String>)> = Vec::new();
    for (folder, manifest) in &manifests {
        let needs = dependencies(manifest).filter_map(|(name, version)| {
            match version.strip_prefix("file:").or(version.strip_prefix("link:")) {
                Some(path) => resolve(folder, path),
                None => manifests
                    .iter()
                    .find(|(_, other)| other["name"] == name)
                    .map(|(other, _)| (*other).to_owned()),
            }
        });
        let name = manifest["name"].as_str().unwrap_or_default().to_owned();
        let package = Package { name, needs: needs.collect(), ..Package::at(folder) };
        // Such as `{"type": "module"}`, which only says how to read the files beside it.
        let is_marker = manifest.is_object()
            && manifest["scripts"].is_null()
            && dependencies(manifest).next().is_none()
            && found.iter().any(|(outer, _)| holds(outer.folder(), folder));
        match found.iter_mut().rfind(|(outer, patterns)| is_member(outer.folder(), patterns, folder)) {
            Some((workspace, _)) => workspace.packages.push(package),
            None if is_marker => {}
            None => {
                found.push((Project::single(Tool::Node, package), member_patterns(tree, folder, manifest)))
            }
        }
    }
    found.into_iter().map(|(project, _)| project).collect()
}

pub fn recipe(tree: &Tree, scope: &Scope) -> Recipe {
    let project = scope.project;
    let folder = project.folder();
    let manifests: Vec<_> =
        project.packages.iter().map(|package| tree.json(&package.folder, MANIFEST)).collect();
    let manager = Manager::of(tree, folder, &manifests[0]);
    let mut recipe = Recipe {
        image: format!("node:{}-slim", version(&manifests[0])),
        // Without `CI`, some test runners wait for changes.
        env: env([
            ("CI", "true"),
            ("NPM_CONFIG_UPDATE_NOTIFIER", "false"),
            ("PATH", "$HOME/.local/bin:$PATH"),
        ]),
        install: manager.own_install().into_iter().collect(),
        manifests: project.packages.iter().map(|package| join(&package.folder, MANIFEST)).collect(),
        ..Recipe::default()
    };
    recipe.manifests.extend(tree.existing(folder, &INSTALL_INPUTS));
    // What `postinstall` scripts commonly read.
    recipe.manifests.extend(
        tree.own(folder).filter(|path| matches!(extension(path), "patch" | "prisma")).map(String::from),
    );
    if !recipe.install.is_empty() || project.is_workspace() || dependencies(&manifests[0]).next().is_some() {
        let prepares = manifests.iter().any(|manifest| script(manifest, "prepare").is_some());
        recipe.install.push(if prepares { manager.install_unprepared() } else { manager.install() });
    }

    let scripts = Scripts { tree, project, manager };
    recipe.steps.extend(scripts.steps(StepKind::Build, &with_needs(scope)));
    recipe.steps.extend(scripts.steps(StepKind::Lint, &scope.packages));
    recipe.steps.extend(scripts.steps(StepKind::Test, &scope.packages));
    if recipe.steps.iter().any(|step| step.command.contains(REPORT)) {
        let folders = project.packages.iter().map(|package| glob::Pattern::escape(project.place(package)));
        recipe.reports = folders.map(|folder| join(&folder, REPORT)).collect();
    }
    recipe
}

struct Scripts<'a> {
    tree: &'a Tree<'a>,
    project: &'a Project,
    manager: Manager,
}

impl Scripts<'_> {
    /// Each package's own script; but the root's, where it has one and a package does not.
    fn steps(&self, kind: StepKind, packages: &[&Package]) -> Vec<Step> {
        let root = &self.project.packages[0];
        let own: Vec<_> = packages.iter().map(|package| self.step(kind, package)).collect();
        let has_root = packages.iter().any(|package| package.folder == root.folder);
        match self.step(kind, root) {
            Some(step) if has_root || own.contains(&None) => {
                // The root's tests may or may not include the packages'.
                let is_apart = kind == StepKind::Test && !self.reaches_packages(root);
                let members = own.into_iter().flatten().filter(|other| is_apart && *other != step);
                members.chain([step.clone()]).collect()
            }
            _ => own.into_iter().flatten().collect(),
        }
    }

    fn reaches_packages(&self, root: &Package) -> bool {
        let manifest = self.tree.json(&root.folder, MANIFEST);
        let mut words = script(&manifest, "test").unwrap_or_default().split_whitespace();
        words.any(|word| {
            ["--workspaces", "-ws", "workspaces", "--recursive", "turbo", "lerna", "nx", "pnpm"]
                .contains(&word)
        })
    }

    fn step(&self, kind: StepKind, package: &Package) -> Option<Step> {
        let manifest = self.tree.json(&package.folder, MANIFEST);
        let names: &[&str] = match kind {
            StepKind::Build => &["build", "prepare", "typecheck"],
            StepKind::Lint => &["lint"],
            _ => &["test"],
        };
        let (name, text) = names.iter().find_map(|name| Some((name, script(&manifest, name)?)))?;
        let mut command = self.manager.run(name);
        if matches!(text, "vitest" | "vitest run") {
            command += &self
                .manager
                .arguments(&format!("--reporter=default --reporter=junit --outputFile.junit={REPORT}"));
        }
        Some(step(kind, inside(self.project.place(package), &command)))
    }
}

/// A script that does real work: not npm's placeholder, a lone `echo`, or one that installs git hooks.
fn script<'m>(manifest: &'m Value, name: &str) -> Option<&'m str> {
    let text = manifest["scripts"][name].as_str()?.trim();
    let is_idle = |part: &str| {
        let program = part.split_whitespace().next().unwrap_or("true");
        ["echo", "exit", "true", ":"].contains(&program)
            || ["husky", "lefthook", "git-hooks", "hooksPath"].iter().any(|hooks| part.contains(hooks))
    };
    (!text.split(['&', ';', '|']).all(is_idle)).then_some(text)
}

/// The packages and all that they need, each after its needs.
fn with_needs<'a>(scope: &Scope<'a>) -> Vec<&'a Package> {
    fn visit<'a>(
        project: &'a Project,
        package: &'a Package,
        seen: &mut Vec<&'a str>,
        order: &mut Vec<&'a Package>,
    ) {
        if seen.contains(&package.folder.as_str()) {
            return;
        }
        seen.push(&package.folder);
        for need in project.packages.iter().filter(|other| package.needs.contains(&other.folder)) {
            visit(project, need, seen, order);
        }
        order.push(package);
    }
    let (mut seen, mut order) = (Vec::new(), Vec::new());
    for package in &scope.packages {
        visit(scope.project, package, &mut seen, &mut order);
    }
    order
}

fn dependencies(manifest: &Value) -> impl Iterator<Item = (&str, &str)> {
    let tables = ["dependencies", "devDependencies", "optionalDependencies", "peerDependencies"];
    let entries = tables.into_iter().filter_map(|key| manifest[key].as_object()).flatten();
    entries.map(|(name, version)| (name.as_str(), version.as_str().unwrap_or_default()))
}

fn member_patterns(tree: &Tree, folder: &str, manifest: &Value) -> Vec<String> {
    #[derive(Deserialize)]
    struct Listed {
        packages: Vec<String>,
    }
    let workspaces = &manifest["workspaces"];
    let listed = serde_saphyr::from_str::<Listed>(&tree.text(folder, "pnpm-workspace.yaml")).ok();
    let listed =
        listed.or_else(|| workspaces.is_object().then(|| Listed::deserialize(workspaces).ok()).flatten());
    listed.map_or_else(|| Vec::deserialize(workspaces).unwrap_or_default(), |listed| listed.packages)
}

fn is_member(root: &str, patterns: &[String], folder: &str) -> bool {
    relative(root, folder).is_some_and(|place| {
        patterns.iter().any(|pattern| matches(pattern, place))
            && !patterns
                .iter()
                .filter_map(|pattern| pattern.strip_prefix('!'))
                .any(|pattern| matches(pattern, place))
    })
}

/// The default, unless `engines` asks for a later one.
fn version(manifest: &Value) -> u32 {
    let ranges = manifest["engines"]["node"].as_str().unwrap_or_default().split("||");
    let lowest = ranges.filter(|range| !range.trim_start().starts_with('<')).filter_map(|range| {
        range.split(|c: char| !c.is_ascii_digit()).find(|digits| !digits.is_empty())?.parse::<u32>().ok()
    });
    lowest.min().unwrap_or_default().max(DEFAULT_VERSION)
}
