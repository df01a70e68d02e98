//! Flows whose words are an instruction.

use insta::assert_snapshot;
use pantheon_protocol::FlowRequest;
use proptest::prelude::*;

use super::*;

const FLOWS: [&str; 4] = ["scaffold:feature", "refactor:project", "generate:tests", "generate:docs"];

fn subject(catalog: &Catalog, name: &str, text: &str, path: Option<&str>) -> String {
    let input = FlowInput { instruction: Some(text), path, ..FlowInput::default() };
    catalog.commit_message(flow(catalog, name), &input, None).unwrap()
}

#[test]
fn text_comes_as_words_or_as_the_instruction() {
    let catalog = Catalog::load(None);
    for name in FLOWS {
        let accepts = |args: &[&str], instruction: Option<&str>| {
            let instruction = instruction.map(str::to_owned);
            let request = FlowRequest { args: strings(args), instruction, ..FlowRequest::default() };
            flow(&catalog, name).check_flow(&request).is_ok()
        };
        let sentences: [&[&str]; 5] = [
            &["/login"],
            &["/login needs a limit"],
            &["../lib is the old place"],
            &["move", "../x", "-", "all", "of", "it"],
            &["- one\n- two"],
        ];
        for words in sentences {
            assert!(accepts(words, None) && accepts(&[], Some(&words.join(" "))), "{name} {words:?}");
        }
        assert_eq!(accepts(&[], None), name.starts_with("generate:"));
        assert_eq!(accepts(&["", " "], Some("\n")), name.starts_with("generate:"));
        assert!(!accepts(&["--upload-pack=x"], None));
    }
}

#[test]
fn words_and_the_instruction_reach_the_model_as_one_text() {
    let catalog = Catalog::load(None);
    let input = FlowInput {
        args: &strings(&["rate-limit", "the", "login route"]),
        instruction: Some("Five tries a minute."),
        path: Some("services/auth"),
        ..FlowInput::default()
    };
    let command = flow(&catalog, "scaffold:feature");
    assert_snapshot!(catalog.flow_prompt(command, &input).unwrap().user);
    assert_eq!(
        catalog.commit_message(command, &input, None).unwrap(),
        "feat(auth): rate-limit the login route"
    );
}

#[test]
fn a_subject_is_the_gist_of_the_text() {
    let catalog = Catalog::load(None);
    let texts = [
        "Rate-limit the login route.",
        "Please add CSV export! Finance needs it by Friday.",
        "feat(api): Add paging",
        "README links, e.g. to v1.2 of ../docs. Nothing else.",
        "/login should lock an account",
        "\n# Password reset\n\nUsers get a link by mail.",
        "Let users export\r\ntheir orders as CSV\r\nKeep the JSON export.",
        "Add webhooks:\n- sign them\n- retry them",
        "Add a rate limit to the login route so that nobody can try more than five passwords a minute",
        "Cache the prices of products (in memory, for a minute or so, per currency) before the checkout",
        "Show the number of unread messages of every project in the sidebar next to the project's name",
        "为登录接口添加限流。每分钟五次。",
        "???",
    ];
    let mut subjects = texts.map(|text| subject(&catalog, "scaffold:feature", text, None)).to_vec();
    subjects.push(subject(&catalog, "refactor:project", "Split `Cart` in two", Some("apps/shop")));
    for name in ["generate:tests", "generate:docs"] {
        subjects.extend(
            [("", None), ("", Some("apps/shop")), ("src/cart.py", None)]
                .map(|(text, path)| subject(&catalog, name, text, path)),
        );
    }
    assert_snapshot!(subjects.join("\n"));
}

#[test]
fn free_text_excludes_declared_arguments() {
    let keys = "free_text: true\nargs: [{name: page, description: Which.}]\n";
    let catalog = overlaid(&[("tidy.md", command_file("tidy:docs", "flow", keys))]);
    assert_eq!(
        catalog.problems(),
        ["tidy.md:7: a flow with `free_text` cannot have `args`. Remove one of the two keys."]
    );
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_text_gives_one_conventional_line(text in "(İ|語|。|，|[.,:(`#-]| |\n|\u{202e}|and|Word|1\\. ){0,90}") {
        let subject = subject(&Catalog::load(None), "scaffold:feature", &text, Some("shop"));
        let words = subject.strip_prefix("feat(shop): ").unwrap_or_default();
        prop_assert!(!words.is_empty() && !subject.contains('\n') && subject.chars().count() <= 72, "{subject}");
    }
}
