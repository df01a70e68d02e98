//! Conversations: kept whole for the user, and summarised for the model once they are long.

use pantheon_index::tokens;
use pantheon_model::{Message, Question, Role};
use pantheon_prompt::{AskInput, Catalog, Command};
use pantheon_protocol::{AskRequest, Conversation, ConversationList, ErrorCode, Failure, Turn};
use pantheon_store::{ConversationQuery, History, NewConversation};

use super::room::{Room, start_of};
use crate::Engine;
use crate::run::{Deadline, Run};

/// Each turn pays for its history again, so a large window is not filled.
const HISTORY_TOKENS: u32 = 24_000;
const SUMMARY_TOKENS: u32 = 1_024;
const TITLE_CHARS: usize = 80;

impl Engine {
    pub async fn conversations(
        &self,
        user: &str,
        query: ConversationQuery<'_>,
    ) -> Result<ConversationList, Failure> {
        Ok(self.parts.store.conversations(user, query).await?)
    }

    pub async fn conversation(&self, user: &str, id: &str) -> Result<Conversation, Failure> {
        self.parts.store.conversation(user, id).await?.ok_or_else(no_conversation)
    }

    pub async fn delete_conversation(&self, user: &str, id: &str) -> Result<(), Failure> {
        if self.parts.store.delete_conversation(user, id).await? { Ok(()) } else { Err(no_conversation()) }
    }

    pub(super) async fn history(&self, user: &str, id: Option<&str>) -> Result<History, Failure> {
        let Some(id) = id else { return Ok(History::default()) };
        self.parts.store.history(user, id).await?.ok_or_else(no_conversation)
    }
}

/// Takes the history's room, after summarising its older turns if it has outgrown that. Returns a note if so.
pub(super) async fn fit(
    run: &Run,
    request: &AskRequest,
    history: &mut History,
    room: &mut Room,
) -> Result<Option<String>, Failure> {
    let size =
        |history: &History| tokens(&history.summary) + history.turns.iter().map(tokens_of).sum::<u32>();
    let share = HISTORY_TOKENS.min(room.left / 2);
    let mut note = None;
    if let Some(id) = &request.conversation_id
        && size(history) > share
        && !history.turns.is_empty()
    {
        // Half of the share is freed, so that the next turn does not have to do this again.
        let mut recent = 0;
        let kept = history.turns.iter().rev().take_while(|turn| {
            recent += tokens_of(turn);
            recent <= share / 2
        });
        let count = (history.turns.len() - kept.count()).max(1);
        let older: Vec<_> = history.turns.drain(..count).collect();
        history.summary = summarise(run, &history.summary, &older, room).await?;
        history.summarised += count;
        run.store().summarise(id, &history.summary, history.summarised).await?;
        note =
            Some("The conversation is long, so the model now sees its older part as a summary.".to_owned());
    }
    room.take(size(history));
    Ok(note)
}

/// The model has not seen a private prompt here, so this needs no leak guard.
async fn summarise(run: &Run, earlier: &str, turns: &[Turn], room: &Room) -> Result<String, Failure> {
    let share = room.left.saturating_sub(tokens(earlier)) / (2 * turns.len() as u32);
    let mut text = earlier.to_owned();
    for turn in turns {
        let asked: Vec<_> =
            std::iter::once(&*turn.message).chain(turn.attachments.iter().map(|it| &*it.text)).collect();
        let (asked, answer) = (asked.join("\n"), start_of(&turn.answer, share));
        text += &format!("\n\nDeveloper:\n{}\n\nAssistant:\n{answer}", start_of(&asked, share));
    }
    let parts = &run.engine.parts;
    let messages = &[Message { role: Role::User, text }];
    let question = Question {
        system: run.catalog.summary_prompt(),
        messages,
        max_tokens: SUMMARY_TOKENS.min(room.reply),
    };
    let reply = Deadline::of_reply(run).limit(parts.gateway.answer(&run.tab, question, |_| Ok(()))).await?;
    if reply.text.trim().is_empty() {
        let detail = "The conversation is too long to send, and the model gave no summary of it.";
        return Err(
            Failure::new(ErrorCode::UnusableReply, detail).hint("Ask again, or begin a new conversation.")
        );
    }
    Ok(reply.text)
}

/// Earlier turns go without their excerpts, which may be out of date. So they never change, and a provider can cache them.
pub(super) fn messages(
    catalog: &Catalog,
    command: &Command,
    history: &History,
) -> Result<Vec<Message>, Failure> {
    let mut messages = Vec::new();
    for Turn { message, files, attachments, answer, .. } in &history.turns {
        let named: Vec<_> =
            files.iter().map(|file| format!("{}, which the developer named here.", file.path)).collect();
        let input = AskInput { message, attachments, notes: &named, ..AskInput::default() };
        messages.push(Message { role: Role::User, text: catalog.ask_prompt(command, &input)?.user });
        messages.push(Message { role: Role::Assistant, text: answer.clone() });
    }
    Ok(messages)
}

/// Returns the id of the conversation that took the turn, if one did.
pub(super) async fn keep(run: &Run, request: &AskRequest, turn: &Turn) -> Result<Option<String>, Failure> {
    if let Some(id) = &request.conversation_id {
        return Ok(run.store().add_turn(&run.owner, id, turn).await?.then(|| id.clone()));
    }
    if !request.keep {
        return Ok(None);
    }
    let project_id = request.working_tree.as_ref().map(|tree| &*tree.snapshot.project_id);
    let new = NewConversation { owner: &run.owner, project_id, title: &title_of(turn) };
    Ok(Some(run.store().begin_conversation(new, turn).await?))
}

fn title_of(turn: &Turn) -> String {
    let subjects = turn.files.iter().map(|file| &file.path).chain(turn.attachments.iter().map(|it| &it.name));
    let text = std::iter::once(&turn.message).chain(subjects).find(|text| !text.trim().is_empty());
    let words = text.map_or("", String::as_str).split(|c: char| c.is_whitespace() || c.is_control());
    let line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(TITLE_CHARS) {
        Some((end, _)) => format!("{}…", line[..end].trim_end()),
        None => line,
    }
}

fn tokens_of(turn: &Turn) -> u32 {
    let attached: u32 = turn.attachments.iter().map(|attachment| tokens(&attachment.text)).sum();
    tokens(&turn.message) + attached + tokens(&turn.answer)
}

fn no_conversation() -> Failure {
    Failure::new(ErrorCode::NotFound, "You have no conversation with that id.")
        .hint("`gods chat --list` lists them.")
}
