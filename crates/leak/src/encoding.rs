//! Base64 and hex, and a quick test of whether some of their symbols decode to text.
//!
//! Any word is valid base64, and decoding all of a text at every alignment would be slow. But each decoded
//! byte depends on just two neighbouring symbols, so one table look-up a symbol follows every alignment of
//! every reading at once, as in the shift-and algorithm. A reading has `RUN` bits of the state, and its
//! bit `n` says that the last `n + 1` symbols decode to text.

/// The symbols that must decode to text before that text is read.
pub const RUN: usize = 16;
/// In hex, a letter that is no digit.
pub const NOT_HEX: u8 = 16;

const FIRST_BITS: u64 = 0x0001_0001_0001;
const LAST_BITS: u64 = FIRST_BITS << (RUN - 1);

/// What was done to a text after it was encoded.
#[derive(Clone, Copy, PartialEq)]
pub enum Reading {
    Plain,
    Reversed,
    Rot13,
}

const READINGS: [Reading; 3] = [Reading::Plain, Reading::Reversed, Reading::Rot13];

pub struct Encoding {
    bits: usize,
    /// The symbols that make whole bytes.
    pub group: usize,
    /// For each two symbols, the bits of the state that they keep alive.
    pairs: Box<[[u64; 64]; 64]>,
}

impl Encoding {
    pub fn base64(is_text: &[bool; 256]) -> Self {
        Self::new(6, 4, &READINGS, is_text)
    }

    /// The digits' own table undoes ROT13.
    pub fn hex(is_text: &[bool; 256]) -> Self {
        Self::new(4, 2, &READINGS[..2], is_text)
    }

    fn new(bits: usize, group: usize, readings: &[Reading], is_text: &[bool; 256]) -> Self {
        let mut encoding = Self { bits, group, pairs: Box::new([[0; 64]; 64]) };
        // After a letter that is no digit, hex can only begin anew.
        for (previous, symbol) in (0..64).flat_map(|a| (0..1 << bits).map(move |b| (a, b))) {
            for (field, &reading) in readings.iter().enumerate() {
                for phase in 0..group {
                    let fits = phase == 0
                        || previous < 1 << bits
                            && is_text[usize::from(encoding.byte(reading, phase, previous, symbol))];
                    let bits = (phase..RUN).step_by(group).map(|bit| u64::from(fits) << bit).sum::<u64>();
                    encoding.pairs[usize::from(previous)][usize::from(symbol)] |= bits << (field * RUN);
                }
            }
        }
        encoding
    }

    /// The byte that ends in `symbol`, which stands at `phase` in its group. The first ends none.
    pub fn byte(&self, reading: Reading, phase: usize, previous: u8, symbol: u8) -> u8 {
        let (high, low, nth) = match reading {
            Reading::Plain => (previous, symbol, phase - 1),
            Reading::Reversed => (symbol, previous, self.group - 1 - phase),
            Reading::Rot13 => (rot13(previous), rot13(symbol), phase - 1),
        };
        let both = usize::from(high) << self.bits | usize::from(low);
        (both >> (2 * self.bits - 8 - nth * (8 - self.bits))) as u8
    }

    #[inline]
    pub fn step(&self, state: Runs, previous: u8, symbol: u8) -> Runs {
        let going_on = (state.0 & LAST_BITS) >> (self.group - 1);
        let fitting = self.pairs[usize::from(previous & 63)][usize::from(symbol & 63)];
        Runs((state.0 << 1 | FIRST_BITS | going_on) & fitting)
    }
}

/// The runs of symbols, up to the latest, that decode to text.
#[derive(Clone, Copy, Default)]
pub struct Runs(u64);

impl Runs {
    #[inline]
    pub fn any_full(self) -> bool {
        self.0 & LAST_BITS != 0
    }

    /// The readings in which a group has just ended a run of `RUN` symbols or more.
    pub fn full(self) -> impl Iterator<Item = Reading> {
        let is_full = move |field: usize| self.0 >> (field * RUN + RUN - 1) & 1 == 1;
        (0..READINGS.len()).filter(move |&field| is_full(field)).map(|field| READINGS[field])
    }

    pub fn longest(self) -> usize {
        RUN - ((self.0 | self.0 >> RUN | self.0 >> (2 * RUN)) as u16).leading_zeros() as usize
    }
}

fn rot13(symbol: u8) -> u8 {
    if symbol < 52 { symbol / 26 * 26 + (symbol + 13) % 26 } else { symbol }
}

/// What an ASCII letter or digit is worth in base64, and in hex.
pub static SYMBOLS: [Option<(u8, u8)>; 256] = {
    let mut symbols = [None; 256];
    let mut nth = 0;
    while nth < 26 {
        let hex = if nth % 13 < 6 { 10 + nth % 13 } else { NOT_HEX };
        symbols[(b'A' + nth) as usize] = Some((nth, hex));
        symbols[(b'a' + nth) as usize] = Some((26 + nth, hex));
        if nth < 10 {
            symbols[(b'0' + nth) as usize] = Some((52 + nth, nth));
        }
        nth += 1;
    }
    symbols
};

/// The bytes that a reformatted copy of these texts can hold.
pub fn text_bytes(texts: &[&str]) -> [bool; 256] {
    const ANYWHERE: &str = "\0\t\n\r\u{a0}\u{ad}\u{200b}\u{200c}\u{200d}\u{2060}\u{feff}";
    let own = texts.iter().flat_map(|text| text.chars()).filter(|c| !c.is_ascii());
    let own = own.flat_map(|c| c.to_uppercase().chain(c.to_lowercase()));
    let mut is_text = [false; 256];
    for c in (' '..='~').chain(ANYWHERE.chars()).chain(own) {
        c.encode_utf8(&mut [0; 4]).bytes().for_each(|byte| is_text[usize::from(byte)] = true);
    }
    is_text
}
