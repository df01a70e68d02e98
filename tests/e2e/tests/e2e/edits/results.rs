//! Proposals.

use super::*;

#[tokio::test]
async fn a_proposal_has_the_old_code_the_new_code_and_hunks() {
    let engine = Engine::start().await;
    engine.model.says(format!("Here it is:\n\n{}\n\nUse it so:\n\n```python\nadd(1, 2)\n```", fenced(NEW)));
    let mut result = edit(&engine).await.ok();

    let job = engine.api.finished_job(result["jobId"].take().as_str().unwrap()).await;
    assert_eq!((&job["kind"], &job["status"]), (&json!("edit"), &json!("succeeded")));
    let added = "    \"\"\"Add two numbers.\"\"\"\n";
    let hunk = json!({ "oldStart": 1, "oldLines": 0, "newStart": 1, "newLines": 1, "oldText": "", "newText": added });
    assert_eq!(
        result,
        json!({ "jobId": null, "filePath": "a.py", "oldCode": OLD, "newCode": NEW, "hunks": [hunk] })
    );
    assert_eq!(engine.model.requests().len(), 1);
}

#[tokio::test]
async fn the_reply_is_fitted_to_the_selection() {
    let engine = Engine::start().await;
    for (path, code, reply, expected) in [
        ("a.py", "a=1\r\nb=2\nc=3", "a=1\nb=5\nc=3\n", "a=1\r\nb=5\nc=3"),
        ("数据 1.py", "\u{feff}名 = 1\n", "名 = 2", "\u{feff}名 = 2\n"),
        ("a.py", "        return 1\n", "```\nx = 1\nreturn x\n```", "        x = 1\n        return x\n"),
        ("Makefile", "all:\n", "```make\nall:\n    cc a.c\n```", "all:\n\tcc a.c\n"),
        ("a.md", "```sh\nls\n```\nEnd\n", "```md\n```sh\nls -l\n```\nEnd\n```", "```sh\nls -l\n```\nEnd\n"),
    ] {
        engine.model.says(reply);
        let result = engine.api.post(ROUTE, &request(path, code)).await.ok();
        assert_eq!([&result["filePath"], &result["oldCode"], &result["newCode"]], [path, code, expected]);
    }
}

#[tokio::test]
async fn an_unchanged_reply_has_no_hunks() {
    let engine = Engine::start().await;
    engine.model.says(fenced(OLD));
    let result = edit(&engine).await.ok();
    assert_eq!((&result["newCode"], &result["hunks"]), (&json!(OLD), &json!([])));
}

#[tokio::test]
async fn add_docstrings_warns_of_changed_code() {
    let engine = Engine::start().await;
    engine.model.says(fenced(NEW));
    let request = request_with(json!({ "command": "add-docstrings", "code": format!("async {OLD}") }));
    let result = engine.api.post(ROUTE, &request).await.ok();

    let hunks = result["hunks"].as_array().unwrap().iter();
    let hunks: Vec<_> =
        hunks.map(|hunk| (hunk["newText"].as_str().unwrap(), hunk["warning"].is_string())).collect();
    assert_eq!(hunks, [("def add(a, b):\n", true), ("    \"\"\"Add two numbers.\"\"\"\n", false)]);
}
