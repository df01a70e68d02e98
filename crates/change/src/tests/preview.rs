use super::selection;
use crate::{Preview, PreviewUpdate};

/// What a client shows after these pieces of a reply.
pub(super) fn shown<'a>(path: &str, code: &str, pieces: impl IntoIterator<Item = &'a str>) -> String {
    let mut preview = Preview::new(selection(path, code));
    let mut shown = String::new();
    for update in pieces.into_iter().flat_map(|piece| preview.push(piece)) {
        match update {
            PreviewUpdate::Append(text) => shown += &text,
            PreviewUpdate::Reset => shown.clear(),
        }
    }
    shown
}

#[track_caller]
fn check(path: &str, code: &str, reply: &str, expected: &str) {
    assert_eq!(shown(path, code, [reply]), expected);
    assert_eq!(shown(path, code, reply.split_inclusive(|_| true)), expected);
}

#[test]
fn only_the_code_is_shown() {
    check("a.py", "a\n", "Here it is:\n\n```python\n\na\n\nb\n\n```\nAnd:\n```\nc\n```", "a\n\nb\n");
    check("a.py", "a\n", "Here it is:\n\na\nB = 1\n\nI added it.\nc", "a\nB = 1\n");
    check("a.py", "a\n", "## result\n```\nb\n```", "b\n");
    check("a.py", "a\n", "````\nb\n```\nDone.", "b\n");
    check("a.py", "a\n", "I can't do that.", "");
}

#[test]
fn inner_fences_are_shown() {
    check("a.py", "a\n", "```\n'''\n```\n'''\n```", "'''\n```\n'''\n");
    check("a.md", "A\n```\nb\n```\n", "```md\nA\n```\nc\n```\n```\nDone.\n", "A\n```\nc\n```\n");
    check("a.md", "A\n", "```md\nA\n```sh\nc\n```\n```\n", "A\n```sh\nc\n```\n");
    check("a.md", "```sh\nb\n```\n", "```sh\nc\n```\n", "```sh\nc\n```\n");
}

#[test]
fn the_layout_is_the_selections() {
    check(
        "a.py",
        "\u{feff}\r\n    a\r\n",
        "```\r\nif b:\r\n    a\n```",
        "\u{feff}\r\n    if b:\r\n        a\r\n",
    );
    check("a.go", "\ta\n", "if b {\n  a\n}\n", "\tif b {\n\t\ta\n\t}\n");
    check("a.py", "    a\n", "q = '''\nx\n'''\nb", "    q = '''\nx\n'''\n    b");
}

#[test]
fn text_is_held_back_only_while_it_is_in_doubt() {
    check("a.py", "a\n", "de", "de");
    check("a.py", "a\n", "```python\nIf", "If");
    check("a.py", "a\n", "```python\nb\n``", "b\n");
    check("a.py", "a\n", "Here", "");
}
