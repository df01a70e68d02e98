//! Finds secrets in one pass. A search for short anchors says where to look, and a rule reads from there.

mod assignment;
mod formats;
mod key;
mod login;
mod named;
mod value;

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use formats::{FORMATS, Format};
pub(crate) use key::is_private_key;

/// A rule that has read further than this does not start again inside what it read, which keeps the time linear.
const MOST_REREAD: usize = 128;

pub(crate) struct Hit {
    pub kind: &'static str,
    /// What all secrets of the kind begin with.
    pub prefix: &'static str,
    /// One, but for a key of several lines. None holds a line ending.
    pub parts: Vec<Range<usize>>,
    pub verdict: Verdict,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    /// Worth hiding, which is undone.
    Possible,
    /// Worth stopping a push for.
    Certain,
}

#[derive(Clone, Copy)]
enum Rule {
    Format(&'static Format),
    WebToken,
    PrivateKey,
    Url,
    Bearer,
    Assignment,
}

struct Anchors {
    search: AhoCorasick,
    rules: Vec<Rule>,
}

static ANCHORS: LazyLock<Anchors> = LazyLock::new(|| {
    let formats =
        FORMATS.iter().flat_map(|format| format.prefixes.iter().map(move |p| (*p, Rule::Format(format))));
    let (anchors, rules): (Vec<_>, _) = formats
        .chain([("eyJ", Rule::WebToken), ("://", Rule::Url), ("bearer ", Rule::Bearer)])
        .chain(key::ANCHORS.map(|anchor| (anchor, Rule::PrivateKey)))
        .chain(assignment::ANCHORS.map(|anchor| (anchor, Rule::Assignment)))
        .unzip();
    let mut search = AhoCorasick::builder();
    search.ascii_case_insensitive(true).kind(Some(AhoCorasickKind::DFA));
    Anchors { search: search.build(anchors).expect("a few short patterns fit"), rules }
});

/// In order. Hits may overlap; of two that start together, the one of a known format comes first.
pub(crate) fn scan(text: &[u8]) -> Vec<Hit> {
    let Anchors { search, rules } = &*ANCHORS;
    let (mut hits, mut resume) = (Vec::new(), vec![0; rules.len()]);
    for anchor in search.find_overlapping_iter(text) {
        let index = anchor.pattern().as_usize();
        if anchor.start() < resume[index] {
            continue;
        }
        let cursor = &mut Cursor { text, at: anchor.end() };
        hits.extend(match rules[index] {
            Rule::Format(format) => format.read(cursor, anchor.start()),
            Rule::WebToken => formats::web_token(cursor, anchor.start()),
            Rule::PrivateKey => key::read(cursor, anchor.start()),
            Rule::Url => login::url(cursor),
            Rule::Bearer => login::bearer(cursor),
            Rule::Assignment => assignment::read(cursor, anchor.start()),
        });
        if cursor.at > anchor.end() + MOST_REREAD {
            resume[index] = cursor.at;
        }
    }
    hits.sort_by_key(|hit| (hit.span().start, Reverse(hit.prefix.len())));
    hits
}

impl Hit {
    fn new(kind: &'static str, span: Range<usize>, verdict: Verdict) -> Self {
        Self { kind, prefix: "", parts: Vec::from([span]), verdict }
    }

    pub fn span(&self) -> Range<usize> {
        self.parts[0].start..self.parts[self.parts.len() - 1].end
    }

    pub fn value(&self, text: &[u8]) -> Vec<u8> {
        self.parts.iter().flat_map(|part| &text[part.clone()]).copied().collect()
    }
}

impl Verdict {
    fn certain_if(condition: bool) -> Self {
        if condition { Self::Certain } else { Self::Possible }
    }
}

#[derive(Clone, Copy)]
struct Cursor<'a> {
    text: &'a [u8],
    at: usize,
}

impl<'a> Cursor<'a> {
    fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    /// Steps over `expected`, in any case, if that comes next.
    fn eat(&mut self, expected: &str) -> bool {
        let next = self.rest().get(..expected.len());
        let is_next = next.is_some_and(|next| next.eq_ignore_ascii_case(expected.as_bytes()));
        self.at += if is_next { expected.len() } else { 0 };
        is_next
    }

    fn eat_any(&mut self, choices: &[&'static str]) -> Option<&'static str> {
        choices.iter().copied().find(|choice| self.eat(choice))
    }

    fn run(&mut self, belongs: impl Fn(u8) -> bool) -> Range<usize> {
        let start = self.at;
        self.at += self.rest().iter().take_while(|byte| belongs(**byte)).count();
        start..self.at
    }

    fn skip_blanks(&mut self) -> bool {
        !self.run(|byte| matches!(byte, b' ' | b'\t')).is_empty()
    }
}
