//! Asks a model for text, with no agent in between.

use pantheon_protocol::{ErrorCode, Failure};
use serde::Serialize;
use serde_json::{Value, json};

use crate::cache::{self, Kept};
use crate::events::{Events, added_text};
use crate::fault::Fault;
use crate::inside::{Exchange, in_time};
use crate::{Gateway, Provider, Purpose, Tab, admission};

#[derive(Clone, Copy)]
pub struct Question<'a> {
    /// The private prompt.
    pub system: &'a str,
    /// All but the last should be what later questions will begin with: the provider is asked to cache them.
    pub messages: &'a [Message],
    /// It is lowered to what the model can write.
    pub max_tokens: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub role: Role,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    User,
    Assistant,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reply {
    pub text: String,
    /// By the token limit. A reply that ends early in any other way is a failure.
    pub is_cut: bool,
    pub model: String,
    /// The user had asked the same before, and this cost nothing.
    pub is_cached: bool,
}

impl Gateway {
    /// Whether snippet edits come here, and not to claude.
    pub fn answers_edits(&self) -> bool {
        self.shared.settings.answers_edits
    }

    /// Streams the reply to `on_text`. A failure from that, or dropping the future, stops the model.
    pub async fn answer(
        &self,
        tab: &Tab,
        question: Question<'_>,
        mut on_text: impl FnMut(&str) -> Result<(), Failure> + Send,
    ) -> Result<Reply, Failure> {
        let provider = self.provider_of(tab);
        let body = question.body(provider);
        let key = cache::key(provider.purpose, &body);
        if let Some(Kept { text, model }) = self.shared.cache.get(&tab.0, key) {
            on_text(&text)?;
            return Ok(Reply { text, is_cut: false, model, is_cached: true });
        }

        let (text, is_cut) = in_time(tab, self.ask(tab, provider, &body, &mut on_text)).await?;
        let fallback = self.shared.settings.fallback_of(provider).filter(|_| tab.0.is_on_fallback());
        let model = fallback.unwrap_or(&provider.model).to_owned();
        if !is_cut && !text.trim().is_empty() {
            self.shared.cache.put(&tab.0, key, Kept { text: text.clone(), model: model.clone() });
        }
        Ok(Reply { text, is_cut, model, is_cached: false })
    }

    /// Takes the tab's replies out of the cache. Call it when they were of no use, so that trying again asks anew.
    pub fn forget_replies(&self, tab: &Tab) {
        self.shared.cache.forget(&tab.0);
    }

    /// A reply that breaks off is asked for once more, if none of it has been shown.
    async fn ask(
        &self,
        tab: &Tab,
        provider: &Provider,
        body: &str,
        on_text: &mut impl FnMut(&str) -> Result<(), Failure>,
    ) -> Result<(String, bool), Failure> {
        let mut may_repeat = provider.purpose != Purpose::Completion && self.shared.settings.retries > 0;
        loop {
            let request = admission::question(&self.shared.settings, provider, body.to_owned().into());
            let mut exchange = self.call(tab, request).await?;
            if let Some(failure) = exchange.failure().filter(|_| !exchange.status.is_success()) {
                return Err(failure);
            }
            let mut reading = Reading { provider, on_text, text: String::new(), stop_reason: None };
            match reading.follow(&mut exchange).await {
                Ok(is_cut) => return Ok((reading.text, is_cut)),
                Err(failure)
                    if may_repeat && failure.code == ErrorCode::ModelFailed && reading.text.is_empty() =>
                {
                    may_repeat = false;
                }
                Err(failure) => return Err(failure),
            }
        }
    }
}

