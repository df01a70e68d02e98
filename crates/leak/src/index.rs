//! Finds where in a prompt a few letters stand, in any of its readings.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};
use std::ops::Range;

/// The letters that are looked up at once: as many as fit in a `u64`.
pub const SEED: usize = 8;
/// Bounds the work that a repetitive prompt causes.
const PLACES_PER_SEED: usize = 16;

type Places = HashMap<u64, Vec<usize>, BuildHasherDefault<SeedHasher>>;

/// A place counts through six readings of the prompt: forwards and backwards, those two in ROT13, with each
/// word reversed, and with the words in reverse order.
pub struct Index {
    /// The prompt's own letter at each place.
    origins: Vec<usize>,
    /// Each seed with the places of its first letter.
    places: Places,
    seeds: Filter,
    /// Every run of letters that is shorter than a seed.
    fragments: Filter,
}

impl Index {
    /// Zeros part one text from the next.
    pub fn new(letters: &[u8], words: &[Range<usize>]) -> Self {
        let forwards: Vec<usize> = (0..letters.len()).collect();
        let mut turned = forwards.clone();
        words.iter().for_each(|word| turned[word.clone()].reverse());
        let orders = [&forwards, &forwards, &turned];
        let origins: Vec<usize> =
            orders.iter().flat_map(|order| order.iter().chain(order.iter().rev())).copied().collect();
        let in_rot13 = 2 * letters.len()..4 * letters.len();
        let read = |(place, &origin): (usize, &usize)| {
            if in_rot13.contains(&place) { rot13(letters[origin]) } else { letters[origin] }
        };
        let readings = origins.iter().enumerate().map(read);
        let mut places = Places::default();
        let mut fragments = Filter::new(letters.len() * 24);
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
        Self { origins, places, seeds, fragments }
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
    pub fn in_prompt(&self, places: Range<usize>) -> impl Iterator<Item = usize> {
        self.origins[places].iter().copied()
    }
}

/// The keys are the admin's own text, so they need no defence against collisions.
#[derive(Default)]
struct SeedHasher(u64);

impl Hasher for SeedHasher {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u64(u64::from(byte)));
    }

    fn write_u64(&mut self, seed: u64) {
        self.0 = mixed(self.0 ^ seed);
    }

    fn finish(&self) -> u64 {
        self.0 ^ self.0 >> 32
    }
}

fn mixed(key: u64) -> u64 {
    (key ^ key >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15)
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
        let hash = mixed(key);
        let bits = 1 << (hash >> 58) | 1 << (hash >> 52 & 63) | 1 << (hash >> 46 & 63);
        ((hash >> 26) as usize & (self.words.len() - 1), bits)
    }
}
