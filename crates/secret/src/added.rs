//! The secrets that a change adds. A finding stops a push, so only what is certain counts.

use std::borrow::Cow;
use std::collections::HashSet;

use sha2::{Digest, Sha256};

use crate::scan::{Hit, Verdict, scan};
use crate::spans::{SOUGHT_BYTES, search};
use crate::utf16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// From 1. In a file's name, 0.
    pub line: usize,
    /// Such as "GitHub token".
    pub kind: &'static str,
    /// The format's public prefix, if it has one, and stars.
    pub masked: String,
    /// The value's SHA-256, in hex.
    pub fingerprint: String,
}

/// The secrets that a change of several texts adds, each with the place of its text.
pub struct Added<Place> {
    found: Vec<(Place, Vec<u8>, Finding)>,
}

/// Secrets in `after` whose value is not in `before`, each at its first line.
pub fn added(before: &[u8], after: &[u8]) -> Vec<Finding> {
    Added::between((), before, after).findings().map(|((), finding)| finding).collect()
}

impl<Place> Default for Added<Place> {
    fn default() -> Self {
        Self { found: Vec::new() }
    }
}

impl<Place: Clone> Added<Place> {
    pub fn between(place: Place, before: &[u8], after: &[u8]) -> Self {
        let found = readings(after).flat_map(|text| findings(&text));
        let mut added =
            Self { found: found.map(|(value, finding)| (place.clone(), value, finding)).collect() };
        added.forget(before);
        added
    }

    pub fn append(&mut self, other: Self) {
        self.found.extend(other.found);
    }

    pub fn is_empty(&self) -> bool {
        self.found.is_empty()
    }

    /// Drops the values that an old text has.
    pub fn forget(&mut self, old: &[u8]) {
        for text in readings(old) {
            if self.is_empty() {
                break;
            }
            // A key's lines are joined in its value, so a plain search would miss it.
            let known: HashSet<_> = scan(&text).iter().map(|hit| hit.value(&text)).collect();
            self.found.retain(|(_, value, _)| !known.contains(value));
            let values = self.found.iter().map(|(_, value, _)| value.as_slice());
            if let Some(values) = search(values.filter(|value| value.len() <= SOUGHT_BYTES)) {
                let present: HashSet<_> =
                    values.find_iter(&*text).map(|place| &text[place.range()]).collect();
                self.found.retain(|(_, value, _)| !present.contains(value.as_slice()));
            }
        }
    }

    pub fn findings(self) -> impl Iterator<Item = (Place, Finding)> {
        self.found.into_iter().map(|(place, _, finding)| (place, finding))
    }
}

/// A file that only begins like UTF-16 is still read as bytes.
fn readings(bytes: &[u8]) -> impl Iterator<Item = Cow<'_, [u8]>> {
    let decoded = utf16::decode(bytes).map(|text| Cow::Owned(text.into_bytes()));
    decoded.into_iter().chain([Cow::Borrowed(bytes)])
}

fn findings(text: &[u8]) -> Vec<(Vec<u8>, Finding)> {
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    let (mut line, mut counted, mut covered) = (1, 0, 0);
    for hit in scan(text) {
        let span = hit.span();
        if hit.verdict != Verdict::Certain || span.start < covered {
            continue;
        }
        line += text[counted..span.start].iter().filter(|byte| **byte == b'\n').count();
        (counted, covered) = (span.start, span.end);
        let value = hit.value(text);
        if seen.insert(value.clone()) {
            let finding = describe(&hit, &value, line);
            found.push((value, finding));
        }
    }
    found
}

fn describe(hit: &Hit, value: &[u8], line: usize) -> Finding {
    Finding {
        line,
        kind: hit.kind,
        masked: format!("{}********", hit.prefix),
        fingerprint: hex::encode(Sha256::digest(value)),
    }
}
