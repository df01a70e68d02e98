//! Turns bytes into letters, without the escapes and comment markers that are themselves spelled in letters.

use crate::fold::Folded;

const COMMENT_WORDS: [[u8; 3]; 2] = [*b"rem", *b"dnl"];

/// Each letter comes with `at`, the offset in the written text at which it began.
#[derive(Default)]
pub struct Letters {
    state: State,
    /// The character so far, of a UTF-8 sequence or a `\u` escape.
    code: u32,
    /// Where the bytes began that have yielded no letter yet.
    since: usize,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    LineStart,
    InLine,
    /// So many letters of that one of the comment words have begun the line.
    CommentWord {
        word: u8,
        seen: u8,
    },
    Utf8 {
        missing: u8,
    },
    Escape {
        missing: u8,
    },
}

impl Letters {
    /// `escaped` says that the byte follows a backslash.
    #[inline]
    pub fn feed(&mut self, byte: u8, escaped: bool, at: usize, mut emit: impl FnMut(u8, usize)) {
        if self.state != State::InLine && self.resume(byte, at, &mut emit) {
            return;
        }
        if escaped && byte == b'u' {
            self.begin(State::Escape { missing: 4 }, 0, at);
        } else if byte.is_ascii_alphabetic() {
            self.state = State::InLine;
            emit(byte.to_ascii_lowercase(), at);
        } else if byte == b'\n' || byte == b'\r' {
            self.state = State::LineStart;
        } else if byte >= 0xc0 {
            let missing = byte.leading_ones() as u8 - 1;
            self.begin(State::Utf8 { missing }, u32::from(byte) & (0x3f >> missing), at);
        }
    }

    /// Where the bytes begin that may yet turn out to be letters.
    pub fn undecided(&self) -> Option<usize> {
        (!matches!(self.state, State::LineStart | State::InLine)).then_some(self.since)
    }

    fn begin(&mut self, state: State, code: u32, since: usize) {
        *self = Self { state, code, since };
    }

    /// Whether the byte belongs to something that takes several.
    fn resume(&mut self, byte: u8, at: usize, emit: &mut impl FnMut(u8, usize)) -> bool {
        let lower = byte.to_ascii_lowercase();
        match self.state {
            State::InLine => return false,
            State::LineStart => {
                let Some(word) = COMMENT_WORDS.iter().position(|word| word[0] == lower) else { return false };
                self.begin(State::CommentWord { word: word as u8, seen: 1 }, 0, at);
            }
            State::CommentWord { word, seen } => {
                let (spelled, rest) = COMMENT_WORDS[usize::from(word)].split_at(usize::from(seen));
                if rest.first() == Some(&lower) {
                    self.state = State::CommentWord { word, seen: seen + 1 };
                    return true;
                }
                if !rest.is_empty() || byte.is_ascii_alphabetic() {
                    spelled.iter().for_each(|&letter| emit(letter, self.since));
                }
                self.state = State::InLine;
                return false;
            }
            State::Utf8 { missing } if byte & 0xc0 == 0x80 => {
                self.code = self.code << 6 | u32::from(byte & 0x3f);
                self.state = State::Utf8 { missing: missing - 1 };
            }
            State::Escape { missing } if byte.is_ascii_hexdigit() => {
                self.code = self.code << 4 | char::from(byte).to_digit(16).unwrap_or_default();
                self.state = State::Escape { missing: missing - 1 };
            }
            State::Utf8 { .. } | State::Escape { .. } => {
                self.state = State::InLine;
                return false;
            }
        }
        if matches!(self.state, State::Utf8 { missing: 0 } | State::Escape { missing: 0 }) {
            self.state = State::InLine;
            let folded = char::from_u32(self.code).map(Folded::new).unwrap_or_default();
            folded.letters().iter().for_each(|&letter| emit(letter, self.since));
        }
        true
    }
}

/// Reads `\n`, `\r` and `\t` as the white space that they stand for.
#[derive(Default)]
pub struct Escapes {
    after_backslash: bool,
}

impl Escapes {
    /// The byte that is meant, and whether it follows a backslash.
    #[inline]
    pub fn read(&mut self, byte: u8) -> (u8, bool) {
        let escaped = std::mem::replace(&mut self.after_backslash, byte == b'\\');
        (if escaped && matches!(byte, b'n' | b'r' | b't') { b'\n' } else { byte }, escaped)
    }
}

/// The letters of a whole text, parted where it has white space.
pub fn by_word(text: &str) -> Vec<Vec<u8>> {
    let (mut escapes, mut letters) = (Escapes::default(), Letters::default());
    let (mut words, mut word) = (Vec::new(), Vec::new());
    for byte in text.bytes().chain([b'\n']) {
        let (byte, escaped) = escapes.read(byte);
        letters.feed(byte, escaped, 0, |letter, _| word.push(letter));
        if byte.is_ascii_whitespace() {
            words.push(std::mem::take(&mut word));
        }
    }
    words
}
