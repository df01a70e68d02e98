//! The project's chores, run as `cargo xtask`.

mod bench;
mod codegen;
mod dist;
mod docker;
mod lint;
mod llama;
mod machine;
mod packages;
mod report;
mod shell;
mod test;
mod tools;

use std::process::ExitCode;

use clap::Parser;

use crate::report::Report;

#[derive(Parser)]
#[command(bin_name = "cargo xtask", about = "Tests, lints, generates code for and packs Pantheon")]
enum Task {
    /// Install what the tests need into .tools/, build, and run the tests
    Test(test::Args),
    /// Check formatting, lints, types and generated files
    Lint,
    /// Rewrite docs/openapi.json and the extension's types from the engine's routes
    Codegen,
    /// Time the release programs against their targets
    Bench(bench::Args),
    /// Build the programs and the extension, and pack them into target/dist
    Dist(dist::Args),
}

fn main() -> ExitCode {
    let mut report = Report::new(std::env::var("CI").is_ok_and(|ci| ci == "true" || ci == "1"));
    // A step that others depend on ends the task early. The report holds its error.
    let _ = match Task::parse() {
        Task::Test(args) => test::run(&args, &mut report),
        Task::Lint => lint::run(&mut report),
        Task::Bench(args) => bench::run(&args, &mut report),
        Task::Dist(args) => dist::run(&args, &mut report),
        Task::Codegen => codegen::run(&mut report),
    };
    eprint!("\n{report}");
    if report.passed() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
