//! What detection finds.

use crate::tools::Tool;
use crate::tree::relative;

/// What one recipe builds: a package, or a workspace of them.
#[derive(Clone, Debug)]
pub struct Project {
    pub tool: Tool,
    /// The first stands for the project's own folder, and so for all of it.
    pub packages: Vec<Package>,
}

#[derive(Clone, Debug, Default)]
pub struct Package {
    pub folder: String,
    /// Empty for the root of a workspace that is no package itself.
    pub name: String,
    /// The folders of the packages that it depends on, in any project.
    pub needs: Vec<String>,
}

impl Project {
    pub fn single(tool: Tool, package: Package) -> Self {
        Self { tool, packages: vec![package] }
    }

    pub fn folder(&self) -> &str {
        &self.packages[0].folder
    }

    pub fn is_workspace(&self) -> bool {
        self.packages.len() > 1
    }

    /// A package's folder, from the project's.
    pub fn place<'p>(&self, package: &'p Package) -> &'p str {
        relative(self.folder(), &package.folder).unwrap_or_default()
    }
}

/// The packages of a project that a recipe is for.
pub struct Scope<'a> {
    pub project: &'a Project,
    pub packages: Vec<&'a Package>,
}

impl<'a> Scope<'a> {
    pub fn whole(project: &'a Project) -> Self {
        Self { project, packages: project.packages.iter().collect() }
    }

    pub fn is_whole(&self) -> bool {
        self.packages.len() == self.project.packages.len()
    }
}

impl Package {
    pub fn at(folder: &str) -> Self {
        Self { folder: folder.to_owned(), ..Self::default() }
    }
}
