use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use super::{BASE62, generated, key_lines, token, utf16, vault};
use crate::{added, mask};

/// Secrets, placeholders and the marks around them, in any order.
fn text() -> impl Strategy<Value = String> {
    let marks = [
        "PANTHEON_SECRET_",
        "pantheon_secret_",
        "P",
        "abcdef",
        "0",
        "KEY",
        "password",
        "TOKEN",
        "=",
        ": ",
        "'",
        "\"",
        "\\",
        "\\n",
        "\n",
        "\r\n",
        " ",
        "://",
        "a:",
        "@",
        "Bearer ",
        "eyJ",
        ".",
        "é",
        "密",
        "😀",
        "\0",
        "\u{FEFF}",
    ];
    let made =
        [token(1), vault().hide(&token(1)), generated(BASE62, 24, 9), "password='hunter22'".to_owned()];
    let pieces: Vec<_> =
        marks.map(String::from).into_iter().chain(made).chain(key_lines("PRIVATE KEY")).collect();
    prop::collection::vec(select(pieces), 0..30).prop_map(|pieces| pieces.concat())
}

/// A text in some encoding, with stray bytes.
fn file() -> impl Strategy<Value = Vec<u8>> {
    let damage =
        prop::collection::vec((any::<Index>(), select(vec![0, 0x80, 0xD8, 0xDC, 0xE9, 0xFE, 0xFF])), 0..4);
    (text(), 0..5, damage).prop_map(|(text, encoding, damage)| {
        let mut bytes = match encoding {
            0 => utf16(&format!("\u{FEFF}{text}"), u16::to_le_bytes),
            1 => utf16(&text, u16::to_be_bytes),
            2 => [b"\xFF\xFE", text.as_bytes()].concat(),
            _ => text.into_bytes(),
        };
        for (place, byte) in damage {
            bytes.insert(place.index(bytes.len() + 1), byte);
        }
        bytes
    })
}

proptest! {
    #![proptest_config(Config { cases: 256, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_text_comes_back_and_keeps_its_lines(first in text(), second in text()) {
        let mut vault = vault();
        for (hidden, text) in [(vault.hide(&first), &first), (vault.hide(&second), &second)] {
            prop_assert_eq!(&vault.restore(&hidden), text);
            prop_assert_eq!(vault.stray(hidden.as_bytes()), None);
            prop_assert!(hidden.matches(['\r', '\n']).eq(text.matches(['\r', '\n'])));
        }
    }

    #[test]
    fn any_file_comes_back(file in file()) {
        let mut vault = vault();
        let hidden = vault.hide_bytes(&file);
        prop_assert_eq!(&vault.restore_bytes(&hidden), &file);
        prop_assert_eq!(vault.stray(&hidden), None);
        prop_assert!(vault.restored_size(&hidden) >= file.len());
        prop_assert_eq!(added(&file, &file), []);
    }

    #[test]
    fn no_surroundings_let_a_token_through(before in text(), after in text()) {
        let text = format!("{before}{}{after}", token(5));
        prop_assert!(!vault().hide(&text).contains(&token(5)[4..]));
        prop_assert!(!mask(&text).contains(&token(5)[4..]));
    }

    #[test]
    fn a_stream_is_restored_under_any_split(source in text(), more in text(), sizes in prop::collection::vec(1..40usize, 1..9)) {
        let mut vault = vault();
        let reply = vault.hide(&source) + &more;
        let (mut restorer, mut characters, mut restored) = (vault.restorer(), reply.chars(), String::new());
        for size in sizes.iter().cycle().take(reply.len()) {
            restored += &restorer.push(&characters.by_ref().take(*size).collect::<String>());
        }
        prop_assert_eq!(restored + &restorer.flush(), vault.restore(&reply));
    }
}
