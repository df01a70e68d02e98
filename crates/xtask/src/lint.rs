use std::process::Output;
use std::{fs, io};

use anyhow::{Context, Result};

use crate::report::{Report, Stopped};
use crate::shell::{Run, command, downloader, npm_run, root};
use crate::{machine, tools};

/// Folders that hold shell scripts and nothing else.
const SCRIPT_FOLDERS: [&str; 4] = [".ci", "crates/xtask/docker", "docker", "ide/bin"];

pub fn run(report: &mut Report) -> Result<(), Stopped> {
    report.check("rustfmt", || command("cargo").args(["fmt", "--all", "--check"]).run());
    report.check("clippy", || {
        downloader("cargo")
            .args(["clippy", "--locked", "--workspace", "--all-targets", "--", "-Dwarnings"])
            .run()
    });
    if report.can_run("shellcheck", machine::lacks_for_shellcheck()) {
        report.check("shellcheck", shellcheck);
    }
    report.require("install Node packages", tools::install_node_packages)?;
    report.check("ESLint and Prettier", || npm_run("lint").run());
    report.check("tsc", || npm_run("typecheck").run());
    report.check("generated types", || npm_run("codegen:check").run());
    Ok(())
}

/// At the lowest priority, and with its output kept apart from that of the tests.
pub fn run_behind() -> io::Result<Output> {
    downloader("nice").args(["-n", "19", "cargo", "xtask", "lint"]).output()
}

fn shellcheck() -> Result<()> {
    let mut shellcheck = command("shellcheck");
    shellcheck.arg(root().join("deploy/team/team"));
    for folder in SCRIPT_FOLDERS {
        for script in fs::read_dir(root().join(folder)).with_context(|| format!("cannot list {folder}"))? {
            shellcheck.arg(script?.path());
        }
    }
    shellcheck.arg(root().join("tests/fixtures/make")).run()
}
