use insta::assert_snapshot;
use pantheon_protocol::{ErrorCode, RuleFile};

use super::*;

fn listing(files: &[TemplateFile]) -> String {
    files.iter().map(|file| format!("==> {} <==\n{}\n", file.path, file.contents)).collect()
}

#[test]
fn the_rust_service() {
    assert_snapshot!(listing(&service(&Catalog::load(None), "user-auth-api", Some("rust"), &[]).unwrap()));
}

#[test]
fn the_python_service() {
    assert_snapshot!(listing(&service(&Catalog::load(None), "user-auth-api", Some("python"), &[]).unwrap()));
}

#[test]
fn the_typescript_service() {
    assert_snapshot!(listing(
        &service(&Catalog::load(None), "user-auth-api", Some("typescript"), &[]).unwrap()
    ));
}

#[test]
fn the_go_service() {
    assert_snapshot!(listing(&service(&Catalog::load(None), "user-auth-api", Some("go"), &[]).unwrap()));
}

#[test]
fn a_readme_says_how_the_service_stands_to_a_workspace() {
    let catalog = Catalog::load(None);
    let cases = [
        ("rust", "Cargo.toml", "apps/*/*"),
        ("rust", "apps/Cargo.toml", "other"),
        ("go", "apps/go.work", ""),
    ];
    let readmes = cases.map(|(lang, path, member)| {
        let input = FlowInput {
            args: &strings(&["api"]),
            lang: Some(lang),
            path: Some("apps/Bob's shop"),
            paths: &strings(&[path]),
            manifests: &[RuleFile { path: path.into(), text: format!("workspace.members = ['{member}']") }],
            ..FlowInput::default()
        };
        let mut files = catalog.scaffold(flow(&catalog, "scaffold:service"), &input).unwrap();
        files.retain(|file| file.path.ends_with("README.md"));
        listing(&files)
    });
    assert_snapshot!(readmes.concat());
}

#[test]
fn a_rationale_names_the_template_and_the_reason() {
    let catalog = overlaid(&[(
        "tidy.md",
        command_file(
            "tidy:docs",
            "flow",
            "templates: [{lang: go, folder: service/go}]\nargs: [{name: name, description: X.}]\n",
        ),
    )]);
    let rationale = |command, lang, paths: &[&str]| {
        let input =
            FlowInput { args: &strings(&["api"]), lang, paths: &strings(paths), ..FlowInput::default() };
        catalog
            .template_rationale(flow(&catalog, command), &input)
            .unwrap_or_else(|failure| failure.to_string())
    };
    let rationales = [
        rationale("scaffold:service", Some("go"), &["Cargo.toml"]),
        rationale(
            "scaffold:service",
            None,
            &["Cargo.toml", "a.ts", "services/mail/src/b.ts", "services/mail/tsconfig.json"],
        ),
        rationale("scaffold:service", None, &["pom.xml"]),
        rationale("tidy:docs", None, &[]),
        rationale("generate:docs", None, &[]),
    ];
    assert_snapshot!(rationales.join("\n"));
}

#[test]
fn a_rationale_warns_of_a_folder_that_cargo_would_refuse() {
    let catalog = Catalog::load(None);
    for (lang, member, warns) in
        [("go", "services/*", true), ("go", "crates/*", false), ("rust", "services/*", false)]
    {
        let input = FlowInput {
            args: &strings(&["api"]),
            lang: Some(lang),
            manifests: &[RuleFile {
                path: "Cargo.toml".into(),
                text: format!("workspace.members = ['{member}']"),
            }],
            ..FlowInput::default()
        };
        let rationale = catalog.template_rationale(flow(&catalog, "scaffold:service"), &input).unwrap();
        assert_eq!(rationale.contains("covers `services/api`"), warns, "{rationale}");
    }
}

#[test]
fn the_language_follows_the_repository_unless_one_is_named() {
    let catalog = Catalog::load(None);
    let cases: [(Option<&str>, &[&str], &str); 9] = [
        (None, &[], "Cargo.toml"),
        (None, &["README.md", "pom.xml"], "Cargo.toml"),
        (None, &["README.md", "go.mod"], "go.mod"),
        (None, &["package.json", "src/App.tsx"], "package.json"),
        (None, &["pyproject.toml"], "pyproject.toml"),
        (None, &["tools/report.py"], "pyproject.toml"),
        (None, &["Cargo.toml", "src/main.rs", "release.py"], "Cargo.toml"),
        (None, &["Cargo.toml", "src/main.rs", "services/mail/pyproject.toml"], "pyproject.toml"),
        (Some("rust"), &["pyproject.toml"], "Cargo.toml"),
    ];
    for (lang, paths, manifest) in cases {
        let files = service(&catalog, "api", lang, paths).unwrap();
        assert!(files.iter().any(|file| file.path == format!("services/api/{manifest}")), "{paths:?}");
    }
}

