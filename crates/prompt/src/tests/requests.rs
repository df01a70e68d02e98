use insta::assert_snapshot;
use pantheon_protocol::{EditRequest, ErrorCode, FlowRequest, Strategy};

use super::*;

fn with_args(args: &[&str]) -> FlowRequest {
    FlowRequest { args: strings(args), ..FlowRequest::default() }
}

#[test]
fn an_unknown_command_gets_a_suggestion() {
    let catalog = Catalog::load(None);
    let asked = [
        ("scafold:service", CommandKind::Flow),
        ("scaffold", CommandKind::Flow),
        ("Add Docstrings", CommandKind::Edit),
        ("optimise", CommandKind::Edit),
        ("bake\u{1b}[2J", CommandKind::Edit),
        (&"é".repeat(100_000), CommandKind::Edit),
        ("refactor", CommandKind::Flow),
        ("scaffold:service", CommandKind::Edit),
    ];
    let failures = asked.map(|(name, kind)| catalog.find(name, kind).unwrap_err());
    assert!(failures.iter().all(|failure| failure.code == ErrorCode::UnknownCommand));
    assert_snapshot!(failures.map(|failure| failure.to_string()).join("\n"));
}

#[test]
fn only_some_edits_need_an_instruction() {
    let catalog = Catalog::load(None);
    let check = |name, instruction: Option<&str>| {
        let request = EditRequest { instruction: instruction.map(str::to_owned), ..EditRequest::default() };
        edit(&catalog, name).check_edit(&request).map_err(|failure| failure.code)
    };
    assert_eq!(check("refactor", None), Ok(()));
    assert_eq!(check("edit-selection", Some("async")), Ok(()));
    assert_eq!(check("edit-selection", Some(" \n")), Err(ErrorCode::InvalidRequest));
    assert_eq!(check("edit-selection", None), Err(ErrorCode::InvalidRequest));
}

#[test]
fn a_bad_flow_request_is_refused_with_its_cause() {
    let catalog = with_flow("needs_instruction: true\n");
    let (scaffold, tidy) = (flow(&catalog, "scaffold:service"), flow(&catalog, "tidy:docs"));
    let told = FlowRequest { instruction: Some("Shorten them.".to_owned()), ..FlowRequest::default() };
    assert_eq!(tidy.check_flow(&told), Ok(()));
    let cobol = Some("cobol".to_owned());
    let refused = [
        (scaffold, with_args(&[])),
        (scaffold, with_args(&[""])),
        (scaffold, with_args(&["user", "auth"])),
        (scaffold, with_args(&["../x"])),
        (scaffold, with_args(&["--upload-pack=x"])),
        (scaffold, with_args(&["Aux"])),
        (scaffold, FlowRequest { lang: cobol.clone(), ..with_args(&["api"]) }),
        (tidy, with_args(&[])),
        (tidy, with_args(&["-x"])),
        (tidy, with_args(&["a/../../b"])),
        (tidy, with_args(&[&"x".repeat(40_000)])),
        (tidy, FlowRequest { lang: cobol, ..told.clone() }),
        (flow(&catalog, "scaffold:feature"), with_args(&[" "])),
        (flow(&catalog, "generate:docs"), with_args(&["../x"])),
        (flow(&catalog, "generate:docs"), with_args(&["x".repeat(20_000).as_str(); 2])),
        (tidy, FlowRequest { strategy: Some(Strategy::Hybrid), ..told.clone() }),
        (tidy, FlowRequest { strategy: Some(Strategy::Template), ..told }),
    ];
    let failures = refused.map(|(command, request)| command.check_flow(&request).unwrap_err());
    assert_snapshot!(failures.map(|failure| format!("{:?}: {failure}", failure.code)).join("\n"));
}

#[test]
fn a_name_must_suit_a_folder_and_a_package() {
    let catalog = Catalog::load(None);
    let accepts = |name: &str| flow(&catalog, "scaffold:service").check_flow(&with_args(&[name])).is_ok();
    for name in ["a", "user-auth-api", "User_Auth2", "test", "console", &"a".repeat(64)] {
        assert!(accepts(name), "{name}");
    }
    for name in ["2fa", "_a", "a b", "a/b", "a.b", "a\n", "café", "COM1", "node_modules", &"a".repeat(65)] {
        assert!(!accepts(name), "{name}");
        assert!(service(&catalog, name, None, &[]).is_err(), "{name}");
    }
}

#[test]
fn free_arguments_are_any_text_but_options_and_climbing_paths() {
    let catalog = with_flow("");
    let accepts = |arg| flow(&catalog, "tidy:docs").check_flow(&with_args(&["first", arg])).is_ok();
    for arg in [
        "demo",
        "src/a.py",
        "v1..v2",
        "wait...",
        "...and more",
        "import from ../lib instead",
        "数据 1",
        "a -b",
    ] {
        assert!(accepts(arg), "{arg}");
    }
    for arg in ["-", "--upload-pack=touch x", " -x", "..", "../x", "a/..", "..\\x", "../my files"] {
        assert!(!accepts(arg), "{arg}");
    }
}
