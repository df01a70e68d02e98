use super::{edit, text};
use crate::style::in_style_of;
use crate::{Clash, Overlap, merge};

#[track_caller]
fn check(before: &str, after: &str, now: &str, expected: &str) {
    let merged = merge(&edit("a", text(before), text(after)), text(now).as_ref()).unwrap().unwrap();
    assert_eq!(String::from_utf8(merged.bytes).unwrap(), expected);
}

#[test]
fn an_edit_lands_beside_the_users_typing() {
    check("a\nb\nc\n", "a\nB\nc\n", "a\nmine\nb\nc\n", "a\nmine\nB\nc\n");
    check("a\nb\nc\n", "a\nB\nc\n", "a\nb\nmine\n", "a\nB\nmine\n");
    check("a\nb\nc\n", "a\nnew\nb\nc\n", "a\nmine\nc\n", "a\nnew\nmine\nc\n");
    check("a\nb\nc\n", "A\nb\nC\n", "A\nb\nc\nmine\n", "A\nb\nC\nmine\n");
    check("a\nb", "a\nB", "a\nb\nmine", "a\nB\nmine");
}

#[test]
fn new_lines_take_the_endings_that_the_file_has_now() {
    check("a\nb\n", "a\nB\nC\n", "a\r\nb\r\n", "a\r\nB\r\nC\r\n");
    check("a\r\nb\r\n", "a\r\nB\r\n", "mine\na\nb\n", "mine\na\nB\n");
}

#[test]
fn typing_in_the_same_lines_is_a_conflict() {
    let outcome = merge(&edit("a", text("a\nb\n"), text("a\nB\n")), text("0\na\nmine\n").as_ref());
    assert_eq!(
        outcome,
        Err(Clash::Lines(vec![Overlap { line: 3, yours: "mine\n".into(), theirs: "B\n".into() }]))
    );
    let inside = merge(&edit("a", text("a\nb\n"), text("")), text("a\nmine\nb\n").as_ref());
    assert!(matches!(inside, Err(Clash::Lines(_))));
}

#[test]
fn a_whole_file_is_never_given_up() {
    let outcome = |before, after, now: Option<_>| merge(&edit("a", before, after), now.as_ref());
    assert_eq!(outcome(text("a\n"), None, text("a\nmine\n")), Err(Clash::Changed));
    assert_eq!(outcome(text("a\n"), None, text("a\r\n")), Ok(None));
    assert_eq!(outcome(text("a\n"), text("b\n"), None), Err(Clash::Deleted));
    assert_eq!(outcome(text("\0\n1\n2\n"), text("\0\n1\nb\n"), text("\0mine\n1\n2\n")), Err(Clash::Changed));
}

#[test]
fn a_rewritten_file_keeps_its_style() {
    let cases: [[&[u8]; 3]; 7] = [
        [b"a=1\r\nb=2\nc=3", b"a=1\nb=5\nc=3\n", b"a=1\r\nb=5\nc=3"],
        [b"a\r\nb", b"a\nb\nc\n", b"a\r\nb\r\nc"],
        [b"\xEF\xBB\xBFa\n", b"0\na\n", b"\xEF\xBB\xBF0\na\n"],
        [b"a\n", b"\xEF\xBB\xBFb", b"b\n"],
        [b"# caf\xE9\na\n", "# caf\u{FFFD}\nb\n".as_bytes(), b"# caf\xE9\nb\n"],
        [b"# caf\xE9\n", b"# caf\xE8\n", b"# caf\xE8\n"],
        [b"only\r\nendings\r\n", b"only\nendings\n", b"only\nendings\n"],
    ];
    for [old, new, expected] in cases {
        assert_eq!(in_style_of(old, new).escape_ascii().to_string(), expected.escape_ascii().to_string());
    }
}
