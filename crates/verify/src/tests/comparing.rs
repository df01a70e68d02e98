use super::*;
use crate::same_failures;

fn same(changed: &str, base: &str) -> bool {
    same_failures(&tested(1, changed), &tested(1, base))
}

#[test]
fn lines_times_and_addresses_do_not_count() {
    for (name, edits) in [
        ("unittest", [("line 8", "line 31"), ("0.0", "7.1")]),
        ("pytest", [(".py:8", ".py:31"), ("1 passed", "9 passed")]),
        ("cargo-test", [("lib.rs:11", "lib.rs:40"), ("(line 1)", "(line 7)")]),
        ("rustc", [("lib.rs:3:5", "lib.rs:8:5"), ("calc v0.1.0", "calc v0.2.0")]),
        ("go-test", [("0x", "0xab"), ("go:8", "go:9")]),
        ("node-tap", [("js:7:12", "js:17:2"), ("keeps zero", "reports an error")]),
        ("gcc", [("c:3:16", "c:9:1"), ("Makefile:2", "Makefile:7")]),
        ("tsc", [("(1,7)", "(11,7)"), ("(2,", "(12,")]),
    ] {
        let moved = edits.iter().fold(output(name), |text, (old, new)| text.replace(old, new));
        assert!(same(&moved, &output(name)), "{name}");
    }
}

#[test]
fn another_test_result_file_or_count_is_new() {
    let base = output("unittest");
    assert!(!same(&base.replace("test_add", "test_sum"), &base));
    assert!(!same(&base.replace("-1 != 5", "6 != 5"), &base));
    assert!(!same(&(base.clone() + "Segmentation fault\n"), &base));
    let base = output("tsc");
    assert!(!same(&base.replace("main.ts(1", "other.ts(1"), &base));
    assert!(!same(&(base.clone() + &base.replace("(2,", "(3,")), &base));
}

#[test]
fn another_bare_assert_is_new() {
    let traceback =
        |check: &str| format!("  File \"a.py\", line 1, in <module>\n    assert {check}\nAssertionError\n");
    assert!(same(&traceback("a"), &traceback("a")) && !same(&traceback("b"), &traceback("a")));
}

#[test]
fn fewer_failures_add_none() {
    let base = output("tsc");
    assert!(same(base.lines().next().unwrap(), &base));
}

#[test]
fn an_unknown_tool_must_say_the_same() {
    assert!(same("a is odd (took 3 ms)", "a is odd (took 12 ms)"));
    assert!(!same("a is odd\nb is odd", "a is odd"));
    assert!(!same("row 8\nerror: bad data", "row 7\nerror: bad data"));
    assert!(!same("", ""));
}

#[test]
fn a_step_that_passed_or_never_ran_on_the_base_is_new() {
    let text = output("rustc");
    assert!(!same_failures(&tested(1, &text), &tested(0, &text)));
    assert!(!same_failures(&tested(1, &text), &report([step(StepKind::Build, 1, &text)])));
    let mut stopped = tested(1, &text);
    stopped.steps[0].result.limit = Some("it ran too long".into());
    assert!(!same_failures(&stopped, &tested(1, &text)) && same_failures(&stopped, &stopped));
}

#[test]
fn reports_are_compared_too() {
    let with = |xml: &str| Report { junit: vec![xml.into()], ..tested(0, "") };
    let xml = output("pytest-junit");
    assert!(same_failures(&with(&xml.replace("0.001", "0.5")), &with(&xml)));
    assert!(!same_failures(&with(&xml.replace("test_add", "test_sum")), &with(&xml)));
    assert!(!same_failures(&with("<"), &with("<")));
}
