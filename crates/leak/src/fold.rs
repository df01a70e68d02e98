//! Reduces a character of any script to what survives reformatting.

use std::sync::LazyLock;

use unicode_normalization::char::decompose_compatible;

/// Latin, Greek, Cyrillic, Hebrew and Arabic, which are too common to look up each time.
static ALPHABETS: LazyLock<Vec<Folded>> =
    LazyLock::new(|| ('\0'..'\u{800}').map(Folded::by_decomposing).collect());

/// A character as up to three letters of one byte each, without case or accents. None of them is zero.
#[derive(Clone, Copy, Default)]
pub struct Folded {
    letters: [u8; 3],
    count: u8,
}

impl Folded {
    /// A character that says as much as several letters counts as several. They read the same in both
    /// directions, so that reversing the letters is reversing the text.
    pub fn new(c: char) -> Self {
        let (low, high) = (byte(c as u32), byte(c as u32 >> 7));
        match c {
            '\0'..'\u{800}' => ALPHABETS[c as usize],
            // Letters in name only: they are invisible.
            '\u{115f}' | '\u{1160}' | '\u{3164}' | '\u{ffa0}' => Self::default(),
            'ぁ'..='ゖ' | 'ァ'..='ヺ' => Self { letters: [low, low, 0], count: 2 },
            '\u{3400}'..='\u{9fff}' | '가'..='힣' => Self { letters: [low, high, low], count: 3 },
            _ => Self::by_decomposing(c),
        }
    }

    pub fn letters(&self) -> &[u8] {
        &self.letters[..usize::from(self.count)]
    }

    fn by_decomposing(c: char) -> Self {
        let mut folded = Self::default();
        decompose_compatible(c, |part| {
            // By way of upper case, `ß` meets `SS` and `ς` meets `Σ`.
            for letter in part.to_uppercase().flat_map(char::to_lowercase).filter(|c| c.is_alphabetic()) {
                if let Some(slot) = folded.letters.get_mut(usize::from(folded.count)) {
                    *slot = if letter.is_ascii() { letter as u8 } else { byte(letter as u32) };
                    folded.count += 1;
                }
            }
        });
        folded
    }
}

/// An alphabet fits in seven bits, and the eighth keeps it apart from ASCII.
fn byte(code: u32) -> u8 {
    code as u8 | 0x80
}
