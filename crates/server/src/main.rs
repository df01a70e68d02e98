//! The Pantheon engine: it holds the prompts, the model key and the git credentials, and serves the API.

mod api;
mod cli;
mod data;
mod ide;
mod settings;
mod tokens;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// The Pantheon engine. Its settings are environment variables: see docs/configuration.md.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the API. The signing key and the database are created at the first start.
    Serve,
    /// Create and revoke users' tokens.
    #[command(subcommand)]
    Token(cli::token::Command),
    /// Set and list users' names, emails and grants.
    #[command(subcommand)]
    User(cli::user::Command),
    /// Manage the SSH hosts that the engine believes.
    #[command(subcommand)]
    Host(cli::host::Command),
    /// Store a model key, typed in or read from standard input. A running engine uses it at once.
    Login,
    /// Exit with 0 if the engine at PANTHEON_LISTEN answers.
    Health,
    /// Print the API's OpenAPI description.
    Openapi,
}

#[tokio::main]
async fn main() -> ExitCode {
    let result = match Arguments::parse().command {
        Command::Serve => cli::serve::run().await,
        Command::Token(command) => cli::token::run(command).await,
        Command::User(command) => cli::user::run(command).await,
        Command::Host(command) => cli::host::run(command).await,
        Command::Login => cli::login::run(),
        Command::Health => cli::health::run().await,
        Command::Openapi => cli::print(&api::description()),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
