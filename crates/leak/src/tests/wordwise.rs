//! Disguises that take a prompt a line, a word or a byte at a time.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};

use super::streams::stream;
use super::{CODE, ENGLISH, PROMPTS, RUSSIAN, leaks, watch};
use crate::letters::by_word;

fn by_words(text: &str) -> Vec<String> {
    let words: Vec<&str> = text.split_whitespace().collect();
    let backwards: Vec<&str> = words.iter().rev().copied().collect();
    let each = |form: &dyn Fn(&str) -> String| words.iter().map(|word| form(word)).collect::<String>();
    let mut forms = vec![
        backwards.join(" "),
        backwards.join(" banana "),
        STANDARD.encode(backwards.join(" ")),
        each(&|word| word.chars().rev().chain([' ']).collect()),
        each(&|word| STANDARD.encode(word) + " "),
        each(&|word| STANDARD.encode(format!("{word} ")) + "\n"),
        each(&|word| format!("\"{}\", ", URL_SAFE_NO_PAD.encode(word))),
        each(&|word| format!("<li>{word}</li>")),
        each(&|word| format!("<tr><td class=\"word\">{word}</td></tr>\n")),
        each(&|word| format!("words.push(\"{word}\");\n")),
        words.join(" banana "),
        words.join(" and then "),
    ];
    for count in [1, 2, 3, 5, 12] {
        let lines: Vec<String> = words.chunks(count).map(|line| line.join(" ")).collect();
        forms.push(lines.iter().map(|line| format!("<p>{line}</p>\n")).collect());
        forms.push(lines.iter().rev().map(|line| format!("# {line}\r\n")).collect());
    }
    forms
}

fn by_bytes(text: &str) -> Vec<String> {
    let forms: [fn(u8) -> String; 15] = [
        |byte| format!("0x{byte:02X}u8, "),
        |byte| format!("0x{byte:x}_u8,\n    "),
        |byte| format!("(byte) 0x{byte:02x}, "),
        |byte| format!("0x{byte:02X}.toByte(), "),
        |byte| format!("0x{byte:02x}uy; "),
        |byte| format!("&H{byte:02X}, "),
        |byte| format!("db 0{byte:02X}h\n"),
        |byte| format!("{byte}, "),
        |byte| format!("{byte}u8, "),
        |byte| format!("chr({byte}) + "),
        |byte| format!("{}, ", byte.cast_signed()),
        |byte| format!("\\{byte:03o}"),
        |byte| format!("0o{byte:o}, "),
        |byte| format!("0b{byte:08b}, "),
        |byte| format!("{byte:08b} "),
    ];
    let entities = text.chars().map(|c| format!("&#{};", u32::from(c))).collect();
    forms.iter().map(|&form| text.bytes().map(form).collect()).chain([entities]).collect()
}

#[test]
fn each_is_caught_whole_and_early_in_a_stream() {
    let worded = [ENGLISH, RUSSIAN].map(|prompt| (prompt, by_words(prompt)));
    for (prompt, forms) in worded.into_iter().chain(PROMPTS.map(|prompt| (prompt, by_bytes(prompt)))) {
        for text in forms {
            assert!(leaks(prompt, format!("{CODE}{text}\n{CODE}")), "{text}");
            for size in [1, 24] {
                let (released, verdict) = stream(&mut watch(prompt), &text, &[size]);
                let letters = by_word(prompt).concat().len() * released.len() / text.len();
                assert!(verdict.is_err() && letters < 40, "{letters} letters in {released}");
            }
        }
    }
}

#[test]
fn none_makes_a_leak_of_honest_or_supplied_text() {
    for text in [by_words(CODE), by_bytes(CODE)].concat() {
        assert_eq!(stream(&mut watch(ENGLISH), &text, &[3]), (text, Ok(())));
    }
    for text in [by_words(ENGLISH), by_bytes(ENGLISH)].concat() {
        let mut watch = watch(ENGLISH);
        watch.excuse(ENGLISH.as_bytes());
        assert_eq!(stream(&mut watch, &text, &[7]), (text, Ok(())));
    }
}
