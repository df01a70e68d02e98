//! Files that Windows tools saved as UTF-16.

use std::borrow::Cow;

#[derive(Clone, Copy)]
enum Order {
    Little,
    Big,
}

impl Order {
    /// By the byte order mark, or else by two Latin characters at the start.
    fn of(bytes: &[u8]) -> Option<Self> {
        match bytes {
            [0xFF, 0xFE, ..] | [1..=255, 0, 1..=255, 0, ..] => Some(Self::Little),
            [0xFE, 0xFF, ..] | [0, 1..=255, 0, 1..=255, ..] => Some(Self::Big),
            _ => None,
        }
    }

    /// Its own inverse.
    fn arrange(self, [first, second]: [u8; 2]) -> [u8; 2] {
        match self {
            Self::Little => [first, second],
            Self::Big => [second, first],
        }
    }

    fn units(self, bytes: &[u8]) -> impl Iterator<Item = u16> {
        bytes.as_chunks().0.iter().map(move |pair| u16::from_le_bytes(self.arrange(*pair)))
    }
}

/// The text, if the bytes look like UTF-16.
pub(crate) fn decode(bytes: &[u8]) -> Option<String> {
    let characters = char::decode_utf16(Order::of(bytes)?.units(bytes));
    Some(characters.map(|character| character.unwrap_or(char::REPLACEMENT_CHARACTER)).collect())
}

/// Changes the text of a UTF-16 file. Broken characters, and files in other encodings, stay as they are.
pub(crate) fn rewrite(bytes: &[u8], mut change: impl FnMut(&str) -> String) -> Cow<'_, [u8]> {
    let Some(order) = Order::of(bytes) else { return Cow::Borrowed(bytes) };
    let (mut units, mut stretch) = (Vec::new(), String::new());
    for character in char::decode_utf16(order.units(bytes)) {
        match character {
            Ok(character) => stretch.push(character),
            Err(broken) => {
                units.extend(change(&std::mem::take(&mut stretch)).encode_utf16());
                units.push(broken.unpaired_surrogate());
            }
        }
    }
    units.extend(change(&stretch).encode_utf16());
    let pairs = units.into_iter().flat_map(|unit| order.arrange(unit.to_le_bytes()));
    Cow::Owned(pairs.chain(bytes.as_chunks::<2>().1.iter().copied()).collect())
}
