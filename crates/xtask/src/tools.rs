//! Installs pinned tools into ignored folders. Each installer does nothing when its tool is up to date.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::machine::setting;
use crate::shell::{Run, downloader, root};

pub const CODE_SERVER: CondaTool = CondaTool {
    folder: "code-server",
    variable: "PANTHEON_TEST_CODE_SERVER",
    packages: &[("code-server", "4.114.0")],
};

pub const COMPOSE: CondaTool = CondaTool {
    folder: "compose",
    variable: "PANTHEON_TEST_COMPOSE",
    packages: &[("docker-compose", "5.5.1"), ("docker-buildx", "0.34.1")],
};

pub const CADDY: CondaTool =
    CondaTool { folder: "caddy", variable: "PANTHEON_TEST_CADDY", packages: &[("caddy", "2.11.2")] };

pub const KUBERNETES: CondaTool = CondaTool {
    folder: "kubernetes",
    variable: "PANTHEON_TEST_KUBERNETES",
    packages: &[
        ("kubernetes-helm", "4.2.0"),
        ("kubernetes-server", "1.34.3"),
        ("kubernetes-client", "1.34.3"),
        ("etcd", "3.4.16"),
    ],
};

pub const GO: CondaTool =
    CondaTool { folder: "go", variable: "PANTHEON_TEST_GO", packages: &[("go-nocgo", "1.26.3")] };

pub const GITEA: CondaTool =
    CondaTool { folder: "gitea", variable: "PANTHEON_TEST_GITEA", packages: &[("gitea", "1.25.5")] };

/// The build for the CPU alone: the others bring gigabytes of drivers.
pub const LLAMA: CondaTool =
    CondaTool { folder: "llama", variable: "PANTHEON_TEST_LLAMA", packages: &[("llama.cpp", "9222=cpu*")] };

/// Packages of conda-forge, in a prefix of their own under .tools/.
pub struct CondaTool {
    folder: &'static str,
    /// Names a copy of the user's own, to use instead.
    pub variable: &'static str,
    packages: &'static [(&'static str, &'static str)],
}

impl CondaTool {
    pub fn install(&self) -> Result<()> {
        if setting(self.variable).is_some() || self.is_installed() {
            return Ok(());
        }
        downloader("micromamba")
            .args([
                "create",
                "--yes",
                "--quiet",
                "--override-channels",
                "--channel",
                "conda-forge",
                "--prefix",
            ])
            .arg(self.prefix())
            .args(self.packages.iter().map(|(name, version)| format!("{name}={version}")))
            .run()
    }

    pub fn is_installed(&self) -> bool {
        let records: Vec<_> = fs::read_dir(self.prefix().join("conda-meta"))
            .into_iter()
            .flatten()
            .flatten()
            .map(|record| record.file_name().to_string_lossy().into_owned())
            .collect();
        self.packages.iter().all(|(name, version)| {
            let version = version.split_once('=').map_or(*version, |(version, _build)| version);
            records.iter().any(|record| record.starts_with(&format!("{name}-{version}-")))
        })
    }

    /// The user's own copy, or ours.
    pub fn location(&self) -> PathBuf {
        setting(self.variable).map_or_else(|| self.prefix(), |path| root().join(path))
    }

    fn prefix(&self) -> PathBuf {
        root().join(".tools").join(self.folder)
    }
}

/// Installs the claude that engine/claude pins for the engine's image.
pub fn install_claude() -> Result<()> {
    if setting("PANTHEON_TEST_CLAUDE").is_some() {
        return Ok(());
    }
    if install_pinned("engine/claude", "claude")? {
        // Puts this platform's program in place. Run by name, since npm may be set to run no scripts.
        let script = root().join(".tools/claude/node_modules/@anthropic-ai/claude-code/install.cjs");
        downloader("node").arg(script).run()?;
    }
    Ok(())
}

/// Installs the OpenCode that engine/opencode pins for the engine's image.
pub fn install_opencode() -> Result<()> {
    if setting("PANTHEON_TEST_OPENCODE").is_some() {
        return Ok(());
    }
    install_pinned("engine/opencode", "opencode").map(drop)
}

pub fn install_mcp_reference() -> Result<()> {
    install_pinned("tests/mcp-reference", "mcp").map(drop)
}

