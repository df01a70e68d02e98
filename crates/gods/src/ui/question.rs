//! Questions, answered by a line of text.

use std::io::{self, IsTerminal};

use pantheon_protocol::Failure;
use rustix::termios::{LocalModes, OptionalActions, Termios, tcgetattr, tcsetattr};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::text::{FAINT, STRONG, Text};
use super::{Stream, Ui};
use crate::{Result, usage};

impl Ui {
    pub fn can_ask(&self) -> bool {
        io::stdin().is_terminal() && io::stderr().is_terminal()
    }

    /// Asks until the user types one of `answers` or its first letter. An empty line picks the
    /// first; the end of input gives `None`.
    pub async fn ask<T: Copy>(&self, question: &str, answers: &[(&str, T)]) -> Result<Option<T>> {
        if !self.can_ask() {
            return Err(usage("This needs your go-ahead, and there is no terminal to ask on.")
                .hint("Add --yes to go ahead."));
        }
        let prompt = Text::styled(STRONG, question).and(FAINT, format!(" [{}] ", keys(answers)));
        loop {
            let Some(typed) = self.prompt(&prompt).await? else { return Ok(None) };
            if let Some(answer) = pick(&typed, answers) {
                return Ok(Some(answer));
            }
        }
    }

    /// A line in the user's own words. The end of input gives `None`.
    pub async fn ask_for_text(&self, question: &str) -> Result<Option<String>> {
        self.prompt(&Text::styled(STRONG, format!("{question} "))).await
    }

    /// The same, for a secret. Standard input must be a terminal.
    pub async fn ask_unseen(&self, question: &str) -> Result<Option<String>> {
        let _unseen = Unseen::begin().map_err(Failure::internal)?;
        self.ask_for_text(question).await
    }

    async fn prompt(&self, prompt: &Text) -> Result<Option<String>> {
        self.write(Stream::Err, &prompt.ansi(None));
        let typed = read_line().await?;
        if typed.is_none() {
            self.write(Stream::Err, "\n");
        }
        Ok(typed)
    }
}

/// While it lives, the terminal shows nothing that is typed but Enter. Ctrl-C drops it too.
struct Unseen(Termios);

impl Unseen {
    fn begin() -> rustix::io::Result<Self> {
        let before = tcgetattr(io::stdin())?;
        let mut unseen = before.clone();
        unseen.local_modes.remove(LocalModes::ECHO);
        unseen.local_modes.insert(LocalModes::ECHONL);
        tcsetattr(io::stdin(), OptionalActions::Now, &unseen)?;
        Ok(Self(before))
    }
}

impl Drop for Unseen {
    fn drop(&mut self) {
        // Flushing keeps further pasted lines from the shell.
        let _ = tcsetattr(io::stdin(), OptionalActions::Flush, &self.0);
    }
}

async fn read_line() -> Result<Option<String>> {
    // A thread that read at once would outlive an interrupted question, and take a chat's next message.
    #[expect(
        deprecated,
        reason = "its successor is unsafe, against a closed descriptor; this one stays open"
    )]
    if let Ok(terminal) = AsyncFd::with_interest(io::stdin(), Interest::READABLE) {
        drop(terminal.readable().await);
    }
    let line = tokio::task::spawn_blocking(|| io::stdin().lines().next().transpose());
    line.await.map_err(Failure::internal)?.map_err(Failure::internal)
}

/// Such as `Y/n`.
fn keys<T>(answers: &[(&str, T)]) -> String {
    let keys = answers
        .iter()
        .enumerate()
        .map(|(place, (word, _))| if place == 0 { word[..1].to_uppercase() } else { word[..1].to_owned() });
    keys.collect::<Vec<_>>().join("/")
}

fn pick<T: Copy>(typed: &str, answers: &[(&str, T)]) -> Option<T> {
    let typed = typed.trim().to_lowercase();
    answers.iter().find(|(word, _)| word.starts_with(&typed)).map(|(_, answer)| *answer)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_is_the_start_of_a_word_and_nothing_is_guessed() {
        let answers = [("local", 1), ("push", 2), ("cancel", 3)];
        assert_eq!(keys(&answers), "L/p/c");
        let picked = ["", "P", " push ", "c", "y", "pull"].map(|typed| pick(typed, &answers));
        assert_eq!(picked, [Some(1), Some(2), Some(2), Some(3), None, None]);
    }
}
