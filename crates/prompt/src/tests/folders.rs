//! Flows that run from a subfolder.

use super::*;

fn written(catalog: &Catalog, command: &str, path: Option<&str>, paths: &[&str]) -> Vec<String> {
    let input = FlowInput { args: &strings(&["x"]), path, paths: &strings(paths), ..FlowInput::default() };
    catalog.scaffold(flow(catalog, command), &input).unwrap().into_iter().map(|file| file.path).collect()
}

#[test]
fn a_service_goes_below_the_users_folder() {
    let catalog = Catalog::load(None);
    let command = flow(&catalog, "scaffold:service");
    let cases = [
        (None, "services/x", "feat(services): scaffold x"),
        (Some("services"), "services/x", "feat(services): scaffold x"),
        (Some("apps/数据"), "apps/数据/x", "feat(数据): scaffold x"),
        (Some(" {{ a }}/(b) c"), " {{ a }}/(b) c/x", "feat: scaffold x"),
        (Some("a-folder-with-a-very-long-name"), "a-folder-with-a-very-long-name/x", "feat: scaffold x"),
    ];
    for (path, folder, subject) in cases {
        let input = FlowInput { args: &strings(&["x"]), path, ..FlowInput::default() };
        assert_eq!(catalog.new_folder(command, &input).unwrap().unwrap(), folder);
        assert_eq!(catalog.commit_message(command, &input, None).unwrap(), subject);
        assert!(written(&catalog, "scaffold:service", path, &[]).contains(&format!("{folder}/Cargo.toml")));
    }
}

#[test]
fn templates_without_a_new_folder_go_below_the_users() {
    let catalog = overlaid(&[
        ("tidy.md", command_file("tidy:docs", "flow", "templates: [{lang: any, folder: owners}]\n").as_str()),
        ("templates/owners/OWNERS", "us\n"),
    ]);
    assert_eq!(written(&catalog, "tidy:docs", None, &[]), ["OWNERS"]);
    assert_eq!(written(&catalog, "tidy:docs", Some("apps/shop"), &[]), ["apps/shop/OWNERS"]);
}

#[test]
fn the_nearest_markers_choose_the_language() {
    let catalog = Catalog::load(None);
    let paths = ["a.py", "b.py", "c.py", "web/package.json", "web/a.ts", "web/api/go.mod", "webs/a.rs"];
    let cases = [
        ("web/api", "go.mod"),
        ("web/api/not/yet", "go.mod"),
        ("web/shop", "package.json"),
        ("webs", "Cargo.toml"),
        ("docs", "pyproject.toml"),
    ];
    for (path, manifest) in cases {
        let files = written(&catalog, "scaffold:service", Some(path), &paths);
        assert!(files.contains(&format!("{path}/x/{manifest}")), "{files:?}");
    }
}

#[test]
fn a_fault_that_shows_only_in_a_subfolder_is_reported_at_start() {
    let keys = "creates: {{ missing.name if path else \"docs\" }}\n";
    let catalog = overlaid(&[("tidy.md", command_file("tidy:docs", "flow", keys))]);
    assert!(catalog.problems()[0].starts_with("tidy.md:6: "), "{:?}", catalog.problems());
}
