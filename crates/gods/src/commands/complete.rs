use std::ffi::OsString;
use std::time::Duration;

use clap::{Args, CommandFactory};
use pantheon_protocol::CommandInfo;

use super::flow_definition::{define, flows};
use crate::command_line::Gods;
use crate::engine::Engine;
use crate::ui::Ui;
use crate::{Exit, Result};

/// A shell that hangs on Tab is worse than one that offers no flows.
const PATIENCE: Duration = Duration::from_secs(1);

/// Print the words that could end a line, each with a tab and its description
#[derive(Args)]
pub struct Complete {
    /// The command line, up to the cursor
    line: String,
}

impl Complete {
    pub async fn run(self, ui: &Ui) -> Result<Exit> {
        // On a thread of its own, since a locked secret store keeps it waiting.
        let engine = tokio::task::spawn_blocking(Engine::from_environment);
        let asking = async { engine.await.ok()?.ok()?.commands().await.ok() };
        let commands = tokio::time::timeout(PATIENCE, asking).await.ok().flatten().unwrap_or_default();
        for (word, help) in candidates(&self.line, &commands) {
            ui.verbatim(&format!("{word}\t{help}\n"));
        }
        Ok(Exit::Success)
    }
}

fn candidates(line: &str, commands: &[CommandInfo]) -> Vec<(String, String)> {
    // Inside an open quote there is nothing to offer.
    let Some(mut words) = shlex::split(line) else { return Vec::new() };
    if line.ends_with(char::is_whitespace) {
        words.push(String::new());
    }
    let wants_option = words.last().is_some_and(|word| word.starts_with('-'));
    let last = words.len().saturating_sub(1);
    let mut root = Gods::command().subcommands(flows(commands).map(define));
    let found = clap_complete::engine::complete(
        &mut root,
        words.into_iter().map(OsString::from).collect(),
        last,
        None,
    );
    let found =
        found.unwrap_or_default().into_iter().filter(|candidate| !candidate.is_hide_set()).map(|candidate| {
            let help = candidate.get_help().map(ToString::to_string).unwrap_or_default();
            (
                candidate.get_value().to_string_lossy().into_owned(),
                help.lines().next().unwrap_or_default().to_owned(),
            )
        });
    // The shell puts a candidate on the line unquoted.
    let plain = |letter: char| letter.is_alphanumeric() || "-_:.=+".contains(letter);
    found.filter(|(word, _)| word.chars().all(plain) && word.starts_with('-') == wants_option).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::commands::flow_definition::tests::commands;

    #[test]
    fn flows_their_options_and_their_languages_are_offered() {
        let offer =
            |line| candidates(line, &commands()).into_iter().map(|(word, _)| word).collect::<Vec<_>>();
        assert_eq!(offer("gods sc"), ["scaffold:service"]);
        assert_eq!(offer("gods --yes jo"), ["jobs"]);
        assert_eq!(
            ["gods logi", "gods logo", "gods login --c"].map(offer),
            [["login"], ["logout"], ["--ca"]]
        );
        assert_eq!(["gods al", "gods us"].map(offer), [["allow"], ["usage"]]);
        assert_eq!(["gods allow latest --r", "gods usage --m"].map(offer), [["--reason"], ["--month"]]);
        assert_eq!(offer("gods scaffold:service api --dr"), ["--dry-run"]);
        assert_eq!(offer("gods scaffold:service --instruction 'a b' --lang "), ["rust", "python"]);
        assert_eq!(offer("gods scaffold:service --instruction 'a "), [""; 0]);
        assert_eq!(offer("gods _"), [""; 0]);
    }
}
