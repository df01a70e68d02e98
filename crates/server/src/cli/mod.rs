//! The engine's subcommands, one to a file.

pub mod health;
pub mod host;
pub mod login;
pub mod serve;
pub mod token;
pub mod user;

use std::io::Write;

/// Unlike `println!`, it does not panic on a closed pipe.
pub fn print(line: &str) -> anyhow::Result<()> {
    Ok(writeln!(std::io::stdout(), "{line}")?)
}
