//! One command's private text, made ready for searching.

use std::collections::HashSet;
use std::fmt;
use std::ops::Range;

use crate::encoding::{self, Encoding};
use crate::index::{Index, SEED};
use crate::letters;
use crate::marks::Marks;
use crate::scanner::{DEPTH, Findings, Scanner};
use crate::trails::{GAP, PIECE, Trails};

/// Too wide for a match to cross.
const BORDER: [u8; SEED + GAP] = [0; SEED + GAP];

/// The index of one command's private text. Build it once, and share it between jobs.
pub struct Private {
    pub(crate) index: Index,
    pub(crate) base64: Encoding,
    pub(crate) hex: Encoding,
    /// The bytes that a copy can hold.
    pub(crate) is_text: [bool; 256],
    /// Where each text lies among the letters.
    pub(crate) texts: Vec<Range<usize>>,
    pub(crate) public: Marks,
    /// The letters of phrases that stand earlier too, so that one phrase counts once.
    pub(crate) repeated: Marks,
    is_ascii: bool,
}

impl Private {
    /// Whatever part of a private text is also in a public one is not private.
    pub fn new<'a>(
        private: impl IntoIterator<Item = &'a str>,
        public: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let private: Vec<&str> = private.into_iter().collect();
        let (mut all, mut texts, mut words) = (BORDER.to_vec(), Vec::new(), Vec::new());
        for text in &private {
            let start = all.len();
            for word in letters::by_word(text) {
                words.push(all.len()..all.len() + word.len());
                all.extend(word);
            }
            texts.push(start..all.len());
            all.extend(BORDER);
        }
        let is_text = encoding::text_bytes(&private);
        let mut marks = Marks::new(all.len());
        let this = Self {
            index: Index::new(&all, &words),
            base64: Encoding::base64(&is_text),
            hex: Encoding::hex(&is_text),
            is_text,
            texts,
            public: marks.clone(),
            repeated: repeated(&all),
            is_ascii: private.iter().all(|text| text.is_ascii()),
        };
        public.into_iter().for_each(|text| this.mark(text.as_bytes(), &mut marks));
        Self { public: marks, ..this }
    }

    /// Marks the letters that one whole text holds.
    pub(crate) fn mark(&self, text: &[u8], marks: &mut Marks) {
        self.scan(text, marks);
        let may_be_utf16 = || text.contains(&0) || str::from_utf8(text).is_err();
        if !self.is_ascii && may_be_utf16() {
            for unit in [u16::from_le_bytes, u16::from_be_bytes] {
                for aligned in [text, &text[1..]] {
                    let units = aligned.as_chunks().0.iter().copied().map(unit);
                    self.scan(char::decode_utf16(units).flatten().collect::<String>().as_bytes(), marks);
                }
            }
        }
    }

    fn scan(&self, text: &[u8], marks: &mut Marks) {
        let mut found = Findings { private: self, trails: &mut Trails::default(), marks };
        let mut scanner = Scanner::new(DEPTH);
        scanner.read(text, 0, &mut found);
        scanner.end(text.len(), &mut found);
    }
}

impl fmt::Debug for Private {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Private").finish_non_exhaustive()
    }
}

fn repeated(letters: &[u8]) -> Marks {
    let (mut seen, mut repeated) = (HashSet::new(), Marks::new(letters.len()));
    for (start, piece) in letters.windows(PIECE).enumerate() {
        if !piece.contains(&0) && !seen.insert(piece) {
            repeated.add(start..start + PIECE);
        }
    }
    repeated
}
