use clap::{Args, ValueEnum};

use crate::ui::Ui;
use crate::{Exit, Result};

/// Print a shell's completion script
///
/// It asks the engine for flows as you type, so new ones need no new script.
#[derive(Args)]
#[command(after_help = "\
Add the line for your shell to its start-up file:
  source <(gods completions bash)
  source <(gods completions zsh)
  gods completions fish | source")]
pub struct Completions {
    shell: Shell,
}

#[derive(Clone, Copy, ValueEnum)]
enum Shell {
    Bash,
    Zsh,
    Fish,
}

impl Completions {
    pub fn run(self, ui: &Ui) -> Result<Exit> {
        // clap's own script for bash takes the colon in a flow's name for the end of a word.
        ui.verbatim(match self.shell {
            Shell::Bash => include_str!("completions/gods.bash"),
            Shell::Zsh => include_str!("completions/gods.zsh"),
            Shell::Fish => include_str!("completions/gods.fish"),
        });
        Ok(Exit::Success)
    }
}
