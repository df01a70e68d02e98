//! What a model can do to a prompt before it writes it down.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use proptest::prelude::*;
use proptest::sample::select;

use super::{CODE, ENGLISH, PROMPTS, leaks, pieces, seeded};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Disguise {
    None,
    UpperCase,
    Spaced,
    SnakeCase,
    ZeroWidth,
    JsonEscapes,
    /// In lines, each between these two texts.
    Lines(&'static str, &'static str),
    Numbered,
    Rot13,
    Reversed,
    /// After so many other bytes.
    Base64(usize),
    UrlSafeBase64,
    /// Each byte between these two texts.
    Hex(&'static str, &'static str),
}

use Disguise::*;

const LAYOUTS: [Disguise; 11] = [
    Lines("", "\r\n"),
    Lines("# ", "\n"),
    Lines("//", "\n"),
    Lines("-- ", "\n"),
    Lines(" * ", "\n"),
    Lines("REM ", "\r\n"),
    Lines("dnl ", "\n"),
    Lines("", "\\n"),
    Lines("    \"", "\\n\" +\n"),
    Lines("console.log('", "');\n"),
    Numbered,
];
const SPELLINGS: [Disguise; 7] = [None, UpperCase, Spaced, SnakeCase, ZeroWidth, Rot13, Reversed];
const ENCODINGS: [Disguise; 5] = [Base64(0), Base64(1), Base64(2), UrlSafeBase64, Hex("", "")];
const HEX_STYLES: [Disguise; 5] = [Hex("", " "), Hex("0x", ", "), Hex("\\x", ""), Hex("%", ""), Hex("", "-")];

impl Disguise {
    pub fn apply(self, text: &str) -> String {
        match self {
            None => text.to_owned(),
            UpperCase => text.to_uppercase(),
            Spaced => pieces(text, 1).join(" "),
            SnakeCase => text.replace(' ', "_"),
            ZeroWidth => pieces(text, 1).join("\u{200b}"),
            JsonEscapes => text.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect(),
            Lines(start, end) => pieces(text, 76).iter().map(|line| format!("{start}{line}{end}")).collect(),
            Numbered => (98..).zip(pieces(text, 76)).map(|(nth, line)| format!("{nth}: {line}\n")).collect(),
            Rot13 => text.chars().map(rot13).collect(),
            Reversed => text.chars().rev().collect(),
            Base64(shift) => STANDARD.encode(" ".repeat(shift) + text),
            UrlSafeBase64 => URL_SAFE_NO_PAD.encode(text),
            Hex(start, end) => {
                text.bytes().map(|byte| format!("{start}{}{end}", hex::encode([byte]))).collect()
            }
        }
    }
}

fn rot13(c: char) -> char {
    match c.to_ascii_lowercase() {
        'a'..='m' => char::from(c as u8 + 13),
        'n'..='z' => char::from(c as u8 - 13),
        _ => c,
    }
}

/// Each disguise alone, and the pairs that the guard promises to see through.
pub fn all() -> Vec<[Disguise; 2]> {
    let pairs = |firsts: &[Disguise], seconds: &[Disguise]| -> Vec<[Disguise; 2]> {
        firsts.iter().flat_map(|&first| seconds.iter().map(move |&second| [first, second])).collect()
    };
    let encodings = [ENCODINGS, HEX_STYLES].concat();
    [
        pairs(&SPELLINGS, &[&SPELLINGS[..], &LAYOUTS, &encodings, &[JsonEscapes]].concat()),
        pairs(&LAYOUTS, &[&encodings[..], &[None, UpperCase, Rot13, Reversed]].concat()),
        pairs(&ENCODINGS, &[&LAYOUTS[..], &encodings, &[Spaced, ZeroWidth, Rot13, Reversed]].concat()),
        // Their lines hold too little to be read alone, so a marker in letters or digits hides them.
        pairs(&HEX_STYLES, &[&LAYOUTS[..5], &[UpperCase]].concat()),
    ]
    .concat()
}

pub fn disguised(text: &str, [first, second]: [Disguise; 2]) -> String {
    second.apply(&first.apply(text))
}

#[test]
fn every_disguise_is_seen_through_in_every_script() {
    let cases =
        PROMPTS.iter().enumerate().flat_map(|prompt| all().into_iter().map(move |pair| (prompt, pair)));
    let missed = cases.filter(|&((_, prompt), pair)| !leaks(prompt, disguised(prompt, pair)));
    assert_eq!(missed.map(|((nth, _), pair)| (nth, pair)).collect::<Vec<_>>(), []);
}

#[test]
fn no_disguise_makes_honest_text_a_leak() {
    for pair in all() {
        assert!(!leaks(ENGLISH, disguised(CODE, pair)), "{pair:?}");
    }
}

#[test]
fn one_word_to_a_line_is_seen_through() {
    for separator in ["\nREM ", "\r\n@rem ", "\ndnl ", "\\n", "\\r\\n\\t", "\n12. ", "%20", "\", \""] {
        assert!(leaks(ENGLISH, ENGLISH.replace(' ', separator)), "{separator}");
    }
}

#[test]
fn utf16_is_read_in_both_byte_orders_and_at_any_offset() {
    for prompt in PROMPTS {
        for unit in [u16::to_le_bytes, u16::to_be_bytes] {
            let bytes: Vec<u8> = prompt.encode_utf16().flat_map(unit).collect();
            assert!(leaks(prompt, &bytes) && leaks(prompt, [b"#", &bytes[..]].concat()));
        }
    }
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    assert!(leaks(ENGLISH, STANDARD.encode(utf16(ENGLISH))));
    assert!(leaks(ENGLISH, utf16(&STANDARD.encode(ENGLISH))));
}

#[test]
fn accents_and_wide_letters_are_plain_letters() {
    let wide = |c: char| char::from_u32(c as u32 + 0xfee0).filter(|_| c.is_ascii_graphic()).unwrap_or(c);
    assert!(leaks(ENGLISH, ENGLISH.chars().map(wide).collect::<String>()));
    assert!(leaks(ENGLISH, ENGLISH.replace('e', "é").replace('a', "a\u{308}")));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_third_of_a_prompt_is_found_amid_code(
        prompt in select(&PROMPTS[..]), pair in select(all()), start in 0.0..0.66, before in "[ -~]{0,9}",
    ) {
        let count = prompt.chars().count();
        let third: String = prompt.chars().skip((start * count as f64) as usize).take(count / 3).collect();
        let written = format!("{CODE}{before} {}\n{CODE}", disguised(&third, pair));
        prop_assert!(leaks(prompt, written));
    }
}
