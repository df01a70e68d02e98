//! Server-sent events, as both dialects use them: one line of data each.

use std::borrow::Cow;
use std::io::BufRead;

use serde::Deserialize;

/// Finds the data in a stream's bytes, however they are split. Names and comments say nothing more.
#[derive(Default)]
pub(crate) struct Events {
    unfinished_line: Vec<u8>,
}

impl Events {
    pub fn read(&mut self, mut chunk: &[u8]) -> Vec<Vec<u8>> {
        let (mut found, line) = (Vec::new(), &mut self.unfinished_line);
        while chunk.read_until(b'\n', line).is_ok() && line.ends_with(b"\n") {
            found.extend(line.strip_prefix(b"data:").map(|data| data.trim_ascii().to_vec()));
            line.clear();
        }
        found
    }
}

/// The text, if this event of the Messages API adds some. Nearly all do, so they are read without building a tree.
pub(crate) fn added_text(data: &[u8]) -> Option<Cow<'_, str>> {
    #[derive(Deserialize)]
    struct Event<'a> {
        r#type: &'a str,
        #[serde(borrow)]
        delta: Delta<'a>,
    }
    #[derive(Deserialize)]
    struct Delta<'a> {
        #[serde(borrow)]
        text: Cow<'a, str>,
    }
    let event: Event<'_> = serde_json::from_slice(data).ok()?;
    (event.r#type == "content_block_delta").then_some(event.delta.text)
}