impl Question<'_> {
    fn body(self, provider: &Provider) -> String {
        let max_tokens = self.max_tokens.min(provider.output_tokens());
        let mut body = json!({"model": provider.model, "max_tokens": max_tokens, "stream": true, "messages": self.turns()});
        if !self.system.trim().is_empty() {
            body["system"] = json!([cached_text(self.system)]);
        }
        body.to_string()
    }

    /// Some servers insist that the roles take turns, so one role's messages in a row are the blocks of one.
    fn turns(self) -> Vec<Value> {
        // The Messages API refuses an empty message.
        let messages: Vec<_> =
            self.messages.iter().filter(|message| !message.text.trim().is_empty()).collect();
        let last_cached = messages.len().checked_sub(2);
        let block =
            |at, text: &str| if Some(at) == last_cached { cached_text(text) } else { plain_text(text) };
        let blocks: Vec<_> =
            messages.iter().enumerate().map(|(at, it)| (it.role, block(at, &it.text))).collect();
        let turn = |blocks: &[(Role, Value)]| json!({"role": blocks[0].0, "content": blocks.iter().map(|(_, block)| block).collect::<Vec<_>>()});
        blocks.chunk_by(|one, next| one.0 == next.0).map(turn).collect()
    }
}

pub fn plain_text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

/// A block up to whose end the provider keeps the request, for later ones that begin alike.
pub fn cached_text(text: &str) -> Value {
    json!({"type": "text", "text": text, "cache_control": {"type": "ephemeral"}})
}

struct Reading<'a, F> {
    provider: &'a Provider,
    on_text: &'a mut F,
    text: String,
    stop_reason: Option<String>,
}

impl<F: FnMut(&str) -> Result<(), Failure>> Reading<'_, F> {
    /// Says whether the token limit cut the reply.
    async fn follow(&mut self, exchange: &mut Exchange) -> Result<bool, Failure> {
        if exchange.is_stream {
            let mut events = Events::default();
            while let Some(chunk) = exchange.chunk().await? {
                self.read_events(&events.read(&chunk))?;
            }
        } else {
            let message = exchange.document().await?;
            let blocks = message["content"].as_array().ok_or_else(|| self.unreadable())?;
            blocks.iter().try_for_each(|block| self.read_text(block))?;
            self.stop_reason = message["stop_reason"].as_str().map(str::to_owned);
        }
        match self.stop_reason.as_deref() {
            Some("end_turn" | "stop_sequence") => Ok(false),
            Some("max_tokens" | "model_context_window_exceeded") => Ok(true),
            Some("refusal") => Err(Failure::new(ErrorCode::UnusableReply, "The model refused the request.")
                .hint("Word it differently and try again.")),
            _ => Err(Failure::new(ErrorCode::ModelFailed, "The model's reply broke off before its end.")
                .hint("Try again.")),
        }
    }

    /// Text that came together is passed on together, since each piece goes through the guards.
    fn read_events(&mut self, events: &[Vec<u8>]) -> Result<(), Failure> {
        let mut together = String::new();
        for data in events {
            if let Some(text) = added_text(data) {
                together.push_str(&text);
            } else {
                self.add(&std::mem::take(&mut together))?;
                self.read_event(&serde_json::from_slice(data).map_err(|_| self.unreadable())?)?;
            }
        }
        self.add(&together)
    }

    fn read_event(&mut self, event: &Value) -> Result<(), Failure> {
        match event["type"].as_str() {
            Some("content_block_start") => self.read_text(&event["content_block"])?,
            Some("content_block_delta") => self.read_text(&event["delta"])?,
            Some("message_delta") if event["delta"]["stop_reason"].is_string() => {
                self.stop_reason = event["delta"]["stop_reason"].as_str().map(str::to_owned);
            }
            Some("error") => return Err(Fault::of_event(self.provider, event).failure),
            _ => {}
        }
        Ok(())
    }

    fn read_text(&mut self, block: &Value) -> Result<(), Failure> {
        self.add(block["text"].as_str().unwrap_or_default())
    }

    fn add(&mut self, text: &str) -> Result<(), Failure> {
        if text.is_empty() {
            return Ok(());
        }
        self.text.push_str(text);
        (self.on_text)(text)
    }

    fn unreadable(&self) -> Failure {
        Fault::of_nonsense(self.provider).failure
    }
}
