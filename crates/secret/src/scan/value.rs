//! Tells a generated value from a name, a phrase or an example.

/// Words that people put in values that they make up.
#[rustfmt::skip]
const MADE_UP: &[&str] = &[
    "example", "sample", "dummy", "fake", "mock", "test", "your", "change", "replace", "placeholder",
    "redacted", "insert", "secret", "passw", "invalid", "xxxxx", "foobar", "deadbeef", "notreal",
];

/// How the UUIDs begin that standards and manuals print, and that everyone copies.
const PRINTED_UUIDS: &[&str] =
    &["550e8400-", "123e4567-", "f47ac10b-", "f81d4fae-", "6ba7b81", "3fa85f64-", "9b1deb4d-", "a1b2c3d4-"];

/// Whole values that stand for a password, or are no value at all.
#[rustfmt::skip]
const STAND_INS: &[&str] = &[
    "password", "passwd", "pass", "passphrase", "secret", "token", "changeme", "changeit", "example",
    "test", "none", "null", "true", "false", "string", "required", "optional", "undefined", "hidden",
    "text", "postgres", "mysql", "redis", "root", "admin", "guest", "user", "username", "default",
    "include", "inherit", "todo",
];

pub(super) fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}

pub(super) fn is_url_safe(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_')
}

pub(super) fn contains(text: &[u8], part: &str) -> bool {
    text.windows(part.len()).any(|window| window == part.as_bytes())
}

pub(super) fn has_letters_and_digits(value: &[u8]) -> bool {
    value.iter().any(u8::is_ascii_alphabetic) && value.iter().any(u8::is_ascii_digit)
}

/// How many different bytes there are.
pub(super) fn variety(value: &[u8]) -> usize {
    let mut seen = [false; 256];
    value.iter().filter(|byte| !std::mem::replace(&mut seen[usize::from(**byte)], true)).count()
}

/// Whether the value is a reference, a template or a blank to fill in, and so not even worth hiding.
pub(super) fn is_stand_in(value: &[u8]) -> bool {
    let lower = value.to_ascii_lowercase();
    let is_name = |name: &[u8]| name.iter().all(|byte| is_url_safe(*byte) || b".:%".contains(byte));
    let is_reference = match value {
        [b'$' | b'%' | b':' | b'@', name @ ..] => is_name(name) && !is_random(name),
        [b'<', .., b'>'] | [b'[', .., b']'] | [b'{', .., b'}'] | [b'(', .., b')'] => true,
        _ => false,
    };
    is_reference
        || variety(value) < 3
        || STAND_INS.iter().any(|word| lower == word.as_bytes())
        || ["${", "{{", "$(", "#{", "%(", "<%", "...", "…", "***", "xxxxx", "your", "pantheon_secret_"]
            .iter()
            .any(|mark| contains(&lower, mark))
}

/// Whether a person typed the value as an example: it says so, counts up, or repeats itself.
pub(super) fn is_made_up(value: &[u8]) -> bool {
    let lower = value.to_ascii_lowercase();
    // Chance spells a short word now and then, but seldom in one case.
    let says = |word: &&str| {
        contains(&lower, word)
            && (word.len() > 5 || contains(value, &word[1..]) || contains(value, &word.to_ascii_uppercase()))
    };
    let longest = |step: u8| lower.chunk_by(|a, b| a.wrapping_add(step) == *b).map(<[u8]>::len).max();
    let repeats =
        (1..=value.len().min(32) / 2).any(|period| value[period..] == value[..value.len() - period]);
    let is_printed = PRINTED_UUIDS.iter().any(|start| lower.starts_with(start.as_bytes()));
    MADE_UP.iter().any(says) || is_printed || longest(1) >= Some(6) || longest(0) >= Some(8) || repeats
}

/// Whether the value mixes kinds of characters and is mostly not words. Entropy alone would pass long names.
pub(super) fn is_random(value: &[u8]) -> bool {
    let kinds = [u8::is_ascii_lowercase, u8::is_ascii_uppercase, u8::is_ascii_digit];
    kinds.into_iter().filter(|kind| value.iter().any(kind)).count() >= 2
        && value.is_ascii()
        && variety(value) >= (value.len() / 2).min(10)
        && percent_in_words(value) < 60
}

/// The weaker test, for what already has a key's prefix and length.
pub(super) fn is_name_like(value: &[u8]) -> bool {
    let separators = value.iter().filter(|byte| b"-_.".contains(byte)).count();
    let is_mixed = value.iter().any(u8::is_ascii_uppercase) && value.iter().any(u8::is_ascii_lowercase);
    percent_in_words(value) >= if is_mixed && has_letters_and_digits(value) { 85 } else { 70 }
        || !is_mixed && separators * 6 > value.len()
}

/// The share of the letters and digits that is in words that can be spoken.
pub(super) fn percent_in_words(value: &[u8]) -> usize {
    let in_words: usize = words(value).filter(|word| can_be_spoken(word)).map(<[u8]>::len).sum();
    100 * in_words / value.iter().filter(|byte| byte.is_ascii_alphanumeric()).count().max(1)
}

/// The runs of letters in `snake_case`, `camelCase` or prose.
pub(super) fn words(name: &[u8]) -> impl Iterator<Item = &[u8]> {
    let runs = name.split(|byte| !byte.is_ascii_alphabetic());
    runs.flat_map(|run| run.chunk_by(|a, b| !(a.is_ascii_lowercase() && b.is_ascii_uppercase())))
}

fn can_be_spoken(word: &[u8]) -> bool {
    let is_vowel = |byte: &u8| b"aeiouy".contains(&byte.to_ascii_lowercase());
    let has_one_case =
        word[1..].iter().all(u8::is_ascii_lowercase) || word.iter().all(u8::is_ascii_uppercase);
    word.len() >= 3
        && has_one_case
        && word.iter().filter(|byte| is_vowel(byte)).count() * 5 >= word.len()
        && word.split(is_vowel).all(|consonants| consonants.len() <= 4)
}
