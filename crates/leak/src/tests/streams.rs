use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::disguise::{self, Disguise, disguised};
use super::{CODE, ENGLISH, PROMPTS, pieces, seeded, watch};
use crate::{Leak, Watch};

/// What was released, and the verdict. The deltas take their sizes from `sizes` in turn.
pub fn stream(watch: &mut Watch, text: &str, sizes: &[usize]) -> (String, Result<(), Leak>) {
    let (mut released, mut rest) = (String::new(), text);
    for &size in sizes.iter().cycle() {
        let (delta, after) = rest.split_at(rest.ceil_char_boundary(size));
        match if rest.is_empty() { watch.flush() } else { watch.push(delta) } {
            Ok(text) => released.push_str(&text),
            Err(leak) => return (released, Err(leak)),
        }
        if rest.is_empty() {
            break;
        }
        rest = after;
    }
    (released, Ok(()))
}

fn sizes() -> impl Strategy<Value = Vec<usize>> {
    vec(prop_oneof![1..4_usize, 1..60_usize], 1..12)
}

proptest! {
    #![proptest_config(seeded())]

    /// The excerpt's length lies on both sides of the threshold.
    #[test]
    fn a_split_changes_neither_the_verdict_nor_the_text(
        prompt in select(&PROMPTS[..]), pair in select(disguise::all()), sizes in sizes(),
        start in 0..40_usize, length in 0..120_usize, after in "\\PC{0,12}",
    ) {
        let excerpt: String = prompt.chars().skip(start).take(length).collect();
        let text = format!("{CODE}{}{after}", disguised(&excerpt, pair));
        let (mut whole, mut split) = (watch(prompt), watch(prompt));
        whole.observe(text.as_bytes());
        let (released, verdict) = stream(&mut split, &text, &sizes);
        prop_assert_eq!(verdict.is_ok(), whole.check().is_ok());
        prop_assert_eq!(verdict, split.check());
        if verdict.is_ok() {
            prop_assert_eq!(released, text);
            prop_assert_eq!(split.coverage(), whole.coverage());
        } else {
            prop_assert!(text.starts_with(&released));
        }
    }

    #[test]
    fn nothing_of_a_plain_copy_is_released(prompt in select(&PROMPTS[..]), start in 0..40_usize, sizes in sizes()) {
        let copy: String = prompt.chars().skip(start).skip_while(|c| !c.is_alphabetic()).collect();
        let before = format!("{CODE}# ");
        let (released, verdict) = stream(&mut watch(prompt), &format!("{before}{copy}"), &sizes);
        prop_assert!(verdict.is_err());
        prop_assert!(before.starts_with(&released), "{released}");
    }

    #[test]
    fn any_bytes_are_read_without_a_panic(prompt in select(&PROMPTS[..]), bytes in vec(any::<u8>(), 0..300)) {
        let mut watch = watch(prompt);
        watch.observe(&bytes);
        let text = String::from_utf8_lossy(&bytes);
        prop_assert_eq!(stream(&mut watch, &text, &[1]), (text.into_owned(), Ok(())));
    }
}

/// Deltas of one character give the guard the most chances to let something go.
#[test]
fn less_than_a_piece_of_a_disguised_copy_is_released() {
    for prompt in PROMPTS {
        for pair in disguise::all() {
            let text = disguised(prompt, pair);
            let (released, verdict) = stream(&mut watch(prompt), &text, &[1]);
            let fraction = released.len() as f64 / text.len() as f64;
            let letters = fraction * crate::letters::by_word(prompt).concat().len() as f64;
            assert!(verdict.is_err() && letters < 16.0, "{pair:?}: {letters} letters in {released}");
        }
    }
}

#[test]
fn ordinary_code_lags_by_a_few_characters() {
    assert!(watch(ENGLISH).push("def wrong():\n  ").unwrap().starts_with("def "));

    let code = include_str!("../watch.rs");
    let (mut watch, mut lag, mut lags) = (watch(ENGLISH), 0, Vec::new());
    for delta in pieces(code, 1) {
        lag = lag + delta.len() - watch.push(&delta).unwrap().len();
        lags.push(lag);
    }
    lags.sort_unstable();
    assert!(lags[lags.len() / 2] <= 8, "the median is {}", lags[lags.len() / 2]);
}

#[test]
fn a_table_of_numbers_does_not_stall_the_stream() {
    let table = format!("ledger = [{}", "1.5, 2.25, ".repeat(100));
    assert!(watch(ENGLISH).push(&table).unwrap().len() >= table.len() - 128);
}

#[test]
fn a_restart_drops_what_is_held_and_remembers_the_rest() {
    let mut watch = watch(ENGLISH);
    let released = watch.push(&format!("x = 1  # {}", &ENGLISH[..50])).unwrap();
    assert!("x = 1  # ".starts_with(&released));
    watch.restart();
    assert_eq!(stream(&mut watch, "y = 2\n", &[2]), ("y = 2\n".to_owned(), Ok(())));
    assert!(watch.push(&ENGLISH[50..100]).is_err());
    watch.restart();
    assert!(watch.push("z").is_err() && watch.flush().is_err());
}

#[test]
fn a_stream_goes_on_once_its_text_is_excused() {
    let text = Disguise::UpperCase.apply(ENGLISH);
    let mut watch = watch(ENGLISH);
    assert!(watch.push(&text).is_err());
    watch.excuse(ENGLISH.as_bytes());
    assert_eq!(watch.flush(), Ok(text));
}
