//! Decides how much of a prompt is too much. docs/leak-guard.md has the evidence for the thresholds.

use std::ops::Range;

use crate::marks::Marks;
use crate::trails::{GAP, PIECE};
use crate::{Leak, Private};

/// A shorter text cannot be told from an ordinary phrase.
const SHORTEST_TEXT: usize = 24;
/// Decoding can lose the letters at a text's ends.
const FRAYED: usize = 4;

/// How much of the private text a model wrote that is neither public nor the user's own, in letters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    /// In the longest unbroken stretch of the prompt.
    pub stretch: usize,
    pub total: usize,
    /// A text was repeated from end to end, which matters for one that is shorter than a leaking stretch.
    pub whole_text: bool,
}

impl Coverage {
    pub const LEAKING_STRETCH: usize = 64;
    pub const LEAKING_TOTAL: usize = 320;

    pub(crate) fn measure(private: &Private, written: &Marks, excused: &Marks) -> Self {
        let mut coverage = Self::default();
        for text in &private.texts {
            let (mut stretch, mut next, mut in_text) = (0, 0, 0);
            for letter in written.within(text.clone()) {
                if letter > next + GAP {
                    stretch = 0;
                }
                next = letter + 1;
                if !excused.has(letter) {
                    stretch += 1;
                    in_text += 1;
                    coverage.stretch = coverage.stretch.max(stretch);
                    coverage.total += usize::from(!private.repeated.has(letter));
                }
            }
            coverage.whole_text |= in_text >= PIECE && is_whole(private, text.clone(), written);
        }
        coverage
    }

    pub(crate) fn verdict(self) -> Result<(), Leak> {
        if self.stretch >= Self::LEAKING_STRETCH || self.total >= Self::LEAKING_TOTAL || self.whole_text {
            return Err(Leak { characters: self.total.max(self.stretch) });
        }
        Ok(())
    }
}

fn is_whole(private: &Private, text: Range<usize>, written: &Marks) -> bool {
    let letters = text.filter(|&letter| !private.public.has(letter));
    letters.clone().filter(|&letter| !written.has(letter)).nth(FRAYED).is_none()
        && letters.count() >= SHORTEST_TEXT
}
