//! The claude CLI as an agent.

mod command;
mod event;
mod reply;

use std::collections::HashMap;

use pantheon_model::{cached_text, plain_text};
use pantheon_protocol::{ErrorCode, Failure};
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedSender;

pub(crate) use self::command::{PROGRAM_HINT, set_to_answer, set_to_edit};
use self::event::{Block, Event, Outcome, ToolResult};
use self::reply::Reply;
use crate::agents::{declined, out_of_turns};
use crate::slot::{Pool, Slot};
use crate::tools::SERVER;
use crate::{Task, Toolbox};

const ANSWER_TRIES: usize = 2;
/// claude marks its system prompt for the cache only along with the whole message. A mark on this has the same effect.
const OPENING: &str = "The request follows.";

/// A reply as it is being written.
pub enum Streamed<'a> {
    Text(&'a str),
    /// The text so far is void: the model begins again.
    Restart,
}

pub(crate) async fn answer(
    pool: &Pool,
    task: Task<'_>,
    stable: &str,
    mut on_stream: impl FnMut(Streamed<'_>) + Send,
) -> Result<String, Failure> {
    let cached = [OPENING, stable].into_iter().filter(|text| !text.is_empty()).map(cached_text);
    let content: Value = cached.chain([plain_text(task.user)]).collect();
    let mut tries_left = ANSWER_TRIES;
    loop {
        let (mut slot, turn) = pool.take(task.tab).await?;
        assign(&mut slot, task, &content, None).await?;
        let mut reply = Reply::default();
        let outcome = loop {
            match next_event(&mut slot).await? {
                Event::Result(outcome) => break outcome,
                event => reply.follow(event, &mut on_stream)?,
            }
            // claude takes a while longer to say the same.
            if reply.is_whole() {
                slot.retire(turn);
                return reply.finish();
            }
        };
        tries_left -= 1;
        if tries_left == 0 || !failed_in_mid_reply(&slot, &outcome) {
            judge(&slot, &outcome)?;
            return reply.finish();
        }
        on_stream(Streamed::Restart);
    }
}

/// Has claude work in the slot's folder, and returns its closing words.
pub(crate) async fn follow(
    slot: &mut Slot,
    task: Task<'_>,
    toolbox: Option<&dyn Toolbox>,
    activity: &UnboundedSender<String>,
) -> Result<String, Failure> {
    let report = |line| drop(activity.send(line));
    assign(slot, task, &task.user.into(), toolbox.map(|_| SERVER)).await?;
    // A call is shown when it has ended, since claude may refuse it.
    let mut calls = HashMap::new();
    let outcome = loop {
        match next_event(slot).await? {
            Event::Result(outcome) => break outcome,
            Event::ControlRequest(request) => slot.serve(&request, toolbox, activity).await?,
            Event::Assistant { message } => {
                for block in message.content {
                    if let Block::ToolUse { id, name, input } = block
                        && !name.starts_with("mcp__")
                    {
                        calls.insert(id, slot.describe(&name, input.subject()));
                    }
                }
            }
            Event::User { message } => {
                for ToolResult { id, error } in message.iter() {
                    if let Some(call) = calls.remove(id) {
                        report(ended(call, error.as_deref()));
                    }
                }
            }
            _ => {}
        }
    };
    for denial in &outcome.permission_denials {
        report(format!("Denied: {}", slot.describe(&denial.tool_name, denial.tool_input.subject())));
    }
    judge(slot, &outcome)?;
    Ok(outcome.result.unwrap_or_default())
}

/// claude's own words are not shown, since they can quote files and the engine's paths.
fn ended(call: String, error: Option<&str>) -> String {
    match error {
        None => call,
        Some(words) if words.contains("not valid UTF-8") => format!("Failed: {call}, which is not in UTF-8"),
        Some(_) => format!("Failed: {call}"),
    }
}

async fn assign(
    slot: &mut Slot,
    task: Task<'_>,
    content: &Value,
    server: Option<&str>,
) -> Result<(), Failure> {
    let initialize = json!({
        "type": "control_request",
        "request_id": "1",
        "request": {"subtype": "initialize", "systemPrompt": [task.system], "sdkMcpServers": server.as_slice()},
    });
    // `client_composed` keeps `/commands` and `@paths` in the user's text from being acted on.
    let message =
        json!({"type": "user", "client_composed": true, "message": {"role": "user", "content": content}});
    slot.assign(task.tab, &[initialize, message]).await
}

async fn next_event(slot: &mut Slot) -> Result<Event, Failure> {
    match slot.next_event().await? {
        Some(event) => Ok(event),
        None => Err(slot.died().await),
    }
}

/// Whether the provider began a reply and then reported an error within it, which claude does not retry.
fn failed_in_mid_reply(slot: &Slot, outcome: &Outcome) -> bool {
    outcome.is_error
        && outcome.terminal_reason.as_deref() == Some("api_error")
        && slot.failed_call().is_none()
}

/// Turns a failed turn into its cause.
fn judge(slot: &Slot, outcome: &Outcome) -> Result<(), Failure> {
    if !outcome.is_error {
        return Ok(());
    }
    if let Some(failure) = slot.failed_call() {
        return Err(failure);
    }
    if outcome.stop_reason.as_deref() == Some("refusal") {
        return Err(declined());
    }
    let words = slot.place().hide_in(&outcome.result.clone().unwrap_or_else(|| outcome.errors.join("; ")));
    Err(match outcome.terminal_reason.as_deref() {
        Some("max_turns") => out_of_turns(),
        Some("api_error" | "prompt_too_long") => {
            Failure::new(ErrorCode::ModelFailed, format!("The model call failed: {words}")).hint("Try again.")
        }
        _ => Failure::new(ErrorCode::AgentFailed, format!("claude failed: {words}")).hint("Try again."),
    })
}
