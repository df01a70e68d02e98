use std::fs;
use std::path::Path;

use git2::Oid;
use pantheon_protocol::Failure;
use pantheon_snapshot::fixture::{FILE, Fixture, LINK};
use walkdir::WalkDir;

use super::{Site, check};
use crate::View;

fn token() -> String {
    ["ghp", "_r4Tn8Wq1Zk6Xb3", "Lm9Vc2Hs7Jd5Fg0Py4Ke8B"].concat()
}

fn utf16(text: &str, order: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{FEFF}{text}").encode_utf16().flat_map(order).collect()
}

fn guarded(fixture: &Fixture) -> Oid {
    let (label, line) = (["PRIVATE", "KEY"].join(" "), token()[4..].repeat(2)[..63].to_owned());
    fixture.tree(&[
        (".env", FILE, "A=1"),
        (".pantheon/ignore", FILE, "customers/"),
        ("a.txt", FILE, "a"),
        ("customers/acme/list.csv", FILE, "1"),
        ("deploy", FILE, &format!("-----BEGIN {label}-----\n{line}\n-----END {label}-----\n")),
        ("inside", LINK, "a.txt"),
        ("outside", LINK, "/etc/hostname"),
        ("to-env", LINK, ".env"),
        ("to-link", LINK, "to-env"),
    ])
}

#[test]
fn withheld_files_are_neither_written_nor_named_nor_read_nor_lost() {
    let fixture = Fixture::new();
    let base = guarded(&fixture);
    let site = Site::new(&fixture, base);
    let found = WalkDir::new(site.path("")).min_depth(1).sort_by_file_name().into_iter();
    let names: Vec<_> = found.map(|entry| entry.unwrap().file_name().to_owned()).collect();
    assert_eq!(names, [".pantheon", "ignore", "a.txt", "inside"]);
    assert_eq!((site.capture().tree, site.capture().refusal), (base, None));

    let view = View::read(&fixture.repository, base).unwrap();
    assert_eq!(view.file_paths(), [".pantheon/ignore", "a.txt", "inside", "outside"]);
    let text = |path| view.text(&fixture.repository, Path::new(path)).unwrap();
    assert_eq!(text("inside").as_deref(), Some("a"));
    for path in [".env", "./.env", "customers/acme/list.csv", "deploy", "to-link", "outside", "absent"] {
        assert_eq!(text(path), None, "{path}");
    }
}

#[test]
fn a_write_over_a_withheld_file_is_refused_with_the_reason() {
    let fixture = Fixture::new();
    let base = guarded(&fixture);
    for (path, why) in [
        (".env", "it is an environment file"),
        (".env/a", "it would replace .env"),
        ("customers/acme/list.csv", ".pantheon/ignore lists it"),
        ("customers", "it would replace customers/acme/list.csv"),
        ("deploy", "it is a private key"),
        ("to-env", "it leads to a withheld file"),
    ] {
        for contents in ["new", "pantheon:delete"] {
            let site = Site::new(&fixture, base);
            site.write(path, contents);
            site.check_refused(base, &[path, why]);
        }
    }
}

#[test]
fn withheld_rules_still_apply() {
    let base = [
        (".gitattributes", FILE, "*.txt text"),
        (".gitignore", FILE, "*.log"),
        (".pantheon/ignore", FILE, ".git*\n.pantheon/"),
    ];
    let expected = [&base[..], &[("a.txt", FILE, "a\n")]].concat();
    let capture = check(&base, &[("a.log", "x"), ("a.txt", "a\r\n")], &expected);
    assert_eq!(capture.ignored, [Path::new("a.log")]);
}

#[test]
fn a_secret_is_hidden_and_comes_back_in_its_own_file() {
    let (fixture, code) = (Fixture::new(), format!("A = '{}'\r\n", token()));
    let wide = utf16(&code, u16::to_le_bytes);
    let tree = |code: &str| fixture.tree(&[("a.py", FILE, code.as_bytes()), ("b.ps1", FILE, &wide)]);
    let site = Site::new(&fixture, tree(&code));
    let shown = site.read("a.py");
    assert!(shown.starts_with("A = 'PANTHEON_SECRET_"), "{shown}");
    assert_eq!(fs::read(site.path("b.ps1")).unwrap(), utf16(&shown, u16::to_le_bytes));

    site.write("a.py", &shown);
    site.write("b.ps1", utf16(&shown, u16::to_le_bytes));
    assert_eq!((site.capture().tree, site.capture().refusal), (tree(&code), None));
    site.write("a.py", format!("# Settings.\r\n{shown}"));
    assert_eq!(
        (site.capture().tree, site.capture().refusal),
        (tree(&format!("# Settings.\r\n{code}")), None)
    );
}

#[test]
fn a_placeholder_in_another_file_is_refused_but_kept() {
    let (fixture, token) = (Fixture::new(), token());
    let site = Site::new(&fixture, fixture.tree(&[("a.py", FILE, &token)]));
    let copy = format!("# Copied.\n{}", site.read("a.py"));
    site.write("docs/b.md", &copy);
    let kept = fixture.tree(&[("a.py", FILE, &token), ("docs/b.md", FILE, &copy)]);
    site.check_refused(kept, &["Line 2 of docs/b.md", "by hand"]);
}

#[test]
fn a_small_file_cannot_unfold_past_the_limit() {
    let fixture = Fixture::new();
    let base = fixture.tree(&[("a", FILE, format!("glpat-{}", token()[4..].repeat(1000)))]);
    let site = Site::new(&fixture, base);
    site.write("a", site.read("a").repeat(1000));
    site.check_refused(base, &["change to a ", "32 MiB"]);
}

#[test]
fn text_and_settings_read_the_same_however_they_were_saved() {
    let fixture = Fixture::new();
    let text = "规则é";
    for bytes in [
        text.into(),
        format!("\u{FEFF}{text}").into_bytes(),
        utf16(text, u16::to_le_bytes),
        utf16(text, u16::to_be_bytes),
    ] {
        let files =
            ["AGENTS.md", ".pantheon/ignore", ".pantheon/protected", text].map(|path| (path, FILE, &bytes));
        let view = View::read(&fixture.repository, fixture.tree(&files)).unwrap();
        assert_eq!(view.text(&fixture.repository, Path::new("AGENTS.md")).unwrap().unwrap(), text);
        assert_eq!(view.text(&fixture.repository, Path::new(text)).unwrap(), None);
        assert!(view.protected(&fixture.repository, "").unwrap().covers(Path::new(text)));
    }
}

#[test]
fn what_a_protected_link_leads_to_is_protected() {
    let fixture = Fixture::new();
    let tree = fixture.tree(&[(".claude", LINK, "[agents]"), ("[agents]/settings.json", FILE, "{}")]);
    let view = View::read(&fixture.repository, tree).unwrap();
    let protected = view.protected(&fixture.repository, "").unwrap();
    assert!(protected.covers(Path::new("[agents]/settings.json")) && !protected.covers(Path::new("a")));
    let failure = Failure::from(view.protected(&fixture.repository, "{a").err().unwrap());
    assert!(failure.detail.starts_with("PANTHEON_PROTECTED_PATHS has a bad pattern"), "{failure}");
}
