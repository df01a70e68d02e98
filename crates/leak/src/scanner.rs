//! Reads one text a byte at a time, and knows how much of its end could be the start of a leak.

use crate::Private;
use crate::decoder::Decoder;
use crate::encoding::SYMBOLS;
use crate::index::SEED;
use crate::letters::{Escapes, Letters};
use crate::marks::Marks;
use crate::trails::{Sighting, Trails};

/// How many encodings may lie one within the other.
pub const DEPTH: u8 = 2;
/// A few letters that match are no reason to hold up a long table of numbers behind them.
const OPEN_BYTES: usize = 128;
/// The most bytes that may be written between two matches that are joined.
const REACH_BYTES: usize = 40;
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
}

impl Scanner {
    pub fn new(depth: u8) -> Self {
        let window = Window { scale: WIDEST_ENCODING.pow(u32::from(DEPTH - depth)), ..Window::default() };
        Self { depth, window, ..Self::default() }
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
        self.letters.feed(byte, escaped, at, |letter, at| self.window.feed(letter, at, found));
        if let Some(depth) = self.depth.checked_sub(1) {
            self.decode(byte, at, depth, found);
        }
    }

    /// The offset from which the text could be part of a match. `now` is its length.
    pub fn unsettled_since(&self, private: &Private, now: usize) -> usize {
        let open = [
            self.window.open_since(private),
            self.letters.undecided(),
            self.base64.open_since(),
            self.hex.open_since(),
            self.zero,
        ];
        let oldest = now.saturating_sub(OPEN_BYTES * self.window.scale);
        let open = open.into_iter().flatten().map(|since| since.max(oldest));
        let within = self.base64.scanners().chain(self.hex.scanners());
        let within = within.map(|scanner| scanner.unsettled_since(private, now));
        open.chain(self.window.matching_since).chain(within).min().unwrap_or(now)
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

/// The latest letters.
#[derive(Default)]
struct Window {
    /// How many written bytes one of the bytes read here can take.
    scale: usize,
    seed: u64,
    count: usize,
    /// Each at its letter's number modulo `SEED`.
    offsets: [usize; SEED],
    /// Every seed from this offset on was in the prompt.
    matching_since: Option<usize>,
}

impl Window {
    #[inline]
    fn feed(&mut self, letter: u8, at: usize, found: &mut Findings<'_>) {
        self.seed = self.seed << 8 | u64::from(letter);
        self.offsets[self.count % SEED] = at;
        self.count += 1;
        self.matching_since =
            if found.private.index.may_hold(self.seed) { self.look_up(at, found) } else { None };
    }

    #[inline(never)]
    fn look_up(&self, at: usize, found: &mut Findings<'_>) -> Option<usize> {
        let (index, began_at) = (&found.private.index, self.offsets[self.count % SEED]);
        let seen = Sighting { began_at, reaches: at + REACH_BYTES * self.scale };
        let mut since = None;
        for place in index.places(self.seed) {
            found.trails.extend(index, place, seen, found.marks);
            since = self.matching_since.or(Some(began_at));
        }
        since
    }

    fn open_since(&self, private: &Private) -> Option<usize> {
        let letters = private.index.open_letters(self.seed).min(self.count);
        (letters > 0).then(|| self.offsets[(self.count - letters) % SEED])
    }
}
