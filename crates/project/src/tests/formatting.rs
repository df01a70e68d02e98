use super::*;

fn formatters(repo: &Repo) -> Vec<String> {
    let touched: Vec<_> = repo.files.iter().map(|(path, _)| path.clone()).chain(["gone.py".into()]).collect();
    let found = repo.with(|files| crate::formatters(&repo.settings, files, &touched));
    found.iter().map(|formatter| format!("{}: {}", formatter.folder, formatter.command.join(" "))).collect()
}

#[test]
fn only_formatters_that_the_project_uses_are_chosen() {
    let repo = repo(&[
        ("a/pyproject.toml", "[tool.black]"),
        ("a/-x.py", ""),
        ("a/b/y.py", ""),
        ("b/pyproject.toml", "[tool.ruff]"),
        ("b/x.py", ""),
        ("c/rustfmt.toml", ""),
        ("c/Cargo.toml", "[package]\nedition = '2021'"),
        ("c/src/lib.rs", ""),
        ("d/.prettierrc", ""),
        ("d/x.ts", ""),
        ("d/package-lock.json", ""),
        ("e/x.ts", ""),
    ]);
    assert_eq!(
        formatters(&repo),
        [
            "a: black --quiet ./-x.py b/y.py",
            "c: rustfmt --edition 2021 --config skip_children=true src/lib.rs",
            "d: npx --no-install prettier --write --ignore-unknown x.ts",
        ]
    );
}

#[test]
fn the_settings_replace_them() {
    let repo = repo(&[("go.mod", ""), ("a.go", ""), ("db/a.sql", ""), ("old/a.sql", "")])
        .set("verify:\n  format: { '*.sql': sqlfmt -q }\n  paths:\n    old: { format: false }");
    assert_eq!(formatters(&repo), [": sqlfmt -q db/a.sql"]);
}
