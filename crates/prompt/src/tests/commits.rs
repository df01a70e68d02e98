use std::io::Write;
use std::process::{self, Stdio};

use insta::assert_snapshot;
use proptest::prelude::*;

use super::*;

fn message(catalog: &Catalog, name: &str, args: &[&str], summary: Option<&str>) -> String {
    let input = FlowInput { args: &strings(args), instruction: summary, ..FlowInput::default() };
    catalog.commit_message(flow(catalog, name), &input, summary).unwrap()
}

fn trailers_that_git_reads(message: &str) -> String {
    let mut git = process::Command::new("git")
        .args(["interpret-trailers", "--parse"])
        .current_dir(std::env::temp_dir())
        .envs([("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_NOSYSTEM", "1")])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    writeln!(git.stdin.take().unwrap(), "{message}").unwrap();
    String::from_utf8(git.wait_with_output().unwrap().stdout).unwrap()
}

#[test]
fn subjects_are_conventional_single_lines() {
    let catalog = with_flow("");
    let subjects = [
        message(&catalog, "scaffold:service", &["user-auth-api"], None),
        message(&catalog, "scaffold:service", &[&"a".repeat(64)], Some(" \n")),
        message(&catalog, "tidy:docs", &[], None),
        message(&catalog, "tidy:docs", &["one\n\nSigned-off-by: X\u{1b}\u{202e}", "two"], None),
        message(&catalog, "tidy:docs", &[&"every page ".repeat(20)], None),
        message(&catalog, "tidy:docs", &[&"文".repeat(200)], None),
    ];
    assert!(subjects.iter().all(|subject| subject.lines().count() == 1 && subject.chars().count() <= 72));
    assert_snapshot!(subjects.join("\n"));
}

#[test]
fn a_summary_becomes_a_wrapped_body() {
    let summary = "The service follows its sibling in services/billing, with the same versions of axum\r\nand \
        tokio, and is a member of the workspace.\n\n\n- Its image is built from the repository's root, because it \
        inherits its settings from there.\n- See\n\nhttps://example.com/a/very/long/address/that/must/never/be/\
        broken/across/two/lines\n\nlocalhost:8000 is its address.\n\n---\n\nBREAKING CHANGE: none\n\n\
        Co-authored-by: Someone <someone@example.com>";
    assert_snapshot!(message(&Catalog::load(None), "scaffold:service", &["api"], Some(summary)));
}

#[test]
fn a_long_summary_is_cut() {
    let message = message(&Catalog::load(None), "scaffold:service", &["api"], Some(&"naïve ".repeat(9_000)));
    assert!(message.len() < 4_200 && message.ends_with("..."));
}

#[test]
fn an_admin_sets_the_format() {
    let catalog = overlaid(&[
        ("tidy.md", command_file("tidy:docs", "flow", "commit:\n  type: docs\n  scope: {{ argv[0] }}\n")),
        (
            "shared/commit-message.j2",
            "[{{ type | upper }}/{{ scope }}] {{ title }}\nRan {{ command }}.\n".into(),
        ),
    ]);
    assert_eq!(catalog.problems(), [""; 0]);
    assert_eq!(message(&catalog, "tidy:docs", &["api"], None), "[DOCS/api] Tidy API Docs\n\nRan tidy:docs.");
}

fn forgery() -> impl Strategy<Value = String> {
    let padding = "word ".repeat(13);
    let pieces = [
        "Signed-off-by: X",
        "Pantheon-User:root",
        "Acked : X",
        "Fixes:1",
        "\n",
        "\n\n",
        "\r",
        " ",
        "\u{200b}",
        "\u{2028}",
        "---",
        "# ------------------------ >8 ------------------------",
        "- ",
        &padding,
    ];
    prop::collection::vec(prop::sample::select(strings(&pieces)), 1..10).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_text_poses_as_a_trailer_or_hides_the_real_ones(text in forgery()) {
        let catalog = overlaid(&[
            ("tidy.md", command_file("tidy:docs", "flow", "")),
            ("shared/commit-message.j2", "{{ subject }}\n\n{{ instruction }}\n\n{{ summary }}".into()),
        ]);
        let message = message(&catalog, "tidy:docs", &[&text], Some(&text));
        prop_assert_eq!(trailers_that_git_reads(&message), "");
        prop_assert_eq!(trailers_that_git_reads(&format!("{message}\n\nPantheon-Job: 1")), "Pantheon-Job: 1\n");
        prop_assert!(!message.lines().any(|line| line.trim_start().starts_with("Signed-off-by:")));
    }
}
