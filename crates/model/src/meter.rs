//! Counts a call's tokens from the reply that passes by.

use std::time::Instant;

use pantheon_store::spending::Tokens;
use serde_json::{Value, json};

use crate::admission::Size;
use crate::events::{Events, added_text};
use crate::openai;

/// For estimates. Code takes more tokens than prose, and this is on the dear side of both.
pub(crate) const BYTES_PER_TOKEN: usize = 3;
/// Thinking is paid for and is not streamed in full, so time is the only sign of it.
const TOKENS_PER_SECOND: u64 = 50;

pub(crate) struct Meter {
    size: Size,
    /// Since when the provider may have been working.
    started: Option<Instant>,
    reported: Tokens,
    /// Whether the provider has given its last word on the count.
    is_final: bool,
    written_bytes: usize,
    has_begun: bool,
    opening_error: Option<Value>,
    events: Events,
}

impl Meter {
    pub fn new(size: Size) -> Self {
        Self {
            size,
            started: None,
            reported: Tokens::default(),
            is_final: false,
            written_bytes: 0,
            has_begun: false,
            opening_error: None,
            events: Events::default(),
        }
    }

    pub fn start(&mut self) {
        self.started = Some(Instant::now());
    }

    /// The provider refused the request or never had it. Only what it reports is charged.
    pub fn no_work_was_done(&mut self) {
        self.started = None;
    }

    /// Takes the next bytes of a stream, split anywhere.
    pub fn read_events(&mut self, chunk: &[u8]) {
        for data in self.events.read(chunk) {
            if let Some(text) = added_text(&data) {
                self.written_bytes += text.len();
                self.has_begun = true;
            } else if let Ok(event) = serde_json::from_slice(&data) {
                self.read_event(event);
            }
        }
    }

    /// Takes a whole reply that was not streamed, or an error.
    pub fn read_document(&mut self, body: &[u8]) {
        let document: Value = serde_json::from_slice(body).unwrap_or_default();
        self.written_bytes = body.len();
        // llama.cpp's own routes have a third way to count.
        let native = json!({"prompt_tokens": document["tokens_evaluated"], "completion_tokens": document["tokens_predicted"]});
        let translated = openai::usage(&document["usage"]).or_else(|| openai::usage(&native));
        let usage = translated.as_ref().filter(|_| document["usage"]["output_tokens"].is_null());
        self.is_final = self.read_usage(usage.unwrap_or(&document["usage"]));
    }

    /// Whether a stream has had its first event.
    pub fn has_begun(&self) -> bool {
        self.has_begun
    }

    pub fn opening_error(&self) -> Option<&Value> {
        self.opening_error.as_ref()
    }

    /// What to charge, if anything. Whatever the provider has not reported is estimated.
    pub fn tokens(&self) -> Option<Tokens> {
        let mut tokens = self.reported;
        let Some(started) = self.started else { return (tokens != Tokens::default()).then_some(tokens) };
        if (tokens.input, tokens.cache_write, tokens.cache_read) == (0, 0, 0) {
            tokens.input = self.size.likely_input;
        }
        if !self.is_final {
            let by_text = self.written_bytes.div_ceil(BYTES_PER_TOKEN) as u64;
            let estimate = by_text.max(started.elapsed().as_secs() * TOKENS_PER_SECOND);
            tokens.output = tokens.output.max(saturated(estimate).min(self.size.most_output));
        }
        Some(tokens)
    }

    fn read_event(&mut self, event: Value) {
        match event["type"].as_str() {
            Some("ping") => return,
            Some("message_start") => drop(self.read_usage(&event["message"]["usage"])),
            Some("message_delta") => self.is_final |= self.read_usage(&event["usage"]),
            Some("content_block_delta") => {
                let texts = ["text", "thinking", "partial_json"].map(|field| event["delta"][field].as_str());
                self.written_bytes += texts.into_iter().flatten().map(str::len).sum::<usize>();
            }
            Some("error") => {
                self.is_final |= self.read_usage(&event["usage"]);
                if !self.has_begun {
                    self.no_work_was_done();
                    self.opening_error = Some(event);
                }
            }
            _ => {}
        }
        self.has_begun = true;
    }

    /// Counts are cumulative, and a later report may leave some out. Says whether this one has the output.
    fn read_usage(&mut self, usage: &Value) -> bool {
        let Tokens { input, cache_write, cache_read, output } = &mut self.reported;
        for (count, field) in [
            (input, "input_tokens"),
            (cache_write, "cache_creation_input_tokens"),
            (cache_read, "cache_read_input_tokens"),
            (output, "output_tokens"),
        ] {
            *count = usage[field].as_u64().map_or(0, saturated).max(*count);
        }
        usage["output_tokens"].is_u64()
    }
}

pub(crate) fn saturated(count: impl TryInto<u32>) -> u32 {
    count.try_into().unwrap_or(u32::MAX)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    const SIZE: Size = Size { likely_input: 300, most_input: 3000, most_output: 1000 };
    const START: &str = "event: message_start\r\ndata: {\"type\":\"message_start\",\"message\":{\"usage\":\
        {\"input_tokens\":5,\"cache_creation_input_tokens\":60,\"cache_read_input_tokens\":700,\"output_tokens\":1}}}\r\n\r\n";
    const TEXT: &str = "data:{\"type\":\"content_block_delta\",\"delta\":{\"text\":\"数据数据\"}}\n\n";
    const END: &str =
        "data: {\"type\":\"message_delta\",\"usage\":{\"input_tokens\":null,\"output_tokens\":2}}\n\n";
    const REPORTED: Tokens = Tokens { input: 5, cache_write: 60, cache_read: 700, output: 2 };

    /// A meter that was started that many seconds ago.
    fn meter(seconds: u64) -> Meter {
        Meter { started: Some(Instant::now() - Duration::from_secs(seconds)), ..Meter::new(SIZE) }
    }

    #[test]
    fn a_stream_is_counted_however_it_is_split() {
        let stream = [START, TEXT, END].concat();
        for length in 1..=stream.len() {
            let mut meter = meter(0);
            stream.as_bytes().chunks(length).for_each(|chunk| meter.read_events(chunk));
            assert_eq!(meter.tokens(), Some(REPORTED), "{length}");
        }
    }

    #[test]
    fn a_cut_stream_is_charged_by_its_text_or_its_time_up_to_its_limit() {
        for (seconds, texts, output) in [(0, 100, 400..=400), (4, 1, 200..=400), (30, 1, 1000..=1000)] {
            let mut meter = meter(seconds);
            meter.read_events([START, &TEXT.repeat(texts)].concat().as_bytes());
            let tokens = meter.tokens().unwrap();
            assert!(output.contains(&tokens.output), "{tokens:?}");
            assert_eq!(Tokens { output: 2, ..tokens }, REPORTED);
        }
    }

    #[test]
    fn a_reply_without_a_count_is_not_free() {
        let mut meter = meter(0);
        meter.read_document(format!("{:900}", "{}").as_bytes());
        assert_eq!(meter.tokens(), Some(Tokens { input: 300, output: 300, ..Tokens::default() }));
    }
}
