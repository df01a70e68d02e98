//! Child processes. They start in the repository's root with a built environment, so a developer's own
//! keys, and their PANTHEON_* settings, never reach a test.

use std::env;
use std::ffi::OsStr;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Result, bail, ensure};

const BASICS: &[&str] = &[
    "PATH",
    "HOME",
    "USER",
    "TMPDIR",
    "LANG",
    "TERM",
    "NO_COLOR",
    "CI",
    "CARGO_HOME",
    "CARGO_BUILD_*",
    "CARGO_INCREMENTAL",
    "RUSTUP_*",
    "RUSTFLAGS",
    "RUST_BACKTRACE",
    "RUST_TEST_THREADS",
    "INSTA_*",
    "PANTHEON_TEST_*",
    "SSL_CERT_*",
    "NODE_EXTRA_CA_CERTS",
];

/// Kept from tests, whose calls to loopback must not take a detour.
const DOWNLOADS: &[&str] = &[
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "CARGO_HTTP_*",
    "CARGO_NET_*",
    "NPM_CONFIG_*",
    "CONDA_*",
    "MAMBA_*",
    "PIP_*",
];

pub fn root() -> PathBuf {
    let xtask = env::var_os("CARGO_MANIFEST_DIR").unwrap_or_else(|| env!("CARGO_MANIFEST_DIR").into());
    Path::new(&xtask).ancestors().nth(2).expect("xtask lives in crates/").to_owned()
}

pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(root()).env_clear();
    pass_on(&mut command, BASICS);
    command
}

/// A command that may fetch packages.
pub fn downloader(program: impl AsRef<OsStr>) -> Command {
    let mut command = command(program);
    pass_on(&mut command, DOWNLOADS);
    command
}

/// Builds the programs of these packages in `target/release`, and never leaves older ones in their place.
pub fn build_release(packages: &[&str]) -> Result<()> {
    let programs: Vec<_> = packages.iter().map(|name| root().join("target/release").join(name)).collect();
    // No flag undoes a `build.target` in Cargo's configuration. What is up to date, Cargo only links anew.
    programs.iter().filter(|program| program.exists()).try_for_each(std::fs::remove_file)?;
    downloader("cargo")
        .args(["build", "--locked", "--release", "--target-dir", "target"])
        .args(packages.iter().flat_map(|name| ["--package", name]))
        .env_remove("CARGO_BUILD_TARGET")
        .run()?;
    ensure!(
        programs.iter().all(|program| program.exists()),
        "the programs were not built in target/release: take `build.target` out of Cargo's configuration"
    );
    Ok(())
}

pub fn npm_run(script: &str) -> Command {
    let mut npm = command("npm");
    npm.args(["run", script]);
    npm
}

pub trait Run {
    /// Runs with its output shown. Any exit status but 0 is an error.
    fn run(&mut self) -> Result<()>;

    /// Runs, and gives its standard output.
    fn read(&mut self) -> Result<Vec<u8>>;
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        finish(self.stdout(Stdio::inherit())).map(drop)
    }

    fn read(&mut self) -> Result<Vec<u8>> {
        finish(self.stdout(Stdio::piped()))
    }
}

fn finish(command: &mut Command) -> Result<Vec<u8>> {
    let program = command.get_program().display().to_string();
    let output = match command.stderr(Stdio::inherit()).output() {
        Ok(output) => output,
        Err(error) if error.kind() == ErrorKind::NotFound => {
            bail!("{program} is not installed; docs/testing.md lists what a machine needs")
        }
        Err(error) => bail!("cannot run {program}: {error}"),
    };
    let args: Vec<_> = command.get_args().map(OsStr::to_string_lossy).collect();
    ensure!(output.status.success(), "`{program} {}` ended with {}", args.join(" "), output.status);
    Ok(output.stdout)
}

fn pass_on(command: &mut Command, patterns: &[&str]) {
    command.envs(env::vars_os().filter(|(name, _)| is_listed(&name.to_string_lossy(), patterns)));
}

/// Case is ignored, since proxy and npm variables come in both.
fn is_listed(name: &str, patterns: &[&str]) -> bool {
    let name = name.to_ascii_uppercase();
    patterns.iter().any(|pattern| match pattern.strip_suffix('*') {
        Some(prefix) => name.starts_with(prefix),
        None => name == *pattern,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_and_other_engines_reach_no_child() {
        for name in
            ["ANTHROPIC_API_KEY", "PANTHEON_MODEL_KEY", "GITHUB_TOKEN", "SSH_AUTH_SOCK", "DOCKER_HOST"]
        {
            assert!(!is_listed(name, BASICS) && !is_listed(name, DOWNLOADS), "{name}");
        }
    }

    #[test]
    fn a_proxy_is_for_downloads_only() {
        assert!(is_listed("https_proxy", DOWNLOADS));
        assert!(!is_listed("https_proxy", BASICS));
    }

    #[test]
    fn a_child_inherits_only_what_is_listed() {
        // Cargo sets CARGO_PKG_NAME for this test.
        let seen = String::from_utf8(command("env").read().unwrap()).unwrap();
        assert!(seen.lines().any(|line| line.starts_with("PATH=")));
        assert!(!seen.contains("CARGO_PKG_NAME"));
    }
}
