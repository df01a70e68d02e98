//! The Pantheon engine: it holds the prompts, the model key and the git credentials, and serves the API.

mod admin;
mod api;
mod cli;
mod data;
mod ide;
mod settings;
mod tokens;

use std::process::ExitCode;

use anyhow::Context;
use clap::Parser;

/// It serves the C libraries too. With the system's, a tenth of an index's time went into allocating.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The Pantheon engine. Its settings are environment variables: see docs/configuration.md.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(subcommand)]
    command: cli::Command,
}

fn main() -> ExitCode {
    // Before any thread is started or any setting is read.
    if let Some(code) = pantheon_confine::run_if_launcher() {
        return code;
    }
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            cli::log::report(&error);
            ExitCode::FAILURE
        }
    }
}

#[tokio::main]
async fn run() -> anyhow::Result<()> {
    pantheon_confine::hide_own_memory().context("The engine cannot hide its memory from other processes")?;
    cli::run(Arguments::parse().command).await
}
