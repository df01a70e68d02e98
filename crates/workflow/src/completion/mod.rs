//! Tab completion. It comes at the pace of typing, so it is metered like any call but is no job.

mod insertion;

use std::path::Path;
use std::time::Duration;

use pantheon_model::{Message, Question, Role, Tab};
use pantheon_protocol::{Completion, CompletionRequest, ErrorCode, Failure, limits};
use pantheon_secret::{Vault, Withheld, mask};

use crate::{Engine, PATH_BYTES, check_size, never_sent};

/// Its name in grants and in `gods usage`.
pub const COMPLETE_COMMAND: &str = "complete";

const REPLY_TOKENS: u32 = 96;
const BEFORE_BYTES: usize = 6 * 1024;
const AFTER_BYTES: usize = 2 * 1024;
/// Generous, since the editor hangs up at the next key.
const PATIENCE: Duration = Duration::from_secs(30);

impl Engine {
    /// Dropping the future stops the model.
    pub async fn complete(&self, user: &str, request: CompletionRequest) -> Result<Completion, Failure> {
        check(&request)?;
        self.check_command(user, COMPLETE_COMMAND).await?;
        let gateway = &self.parts.gateway;
        let choice = gateway.choose_completion(user).await?;
        let tab = gateway.open_tab_without_job(COMPLETE_COMMAND, user);
        tab.use_model(&choice);

        let mut vault = Vault::new(&self.parts.settings.placeholder_key);
        let [before, after] = vault.hide_parts([&request.before, &request.after]);
        let before = &before[before.ceil_char_boundary(before.len().saturating_sub(BEFORE_BYTES))..];
        let after = &after[..after.floor_char_boundary(AFTER_BYTES)];
        let text =
            tokio::time::timeout(PATIENCE, self.suggest(&tab, &request.file_path, before, after)).await;
        let text = text.map_err(|_| {
            Failure::new(ErrorCode::TimedOut, "The completion model does not answer in time.")
                .hint("An admin can name a quicker one in PANTHEON_COMPLETION_MODEL.")
        })??;
        // A placeholder that was cut or made up must not end in the user's file.
        if vault.stray(text.as_bytes()).is_some() {
            return Ok(Completion { text: String::new() });
        }
        Ok(Completion { text: insertion::fit(&vault.restore(&text), &request.before, &request.after) })
    }

    async fn suggest(&self, tab: &Tab, path: &str, before: &str, after: &str) -> Result<String, Failure> {
        let gateway = &self.parts.gateway;
        if let Some(middle) = gateway.fill(tab, before, after, REPLY_TOKENS).await? {
            return Ok(middle);
        }
        let text = format!("The file is {:?}.\n\n{before}<CURSOR>{after}", mask(path));
        let messages = &[Message { role: Role::User, text }];
        let catalog = self.catalog();
        let question = Question { system: catalog.completion_prompt(), messages, max_tokens: REPLY_TOKENS };
        Ok(insertion::of_chat(&gateway.answer(tab, question, |_| Ok(())).await?.text, before))
    }
}

fn check(request: &CompletionRequest) -> Result<(), Failure> {
    let CompletionRequest { file_path, before, after, ignore, .. } = request;
    for side in [before, after] {
        check_size(
            "text on one side of the cursor",
            side,
            limits::COMPLETION_SIDE_BYTES,
            "Send the nearest part.",
        )?;
    }
    let ignore = ignore.as_deref().unwrap_or_default();
    check_size("file's path", file_path, PATH_BYTES, "Send the path within the project.")?;
    check_size(".pantheon/ignore", ignore, limits::PATTERNS_BYTES, "Use fewer patterns.")?;
    Withheld::new(ignore)
        .reason(Path::new(file_path))
        .map_or(Ok(()), |reason| Err(never_sent(file_path, reason)))
}
