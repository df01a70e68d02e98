//! The Pantheon engine: it holds the prompts, the model key and the git credentials, and serves the API.

mod api;
mod cli;
mod data;
mod ide;
mod settings;
mod tokens;

use std::process::ExitCode;

use clap::Parser;

/// The Pantheon engine. Its settings are environment variables: see docs/configuration.md.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(subcommand)]
    command: cli::Command,
}

#[tokio::main]
async fn main() -> ExitCode {
    match cli::run(Arguments::parse().command).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
