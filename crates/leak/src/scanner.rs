//! Reads one text a byte at a time, and knows how much of its end could be the start of a leak.

use crate::Private;
use crate::decoder::Decoder;
use crate::encoding::SYMBOLS;
use crate::letters::{Escapes, Letters};
use crate::marks::Marks;
use crate::rearranged::{ReversedLines, Sieve};
use crate::trails::Trails;
use crate::units::{Base64Words, Numbers};
use crate::window::Window;

/// How many encodings may lie one within the other.
pub const DEPTH: u8 = 2;
/// A few letters that match are no reason to hold up a long table of numbers behind them.
const OPEN_BYTES: usize = 128;
/// Room for a leaking stretch, with tags around each word or a cast before each byte.
const WORDWISE_BYTES: usize = 2048;
/// The characters that one byte can take, as in `0x41, `.
const WIDEST_ENCODING: usize = 6;

/// What the scanners of one text share.
pub struct Findings<'a> {
    pub private: &'a Private,
    pub trails: &'a mut Trails,
    pub marks: &'a mut Marks,
}

#[derive(Default)]
pub struct Scanner {
    depth: u8,
    escapes: Escapes,
    letters: Letters,
    window: Window,
    base64: Decoder,
    hex: Decoder,
    /// Only spaces and invisible characters have come since the last symbol of base64.
    after_symbol: bool,
    /// The offset of a `0` that is a hex digit unless an `x` follows.
    zero: Option<usize>,
    /// Only for the text as it was written.
    wordwise: Option<Box<Wordwise>>,
}

/// The readings that take a text word by word, or line by line.
#[derive(Default)]
struct Wordwise {
    sieve: Sieve,
    lines: ReversedLines,
    numbers: Numbers,
    base64: Base64Words,
}

impl Scanner {
    pub fn new(depth: u8) -> Self {
        let window = Window::new(WIDEST_ENCODING.pow(u32::from(DEPTH - depth)));
        Self { depth, window, wordwise: (depth == DEPTH).then(Box::default), ..Self::default() }
    }

    /// `start` is the offset of the first byte.
    pub fn read(&mut self, bytes: &[u8], start: usize, found: &mut Findings<'_>) {
        for (at, &byte) in (start..).zip(bytes) {
            self.feed(byte, at, found);
        }
    }

    /// Decides what was waiting for the next byte.
    pub fn end(&mut self, at: usize, found: &mut Findings<'_>) {
        self.read(b"\n", at, found);
    }

    /// `at` is an offset in the written text, also for a byte that was decoded from it.
    #[inline(always)]
    pub fn feed(&mut self, byte: u8, at: usize, found: &mut Findings<'_>) {
        // Without its zeros, UTF-16 of ASCII is ASCII.
        if byte == 0 {
            return;
        }
        let (byte, escaped) = self.escapes.read(byte);
        self.letters.feed(byte, escaped, at, |letter, at| {
            self.window.feed(letter, at, found);
            if let Some(wordwise) = &mut self.wordwise {
                wordwise.sieve.add(letter, at);
                wordwise.lines.add(letter, at);
            }
        });
        if let Some(wordwise) = &mut self.wordwise {
            wordwise.feed(byte, at, found);
        }
        if let Some(depth) = self.depth.checked_sub(1) {
            self.decode(byte, at, depth, found);
        }
    }

    /// The offset from which the text could be part of a match. `now` is its length.
    pub fn unsettled_since(&self, private: &Private, now: usize) -> usize {
        let open = [
            self.window.open_since(private, 1),
            self.letters.undecided(),
            self.base64.open_since(),
            self.hex.open_since(),
            self.zero,
        ];
        let oldest = now.saturating_sub(OPEN_BYTES * self.window.scale);
        let open = open.into_iter().flatten().map(|since| since.max(oldest));
        let within = self.base64.scanners().chain(self.hex.scanners());
        let within = within.map(|scanner| scanner.unsettled_since(private, now));
        let wordwise = self.wordwise.as_ref().and_then(|wordwise| wordwise.unsettled_since(private, now));
        let wordwise = wordwise.map(|since| since.max(now.saturating_sub(WORDWISE_BYTES)));
        open.chain(self.window.matching_since).chain(wordwise).chain(within).min().unwrap_or(now)
    }

    #[inline]
    fn decode(&mut self, byte: u8, at: usize, depth: u8, found: &mut Findings<'_>) {
        let private = found.private;
        let is_x = byte | 0x20 == b'x';
        if let Some(at) = self.zero.take().filter(|_| !is_x) {
            self.hex.feed(&private.hex, 0, at, depth, found);
        }
        if let Some((base64, hex)) = SYMBOLS[usize::from(byte)] {
            self.after_symbol = true;
            self.base64.feed(&private.base64, base64, at, depth, found);
            if byte == b'0' {
                self.zero = Some(at);
            } else if !is_x {
                self.hex.feed(&private.hex, hex, at, depth, found);
            }
        } else if self.after_symbol && matches!(byte, b'+' | b'-' | b'/' | b'_') {
            // Anywhere else these are comment markers, or join strings.
            let symbol = if matches!(byte, b'+' | b'-') { 62 } else { 63 };
            self.base64.feed(&private.base64, symbol, at, depth, found);
        } else {
            self.after_symbol &= byte == b' ' || !byte.is_ascii();
        }
    }
}

impl Wordwise {
    #[inline(always)]
    fn feed(&mut self, byte: u8, at: usize, found: &mut Findings<'_>) {
        if byte.is_ascii() && !byte.is_ascii_alphabetic() {
            self.sieve.end_word(found);
            if matches!(byte, b'\n' | b'\r') {
                self.lines.end_line(found);
            }
        }
        self.numbers.feed(byte, at, found);
        self.base64.feed(byte, at, found);
    }

    fn unsettled_since(&self, private: &Private, now: usize) -> Option<usize> {
        let readings = [
            self.sieve.unsettled_since(private),
            self.lines.unsettled_since(private),
            self.numbers.unsettled_since(private, now),
            self.base64.unsettled_since(private, now),
        ];
        readings.into_iter().flatten().min()
    }
}
