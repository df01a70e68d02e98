//! Questions, with their conversations and their context.

use futures_util::StreamExt;
use pantheon_protocol::{
    Answer, AskRequest, CommandList, Context, ContextChoices, ContextRequest, Conversation, ConversationList,
    ErrorCode, Failure, Problem, PullRequest, PullRequestDraft,
};
use reqwest::header::ACCEPT;
use serde::{Deserialize, Serialize};
use sse_stream::SseByteStream;

use super::events::LONGEST_SILENCE;
use super::transport::{decode, json, send};
use super::{Engine, TRANSFER_TIME};
use crate::Result;

/// The most events that are taken at once, so that a slow terminal draws less often and does not fall behind.
const BATCH: usize = 1024;

pub enum AskEvent {
    Context(Context),
    Delta(String),
    Reset,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ConversationQuery {
    pub project_id: Option<String>,
    pub before: Option<String>,
    pub limit: u32,
}

#[derive(Deserialize)]
struct Delta {
    text: String,
}

impl Engine {
    /// Dropping the future stops the model.
    pub async fn ask(&self, request: &AskRequest, mut show: impl FnMut(AskEvent)) -> Result<Answer> {
        let client =
            self.client_builder().read_timeout(LONGEST_SILENCE).build().map_err(Failure::internal)?;
        let post = self.signed(client.post(self.address(&["execute", "ask"])));
        let response = send(post.header(ACCEPT, "text/event-stream").json(request)).await?;
        let events = SseByteStream::new(response.bytes_stream());
        let events = events.take_while(|event| std::future::ready(event.is_ok()));
        let mut batches = std::pin::pin!(events.ready_chunks(BATCH));
        while let Some(batch) = batches.next().await {
            let mut events = batch.into_iter().flatten().peekable();
            let mut text = String::new();
            while let Some(event) = events.next() {
                let data = event.data.as_deref().unwrap_or_default().as_bytes();
                match event.event.as_deref() {
                    Some("context") => show(AskEvent::Context(decode(data)?)),
                    Some("delta") => {
                        text += &decode::<Delta>(data)?.text;
                        if events.peek().is_none_or(|next| next.event != event.event) {
                            show(AskEvent::Delta(std::mem::take(&mut text)));
                        }
                    }
                    Some("reset") => show(AskEvent::Reset),
                    Some("result") => return decode(data),
                    Some("error") => return Err(decode::<Problem>(data)?.failure),
                    _ => {}
                }
            }
        }
        let detail = format!("The connection to the engine at {} broke, which stopped the answer.", self.url);
        Err(Failure::new(ErrorCode::EngineUnreachable, detail).hint("Ask again once the engine answers."))
    }

    /// Edits and flows, and questions too.
    pub async fn command_list(&self) -> Result<CommandList> {
        json(self.get(&["commands"])).await
    }

    pub async fn conversations(&self, query: &ConversationQuery) -> Result<ConversationList> {
        json(self.get(&["conversations"]).query(query)).await
    }

    pub async fn conversation(&self, id: &str) -> Result<Conversation> {
        json(self.get(&["conversations", id])).await
    }

    pub async fn delete_conversation(&self, id: &str) -> Result<()> {
        send(self.signed(self.client.delete(self.address(&["conversations", id])))).await.map(drop)
    }

    pub async fn preview_context(&self, request: &ContextRequest) -> Result<Context> {
        json(self.post(&["context"]).timeout(TRANSFER_TIME).json(request)).await
    }

    pub async fn context_choices(&self, project_id: &str) -> Result<ContextChoices> {
        json(self.get(&["projects", project_id, "context"])).await
    }

    pub async fn choose_context(&self, project_id: &str, choices: &ContextChoices) -> Result<()> {
        let put = self.client.put(self.address(&["projects", project_id, "context"]));
        send(self.signed(put).json(choices)).await.map(drop)
    }

    pub async fn open_pull_request(&self, draft: &PullRequestDraft) -> Result<PullRequest> {
        json(self.post(&["remotes", "pull-requests"]).timeout(TRANSFER_TIME).json(draft)).await
    }
}
