use std::fs;

use anyhow::Context;

use crate::report::{Report, Stopped};
use crate::shell::{Run, command, npm_run, root};
use crate::{test, tools};

pub fn run(report: &mut Report) -> Result<(), Stopped> {
    report.require("build", test::build)?;
    report.require("docs/openapi.json", || {
        let document = command(root().join("target/debug/pantheon-engine")).arg("openapi").read()?;
        fs::write(root().join("docs/openapi.json"), document).context("cannot write docs/openapi.json")
    })?;
    report.require("install Node packages", tools::install_node_packages)?;
    report.require("the extension's types", || npm_run("codegen").run())
}
