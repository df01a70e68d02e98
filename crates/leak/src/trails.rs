//! Joins matches that follow each other in the prompt, whatever little was written between them.

use crate::index::{Index, SEED};
use crate::marks::Marks;

/// The fewest matched letters that mark the prompt.
pub const PIECE: usize = 16;
/// The most letters of the prompt that may be missing between two matches.
pub const GAP: usize = 8;
/// The most bytes that may be written between two matches.
const REACH_BYTES: usize = 160;
const SLOTS: usize = 512;

/// The matches of one text.
#[derive(Default)]
pub struct Trails {
    /// Each at its last place modulo `SLOTS`. One that is overwritten goes on from its seed before.
    trails: Vec<Option<Trail>>,
    /// The written text of pieces that may still grow: where it begins, and where they are out of reach.
    growing: Option<(usize, usize)>,
}

#[derive(Clone, Copy)]
struct Trail {
    first_place: usize,
    last_place: usize,
    matched: usize,
    began_at: usize,
    seen_at: usize,
}

impl Trails {
    /// A seed of that place was written from `began_at` to `at`. What it adds to a piece is marked.
    pub fn extend(&mut self, index: &Index, place: usize, began_at: usize, at: usize, marks: &mut Marks) {
        self.trails.resize(SLOTS, None);
        let earlier = (place.saturating_sub(SEED + GAP)..place).rev().find_map(|last_place| {
            let trail = self.trails[last_place % SLOTS].as_ref()?;
            (trail.last_place == last_place && began_at <= trail.seen_at + REACH_BYTES).then_some(*trail)
        });
        let fresh = Trail { first_place: place, last_place: place, matched: SEED, began_at, seen_at: at };
        let trail = earlier.map_or(fresh, |earlier| {
            let matched = earlier.matched + SEED.min(place - earlier.last_place);
            Trail { last_place: place, matched, seen_at: at, ..earlier }
        });
        self.trails[place % SLOTS] = Some(trail);
        if trail.matched >= PIECE {
            let marked = earlier.filter(|earlier| earlier.matched >= PIECE);
            let start = marked.map_or(trail.first_place, |earlier| earlier.last_place);
            marks.add(index.in_prompt(start..place + SEED));
            let since =
                self.growing_since(began_at).map_or(trail.began_at, |since| since.min(trail.began_at));
            self.growing = Some((since, at + REACH_BYTES));
        }
    }

    /// Where the pieces begin that a match from `next_at` on could extend.
    pub fn growing_since(&self, next_at: usize) -> Option<usize> {
        self.growing.filter(|&(_, until)| next_at <= until).map(|(since, _)| since)
    }
}
