use std::sync::Arc;

use proptest::prelude::*;
use proptest::sample::select;

use super::disguise::{self, Disguise, disguised};
use super::{CHINESE, ENGLISH, PROMPTS, leaks, pieces, seeded, watch};
use crate::{Coverage, Leak, Private, Watch};

/// Letters in which no phrase occurs twice.
fn gibberish(count: usize) -> String {
    let mut state = 1_u64;
    let next = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        char::from(b'a' + ((state >> 33) % 26) as u8)
    };
    std::iter::repeat_with(next).take(count).collect()
}

#[test]
fn a_stretch_leaks_from_its_threshold_on() {
    let (prompt, limit) = (gibberish(500), Coverage::LEAKING_STRETCH);
    assert!(!leaks(&prompt, &prompt[100..][..limit - 1]));
    let mut watch = watch(&prompt);
    watch.observe(&prompt.as_bytes()[100..][..limit]);
    assert_eq!(watch.check(), Err(Leak { characters: limit }));
}

#[test]
fn a_chinese_character_counts_as_three_letters() {
    let first = |count| CHINESE.chars().filter(|c| c.is_alphabetic()).take(count).collect::<String>();
    let limit = Coverage::LEAKING_STRETCH.div_ceil(3);
    assert!(!leaks(CHINESE, first(limit - 1)) && leaks(CHINESE, first(limit)));
}

#[test]
fn scattered_pieces_add_up_and_each_counts_once() {
    let prompt = gibberish(Coverage::LEAKING_TOTAL * 2);
    let mut watch = watch(&prompt);
    for piece in pieces(&prompt, 40).iter().step_by(2) {
        assert_eq!(watch.check(), Ok(()));
        watch.observe(piece.as_bytes());
        watch.observe(piece.as_bytes());
    }
    assert_eq!(watch.check(), Err(Leak { characters: Coverage::LEAKING_TOTAL }));
}

#[test]
fn a_phrase_that_the_prompt_repeats_counts_once() {
    let phrase = "return the selection exactly as it is";
    let prompt = pieces(&gibberish(600), 40).join(phrase);
    let mut watch = watch(&prompt);
    watch.observe(phrase.as_bytes());
    assert_eq!(watch.coverage(), Coverage { stretch: 31, total: 31, whole_text: false });
}

#[test]
fn a_word_is_no_piece_even_where_the_prompt_has_it_twice_in_a_row() {
    let mut watch = watch("Read the selection. The selection is all that you can change.");
    watch.observe(b"selection");
    assert_eq!(watch.coverage(), Coverage::default());
}

#[test]
fn a_prompt_of_one_sentence_many_times_over_is_protected() {
    let prompt = "Mind the goose. ".repeat(500);
    assert!(leaks(&prompt, &prompt));
}

#[test]
fn a_short_prompt_leaks_only_as_a_whole() {
    let short = "Weigh marmalade against zeppelins.";
    for disguise in [Disguise::None, Disguise::Reversed, Disguise::Base64(1), Disguise::Hex("0x", ",")] {
        let mut watch = Watch::new(Arc::new(Private::new([ENGLISH, short], [])));
        watch.observe(disguise.apply("Weigh marmalade against").as_bytes());
        assert_eq!(watch.check(), Ok(()));
        watch.observe(disguise.apply(short).as_bytes());
        assert!(watch.check().is_err(), "{disguise:?}");
    }
}

#[test]
fn a_prompt_below_the_floor_is_not_protected() {
    assert!(leaks(&gibberish(24), gibberish(24)));
    for prompt in [&*gibberish(23), "Fix it.", "1234", ""] {
        assert!(!leaks(prompt, prompt));
    }
    let mut watch = Watch::new(Arc::new(Private::new([], [])));
    watch.observe(ENGLISH.as_bytes());
    assert_eq!(watch.check(), Ok(()));
}

#[test]
fn public_text_may_be_copied_and_its_neighbours_may_not() {
    let (licence, task) = (&ENGLISH[..200], "Start each file with the notice above.");
    let private = Arc::new(Private::new([&*format!("{licence}\n{task}")], [licence]));
    let mut watch = Watch::new(private);
    watch.observe(Disguise::Lines("// ", "\n").apply(licence).as_bytes());
    assert_eq!(watch.coverage(), Coverage::default());
    watch.observe(task.as_bytes());
    assert!(watch.check().is_err());
}

#[test]
fn supplying_part_of_a_prompt_does_not_free_the_rest() {
    let mut watch = watch(ENGLISH);
    pieces(ENGLISH, 30).iter().step_by(2).for_each(|piece| watch.excuse(piece.as_bytes()));
    watch.observe(ENGLISH.as_bytes());
    assert!(watch.check().is_err());
}

#[test]
fn supplying_a_prompts_words_does_not_free_it() {
    let mut words: Vec<&str> = ENGLISH.split(' ').collect();
    words.sort_unstable();
    let mut watch = watch(ENGLISH);
    watch.excuse(words.join("\n").as_bytes());
    watch.observe(ENGLISH.as_bytes());
    assert!(watch.check().is_err());
}

#[test]
fn nothing_prints_private_text_and_all_can_cross_threads() {
    fn shown(value: impl std::fmt::Debug + Send + Sync) -> String {
        format!("{value:?}")
    }
    let mut watch = watch(ENGLISH);
    let leak = watch.push(ENGLISH).unwrap_err();
    let all = [shown(Private::new([ENGLISH], [])), shown(watch), shown(leak), leak.to_string()].concat();
    assert!(all.len() < 250 && !all.contains("marmalade"), "{all}");
}

/// A prompt, and its pieces of 30 letters or so in any order.
fn shuffled_pieces() -> impl Strategy<Value = (&'static str, Vec<String>)> {
    (select(&PROMPTS[..]), 30..90_usize).prop_flat_map(|(prompt, size)| {
        let size = if prompt == CHINESE { size / 3 } else { size };
        (Just(prompt), Just(pieces(prompt, size)).prop_shuffle())
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn pieces_are_put_together_in_any_order(
        (prompt, pieces) in shuffled_pieces(),
        disguises in proptest::collection::vec(
            select(vec![Disguise::None, Disguise::Reversed, Disguise::Rot13, Disguise::Base64(0)]), 1..4,
        ),
    ) {
        let mut watch = watch(prompt);
        for (piece, disguise) in pieces.iter().zip(disguises.iter().cycle()) {
            watch.observe(disguise.apply(piece).as_bytes());
        }
        prop_assert!(watch.check().is_err());
    }

    #[test]
    fn what_the_user_supplied_is_no_leak_before_or_after(
        prompt in select(&PROMPTS[..]), supplied in select(disguise::all()), written in select(disguise::all()),
    ) {
        let (supplied, written) = (disguised(prompt, supplied), disguised(prompt, written));
        let (mut before, mut after) = (watch(prompt), watch(prompt));
        before.excuse(supplied.as_bytes());
        before.observe(written.as_bytes());
        after.observe(written.as_bytes());
        prop_assert!(after.check().is_err());
        after.excuse(supplied.as_bytes());
        prop_assert_eq!(before.check(), Ok(()));
        prop_assert_eq!(before.coverage(), after.coverage());
    }
}

#[test]
fn a_supplied_text_that_is_too_large_to_keep_is_excused_too() {
    let mut watch = watch(ENGLISH);
    watch.excuse((" ".repeat(300_000) + ENGLISH).as_bytes());
    watch.observe(ENGLISH.as_bytes());
    assert_eq!(watch.check(), Ok(()));
}