#[test]
fn only_a_declared_folder_is_new() {
    let catalog = with_flow("");
    let input = FlowInput { args: &strings(&["My_api"]), ..FlowInput::default() };
    assert_eq!(
        catalog.new_folder(flow(&catalog, "scaffold:service"), &input),
        Ok(Some("services/My_api".into()))
    );
    assert_eq!(catalog.new_folder(flow(&catalog, "tidy:docs"), &input), Ok(None));
    assert_eq!(
        catalog.scaffold(flow(&catalog, "tidy:docs"), &input).unwrap_err().code,
        ErrorCode::InvalidRequest
    );
}

#[test]
fn text_cannot_steer_a_path_out_of_the_repository() {
    let catalog = with_flow("args:\n  - {name: place, description: Where.}\ncreates: {{ args.place }}/new\n");
    let folder = |arg| {
        let input = FlowInput { args: &strings(&[arg]), ..FlowInput::default() };
        catalog.new_folder(flow(&catalog, "tidy:docs"), &input).map_err(|failure| failure.code)
    };
    assert_eq!(folder("my docs"), Ok(Some("my docs/new".into())));
    for place in ["/etc", "a b/../..", ".GIT/hooks", "a\nb"] {
        assert_eq!(folder(place), Err(ErrorCode::InvalidRequest), "{place}");
    }
}

#[test]
fn an_admin_writes_templates_of_their_own() {
    let keys =
        "args:\n  - {name: name, description: Its name.}\ntemplates:\n  - {lang: java, folder: model}\n";
    let catalog = overlaid(&[
        ("tidy.md", command_file("tidy:docs", "flow", keys).as_str()),
        ("templates/model/{{ args.name | pascal }}.java.j2", "// {{ args.name | snake }} in {{ lang }}\r\n"),
        ("templates/model/.github/ci.yml", "run: ${{ matrix.os }}\n"),
        ("templates/model/index.html.j2", "{{ instruction }}\n"),
        ("templates/model/.DS_Store", "\0"),
    ]);
    assert_eq!(catalog.problems(), [""; 0]);
    let input = FlowInput {
        args: &strings(&["line-item"]),
        instruction: Some("<{{ lang }}>"),
        ..FlowInput::default()
    };
    assert_snapshot!(listing(&catalog.scaffold(flow(&catalog, "tidy:docs"), &input).unwrap()));
}

#[test]
fn an_admin_replaces_adds_and_drops_single_templates() {
    let catalog = overlaid(&[
        ("templates/service/python/Dockerfile", "FROM ours\n"),
        ("templates/service/python/OWNERS.j2", "{{ folder }}\n"),
        ("templates/service/python/README.md.j2", "{# None. #}\n"),
    ]);
    let files = service(&catalog, "api", Some("python"), &[]).unwrap();
    let contents =
        |name: &str| files.iter().find(|file| file.path.ends_with(name)).map(|file| &*file.contents);
    assert_eq!(contents("Dockerfile"), Some("FROM ours\n"));
    assert_eq!(contents("OWNERS"), Some("services/api\n"));
    assert_eq!(contents("README.md"), None);
    assert_eq!(contents("app/__init__.py"), Some("NAME = \"api\"\n"));
}

#[test]
fn a_broken_template_fails_its_language_rather_than_leave_a_file_out() {
    let runaway = "{% for a in range(9999) %}{% for b in range(9999) %}{{ b }}{% endfor %}{% endfor %}";
    for source in [format!("{PRIVATE}\n{{{{ args.marmalade }}}}"), format!("{PRIVATE}\n{runaway}")] {
        let catalog = overlaid(&[("templates/service/python/extra.j2", source)]);
        let failure = service(&catalog, "api", Some("python"), &[]).unwrap_err();
        assert!(failure.detail.contains("templates/service/python/extra.j2:2"), "{failure}");
        assert!(catalog.problems()[0].starts_with("templates/service/python/extra.j2:2: "));
        assert_keeps_secret(&format!("{failure:?} {catalog:?} {:?}", catalog.problems()));
        assert!(service(&catalog, "api", Some("rust"), &[]).is_ok());
    }
}
