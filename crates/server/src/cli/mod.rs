//! The engine's subcommands, one to a file.

mod audit;
mod backup;
mod health;
mod host;
mod key;
pub mod log;
mod login;
mod plugin;
mod prompts;
mod restore;
mod serve;
mod token;
pub mod user;

use std::io::Write;
use std::path::PathBuf;

use clap::Subcommand;

#[derive(Subcommand)]
pub enum Command {
    /// Run the API. The signing key and the database are created at the first start.
    Serve,
    /// Create, list and revoke users' tokens.
    #[command(subcommand)]
    Token(token::Command),
    /// Replace the key that signs tokens.
    #[command(subcommand)]
    Key(key::Command),
    /// Check and export the audit log.
    #[command(subcommand)]
    Audit(audit::Command),
    /// Set and list users' names, emails, grants and budgets.
    #[command(subcommand)]
    User(user::Command),
    /// Manage the SSH hosts that the engine believes.
    #[command(subcommand)]
    Host(host::Command),
    /// Install and manage plugins. A running engine needs no restart.
    #[command(subcommand)]
    Plugin(plugin::Command),
    /// Check command files. A running engine reloads them by itself.
    #[command(subcommand)]
    Prompts(prompts::Command),
    /// Write the database, keys and plugins to one file. The engine may be running.
    Backup {
        /// A new file, or `-` for standard output.
        file: PathBuf,
    },
    /// Put a backup into an empty database. With a PostgreSQL URL, this is the move from SQLite.
    Restore {
        /// What `backup` wrote, or `-` for standard input.
        file: PathBuf,
    },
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
        Command::Key(command) => key::run(command).await,
        Command::Audit(command) => audit::run(command).await,
        Command::User(command) => user::run(command).await,
        Command::Host(command) => host::run(command).await,
        Command::Plugin(command) => plugin::run(command).await,
        Command::Prompts(command) => prompts::run(command),
        Command::Backup { file } => backup::run(&file).await,
        Command::Restore { file } => restore::run(&file).await,
        Command::Login => login::run().await,
        Command::Health => health::run().await,
        Command::Openapi => print(&crate::api::description()),
    }
}

/// Unlike `println!`, it does not panic on a closed pipe.
pub fn print(line: &str) -> anyhow::Result<()> {
    Ok(writeln!(std::io::stdout(), "{line}")?)
}
