//! Joins matches that follow each other in the prompt, whatever little was written between them.

use crate::index::{Index, SEED};
use crate::marks::Marks;

/// The fewest matched letters that mark the prompt.
pub const PIECE: usize = 16;
/// The most letters of the prompt that may be missing between two matches.
pub const GAP: usize = 8;
/// What a break costs, so that two long words near each other are no piece.
const BREAK_LETTERS: usize = 6;
const SLOTS: usize = 512;

/// The matches of one text.
#[derive(Default)]
pub struct Trails {
    /// Each at its last place modulo `SLOTS`. One that is overwritten goes on from its seed before.
    trails: Vec<Option<Trail>>,
    /// Each trail's last place again, close together, so that one sweep rules most seeds out.
    last_places: Vec<u32>,
    /// The written text of long trails: where it begins, and where the next match would be out of reach.
    growing: Option<(usize, usize)>,
}

/// Where in the written text a seed stands.
#[derive(Clone, Copy)]
pub struct Sighting {
    pub began_at: usize,
    /// A match that begins later is not joined to this one.
    pub reaches: usize,
}

#[derive(Clone, Copy)]
struct Trail {
    /// The first place that is not marked yet.
    unmarked: usize,
    last_place: usize,
    matched: usize,
    breaks: usize,
    is_piece: bool,
    seen: Sighting,
}

impl Trails {
    /// Takes the seed of that place, and marks what it adds to a piece.
    pub fn extend(&mut self, index: &Index, place: usize, seen: Sighting, marks: &mut Marks) {
        self.trails.resize(SLOTS, None);
        self.last_places.resize(SLOTS + SEED + GAP, 0);
        let first = place.saturating_sub(SEED + GAP);
        let near = self.last_places[first % SLOTS..][..SEED + GAP].iter().zip(first as u32..);
        let is_any_near = near.fold(false, |any, (&known, wanted)| any | (known == wanted));
        let earlier = (if is_any_near { first } else { place }..place).rev().find_map(|last_place| {
            let trail = self.trails[last_place % SLOTS].as_ref()?;
            (trail.last_place == last_place && seen.began_at <= trail.seen.reaches).then_some(*trail)
        });
        let fresh =
            Trail { unmarked: place, last_place: place, matched: SEED, breaks: 0, is_piece: false, seen };
        let mut trail = earlier.map_or(fresh, |earlier| Trail {
            last_place: place,
            matched: earlier.matched + SEED.min(place - earlier.last_place),
            breaks: earlier.breaks + usize::from(place > earlier.last_place + 1),
            seen: Sighting { reaches: seen.reaches, ..earlier.seen },
            ..earlier
        });
        trail.is_piece |= trail.matched >= PIECE + trail.breaks * BREAK_LETTERS;
        if trail.is_piece {
            marks.add(index.in_prompt(trail.unmarked..place + SEED));
            trail.unmarked = place + SEED;
        }
        if trail.matched >= PIECE {
            let Sighting { began_at, reaches } = trail.seen;
            let others = self.growing.filter(|&(_, until)| seen.began_at <= until);
            let (since, until) = others.unwrap_or((began_at, reaches));
            self.growing = Some((since.min(began_at), until.max(reaches)));
        }
        self.trails[place % SLOTS] = Some(trail);
        // The first slots are repeated at the end, so that a sweep need not wrap.
        self.last_places[place % SLOTS..].iter_mut().step_by(SLOTS).for_each(|known| *known = place as u32);
    }

    /// Where the long trails begin that a match from `next_at` on could extend.
    pub fn growing_since(&self, next_at: usize) -> Option<usize> {
        self.growing.filter(|&(_, until)| next_at <= until).map(|(since, _)| since)
    }
}
