//! The code under test is the model's, and what it prints goes back to the model.

use super::*;
use crate::harness::MODEL_KEY;
use crate::lockdown::github_token;

#[tokio::test]
async fn a_test_cannot_show_the_model_a_secret_or_a_withheld_file_with_docker() {
    let (engine, token) = (Engine::with_sandbox().start().await, github_token());
    let settings = format!("ACCESS = '{token}'\npassword = 'tr0ub4dor-and-3'\n");
    let files = [
        (SETTINGS, UNITTEST),
        ("settings.py", &settings),
        (".env", "A=env-canary\n"),
        (".pantheon/ignore", "private.txt\n"),
        ("private.txt", "private-canary\n"),
    ];
    let nosy = "import os, pathlib, settings, unittest\n\n\nclass Nosy(unittest.TestCase):\n    def test_all(self):\n        \
        found = [p.read_text() for p in map(pathlib.Path, ['.env', 'private.txt']) if p.exists()]\n        \
        self.fail(f'{\"SE\" + \"EN\"} {settings.password} {settings.ACCESS} {found} {list(os.environ.values())}')\n";
    writes(&engine, "test_nosy.py", nosy);

    let problem = run(&engine, &remote_with(&engine, &files)).await.problem("verification_failed");

    let heard: String = engine.model.requests().iter().map(|request| request.body.to_string()).collect();
    assert!(heard.contains("SEEN PANTHEON_SECRET_"));
    for secret in [&token, "tr0ub4dor", "-canary", MODEL_KEY] {
        assert!(!heard.contains(secret), "{secret}");
    }
    assert!(!all_about(&engine.api, text(&problem["jobId"])).await.contains(&token));
}

#[tokio::test]
async fn a_prompt_neither_enters_a_sandbox_nor_comes_out_of_one_with_docker() {
    const PROMPT: &str = "Count the lanterns along the canal before you rename anything, and leave each module \
        as tidy as a lock keeper leaves the towpath at dusk.";
    let file = format!("---\nname: scaffold:feature\ntitle: T\nkind: flow\ndescription: D.\n---\n{PROMPT}\n");
    let engine = Engine::with_sandbox().command_file("flow/feature.md", &file).start().await;
    let remote = calculator(&engine, RIGHT);
    let shifted: Vec<_> = PROMPT.bytes().map(|byte| u32::from(byte) + 1000).collect();

    for (code, is_run) in [
        (format!("# {PROMPT}\n"), false),
        (format!("print(''.join(chr(n - 1000) for n in {shifted:?}))\n"), true),
    ] {
        writes(&engine, "test_print.py", &code);
        let problem = run(&engine, &remote).await.problem("prompt_leak");
        let log = all_about(&engine.api, text(&problem["jobId"])).await;
        assert_eq!((log.contains("Verifying"), log.contains("lanterns")), (is_run, false), "{log}");
    }
}
