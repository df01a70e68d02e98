//! Looks up the latest letters of a text in the prompt.

use crate::Private;
use crate::index::SEED;
use crate::scanner::Findings;
use crate::trails::Sighting;

/// The most bytes that may be written between two matches that are joined.
const REACH_BYTES: usize = 40;

#[derive(Default)]
pub struct Window {
    /// How many written bytes one of the bytes read here can take.
    pub scale: usize,
    seed: u64,
    count: usize,
    /// Each at its letter's number modulo `SEED`.
    offsets: [usize; SEED],
    /// Every seed from this offset on was in the prompt.
    pub matching_since: Option<usize>,
}

impl Window {
    pub fn new(scale: usize) -> Self {
        Self { scale, ..Self::default() }
    }

    #[inline]
    pub fn feed(&mut self, letter: u8, at: usize, found: &mut Findings<'_>) {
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

    /// Where the last letters begin that could open a seed, if they are at least `fewest`.
    pub fn open_since(&self, private: &Private, fewest: usize) -> Option<usize> {
        let letters = private.index.open_letters(self.seed).min(self.count);
        (letters >= fewest).then(|| self.offsets[(self.count - letters) % SEED])
    }
}
