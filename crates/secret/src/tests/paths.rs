use std::path::Path;

use super::{key_lines, utf16};
use crate::{Protected, Withheld};

#[track_caller]
fn check_withheld(ignore_file: &str, paths: &str, reason: Option<&str>) {
    let withheld = Withheld::new(ignore_file);
    for path in paths.split_whitespace() {
        assert_eq!(withheld.reason(Path::new(path)), reason, "{path}");
    }
}

#[track_caller]
fn check_protected(protected: &Protected, covered: &str, free: &str) {
    for (paths, expected) in [(covered, true), (free, false)] {
        for path in paths.split_whitespace() {
            assert_eq!(protected.covers(Path::new(path)), expected, "{path}");
        }
    }
}

#[test]
fn environment_files_and_keys_are_withheld_whatever_the_repository_says() {
    let environment = ".env a/.env.local prod.env .envrc .ENV .env~ /work/.env ../.env";
    check_withheld("!*", environment, Some("it is an environment file"));
    check_withheld("!*", "id_rsa .ssh/id_ed25519_work tls.key privkey.pem", Some("it is a private key"));
    check_withheld("!*", "app.jks a.P12", Some("it is a key store"));
    let shown = ".env.example .env.local.sample template.env env.py .env/a.py id_rsa.pub ca.pem pubkey.pem key.rs / ..";
    check_withheld("", shown, None);
}

#[test]
fn the_ignore_file_is_read_as_users_save_it() {
    let file = "\u{FEFF}/data/\r\n# *.rs\r\n{odd\r\n[z-a]\r\n*.csv\r\n!open.csv\r\n客户/\r\n";
    let listed = "data/a/b data/open.csv a/b.CSV {odd 客户/a /data/a x/../data/a ../../a.csv";
    check_withheld(file, listed, Some(".pantheon/ignore lists it"));
    check_withheld(file, "a/data/b data open.csv a.rs", None);
}

#[test]
fn a_file_that_is_a_key_is_withheld_under_any_name() {
    let (key, certificate) = (key_lines("PRIVATE KEY").join("\r\n"), key_lines("CERTIFICATE").join("\n"));
    for file in [
        format!("{key}\n").into_bytes(),
        format!("\u{FEFF}{certificate}\n{key}").into_bytes(),
        utf16(&format!("\u{FEFF}{key}"), u16::to_le_bytes),
    ] {
        assert_eq!(Withheld::reason_in(&file), Some("it is a private key"));
    }
    for file in [certificate, format!("KEY = '''{key}'''")] {
        assert_eq!(Withheld::reason_in(file.as_bytes()), None);
    }
}

#[test]
fn what_runs_by_itself_is_protected() {
    check_protected(
        &Protected::new("", "").unwrap(),
        ".github/workflows/ci.yml .GitHub/Workflows/a .gitlab-ci.yml a/Jenkinsfile docs/CODEOWNERS .pantheon/ignore
         .gitmodules .husky/pre-commit a/.vscode/tasks.json .devcontainer/a .claude .mcp.json /a/../.circleci/b",
        "src/main.rs .github/ISSUE_TEMPLATE/a.md .vscode/extensions.json Dockerfile README.md CLAUDE.md",
    );
}

#[test]
fn the_repository_overrides_the_defaults_and_the_admin_overrides_both() {
    let file = "\u{FEFF}!.github/workflows/docs.yml\r\n!.husky/\r\ndeploy/\r\n!infra/a.tf\r\n";
    check_protected(
        &Protected::new(file, "infra/, !deploy/notes.md,").unwrap(),
        ".github/workflows/ci.yml deploy/a infra/a.tf",
        ".github/workflows/docs.yml .husky/pre-commit deploy/notes.md",
    );
}

#[test]
fn a_bad_protected_pattern_is_named_with_its_source() {
    for (file, admin, source) in [("{a", "", ".pantheon/protected"), ("", "{a", "PANTHEON_PROTECTED_PATHS")] {
        let error = Protected::new(file, admin).err().unwrap();
        assert!(error.starts_with(source) && error.contains("{a"), "{error}");
    }
}

#[test]
fn a_bad_protected_line_has_its_number_whatever_the_line_ending() {
    for ending in ["\n", "\r\n", "\r"] {
        let error = Protected::new(&["# Ours", "", "deploy/{a,b", "x"].join(ending), "").err().unwrap();
        assert!(error.starts_with(".pantheon/protected has a bad pattern on line 3: "), "{error}");
    }
}

#[test]
fn windows_paths_and_absolute_ones_are_withheld_too() {
    check_withheld("", r"config\.env.production C:\app\.env .\.env", Some("it is an environment file"));
    let file = "secrets/\nconf/prod.yml\n/top.txt\nkeys\\live.txt\n";
    let listed = r"secrets\db.yml conf\prod.yml .\conf\x\..\prod.yml /home/me/app/conf/prod.yml /app/top.txt
        C:\app\conf\prod.yml c:/app/top.txt \\host\share\conf\prod.yml file:///app/conf/prod.yml
        ~/app/top.txt ../app/conf/prod.yml keys/live.txt";
    check_withheld(file, listed, Some(".pantheon/ignore lists it"));
    check_withheld(file, r"a/conf/prod.yml a\top.txt /home/me/app/conf/dev.yml C:\app\a.rs", None);
    check_withheld(file, &"/a".repeat(200), Some("its path is too long to check"));
}
