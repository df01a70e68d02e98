//! The two suites that try Pantheon outside the checkout: as packed, and as installed by cargo.

use std::path::{Path, absolute};

use anyhow::Result;

use crate::report::{Report, Stopped};
use crate::shell::{Run, downloader, npm_run, root};
use crate::{dist, machine};

const PACKAGES: &str = "PANTHEON_TEST_PACKAGES";
const INSTALLED: &str = "PANTHEON_TEST_INSTALLED";

pub fn test_packed(report: &mut Report) -> Result<(), Stopped> {
    let given = machine::setting(PACKAGES);
    if given.is_none() {
        dist::run(&dist::Args::default(), report)?;
    }
    report.require("package tests", || test(PACKAGES, &given.unwrap_or_else(|| root().join(dist::FOLDER))))
}

pub fn test_installed(report: &mut Report) {
    report.check("install tests", || {
        if let Some(given) = machine::setting(INSTALLED) {
            return test(INSTALLED, &given);
        }
        let prefix = tempfile::tempdir()?;
        // In the workspace's target folder, the dependencies are compiled already.
        downloader("cargo")
            .args(["install", "--locked", "--debug", "--target-dir", "target", "--git"])
            .arg(format!("file://{}", root().display()))
            .arg("--root")
            .arg(prefix.path())
            .args(["pantheon-engine", "gods"])
            .run()?;
        test(INSTALLED, prefix.path())
    });
}

fn test(variable: &str, folder: &Path) -> Result<()> {
    npm_run("test:packages").env_remove(PACKAGES).env_remove(INSTALLED).env(variable, absolute(folder)?).run()
}
