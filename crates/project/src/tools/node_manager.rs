//! npm, pnpm and yarn.
//!
//! None is told to insist on the lock file: an agent has no shell with which to update it.

use serde_json::Value;

use crate::shell::quote;
use crate::tree::Tree;

/// Runs the install scripts of dependencies. A bare `npm rebuild` would also prepare a workspace's own packages,
/// which are links, and `find` follows none.
const REBUILD: &str =
    "find . -path '*/node_modules/*' -name package.json -printf '%h\\0' | xargs -0 -r npm rebuild";

/// With the version to install.
pub enum Manager {
    Npm,
    Pnpm(String),
    ClassicYarn(String),
    Yarn(String),
}

impl Manager {
    pub fn of(tree: &Tree, folder: &str, manifest: &Value) -> Self {
        let declared =
            manifest["packageManager"].as_str().and_then(|field| field.split('+').next()?.split_once('@'));
        match declared {
            Some(("pnpm", version)) => Self::Pnpm(version.into()),
            Some(("yarn", version)) if version.starts_with("1.") => Self::ClassicYarn(version.into()),
            Some(("yarn", version)) => Self::Yarn(version.into()),
            Some(_) => Self::Npm,
            None if tree.has(folder, "pnpm-lock.yaml") || tree.has(folder, "pnpm-workspace.yaml") => {
                let is_old = tree.text(folder, "pnpm-lock.yaml").starts_with("lockfileVersion: '6");
                Self::Pnpm(if is_old { "8" } else { "10" }.into())
            }
            None if tree.has(folder, ".yarnrc.yml") => Self::Yarn("4".into()),
            None if tree.has(folder, "yarn.lock") => Self::ClassicYarn("1".into()),
            None => Self::Npm,
        }
    }

    /// Installs the manager itself.
    pub fn own_install(&self) -> Option<String> {
        let package = match self {
            Self::Npm => return None,
            Self::Pnpm(version) => format!("pnpm@{version}"),
            Self::ClassicYarn(version) => format!("yarn@{version}"),
            Self::Yarn(version) => format!("@yarnpkg/cli-dist@{version}"),
        };
        Some(format!(
            "npm install --global --prefix \"$HOME/.local\" --no-audit --no-fund {}",
            quote(&package)
        ))
    }

    pub fn install(&self) -> String {
        match self {
            Self::Npm => "npm install --no-audit --no-fund",
            Self::Pnpm(_) => "pnpm install --no-frozen-lockfile",
            Self::ClassicYarn(_) => "yarn install --non-interactive",
            Self::Yarn(_) => "yarn install --no-immutable",
        }
        .into()
    }

    /// Leaves out the project's `prepare` script, which compiles its source: that would go stale in the cache,
    /// and an error in it would pass for a failed set-up.
    pub fn install_unprepared(&self) -> String {
        match self {
            Self::Npm | Self::ClassicYarn(_) => format!("{} --ignore-scripts && {REBUILD}", self.install()),
            Self::Pnpm(_) => format!("{} --ignore-scripts && pnpm rebuild", self.install()),
            Self::Yarn(_) => self.install(),
        }
    }

    pub fn run(&self, script: &str) -> String {
        match self {
            Self::Npm if script == "test" => "npm test".into(),
            Self::Npm => format!("npm run {script}"),
            Self::Pnpm(_) => format!("pnpm run {script}"),
            Self::ClassicYarn(_) | Self::Yarn(_) => format!("yarn run {script}"),
        }
    }

    /// What follows `run` to hand these to the script.
    pub fn arguments(&self, arguments: &str) -> String {
        if matches!(self, Self::Npm) { format!(" -- {arguments}") } else { format!(" {arguments}") }
    }
}
