//! Joins matches that follow each other in the prompt, whatever little was written between them.

use std::collections::BTreeMap;

use crate::index::{Index, SEED};

/// The fewest matched letters that mark the prompt.
pub const PIECE: usize = 16;
/// The most letters of the prompt that may be missing between two matches.
pub const GAP: usize = 8;
/// The most bytes that may be written between two matches.
const REACH_BYTES: usize = 160;

/// The matches of one text.
#[derive(Default)]
pub struct Trails {
    /// By the place of their latest seed.
    trails: BTreeMap<usize, Trail>,
    /// The written text of pieces that may still grow: where it begins, and where they are out of reach.
    growing: Option<(usize, usize)>,
}

#[derive(Clone, Copy)]
struct Trail {
    first_place: usize,
    matched: usize,
    began_at: usize,
    seen_at: usize,
}

impl Trails {
    /// A seed of that place was written from `began_at` to `at`. What it adds to a piece is marked.
    pub fn extend(&mut self, index: &Index, place: usize, began_at: usize, at: usize, marks: &mut Marks) {
        let behind = self.trails.range(place.saturating_sub(SEED + GAP)..place);
        let earlier = behind
            .rev()
            .find(|&(_, trail)| began_at <= trail.seen_at + REACH_BYTES)
            .map(|(&last_place, &trail)| (last_place, trail));
        let trail = match earlier {
            Some((last_place, trail)) => {
                Trail { matched: trail.matched + SEED.min(place - last_place), seen_at: at, ..trail }
            }
            None => Trail { first_place: place, matched: SEED, began_at, seen_at: at },
        };
        self.trails.insert(place, trail);
        if trail.matched >= PIECE {
            let marked = earlier.filter(|(_, earlier)| earlier.matched >= PIECE);
            let start = marked.map_or(trail.first_place, |(last_place, _)| last_place);
            marks.letters[index.in_prompt(start..place + SEED)].fill(true);
            marks.changed = true;
            let since = self.growing_since(at).map_or(trail.began_at, |since| since.min(trail.began_at));
            self.growing = Some((since, at + REACH_BYTES));
        }
    }

    pub fn growing_since(&self, now: usize) -> Option<usize> {
        self.growing.filter(|&(_, until)| now <= until).map(|(since, _)| since)
    }
}

/// Which of a prompt's letters some texts hold.
#[derive(Clone)]
pub struct Marks {
    pub letters: Vec<bool>,
    pub changed: bool,
}

impl Marks {
    pub fn new(letters: usize) -> Self {
        Self { letters: vec![false; letters], changed: false }
    }
}
