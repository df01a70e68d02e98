//! The engine's subcommands, one to a file.

pub mod health;
pub mod host;
pub mod login;
pub mod serve;
pub mod token;
pub mod user;

use std::io::Write;

use clap::Subcommand;

#[derive(Subcommand)]
pub enum Command {
    /// Run the API. The signing key and the database are created at the first start.
    Serve,
    /// Create and revoke users' tokens.
    #[command(subcommand)]
    Token(token::Command),
    /// Set and list users' names, emails and grants.
    #[command(subcommand)]
    User(user::Command),
    /// Manage the SSH hosts that the engine believes.
    #[command(subcommand)]
    Host(host::Command),
    /// Store a model key, typed in or read from standard input. A running engine uses it at once.
    Login,
    /// Exit with 0 if the engine at PANTHEON_LISTEN answers.
    Health,
    /// Print the API's OpenAPI description.
    Openapi,
}

pub async fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Serve => serve::run().await,
        Command::Token(command) => token::run(command).await,
        Command::User(command) => user::run(command).await,
        Command::Host(command) => host::run(command).await,
        Command::Login => login::run(),
        Command::Health => health::run().await,
        Command::Openapi => print(&crate::api::description()),
    }
}

/// Unlike `println!`, it does not panic on a closed pipe.
pub fn print(line: &str) -> anyhow::Result<()> {
    Ok(writeln!(std::io::stdout(), "{line}")?)
}
