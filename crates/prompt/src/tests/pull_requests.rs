use insta::assert_snapshot;
use pantheon_protocol::{FileChange, FileStatus, JobOutcome, Strategy as Author, Verification};
use proptest::prelude::*;
use pulldown_cmark::{Event, Options, Parser, Tag};

use super::*;

fn file(path: &str, status: FileStatus, additions: usize, deletions: usize) -> FileChange {
    FileChange { path: path.to_owned(), status, additions, deletions }
}

fn body(catalog: &Catalog, command: &str, input: &FlowInput<'_>, outcome: &JobOutcome, user: &str) -> String {
    catalog.pull_request_body(flow(catalog, command), input, outcome, user, "00c0ffee00c0ffee").unwrap()
}

/// A description with the text in each place that a user or a model fills.
fn filled_with(text: &str, files: usize) -> String {
    let input = FlowInput { instruction: Some(text), path: Some(text), ..FlowInput::default() };
    let outcome = JobOutcome {
        summary: Some(text.to_owned()),
        verification_reason: Some(text.to_owned()),
        files: vec![file(text, FileStatus::Modified, 1, 1); files],
        ..JobOutcome::default()
    };
    body(&Catalog::load(None), "generate:docs", &input, &outcome, text)
}

#[test]
fn a_description_of_a_models_work() {
    let input = FlowInput {
        args: &strings(&["Rate-limit", "/login (fixes #12), as @ada asked:\n- five tries\n- per account"]),
        path: Some("services/auth"),
        ..FlowInput::default()
    };
    let summary = "POST /login now answers 429 after five failures in a minute; see src/limit.ts. It's counted \
        in memory, so each replica counts alone.\n\nRun `npm install` to refresh the lock file.";
    let outcome = JobOutcome {
        summary: Some(summary.to_owned()),
        strategy: Some(Author::Ai),
        files: vec![
            file("services/auth/src/limit.ts", FileStatus::Added, 48, 0),
            file("services/auth/src/login.ts", FileStatus::Modified, 6, 2),
            file("services/auth/src/old.ts", FileStatus::Deleted, 0, 9),
        ],
        ..JobOutcome::default()
    };
    assert_snapshot!(body(&Catalog::load(None), "scaffold:feature", &input, &outcome, "ada@example.com"));
}

#[test]
fn a_description_of_a_verified_template() {
    let catalog = Catalog::load(None);
    let input = FlowInput { args: &strings(&["api"]), ..FlowInput::default() };
    let outcome = JobOutcome {
        summary: catalog.template_rationale(flow(&catalog, "scaffold:service"), &input).ok(),
        strategy: Some(Author::Template),
        verification: Some(Verification::Passed),
        files: vec![file("services/api/Cargo.toml", FileStatus::Added, 12, 0)],
        ..JobOutcome::default()
    };
    assert_snapshot!(body(&catalog, "scaffold:service", &input, &outcome, "ada"));
}

#[test]
fn a_description_of_unfinished_work() {
    let outcome = JobOutcome {
        partial: true,
        strategy: Some(Author::Hybrid),
        verification: Some(Verification::Unverified),
        verification_reason: Some("The project has no test command.".to_owned()),
        ..JobOutcome::default()
    };
    assert_snapshot!(body(&Catalog::load(None), "generate:tests", &FlowInput::default(), &outcome, "ada"));
}

#[test]
fn a_description_is_bounded() {
    assert!(filled_with("a", 5_000).contains("### 5000 files changed, +5000 −5000"));
    assert!(filled_with("a", 5_000).contains("\n- and 4950 more\n"));
    for piece in ["@ ", "@`@`", "\u{1}", "`", "語"] {
        assert!(filled_with(&piece.repeat(40_000), 100).len() < 65_536, "{piece}");
    }
}

#[test]
fn an_admin_sets_the_layout_and_a_broken_one_is_skipped() {
    let describe = |layout| {
        let catalog = overlaid(&[("shared/pull-request.j2", layout)]);
        let text = body(&catalog, "generate:docs", &FlowInput::default(), &JobOutcome::default(), "@ada");
        (catalog.problems().len(), text)
    };
    assert_eq!(describe("@reviewers: by {{ user }}\n"), (0, "@reviewers: by `@ada`".to_owned()));
    let (problems, text) = describe("{% for file in files %}{{ file.size }}{% endfor %}");
    assert!(problems == 1 && text.contains("Not verified"));
}

fn lively_text() -> impl Strategy<Value = String> {
    let pieces = [
        "@ada",
        "Closes #1",
        "fixes GH-1",
        "resolves https://x.test/issues/1",
        "!1",
        "<img src=x>",
        "<!--",
        "![a](b)",
        "[a]: b",
        "www.x.test",
        "/merge",
        "&#64;",
        "`",
        "``",
        "```",
        "~~~",
        "\\",
        "\n",
        "\n\n",
        "\r",
        " ",
        "    ",
        "-",
        "---",
        "===",
        "# ",
        "|",
        "(",
        ".",
        "a",
        "\u{200b}",
        "\u{2028}",
    ];
    prop::collection::vec(prop::sample::select(pieces.to_vec()), 1..12).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 512, ..seeded() })]

    #[test]
    fn no_text_can_act_on_a_forge(text in lively_text()) {
        let body = filled_with(&format!("a{text}"), 1) + "\n\n" + &filled_with(&format!("{text}a"), 1);
        let mut headings = 0;
        for event in Parser::new_ext(&body, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH) {
            match event {
                Event::Text(shown) => {
                    let is_live = shown.contains(['@', '#', '/', '<']) || ["!1", "GH-1", "www."].iter().any(|mark| shown.contains(mark));
                    prop_assert!(!is_live, "{shown:?} in {body}");
                }
                Event::Start(Tag::Heading { .. }) => headings += 1,
                Event::Start(Tag::Paragraph | Tag::Strong | Tag::List(_) | Tag::Item) => {}
                Event::End(_) | Event::Code(_) | Event::SoftBreak | Event::Rule => {}
                other => prop_assert!(false, "{other:?} in {body}"),
            }
        }
        prop_assert_eq!(headings, 6, "{}", body);
        // GitLab reads these two from the source, code spans included.
        prop_assert!(!body.lines().any(|line| line.trim_start().starts_with('/')), "{body}");
        prop_assert!(!["Closes #", "fixes GH", "resolves http"].iter().any(|closing| body.contains(closing)), "{body}");
    }
}
