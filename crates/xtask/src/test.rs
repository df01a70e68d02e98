use std::panic::resume_unwind;
use std::thread;

use anyhow::{Result, ensure};
use clap::ValueEnum;

use crate::report::{Report, Stopped};
use crate::shell::{Run, command, downloader, npm_run};
use crate::{docker, lint, llama, machine, packages, tools};

#[derive(clap::Args)]
pub struct Args {
    /// The suites to run [default: all]
    suites: Vec<Suite>,
    /// Also run the ignored Rust tests and the slower browser tests, and build the images from source
    #[arg(long)]
    full: bool,
    /// Also run `cargo xtask lint`, on the cores that the browser and Compose suites leave idle
    #[arg(long)]
    lint: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Suite {
    /// Every crate's tests, and the programs end to end
    Rust,
    /// The extension's logic
    Unit,
    /// The extension in code-server, in Chromium
    Browser,
    /// The images, brought up by the Compose file
    Compose,
    /// The Helm chart, before a real API server
    Helm,
    /// Both workflows from the packages of `cargo xtask dist`. Only by name, or with --full
    Packages,
    /// Both workflows after `cargo install --git` of the last commit. Only by name, or with --full
    Install,
}

pub fn run(args: &Args, report: &mut Report) -> Result<(), Stopped> {
    let wanted = |suite| args.suites.is_empty() || args.suites.contains(&suite);
    let rust = wanted(Suite::Rust) && report.can_run("Rust tests", machine::lacks_for_rust());
    let ssh = rust && report.can_run("Rust tests over SSH", machine::lacks_for_ssh());
    let keyring =
        rust && report.can_run("Rust tests with a Secret Service", machine::lacks_for_secret_service());
    let mounts = rust && report.can_run("Rust tests with mounts", machine::lacks_for_mounts());
    let go = rust && report.can_run("Rust tests with Go", machine::lacks_for_go());
    let gitea = rust && report.can_run("Rust tests with Gitea", machine::lacks_for_gitea());
    let docker = rust && report.can_run("Rust tests with Docker", machine::lacks_for_docker());
    let llama = rust && args.full && report.can_run("Rust tests with llama.cpp", machine::lacks_for_llama());
    let schemathesis = rust
        && args.full
        && report.can_run("Rust tests with schemathesis", machine::lacks_for_schemathesis());
    let unit = wanted(Suite::Unit);
    let browser = wanted(Suite::Browser) && report.can_run("browser tests", machine::lacks_for_browser());
    let sandbox = browser && report.can_run("browser tests with Docker", machine::lacks_for_docker());
    let own_engine = (docker || sandbox) && machine::setting(docker::VARIABLE).is_none();
    let compose = wanted(Suite::Compose) && report.can_run("Compose tests", machine::lacks_for_compose());
    let helm = wanted(Suite::Helm) && report.can_run("Helm tests", machine::lacks_for_helm());
    let slow = |suite| args.suites.contains(&suite) || (args.full && wanted(suite));
    let packed = slow(Suite::Packages) && report.can_run("package tests", machine::lacks_for_packages());
    let installed = slow(Suite::Install) && report.can_run("install tests", machine::lacks_for_packages());
    let editor = browser || packed || installed;
    if !report.passed() {
        return Err(Stopped);
    }

    // Downloads mostly wait, so the build runs beside them. Its time in the report is what was left after them.
    let engine = thread::scope(|scope| {
        let building = (rust || editor || compose).then(|| scope.spawn(build));
        if rust || editor {
            report.require("install claude", tools::install_claude)?;
        }
        if rust {
            report.require("install OpenCode", tools::install_opencode)?;
            report.require("install the MCP reference server", tools::install_mcp_reference)?;
        }
        if rust && args.full {
            report.require("install Ralphy", tools::install_ralphy)?;
        }
        // The TypeScript template is checked with the compiler among these packages.
        if rust || unit || editor || compose || helm {
            report.require("install Node packages", tools::install_node_packages)?;
        }
        // The stand-in for Go's image holds it too.
        if go || own_engine {
            report.require("install Go", || tools::GO.install())?;
        }
        if schemathesis {
            report.require("install schemathesis", tools::install_schemathesis)?;
        }
        if llama {
            report.require("install llama.cpp and its model", llama::install)?;
        }
        if gitea || compose {
            report.require("install Gitea", || tools::GITEA.install())?;
        }
        if own_engine || compose {
            report.require("install Debian", tools::install_debian)?;
        }
        // Its Node is the one in the stand-in for Node's image.
        if own_engine || editor || compose {
            report.require("install code-server", || tools::CODE_SERVER.install())?;
        }
        if compose {
            report.require("install Compose", || tools::COMPOSE.install())?;
            report.require("install Caddy", || tools::CADDY.install())?;
        }
        if helm {
            report.require("install Helm and kube-apiserver", || tools::KUBERNETES.install())?;
        }
        let mut engine = None;
        if own_engine {
            report
                .require("Docker and its images", || docker::Engine::start().map(|it| engine = Some(it)))?;
        }
        if let Some(building) = building {
            report.require("build", || building.join().unwrap_or_else(|panic| resume_unwind(panic)))?;
        }
        Ok(engine)
    })?;
    let socket = engine.as_ref().map(|engine| (docker::VARIABLE, engine.socket()));

    if rust {
        let mut cargo = command("cargo");
        cargo.args(["test", "--locked", "--workspace", "--no-fail-fast", "--"]);
        if machine::setting("RUST_TEST_THREADS").is_none() {
            // Most tests wait for a program or a container.
            cargo.env(
                "RUST_TEST_THREADS",
                (2 * thread::available_parallelism().map_or(1, usize::from)).to_string(),
            );
        }
        if args.full {
            cargo.arg("--include-ignored");
        }
        for (can_run, names) in [
            (ssh, "over_ssh"),
            (keyring, "with_secret_service"),
            (mounts, "with_mounts"),
            (go, "with_go"),
            (gitea, "with_gitea"),
            (docker, "with_docker"),
            (llama, "with_llama"),
            (schemathesis, "with_schemathesis"),
        ] {
            if !can_run {
                cargo.args(["--skip", names]);
            }
        }
        report.check("Rust tests", || cargo.envs(socket.clone()).run());
    }
    // Not sooner, since clippy and `cargo test` take the same lock.
    let linting = args.lint.then(|| thread::spawn(lint::run_behind));
    if unit {
        report.check("extension unit tests", || npm_run("test:unit").run());
    }
    if helm {
        report.check("Helm tests", || npm_run("test:helm").run());
    }
    let full = args.full.then_some(("PANTHEON_TEST_FULL", "1"));
    if browser {
        report.check("browser tests", || npm_run("test:browser").envs(socket).envs(full).run());
    }
    // The Compose suite starts an engine of its own, and two cannot share a machine.
    drop(engine);
    if compose {
        report.check("Compose tests", || npm_run("test:compose").envs(full).run());
    }
    if let Some(linting) = linting {
        report.check("lint", || {
            let output = linting.join().unwrap_or_else(|panic| resume_unwind(panic))?;
            eprint!("{}{}", String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
            ensure!(output.status.success(), "`cargo xtask lint` ended with {}", output.status);
            Ok(())
        });
    }
    if packed {
        // The report holds a failure, and the next suite needs nothing of this one.
        let _ = packages::test_packed(report);
    }
    // Last, since it leaves the last commit's programs in target/debug.
    if installed {
        packages::test_installed(report);
    }
    Ok(())
}

/// Builds the programs along with the tests, so that both get one set of features and nothing compiles twice.
pub fn build() -> Result<()> {
    downloader("cargo").args(["build", "--locked", "--workspace", "--all-targets"]).run()
}
