//! From red to green.

use super::*;

/// No settings are given, so the project is detected. The model writes the right code only once it has heard the error.
async fn assert_repaired(files: &[(&str, &str)], path: &str, [wrong, right]: [&str; 2], error: &str) {
    let engine = Engine::with_sandbox().start().await;
    let remote = remote_with(&engine, files);
    rewrites(&engine, &[path], Step::write(path, wrong).when_heard(error, Step::write(path, right)));

    let job = run(&engine, &remote).await.ok();

    assert_eq!((&job["verification"], attempts(&engine)), (&json!("passed"), 2), "{job}");
    assert_eq!(remote.git(&["show", &format!("main:{path}")]), right.trim_end());
    assert_eq!(commit_count(&remote), "2");
    let log = all_about(&engine.api, text(&job["jobId"])).await;
    assert!(log.contains("Attempt 1 of 3 failed") && log.contains(error), "{log}");
}

#[tokio::test]
async fn a_python_project_goes_from_red_to_green_with_docker() {
    let project = "[project]\nname = \"calc\"\nversion = \"1\"\n";
    let files = [("pyproject.toml", project), ("calc.py", RIGHT), ("test_calc.py", TEST)];
    assert_repaired(&files, "calc.py", [WRONG, ALSO_RIGHT], REAL_ERROR).await;
}

#[tokio::test]
async fn a_node_project_goes_from_red_to_green_with_docker() {
    let code = |sum: &str| format!("export const add = (a, b) => {sum};\n");
    let test = "import assert from 'node:assert/strict';\nimport test from 'node:test';\nimport { add } from './calc.js';\n\
        test('small', () => assert.equal(add(20, 22), 42));\n";
    let package = r#"{"name": "calc", "type": "module", "scripts": {"test": "node --test"}}"#;
    let files = [("package.json", package), ("calc.js", &code("a + b")), ("calc.test.js", test)];
    assert_repaired(&files, "calc.js", [&code("a * b"), &code("b + a")], "440 !== 42").await;
}

#[tokio::test]
async fn a_rust_project_goes_from_red_to_green_with_docker() {
    let code = |sum: &str| {
        format!(
            "pub fn add(a: i32, b: i32) -> i32 {{\n    {sum}\n}}\n\n#[test]\nfn small() {{\n    assert_eq!(add(20, 22), 42);\n}}\n"
        )
    };
    let package = "[package]\nname = \"calc\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";
    let files = [("Cargo.toml", package), ("src/lib.rs", &code("a + b"))];
    assert_repaired(&files, "src/lib.rs", [&code("a + bb"), &code("b + a")], "cannot find value `bb`").await;
}

#[tokio::test]
async fn what_never_passes_is_shown_and_kept_but_not_pushed_with_docker() {
    let engine = Engine::with_sandbox().start().await;
    let remote = calculator(&engine, RIGHT);
    let wrong = |sum: &str| Step::write("calc.py", &format!("def add(a, b):\n    return {sum}\n"));
    let in_turn = wrong("a * b")
        .when_heard("How the checkout fails", wrong("a - b").when_heard("-2 != 42", wrong("a")));
    for (step, most, last_error) in [(in_turn, 3, "20 != 42"), (wrong("a * b"), 2, REAL_ERROR)] {
        rewrites(&engine, &["calc.py"], step);

        let problem = run(&engine, &remote).await.problem("verification_failed");

        let id = text(&problem["jobId"]);
        assert_eq!(attempts(&engine), most, "an attempt that changes nothing is the last");
        assert_mentions(&problem["detail"], "`python3 -m unittest` fails with exit code 1");
        assert!(all_about(&engine.api, id).await.contains(last_error));
        let job = engine.api.get(&format!("/jobs/{id}")).await.ok();
        assert_eq!([&job["verification"], &job["problems"][0]["path"]], ["failed", "test_calc.py"]);
        assert_eq!(engine.api.post(&format!("/jobs/{id}/pack"), &json!({})).await.status, 200);
    }
    assert_eq!(commit_count(&remote), "1");
}

#[tokio::test]
async fn a_fix_begins_from_the_real_failure_with_docker() {
    let engine = Engine::with_sandbox().start().await;
    let remote = calculator(&engine, WRONG);
    let fix = || flow(&engine.api, &remote, json!({ "command": "fix:build", "args": [] }));

    engine.model.says("I see no way.");
    assert_mentions(
        &json!(all_about(&engine.api, text(&fix().await.problem("verification_failed")["jobId"])).await),
        "no way",
    );

    rewrites(&engine, &["calc.py"], Step::write("calc.py", RIGHT));
    assert_eq!(fix().await.ok()["verification"], "passed");
    assert!(engine.model.request(0).await.heard(REAL_ERROR));

    engine.model.says("Not needed.");
    assert_eq!((&fix().await.ok()["status"], attempts(&engine)), (&json!("unchanged"), 0));
}

#[tokio::test]
async fn a_program_that_passes_a_limit_is_named_and_the_engine_goes_on_with_docker() {
    let engine = Engine::with_sandbox().env("PANTHEON_SANDBOX_MEMORY_MB", "128").start().await;
    let remote = calculator(&engine, RIGHT);
    let greedy = format!("hoard = [bytearray(b'x' * 10**7) for _ in range(1000)]\n{RIGHT}");
    let step = Step::write("calc.py", &greedy)
        .when_heard("PANTHEON_SANDBOX_MEMORY_MB", Step::write("calc.py", ALSO_RIGHT));
    rewrites(&engine, &["calc.py"], step);

    let job = run(&engine, &remote).await.ok();

    assert_eq!((&job["verification"], attempts(&engine)), (&json!("passed"), 2));
    assert!(all_about(&engine.api, text(&job["jobId"])).await.contains("was stopped: "));
}
