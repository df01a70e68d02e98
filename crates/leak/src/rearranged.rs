//! Reads a text without its filler words, and with its lines in reverse order.

use std::mem;

use crate::Private;
use crate::scanner::Findings;
use crate::window::Window;

/// A longer word or line is a piece by itself.
const MOST_LETTERS: usize = 32;
/// The most words from one filler to the next.
const PERIOD: usize = 12;
/// How often a word must have come back to be a filler.
const RETURNS: u32 = 2;
const SLOTS: usize = 256;
/// Fewer letters open a seed too often to hold up a stream for.
const OPEN_LETTERS: usize = 6;
/// These readings skip text, so their matches lie further apart.
const SCALE: usize = 2;

/// The letters of a word or a line that has not ended.
#[derive(Default)]
struct Pending {
    letters: [u8; MOST_LETTERS],
    count: usize,
    began_at: usize,
}

impl Pending {
    #[inline(always)]
    fn add(&mut self, letter: u8, at: usize) {
        self.began_at = if self.count == 0 { at } else { self.began_at };
        self.letters[self.count % MOST_LETTERS] = letter;
        self.count += 1;
    }
}

/// Drops the words that keep coming back, such as the `li` of `<li>word</li>`.
pub struct Sieve {
    word: Pending,
    hash: u32,
    words: usize,
    /// Each at its hash modulo `SLOTS`.
    recent: [Seen; SLOTS],
    /// The number of the word from which no filler is near, and the text needs no second reading.
    idle_from: usize,
    window: Window,
}

#[derive(Clone, Copy, Default)]
struct Seen {
    hash: u32,
    returns: u32,
    as_word: usize,
}

impl Default for Sieve {
    fn default() -> Self {
        let (word, recent) = (Pending::default(), [Seen::default(); SLOTS]);
        Self { word, hash: 0, words: 0, recent, idle_from: 0, window: Window::new(SCALE) }
    }
}

impl Sieve {
    #[inline(always)]
    pub fn add(&mut self, letter: u8, at: usize) {
        self.word.add(letter, at);
        self.hash = (self.hash ^ u32::from(letter)).wrapping_mul(0x9e37_79b1);
    }

    #[inline]
    pub fn end_word(&mut self, found: &mut Findings<'_>) {
        if self.word.count == 0 {
            return;
        }
        let (hash, count) = (mem::take(&mut self.hash), mem::take(&mut self.word.count));
        self.words += 1;
        let seen = &mut self.recent[(hash >> 24) as usize % SLOTS];
        let is_back = seen.hash == hash && self.words <= seen.as_word + PERIOD;
        *seen = Seen {
            hash,
            returns: if is_back { RETURNS.min(seen.returns + 1) } else { 0 },
            as_word: self.words,
        };
        if seen.returns == RETURNS {
            if self.words > self.idle_from {
                self.window = Window::new(SCALE);
            }
            self.idle_from = self.words + PERIOD;
        } else if self.words < self.idle_from {
            for &letter in self.word.letters.get(..count).unwrap_or_default() {
                self.window.feed(letter, self.word.began_at, found);
            }
        }
    }

    pub fn unsettled_since(&self, private: &Private) -> Option<usize> {
        (self.words < self.idle_from).then(|| unsettled_since(&self.window, private))?
    }
}

/// Reads each short line backwards, which makes a reversed text of lines in reverse order.
pub struct ReversedLines {
    line: Pending,
    window: Window,
}

impl Default for ReversedLines {
    fn default() -> Self {
        Self { line: Pending::default(), window: Window::new(SCALE) }
    }
}

impl ReversedLines {
    #[inline(always)]
    pub fn add(&mut self, letter: u8, at: usize) {
        self.line.add(letter, at);
    }

    pub fn end_line(&mut self, found: &mut Findings<'_>) {
        match self.line.letters.get(..mem::take(&mut self.line.count)) {
            Some(letters) => {
                letters.iter().rev().for_each(|&letter| self.window.feed(letter, self.line.began_at, found))
            }
            None => self.window = Window::new(SCALE),
        }
    }

    pub fn unsettled_since(&self, private: &Private) -> Option<usize> {
        (self.line.count <= MOST_LETTERS).then(|| unsettled_since(&self.window, private))?
    }
}

fn unsettled_since(window: &Window, private: &Private) -> Option<usize> {
    window.matching_since.or_else(|| window.open_since(private, OPEN_LETTERS))
}