/// Installs the npm packages that a folder pins, under .tools/. Gives whether it had to.
fn install_pinned(pins: &str, name: &str) -> Result<bool> {
    let folder = root().join(".tools").join(name);
    fs::create_dir_all(&folder).with_context(|| format!("cannot create .tools/{name}"))?;
    for file in ["package.json", "package-lock.json"] {
        fs::copy(root().join(pins).join(file), folder.join(file))
            .with_context(|| format!("cannot copy {pins}/{file}"))?;
    }
    npm_ci(&folder)
}

/// The real Ralphy, against which the plans written for it are checked.
pub fn install_ralphy() -> Result<()> {
    const VERSION: &str = "4.7.2";
    let folder = root().join(".tools/ralphy");
    let manifest = fs::read(folder.join("node_modules/ralphy-cli/package.json")).unwrap_or_default();
    let is_installed = serde_json::from_slice::<Value>(&manifest).is_ok_and(|it| it["version"] == VERSION);
    if setting("PANTHEON_TEST_RALPHY").is_some() || is_installed {
        return Ok(());
    }
    fs::create_dir_all(&folder).context("cannot create .tools/ralphy")?;
    downloader("npm")
        .args(["install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix"])
        .arg(&folder)
        .arg(format!("ralphy-cli@{VERSION}"))
        .run()
}

/// Installs what tests/schemathesis pins, in a virtual environment.
pub fn install_schemathesis() -> Result<()> {
    let (pins, folder) =
        (root().join("tests/schemathesis/requirements.txt"), root().join(".tools/schemathesis"));
    let installed = folder.join("requirements.txt");
    if fs::read(&installed).ok() == Some(fs::read(&pins)?) {
        return Ok(());
    }
    downloader("python3").args(["-m", "venv", "--clear"]).arg(&folder).run()?;
    let options =
        ["install", "--quiet", "--disable-pip-version-check", "--only-binary=:all:", "--requirement"];
    downloader(folder.join("bin/pip")).args(options).arg(&pins).run()?;
    fs::copy(pins, installed).map(drop).context("cannot note what is installed")
}

/// The root file system from which every image of the tests is made.
pub fn debian_archive() -> PathBuf {
    root().join(".tools/images/debian-12.tar")
}

pub fn install_debian() -> Result<()> {
    let archive = debian_archive();
    if archive.exists() {
        return Ok(());
    }
    let draft = archive.with_extension("draft");
    fs::create_dir_all(root().join(".tools/images")).context("cannot create .tools/images")?;
    downloader("mmdebstrap").args(["--variant=minbase", "--format=tar", "bookworm"]).arg(&draft).run()?;
    fs::rename(draft, archive).context("cannot keep Debian's archive")
}

pub fn install_node_packages() -> Result<()> {
    npm_ci(&root()).map(drop)
}

/// Gives whether it had to install.
fn npm_ci(folder: &Path) -> Result<bool> {
    let read = |file: &str| serde_json::from_slice(&fs::read(folder.join(file)).ok()?).ok();
    if let (Some(locked), Some(installed)) =
        (read("package-lock.json"), read("node_modules/.package-lock.json"))
        && satisfies(&installed, &locked)
    {
        return Ok(false);
    }
    downloader("npm")
        .current_dir(folder)
        .args(["ci", "--ignore-scripts", "--no-audit", "--no-fund"])
        .run()?;
    Ok(true)
}

/// Compares npm's record of what it installed with a lock file. Optional packages are for other platforms.
fn satisfies(installed: &Value, locked: &Value) -> bool {
    locked["packages"].as_object().is_some_and(|packages| {
        packages.iter().filter(|(path, _)| path.contains("node_modules/")).all(|(path, wanted)| {
            match installed["packages"].get(path) {
                Some(found) => found["version"] == wanted["version"],
                None => wanted["optional"] == true,
            }
        })
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_missing_or_other_version_calls_for_an_install() {
        let locked = json!({"packages": {
            "": {},
            "node_modules/a": {"version": "2.0.0"},
            "node_modules/a-darwin": {"version": "2.0.0", "optional": true},
        }});
        let with_a = |version| json!({"packages": {"node_modules/a": {"version": version}}});
        assert!(satisfies(&with_a("2.0.0"), &locked));
        assert!(!satisfies(&with_a("1.0.0"), &locked));
        assert!(!satisfies(&json!({"packages": {}}), &locked));
    }
}
