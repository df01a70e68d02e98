use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::{Desk, edit, link, text};
use crate::lines::{body, split};
use crate::{Edit, File, Hunk, Kind, merge};

const BODIES: &[&[u8]] = &[b"", b"}", b"a", b"b", b"c", b"d", b"caf\xE9", b"\xEF\xBB\xBFe"];
const ENDINGS: &[&[u8]] = &[b"\n", b"\n", b"\n", b"\r\n"];

/// A text, and two rewritings of it whose new lines are `theirs N` and `mine N`.
fn versions() -> impl Strategy<Value = [Vec<u8>; 3]> {
    let line = (select(BODIES), select(ENDINGS), [0..16u8, 0..24u8]);
    (vec(line, 0..30), any::<[bool; 3]>()).prop_map(|(lines, ends_open)| {
        [0, 1, 2].map(|side: usize| {
            let mut bytes = Vec::new();
            for (number, (body, ending, actions)) in lines.iter().enumerate() {
                let new = format!("{} {number}", if side == 1 { "theirs" } else { "mine" });
                let bodies = match side.checked_sub(1).map(|side| actions[side]) {
                    Some(0) => vec![],
                    Some(1) => vec![new.as_bytes()],
                    Some(2) => vec![body, new.as_bytes()],
                    _ => vec![*body],
                };
                bodies.iter().for_each(|body| bytes.extend([body, *ending].concat()));
            }
            if ends_open[side] { body(&bytes).to_vec() } else { bytes }
        })
    })
}

fn lines_of<'a>(bytes: &'a [u8], author: &str) -> Vec<&'a [u8]> {
    split(bytes).into_iter().map(body).filter(|line| line.starts_with(author.as_bytes())).collect()
}

fn file() -> impl Strategy<Value = Option<File>> {
    prop_oneof![
        Just(None),
        Just(link("elsewhere")),
        Just(text(b"\0binary")),
        versions().prop_map(|[bytes, ..]| text(bytes)),
        versions().prop_map(|[bytes, ..]| Some(File::new(Kind::Executable, bytes))),
    ]
}

/// Edits between two trees whose paths can turn from files into folders and back.
fn change() -> impl Strategy<Value = Vec<Edit>> {
    const PATHS: [&str; 5] = ["a", "a/b", "a/b/c", "a/d", "e/f"];
    let tree = || {
        vec(file(), PATHS.len()).prop_map(|mut files| {
            for (inner, outer) in [(1, 0), (2, 0), (3, 0), (2, 1)] {
                files[inner] = files[inner].take().filter(|_| files[outer].is_none());
            }
            files
        })
    };
    (tree(), tree()).prop_map(|(old, new)| {
        PATHS.iter().zip(old).zip(new).map(|((path, before), after)| edit(path, before, after)).collect()
    })
}

fn cases(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

proptest! {
    #![proptest_config(cases(2000))]

    #[test]
    fn any_subset_of_hunks_applies([before, after, _] in versions(), chosen: u32) {
        let whole = edit("a", text(&before), text(&after));
        prop_assert_eq!(&whole.only(|_| true), &whole);
        prop_assert_eq!(&whole.only(|_| false).after, &whole.before);

        let is_chosen = |index: usize| chosen >> index & 1 == 1;
        let (mut added, mut growth) = (Vec::new(), 0);
        for (_, hunk) in whole.hunks().into_iter().enumerate().filter(|(index, _)| is_chosen(*index)) {
            let Hunk::Lines(lines) = hunk else { panic!("{hunk:?}") };
            growth += lines.new.len().cast_signed() - lines.old.len().cast_signed();
            added.extend(lines.rows.iter().filter(|(sign, _)| *sign == '+').flat_map(|(_, line)| *line));
        }
        let part = whole.only(is_chosen).after.unwrap().bytes;
        prop_assert_eq!(lines_of(&part, "theirs"), lines_of(&added, "theirs"));
        prop_assert_eq!(split(&part).len().cast_signed(), split(&before).len().cast_signed() + growth);
    }

    #[test]
    fn the_users_lines_survive_a_merge_and_its_undo([before, after, now] in versions()) {
        let Ok(merged) = merge(&edit("a", text(&before), text(&after)), text(&now).as_ref()) else { return Ok(()) };
        let merged = merged.unwrap().bytes;
        prop_assert_eq!(lines_of(&merged, "mine"), lines_of(&now, "mine"));
        prop_assert_eq!(lines_of(&merged, "theirs"), lines_of(&after, "theirs"));

        let later = [b"mine later\n", merged.as_slice()].concat();
        let Ok(undone) = merge(&edit("a", text(&merged), text(&now)), text(&later).as_ref()) else { return Ok(()) };
        let undone = undone.unwrap().bytes;
        prop_assert_eq!(lines_of(&undone, "mine"), lines_of(&later, "mine"));
        prop_assert!(lines_of(&undone, "theirs").is_empty());
    }
}

proptest! {
    #![proptest_config(cases(60))]

    #[test]
    fn apply_then_undo_changes_nothing(edits in change(), chosen: u8) {
        let desk = Desk::before(&edits);
        let before = desk.contents();
        prop_assert_eq!(desk.apply(&edits), []);
        let after = Desk::before(&edits.iter().map(Edit::reversed).collect::<Vec<_>>());
        prop_assert_eq!(desk.contents(), after.contents());
        desk.undo();
        prop_assert_eq!(&desk.contents(), &before);

        let part: Vec<_> = edits.iter().zip(0..).map(|(edit, at)| edit.only(|index| chosen >> ((at + index) % 8) & 1 == 1)).collect();
        if desk.apply(&part).is_empty() {
            desk.undo();
        }
        prop_assert_eq!(desk.contents(), before);
    }
}
