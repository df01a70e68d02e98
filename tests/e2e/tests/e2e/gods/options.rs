//! A flow's folder, free text and strategy.

use scripted_model::Step;

use super::{Desk, assert_says, scaffold};

#[tokio::test]
async fn a_flow_works_in_the_current_folder_or_the_one_named() {
    let desk = Desk::new().await;
    desk.clone.commit_file("apps/web/index.html", "\n");
    desk.clone.git(&["push"]);
    let from_apps =
        |name, options: &[&str]| desk.engine.gods(&desk.clone.path().join("apps"), &scaffold(name, options));

    let cases: [(&str, &[&str], &str, &str); 3] = [
        ("one", &[], "In apps/, scaffold:service one will", "apps/one"),
        ("two", &["--path", "../new 目录/"], "There is no folder new 目录 here yet.", "new 目录/two"),
        ("three", &["--path", ".."], "At the repository's root, ", "services/three"),
    ];
    for (name, options, plan, folder) in cases {
        assert_says(&from_apps(name, options).success().stderr, &[plan]);
        assert!(desk.clone.path().join(folder).join("README.md").is_file(), "{folder}");
    }
    assert_says(&from_apps("four", &["--path", "../.."]).exits(2).stderr, &["outside the repository"]);
    assert_eq!(desk.job_count().await, 3);
}

#[tokio::test]
async fn free_text_needs_no_quotes_and_no_option() {
    let desk = Desk::new().await;
    desk.engine.model.script([Step::write("login.py", "1\n"), Step::text("One module is enough.")]);

    assert_says(&desk.gods(&["scaffold:feature", "--yes"]).exits(2).stderr, &["<TEXT>"]);
    let output = desk.gods(&["scaffold:feature", "add", "a", "--yes", "login page"]).success();

    assert!(desk.engine.model.request(0).await.heard("add a login page"));
    assert_says(&output.stdout, &["One module is enough."]);
    assert_says(
        &desk.gods(&["commands"]).success().stdout,
        &["scaffold:feature TEXT", "generate:docs [TEXT]"],
    );
}

#[tokio::test]
async fn a_hybrid_has_the_templates_files_and_the_agents_and_each_strategy_a_rationale() {
    let desk = Desk::new().await;
    desk.engine.model.script([Step::write("services/api/OWNERS", "us\n"), Step::text("Named the owners.")]);

    let output = desk.gods(&["scaffold:service", "api", "--strategy", "hybrid", "--yes"]).success();

    assert_says(&output.stdout, &["Named the owners.", "services/api/OWNERS", "services/api/Dockerfile"]);
    assert_says(&desk.gods(&["generate:docs", "--strategy", "hybrid"]).exits(2).stderr, &["no templates"]);
    let plain = desk.gods(&scaffold("plain", &[])).success().stdout;
    let job = desk.gods(&["show", "--json"]).success().json();
    assert_says(&plain, &[job["summary"].as_str().unwrap().lines().next().unwrap()]);
}
