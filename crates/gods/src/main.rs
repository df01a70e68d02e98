//! `gods`, Pantheon's command-line client. It holds no prompt and no key: it asks an engine for
//! work and brings the result into the user's repository.

mod ask;
mod build;
mod chat;
mod command_line;
mod commands;
mod context;
mod engine;
mod flow;
mod git;
mod login;
mod plan;
mod proposal;
mod reports;
mod ui;

use std::process::ExitCode;
use std::sync::Arc;

use pantheon_protocol::{ErrorCode, Failure};

use crate::command_line::{CommandLine, Parsed};
use crate::context::Context;
use crate::ui::Ui;

type Result<T> = std::result::Result<T, Failure>;

/// How `gods` ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    Success,
    Failed,
    Usage,
    /// As a command in the sandbox did.
    Code(u8),
}

impl Exit {
    fn code(self) -> u8 {
        match self {
            Self::Success => 0,
            Self::Failed => 1,
            Self::Usage => 2,
            Self::Code(code) => code,
        }
    }
}

fn main() -> ExitCode {
    let line = CommandLine::new(std::env::args_os().skip(1));
    let ui = Arc::new(Ui::new(line.format));
    let exit = run(&line, &ui).unwrap_or_else(|failure| {
        ui.fail(&failure);
        match failure.code {
            ErrorCode::InvalidRequest | ErrorCode::UnknownCommand => Exit::Usage,
            _ => Exit::Failed,
        }
    });
    ExitCode::from(ui.close(exit).code())
}

fn run(line: &CommandLine, ui: &Arc<Ui>) -> Result<Exit> {
    if let Some(name) = line.flow_name() {
        return Context::run(ui, async |context| commands::flow::run(context, &name, line).await);
    }
    match line.parse_built_in()? {
        Parsed::Help(help) => {
            ui.help(&help);
            Ok(Exit::Success)
        }
        Parsed::Run(command) => Context::run(ui, async |context| command.run(context).await),
    }
}

/// A fault in the command line.
fn usage(detail: impl Into<String>) -> Failure {
    Failure::new(ErrorCode::InvalidRequest, detail)
}

/// UTF-8, or whatever a byte order mark says: PowerShell pipes and redirects UTF-16.
fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::process::Command;

    /// Developers get this program, so nothing that it links may know a prompt, a key or the database.
    #[test]
    fn links_no_prompt_database_or_server_code() {
        let tree = Command::new(env!("CARGO"))
            .args(["tree", "--offline", "--package", "gods", "--edges", "normal", "--prefix", "none"])
            .current_dir(env!("CARGO_MANIFEST_DIR"))
            .output()
            .unwrap();
        assert!(tree.status.success(), "{}", String::from_utf8_lossy(&tree.stderr));
        let tree = String::from_utf8(tree.stdout).unwrap();
        let linked: BTreeSet<_> = tree.lines().filter_map(|line| line.split(' ').next()).collect();

        let ours: Vec<_> = linked.iter().copied().filter(|name| name.starts_with("pantheon")).collect();
        assert_eq!(
            ours,
            [
                "pantheon-plan",
                "pantheon-project",
                "pantheon-proposal",
                "pantheon-protocol",
                "pantheon-secret",
                "pantheon-snapshot"
            ]
        );
        for family in ["axum", "include_dir", "jsonwebtoken", "libsqlite3", "minijinja", "sqlx"] {
            assert_eq!(linked.iter().find(|name| name.starts_with(family)), None);
        }
    }
}
