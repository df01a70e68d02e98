//! Swaps secrets for placeholders, and back.

use std::collections::HashMap;
use std::ops::Range;

use sha2::{Digest, Sha256};

use crate::placeholder::{self, DIGITS, PREFIX, look_alikes};
use crate::spans::{self, into_text, merged, replace};
use crate::utf16;

/// The secrets of one file or one edit.
#[derive(Clone)]
pub struct Vault {
    key: [u8; 32],
    /// By placeholder.
    values: HashMap<Vec<u8>, Vec<u8>>,
}

/// Restores a text that arrives in pieces.
pub struct Restorer {
    vault: Vault,
    held: String,
}

impl Vault {
    /// With the same key, a value always gets the same placeholder.
    pub fn new(key: &[u8; 32]) -> Self {
        Self { key: *key, values: HashMap::new() }
    }

    pub fn hide(&mut self, text: &str) -> String {
        into_text(self.hide_plain(text.as_bytes()))
    }

    /// For a text in consecutive parts. A secret that a border cuts gets a placeholder on each side.
    pub fn hide_parts<const N: usize>(&mut self, parts: [&str; N]) -> [String; N] {
        let whole = parts.concat();
        let spans = self.spans(whole.as_bytes());
        for span in &spans {
            self.store(&whole.as_bytes()[span.clone()]);
        }
        let mut end = 0;
        parts.map(|part| {
            let (text, start) = (part.as_bytes(), end);
            end += text.len();
            let inside = spans.iter().map(|span| span.start.max(start)..span.end.min(end));
            let inside =
                inside.filter(|span| !span.is_empty()).map(|span| span.start - start..span.end - start);
            into_text(replace(text, inside.map(|span| (span.clone(), self.store(&text[span])))))
        })
    }

    /// For a file in any encoding. UTF-16 stays UTF-16.
    pub fn hide_bytes(&mut self, contents: &[u8]) -> Vec<u8> {
        // A broken character cuts UTF-16 into stretches, and a secret may be in an earlier one than its name.
        if let Some(text) = utf16::decode(contents) {
            let mut whole = self.clone();
            if whole.hide(&text) == text {
                return self.hide_plain(contents);
            }
            *self = whole;
        }
        let contents = utf16::rewrite(contents, |text| self.hide(text));
        self.hide_plain(&contents)
    }

    pub fn restore(&self, text: &str) -> String {
        into_text(self.restore_plain(text.as_bytes()))
    }

    pub fn restore_bytes(&self, contents: &[u8]) -> Vec<u8> {
        utf16::rewrite(&self.restore_plain(contents), |text| self.restore(text)).into_owned()
    }

    /// The most bytes that restoring would give. A long secret's placeholder, repeated, could fill the memory.
    pub fn restored_size(&self, contents: &[u8]) -> usize {
        let growth = |text: &[u8]| self.own(text).map(|(_, value)| value.len()).sum::<usize>();
        contents.len()
            + growth(contents)
            + utf16::decode(contents).map_or(0, |text| 2 * growth(text.as_bytes()))
    }

    /// The line of a placeholder that this vault did not make: another file's, or an invented or damaged one.
    pub fn stray(&self, text: &[u8]) -> Option<usize> {
        let line_in = |text: &[u8]| {
            let span = look_alikes(text).find(|span| !self.values.contains_key(&text[span.clone()]))?;
            Some(1 + text[..span.start].iter().filter(|byte| **byte == b'\n').count())
        };
        line_in(text).or_else(|| line_in(utf16::decode(text)?.as_bytes()))
    }

    /// Takes on another file's secrets, to restore them too.
    pub fn adopt(&mut self, other: &Self) {
        for (placeholder, value) in &other.values {
            self.values.entry(placeholder.clone()).or_insert_with(|| value.clone());
        }
    }

    pub fn restorer(&self) -> Restorer {
        Restorer { vault: self.clone(), held: String::new() }
    }

    fn hide_plain(&mut self, text: &[u8]) -> Vec<u8> {
        replace(text, self.spans(text).into_iter().map(|span| (span.clone(), self.store(&text[span]))))
    }

    fn spans(&self, text: &[u8]) -> Vec<Range<usize>> {
        let mut spans = spans::secrets(text, self.values.values().map(Vec::as_slice));
        // What only looks like a placeholder is hidden too, so every placeholder in the result is this vault's.
        spans.extend(look_alikes(text));
        merged(spans)
    }

    fn store(&mut self, value: &[u8]) -> Vec<u8> {
        // Too little of the digest is shown to extend it, so a key in front is enough.
        let mut digest = Sha256::new().chain_update(self.key).chain_update(value).finalize();
        loop {
            let placeholder = format!("{PREFIX}{}", hex::encode(&digest[..DIGITS / 2])).into_bytes();
            if self.values.entry(placeholder.clone()).or_insert_with(|| value.to_vec()) == value {
                return placeholder;
            }
            digest = Sha256::digest(digest);
        }
    }

    fn restore_plain(&self, text: &[u8]) -> Vec<u8> {
        replace(text, self.own(text))
    }

    /// This vault's placeholders in a text, with their values.
    fn own<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = (Range<usize>, &'a Vec<u8>)> {
        look_alikes(text).filter_map(|span| Some((span.clone(), self.values.get(&text[span])?)))
    }
}

impl Restorer {
    /// Holds back only what may begin a placeholder.
    pub fn push(&mut self, piece: &str) -> String {
        if self.vault.values.is_empty() {
            return piece.to_owned();
        }
        self.held.push_str(piece);
        let unfinished = self.held.split_off(self.held.len() - placeholder::unfinished(&self.held));
        self.vault.restore(&std::mem::replace(&mut self.held, unfinished))
    }

    pub fn flush(&mut self) -> String {
        std::mem::take(&mut self.held)
    }
}
