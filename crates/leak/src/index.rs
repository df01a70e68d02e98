//! Finds where in a prompt a few letters stand, read forwards, backwards or in ROT13.

use std::collections::HashMap;
use std::ops::Range;

/// The letters that are looked up at once: as many as fit in a `u64`.
pub const SEED: usize = 8;
/// Bounds the work that a repetitive prompt causes.
const PLACES_PER_SEED: usize = 16;

/// A place counts through four readings of the prompt, one after the other.
pub struct Index {
    letters: usize,
    /// Each seed with the places of its first letter.
    places: HashMap<u64, Vec<usize>>,
    seeds: Filter,
    /// Every run of letters that is shorter than a seed.
    fragments: Filter,
}

impl Index {
    /// Zeros part one text from the next.
    pub fn new(letters: &[u8]) -> Self {
        let forwards = letters.iter().copied();
        let both_ways = forwards.clone().chain(forwards.rev());
        let readings = both_ways.clone().chain(both_ways.map(rot13));
        let mut places: HashMap<u64, Vec<usize>> = HashMap::new();
        let mut fragments = Filter::new(letters.len() * 16);
        let (mut window, mut filled) = (0, 0);
        for (place, letter) in readings.enumerate() {
            window = window << 8 | u64::from(letter);
            filled = if letter == 0 { 0 } else { filled + 1 };
            (1..=filled.min(SEED - 1)).for_each(|count| fragments.insert(last(window, count)));
            if filled >= SEED {
                let known = places.entry(window).or_default();
                known.extend((known.len() < PLACES_PER_SEED).then_some(place + 1 - SEED));
            }
        }
        let mut seeds = Filter::new(places.len());
        places.keys().for_each(|&seed| seeds.insert(seed));
        Self { letters: letters.len(), places, seeds, fragments }
    }

    /// Quick, and seldom wrong when it says yes.
    #[inline]
    pub fn may_hold(&self, seed: u64) -> bool {
        self.seeds.may_hold(seed)
    }

    /// The last first, so that a word which the prompt has twice in a row does not extend its own match.
    pub fn places(&self, seed: u64) -> impl Iterator<Item = usize> {
        self.places.get(&seed).into_iter().flatten().rev().copied()
    }

    /// How many of the window's last letters could be the start of a seed.
    pub fn open_letters(&self, window: u64) -> usize {
        (1..SEED).take_while(|&count| self.fragments.may_hold(last(window, count))).count()
    }

    /// The prompt's own letters at these places of one reading.
    pub fn in_prompt(&self, places: Range<usize>) -> Range<usize> {
        let (reading, start) = (places.start / self.letters, places.start % self.letters);
        let end = start + places.len();
        if reading.is_multiple_of(2) { start..end } else { self.letters - end..self.letters - start }
    }
}

fn last(window: u64, count: usize) -> u64 {
    window & ((1 << (8 * count)) - 1)
}

fn rot13(letter: u8) -> u8 {
    if letter.is_ascii_lowercase() { b'a' + (letter - b'a' + 13) % 26 } else { letter }
}

/// A Bloom filter that keeps a key's bits in one word, so that a look-up is one read.
struct Filter {
    words: Vec<u64>,
}

impl Filter {
    fn new(keys: usize) -> Self {
        Self { words: vec![0; (keys / 4).next_power_of_two()] }
    }

    fn insert(&mut self, key: u64) {
        let (word, bits) = self.slot(key);
        self.words[word] |= bits;
    }

    #[inline]
    fn may_hold(&self, key: u64) -> bool {
        let (word, bits) = self.slot(key);
        self.words[word] & bits == bits
    }

    #[inline]
    fn slot(&self, key: u64) -> (usize, u64) {
        let hash = (key ^ key >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let bits = 1 << (hash >> 58) | 1 << (hash >> 52 & 63) | 1 << (hash >> 46 & 63);
        ((hash >> 26) as usize & (self.words.len() - 1), bits)
    }
}
