//! Divides a tree into units: the packages that were detected, and the folders that the settings give steps to.

use pantheon_protocol::Recipe;

use crate::overrides::{apply_section, apply_surroundings};
use crate::project::{Package, Project, Scope};
use crate::settings::{Section, Settings};
use crate::tools::{self, PLAIN_IMAGE, Tool};
use crate::tree::{Files, Tree, holds};

pub struct Layout<'a> {
    pub tree: Tree<'a>,
    pub settings: &'a Settings,
    projects: Vec<Project>,
    pub units: Vec<Unit>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Unit {
    pub folder: String,
    /// Indexes of a project and of its package.
    detected: Option<(usize, usize)>,
    /// The settings name its steps, so it counts for files of any language.
    pub is_declared: bool,
}

impl<'a> Layout<'a> {
    pub fn new(settings: &'a Settings, files: &Files<'a>) -> Self {
        let tree = Tree::new(files);
        let projects = tools::detect(&tree);
        let packages = projects.iter().enumerate().flat_map(|(index, project)| {
            project.packages.iter().enumerate().map(move |(place, package)| Unit {
                folder: package.folder.clone(),
                detected: Some((index, place)),
                is_declared: false,
            })
        });
        let units = packages.collect();
        let mut layout = Self { tree, settings, projects, units };
        for (folder, section) in settings.sections.iter().filter(|(_, section)| section.has_steps()) {
            layout.declare(folder, section);
        }
        layout
    }

    pub fn tool(&self, unit: &Unit) -> Option<Tool> {
        unit.detected.map(|(project, _)| self.projects[project].tool)
    }

    pub fn package(&self, unit: &Unit) -> Option<&Package> {
        unit.detected.map(|(project, package)| &self.projects[project].packages[package])
    }

    /// Whether the unit is a package in the workspace whose root is `root`.
    pub fn is_member(&self, unit: &Unit, root: &Unit) -> bool {
        matches!((unit.detected, root.detected), (Some((project, 1..)), Some((other, 0))) if project == other)
    }

    pub fn is_root(&self, unit: &Unit) -> bool {
        !matches!(unit.detected, Some((_, 1..)))
    }

    /// One for each project, but a package with settings of its own has its own.
    pub fn recipes(&self, units: &[&Unit]) -> Vec<Recipe> {
        let stands_alone =
            |unit: &Unit| !self.is_root(unit) && self.settings.sections.contains_key(&unit.folder);
        let project = |unit: &Unit| unit.detected.filter(|_| !stands_alone(unit)).map(|(project, _)| project);
        let mut groups: Vec<Vec<&Unit>> = Vec::new();
        for unit in self.units.iter().filter(|unit| units.contains(unit)) {
            match groups
                .iter_mut()
                .find(|group| project(unit).is_some() && project(group[0]) == project(unit))
            {
                Some(group) => group.push(unit),
                None => groups.push(vec![unit]),
            }
        }
        let mut recipes: Vec<_> = groups.iter().map(|group| self.recipe(group)).collect();
        recipes.sort_by(|a, b| a.folder.cmp(&b.folder));
        recipes.dedup();
        recipes
    }

    /// For a folder that no project holds.
    pub fn plain_recipe(&self, folder: &str) -> Recipe {
        let configured = self
            .settings
            .above(folder)
            .find(|(_, section)| section.image.is_some() || section.install.is_some());
        let folder = configured.map_or(folder, |(folder, _)| folder);
        self.recipe(&[&Unit { folder: folder.to_owned(), detected: None, is_declared: false }])
    }

    fn recipe(&self, group: &[&Unit]) -> Recipe {
        let first = group[0];
        let (mut recipe, whole) = match first.detected {
            Some((project, _)) => {
                let project = &self.projects[project];
                let whole = tools::recipe(&self.tree, &Scope::whole(project));
                let is_ordinary = |package: &&Package| {
                    package.folder == project.folder()
                        || !(self.settings.is_off(&package.folder)
                            || self.settings.sections.contains_key(&package.folder))
                };
                let packages = if group.iter().any(|unit| self.is_root(unit)) {
                    project.packages.iter().filter(is_ordinary).collect()
                } else {
                    group.iter().filter_map(|unit| self.package(unit)).collect()
                };
                let scope = Scope { project, packages };
                (if scope.is_whole() { whole.clone() } else { tools::recipe(&self.tree, &scope) }, whole)
            }
            None => (
                Recipe { folder: first.folder.clone(), image: PLAIN_IMAGE.into(), ..Recipe::default() },
                Recipe::default(),
            ),
        };
        let root = recipe.folder.clone();
        let own = (first.folder != root && self.settings.sections.contains_key(&first.folder))
            .then_some(first.folder.as_str());
        for folder in [root.as_str()].into_iter().chain(own) {
            if let Some(section) =
                self.settings.sections.get(folder).filter(|section| self.is_meant(first, folder, section))
            {
                apply_section(&self.tree, &mut recipe, &whole, folder, section);
            }
        }
        apply_surroundings(&mut recipe, self.settings, own.unwrap_or(&root));
        recipe
    }

    /// Where two tools share a folder, an image is not forced on the one that it is not for.
    fn is_meant(&self, unit: &Unit, folder: &str, section: &Section) -> bool {
        let wanted = section.image.as_ref().and_then(|image| Tool::of_image(&image.value));
        wanted.is_none()
            || wanted == self.tool(unit)
            || !self.units.iter().any(|other| other.folder == folder && self.tool(other) == wanted)
    }

    /// Makes the folder one unit, which keeps the environment of what was detected there.
    fn declare(&mut self, folder: &str, section: &Section) {
        let wanted = section.image.as_ref().and_then(|image| Tool::of_image(&image.value));
        let fits = |tool: Tool| wanted.is_none_or(|wanted| wanted == tool);
        let mut detected =
            self.projects.iter().enumerate().filter(|(_, project)| fits(project.tool)).filter_map(
                |(index, project)| {
                    Some((index, project.packages.iter().position(|package| package.folder == folder)?))
                },
            );
        let unit = Unit { folder: folder.to_owned(), detected: detected.next(), is_declared: true };
        let takes_all_below = section.commands.is_some() || unit.detected.is_none();
        let is_replaced = |other: &Unit| {
            let has_settings =
                self.settings.above(&other.folder).next().is_some_and(|(nearest, _)| nearest != folder);
            other.folder == folder || (takes_all_below && holds(folder, &other.folder) && !has_settings)
        };
        self.units.retain(|other| !is_replaced(other));
        self.units.push(unit);
        self.units.sort_by(|a, b| a.folder.cmp(&b.folder));
    }
}
