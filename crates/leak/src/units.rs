//! Decodes text that is encoded a little at a time: a number for each byte, or base64 for each word.

use std::mem;

use crate::Private;
use crate::encoding::SYMBOLS;
use crate::scanner::{Findings, Scanner};

/// The most bytes from the start of one unit to the start of the next.
const STRIDE: usize = 64;
/// Ordinary text has a few units in a row by chance.
const CHANCE_UNITS: usize = 3;
const NUMBER_BYTES: usize = 16;
/// A longer word is found by the decoder of runs.
const WORD_SYMBOLS: usize = 48;

/// What the units of one kind decode to.
struct Decoded {
    scanner: Scanner,
    in_a_row: usize,
    last_at: usize,
}

impl Default for Decoded {
    fn default() -> Self {
        Self { scanner: Scanner::new(0), in_a_row: 0, last_at: 0 }
    }
}

impl Decoded {
    #[inline(never)]
    fn feed(&mut self, bytes: &[u8], at: usize, found: &mut Findings<'_>) {
        self.in_a_row = if at <= self.last_at + STRIDE { self.in_a_row + 1 } else { 1 };
        self.last_at = at;
        bytes.iter().for_each(|&byte| self.scanner.feed(byte, at, found));
    }

    fn unsettled_since(&self, private: &Private, now: usize) -> Option<usize> {
        let goes_on = self.in_a_row > CHANCE_UNITS && now <= self.last_at + STRIDE;
        goes_on.then(|| self.scanner.unsettled_since(private, now))
    }
}

/// Byte arrays as languages write them. Casts and other words between the numbers are passed over.
#[derive(Default)]
pub struct Numbers {
    token: [u8; NUMBER_BYTES],
    length: usize,
    /// The last two bytes that are in no token. A token leaves a zero.
    before: [u8; 2],
    decoded: Decoded,
}

impl Numbers {
    #[inline(always)]
    pub fn feed(&mut self, byte: u8, at: usize, found: &mut Findings<'_>) {
        if SYMBOLS[usize::from(byte)].is_some() {
            self.token[self.length % NUMBER_BYTES] = byte | 0x20;
            self.length += 1;
            return;
        }
        let length = mem::take(&mut self.length);
        if (1..=NUMBER_BYTES).contains(&length) && matches!(self.token[0], b'0'..=b'9' | b'x' | b'h') {
            self.decode(length, at - length.min(at), found);
        }
        self.before = [if length > 0 { 0 } else { self.before[1] }, byte];
    }

    pub fn unsettled_since(&self, private: &Private, now: usize) -> Option<usize> {
        self.decoded.unsettled_since(private, now)
    }

    #[inline(never)]
    fn decode(&mut self, length: usize, at: usize, found: &mut Findings<'_>) {
        let Some(value) = value(self.before, &self.token[..length]) else { return };
        match (u8::try_from(value), char::from_u32(value)) {
            (Ok(byte), _) => self.decoded.feed(&[byte], at, found),
            (_, Some(character)) => {
                self.decoded.feed(character.encode_utf8(&mut [0; 4]).as_bytes(), at, found)
            }
            _ => {}
        }
    }
}

/// A type's suffix, as in `0x59u8`, is left unread.
fn value(before: [u8; 2], token: &[u8]) -> Option<u32> {
    let (radix, digits) = match (before[1], token) {
        (_, [b'0', b'x', digits @ ..] | [digits @ .., b'h'])
        | (b'\\' | b'#', [b'x', digits @ ..])
        | (b'&' | b'\'', [b'h', digits @ ..])
        | (b'$', digits) => (16, digits),
        (_, [b'0', b'b', digits @ ..]) => (2, digits),
        _ if token.len() == 8 && token.iter().all(|digit| matches!(digit, b'0' | b'1')) => (2, token),
        (_, [b'0', b'o', digits @ ..]) | (b'\\', digits) | (_, digits @ [b'0', _, _, _]) => (8, digits),
        _ => (10, token),
    };
    let mut digits = digits.iter().map_while(|&digit| char::from(digit).to_digit(radix));
    let first = digits.next()?;
    let value = digits.try_fold(first, |value, digit| value.checked_mul(radix)?.checked_add(digit))?;
    // Java's bytes are signed. Directly after a number, a dash only parts it from the next.
    let is_negative = before[1] == b'-' && before[0] != 0 && value <= 128;
    Some(if is_negative { 256 - value } else { value })
}

/// Words that are each in base64, with or without padding.
pub struct Base64Words {
    symbols: [u8; WORD_SYMBOLS],
    length: usize,
    decoded: Decoded,
}

impl Default for Base64Words {
    fn default() -> Self {
        Self { symbols: [0; WORD_SYMBOLS], length: 0, decoded: Decoded::default() }
    }
}

impl Base64Words {
    #[inline(always)]
    pub fn feed(&mut self, byte: u8, at: usize, found: &mut Findings<'_>) {
        let symbol = match (SYMBOLS[usize::from(byte)], byte) {
            (Some((symbol, _)), _) => symbol,
            (_, b'+' | b'-') if self.length > 0 => 62,
            (_, b'/' | b'_') if self.length > 0 => 63,
            _ => return self.end_word(at, found),
        };
        if let Some(slot) = self.symbols.get_mut(self.length) {
            *slot = symbol;
        }
        self.length += 1;
    }

    pub fn unsettled_since(&self, private: &Private, now: usize) -> Option<usize> {
        self.decoded.unsettled_since(private, now)
    }

    #[inline]
    fn end_word(&mut self, at: usize, found: &mut Findings<'_>) {
        let length = mem::take(&mut self.length);
        let [first, second, third, fourth, ..] = self.symbols;
        let is_text = |byte: u8| found.private.is_text[usize::from(byte)];
        // Without a branch for each test, since most words fail one and nobody can predict which.
        let may_be_text = (2..=WORD_SYMBOLS).contains(&length)
            & is_text(first << 2 | second >> 4)
            & ((length < 3) | is_text(second << 4 | third >> 2))
            & ((length < 4) | is_text(third << 6 | fourth));
        if may_be_text {
            self.decode(length, at, found);
        }
    }

    #[inline(never)]
    fn decode(&mut self, length: usize, at: usize, found: &mut Findings<'_>) {
        let symbols = &self.symbols[..length];
        let (mut bytes, mut count) = ([0; WORD_SYMBOLS], 0);
        let (mut pending, mut bits) = (0_u32, 0);
        for &symbol in symbols {
            (pending, bits) = (pending << 6 | u32::from(symbol), bits + 6);
            if bits >= 8 {
                bits -= 8;
                bytes[count] = (pending >> bits) as u8;
                if !found.private.is_text[usize::from(bytes[count])] {
                    return;
                }
                count += 1;
            }
        }
        // An encoder fills the last symbol with zeros.
        if bits < 6 && pending & ((1 << bits) - 1) == 0 {
            bytes[count] = b' ';
            self.decoded.feed(&bytes[..=count], at.saturating_sub(symbols.len()), found);
        }
    }
}
