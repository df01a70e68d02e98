use std::path::Path;

use pantheon_snapshot::fixture::{FILE, Fixture, LINK, SCRIPT, SUBMODULE};

use super::{change, check};
use crate::{each_change, each_file};

#[test]
fn what_is_withheld_or_untouched_stays() {
    let base = [
        (".gitattributes", FILE, "* text eol=lf\n"),
        ("crlf.txt", FILE, "a\r\n"),
        ("inside", LINK, "crlf.txt"),
        ("outside", LINK, "/etc/hostname"),
        ("vendor/lib", SUBMODULE, "any id"),
    ];
    check(&base, &[("crlf.txt", "a\r\n")], &base);
}

#[test]
fn scripts_are_executable_and_other_modes_are_kept() {
    check(
        &[("old.sh", SCRIPT, "echo 1"), ("sourced.sh", FILE, "#!/bin/sh\n1")],
        &[
            ("old.sh", "echo 2"),
            ("sourced.sh", "#!/bin/sh\n2"),
            ("new.sh", "#!/bin/sh"),
            ("lib.rs", "#![no_std]"),
        ],
        &[
            ("old.sh", SCRIPT, "echo 2"),
            ("sourced.sh", FILE, "#!/bin/sh\n2"),
            ("new.sh", SCRIPT, "#!/bin/sh"),
            ("lib.rs", FILE, "#![no_std]"),
        ],
    );
}

#[test]
fn a_file_that_holds_only_the_marker_is_deleted() {
    let mention = "Write pantheon:delete to delete.";
    check(
        &[("old/a", FILE, "a"), ("b", FILE, "b")],
        &[("old/a", "pantheon:delete\r\n"), ("never", "pantheon:delete"), ("b", mention)],
        &[("b", FILE, mention)],
    );
}

#[test]
fn ignore_rules_and_attributes_apply_as_in_git() {
    let (ignore, attributes) =
        ((".gitignore", FILE, "*.log\nout/\n"), (".gitattributes", FILE, "*.txt text\n"));
    let capture = check(
        &[ignore, attributes, ("tracked.log", FILE, "1")],
        &[
            ("new.log", "x"),
            ("out/a", "x"),
            ("tracked.log", "2"),
            ("数据 1.txt", "a\r\n"),
            ("a.bat", "a\r\n"),
        ],
        &[
            ignore,
            attributes,
            ("tracked.log", FILE, "2"),
            ("数据 1.txt", FILE, "a\n"),
            ("a.bat", FILE, "a\r\n"),
        ],
    );
    assert_eq!(capture.ignored, [Path::new("new.log"), Path::new("out/a")]);
}

#[test]
fn a_write_that_would_destroy_something_is_refused_by_name() {
    let fixture = Fixture::new();
    let base = fixture.tree(&[
        ("latin1.py", FILE, b"# caf\xE9".as_slice()),
        (".gitattributes", FILE, b"*.psd filter=lfs -text"),
        ("outside", LINK, b"/etc"),
        ("vendor", SUBMODULE, b"any id"),
    ]);
    for (path, why) in [
        ("latin1.py", "not UTF-8"),
        ("logo.psd", "Git LFS"),
        ("outside/a", "outside is a link"),
        ("vendor/a", "vendor is a submodule"),
        ("a/.git/config", "git keeps that name"),
    ] {
        let capture = change(&fixture, base, &[(path, "# caf\u{FFFD}"), ("z.txt", "fine")]);
        assert_eq!(capture.tree, change(&fixture, base, &[("z.txt", "fine")]).tree);
        let failure = capture.refusal.unwrap();
        assert!(failure.detail.contains(path) && failure.detail.contains(why), "{failure}");
    }
}

#[test]
fn rules_apply_as_the_agent_left_them() {
    let capture = check(
        &[(".gitignore", FILE, "*.aaa\n"), ("sub/.gitignore", FILE, "*.ccc\n")],
        &[
            (".gitattributes", "*.aaa text"),
            (".gitignore", "*.bbb\n"),
            ("sub/.gitignore", "pantheon:delete"),
            ("cache/.gitignore", "*"),
            ("cache/a", "x"),
            (".a.bbb", "x"),
            (".a.aaa", "x\r\n"),
            ("sub/a.ccc", "x"),
        ],
        &[
            (".gitattributes", FILE, "*.aaa text"),
            (".gitignore", FILE, "*.bbb\n"),
            (".a.aaa", FILE, "x\n"),
            ("sub/a.ccc", FILE, "x"),
        ],
    );
    assert_eq!(capture.ignored, ["cache/.gitignore", ".a.bbb", "cache/a"].map(Path::new));
}

#[test]
fn each_change_and_each_file_give_the_contents() {
    let fixture = Fixture::new();
    let base =
        fixture.tree(&[("a", FILE, "1"), ("gone", FILE, "2"), ("kind", FILE, "3"), ("same", FILE, "4")]);
    let tree = fixture.tree(&[
        ("a", FILE, "5"),
        ("kind", LINK, "a"),
        ("module", SUBMODULE, "any id"),
        ("new/b", SCRIPT, "6"),
        ("same", FILE, "4"),
    ]);
    let (mut changes, mut files, text) =
        (Vec::new(), Vec::new(), |bytes: &[u8]| bytes.escape_ascii().to_string());
    each_change(&fixture.repository, base, tree, |change| {
        changes.push(format!("{} {}>{}", change.path.display(), text(change.before), text(change.after)));
    })
    .unwrap();
    assert_eq!(changes, ["a 1>5", "gone 2>", "kind 3>a", "module >", "new/b >6"]);
    each_file(&fixture.repository, tree, |path, contents| {
        files.push(format!("{} {}", path.display(), text(contents)))
    })
    .unwrap();
    assert_eq!(files, ["a 5", "kind a", "new/b 6", "same 4"]);
}
