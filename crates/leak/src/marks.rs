//! Which of a prompt's letters some texts hold.

use std::ops::Range;
use std::{iter, mem};

#[derive(Clone)]
pub struct Marks {
    words: Vec<u64>,
    changed: bool,
}

impl Marks {
    pub fn new(letters: usize) -> Self {
        Self { words: vec![0; letters.div_ceil(64)], changed: false }
    }

    pub fn none_like(other: &Self) -> Self {
        Self::new(other.words.len() * 64)
    }

    pub fn add(&mut self, letters: impl Iterator<Item = usize>) {
        for letter in letters {
            self.changed |= !self.has(letter);
            self.words[letter / 64] |= 1 << (letter % 64);
        }
    }

    pub fn has(&self, letter: usize) -> bool {
        self.words[letter / 64] >> (letter % 64) & 1 == 1
    }

    /// In order. Quick where there are few.
    pub fn within(&self, letters: Range<usize>) -> impl Iterator<Item = usize> {
        let in_word = |nth: usize| {
            let rests = iter::successors(Some(self.words[nth]), |rest| Some(rest & rest.wrapping_sub(1)));
            rests.take_while(|&rest| rest != 0).map(move |rest| nth * 64 + rest.trailing_zeros() as usize)
        };
        let words = letters.start / 64..letters.end.div_ceil(64);
        words.flat_map(in_word).filter(move |letter| letters.contains(letter))
    }

    /// Whether a letter was added since the last call.
    pub fn take_change(&mut self) -> bool {
        mem::take(&mut self.changed)
    }
}
