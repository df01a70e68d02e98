use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::preview::shown;
use super::{apply, assert_hunks_hold, selection};
use crate::{Selection, fit};

const PATHS: &[&str] = &["a.py", "a.rs", "a.js", "a.sh", "a.md", "a.html", "Makefile", "unknown"];
const LINES: &[&str] = &[
    "",
    "",
    "a = 1",
    "b = 2",
    "def f():",
    "if x {",
    "}",
    "f(",
    ")",
    "all:",
    "# note",
    "// ...",
    "/*",
    "*/",
    "\"\"\"",
    "`",
    "```",
    "```sh",
    "~~~",
    "It is a sentence.",
    "Sorry, I can't.",
    "名 = \"é\\",
    "cat <<EOF",
    "EOF",
    "c  ",
];

fn text() -> impl Strategy<Value = String> {
    let line = (
        select(&["", "", " ", "  ", "    ", "\t"][..]),
        select(LINES),
        select(&["\n", "\n", "\r\n", "\r"][..]),
    );
    let lines =
        prop::collection::vec(line.prop_map(|(indent, text, ending)| [indent, text, ending].concat()), 0..10);
    (select(&["", "", "\u{feff}"][..]), lines, select(LINES))
        .prop_map(|(mark, lines, last)| [mark, &lines.concat(), last].concat())
}

fn python() -> impl Strategy<Value = Vec<&'static str>> {
    const PARTS: &[&str] = &[
        "def f():\n",
        "async def f():\n",
        "@cache\n",
        "    a = 1\n",
        "    return a\n",
        "\n",
        "# doc\n",
        "    # doc 2\n",
        "    '''doc'''\n",
        "    '''doc\n\n    doc 2\n    '''\n",
        "    '''\n    doc 2\n    '''\n",
    ];
    prop::collection::vec(select(PARTS), 0..8)
}

proptest! {
    #![proptest_config(Config { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_subset_of_hunks_applies(path in select(PATHS), code in text(), reply in text(), adds_only: bool, chosen: u32) {
        let Ok(fitted) = fit(Selection { adds_only, ..selection(path, &code) }, &format!("`````\n{reply}\n`````")) else {
            return Ok(());
        };
        assert_hunks_hold(&code, &fitted);
        let subset: Vec<_> = fitted.hunks.iter().zip(0..).filter(|(_, at)| chosen >> at & 1 == 1).map(|it| it.0).collect();
        // No line is glued to another, whichever neighbours are left out.
        let count = |text: &str| text.split_inclusive('\n').count().cast_signed();
        let growth: isize = subset.iter().map(|hunk| count(&hunk.new_text) - count(&hunk.old_text)).sum();
        prop_assert_eq!(count(&apply(&code, subset)), count(&code) + growth);
    }

    #[test]
    fn a_bare_reply_of_any_shape_is_fitted_or_refused(path in select(PATHS), code in text(), reply in text(), adds_only: bool) {
        if let Ok(fitted) = fit(Selection { adds_only, ..selection(path, &code) }, &reply) {
            assert_hunks_hold(&code, &fitted);
        }
    }

    #[test]
    fn an_echo_changes_nothing(path in select(PATHS), code in text(), adds_only: bool) {
        let echo = code.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        prop_assume!(!echo.trim().is_empty());
        for form in ["CODE", "````\nCODE\n````", "Here is the updated code:\n\n````text\nCODE\n````\n\nI changed nothing."] {
            let fitted = fit(Selection { adds_only, ..selection(path, &code) }, &form.replace("CODE", &echo));
            prop_assert_eq!(fitted.map(|fitted| fitted.new_code), Ok(code.clone()), "{}", form);
        }
    }

    #[test]
    fn unwarned_hunks_leave_the_code_alone(old in python(), new in python()) {
        let (code, reply) = (format!("x = 0\n{}", old.concat()), format!("x = 0\n{}", new.concat()));
        let fitted = fit(Selection { adds_only: true, ..selection("a.py", &code) }, &reply).unwrap();
        let accepted = apply(&code, fitted.hunks.iter().filter(|hunk| hunk.warning.is_none()));
        let statements = |text: &str| -> Vec<String> {
            let lines = text.split("'''").step_by(2).flat_map(str::lines).map(str::to_owned);
            lines.filter(|line| !line.trim().is_empty() && !line.contains('#')).collect()
        };
        prop_assert_eq!(statements(&accepted), statements(&code));
        prop_assert!(accepted.matches("'''").count().is_multiple_of(2));
    }

    #[test]
    fn the_preview_is_the_same_under_any_split(path in select(PATHS), code in text(), reply in text(), cuts: u64) {
        let mut at = 0;
        let pieces: Vec<_> = reply.split_inclusive(|_| { at += 1; cuts >> (at % 64) & 1 == 1 }).collect();
        prop_assert_eq!(shown(path, &code, pieces), shown(path, &code, [&*reply]));
    }
}
