//! Users' secrets, withheld files and protected paths. How secrets are found is tested in `pantheon-secret`.

use std::os::unix::fs::symlink;

use super::*;
use crate::harness::MODEL_KEY;

/// The first placeholder that the model was sent. It stays the same while the engine runs.
fn placeholder(engine: &Engine) -> String {
    let heard = engine.model.requests().last().unwrap().messages();
    let at = heard.find("PANTHEON_SECRET_").unwrap_or_else(|| panic!("no placeholder in {heard}"));
    heard[at..at + "PANTHEON_SECRET_".len() + 12].to_owned()
}

#[track_caller]
fn assert_unheard(engine: &Engine, secret: &str) {
    let requests = engine.model.requests();
    assert!(
        !requests.is_empty() && !requests.iter().any(|request| request.body.to_string().contains(secret))
    );
}

fn read(path: &str) -> Value {
    json!({ "file_path": path })
}

#[tokio::test]
async fn an_edit_keeps_a_secret_that_the_model_never_sees() {
    let (engine, token) = (Engine::start().await, github_token());
    let line = format!("ACCESS = '{token}'\r\n");
    let request = edit_request(json!({
        "code": line, "before": line, "after": line, "instruction": token,
        "diagnostics": [{ "line": 1, "severity": "error", "message": token }],
        "rules": [{ "path": "AGENTS.md", "text": token }],
        "revision": { "previousCode": line, "feedback": token },
    }));
    replies(&engine, "ACCESS = None\n");
    engine.api.post(EDIT, &request).await.ok();
    assert_unheard(&engine, &token);

    replies(&engine, &format!("# Settings.\nACCESS = '{}'\n", placeholder(&engine)));
    let events = Events::of(engine.api.request("POST", EDIT).json(&request)).await.rest().await;
    assert_eq!(events.last().unwrap().data["newCode"], format!("# Settings.\r\n{line}"));
    let shown: String = events.iter().filter_map(|event| event.data["text"].as_str()).collect();
    assert!(shown.contains(&token), "{shown}");

    replies(&engine, "ACCESS = 'PANTHEON_SECRET_000000000000'\n");
    assert_mentions(
        &engine.api.post(EDIT, &request).await.problem("unusable_reply")["detail"],
        "placeholder",
    );
    assert!(!all_that_is_kept(&engine).contains(&token));
}

#[tokio::test]
async fn a_selection_that_cuts_through_a_secret_shows_none_of_it() {
    let (engine, token) = (Engine::start().await, github_token());
    let (start, middle, end) = (&token[..12], &token[12..30], &token[30..]);
    replies(&engine, "x\n");
    edit(
        &engine.api,
        json!({ "before": format!("a = '{start}"), "code": middle, "after": format!("{end}'\n") }),
    )
    .await;
    [start, middle, end].iter().for_each(|piece| assert_unheard(&engine, piece));
}

#[tokio::test]
async fn a_placeholder_cannot_be_repeated_to_fill_the_memory() {
    let engine = Engine::start().await;
    let fields = || json!({ "before": format!("password = '{}'\n", github_token().repeat(20)) });
    replies(&engine, "x = 2\n");
    edit(&engine.api, fields()).await.ok();
    let heard = engine.model.request(0).await.messages();
    let long = &heard[heard.rfind("PANTHEON_SECRET_").unwrap()..][..28];
    replies(&engine, &format!("{long}\n").repeat(6000));
    assert_mentions(&edit(&engine.api, fields()).await.problem("unusable_reply")["detail"], "over 4 MiB");
}

#[tokio::test]
async fn an_edit_of_a_withheld_file_is_refused() {
    let engine = Engine::start().await;
    let ignore = "\u{FEFF}# Ours\r\nprivate/\r\n";
    for (path, why) in [
        ("api/.env", "environment file"),
        ("id_ed25519", "private key"),
        ("private/a.py", ".pantheon/ignore"),
    ] {
        let reply = edit(&engine.api, json!({ "filePath": path, "ignore": ignore })).await;
        assert_mentions(&reply.problem("file_withheld")["detail"], why);
    }
    assert!(engine.model.requests().is_empty());

    replies(&engine, "x = 2\n");
    let rules = json!([{ "path": "private/AGENTS.md", "text": "rules-canary" }]);
    edit(&engine.api, json!({ "ignore": ignore, "rules": rules })).await.ok();
    assert_unheard(&engine, "rules-canary");
}

#[tokio::test]
async fn a_flow_sees_no_secret_and_damages_none() {
    let (engine, token) = (Engine::start().await, github_token());
    let settings = format!("ACCESS = '{token}'\nDEBUG = True\n");
    let files = [
        ("settings.py", settings.as_str()),
        ("CLAUDE.md", &format!("Sign in with {token}.")),
        (".env", "PLAIN=env-canary\n"),
        (".pantheon/ignore", "private/\n"),
        ("private/name-canary.md", "private-canary\n"),
    ];
    let remote = remote_with(&engine, &files);
    let clone = remote.clone_as("mine");
    symlink(".env", clone.path().join("AGENTS.md")).unwrap();
    clone.commit("Link");
    clone.git(&["push"]);
    let look = [".env", "AGENTS.md", "CLAUDE.md"]
        .iter()
        .fold(Step::tool("Read", read("settings.py")), |step, path| step.and_tool("Read", read(path)))
        .and_tool("Grep", json!({ "pattern": "can.ry|ghp", "output_mode": "content" }))
        .and_tool("Glob", json!({ "pattern": "**/*" }));
    let change = json!({ "file_path": "settings.py", "old_string": "True", "new_string": "False" });
    engine.model.script([look, Step::tool("Edit", change), Step::text("Turned debugging off.")]);

    flow(&engine.api, &remote, json!({ "args": [format!("use {token}")], "instruction": token })).await.ok();

    [token.as_str(), "-canary"].iter().for_each(|secret| assert_unheard(&engine, secret));
    assert!(engine.model.request(1).await.heard("DEBUG = True"));
    assert_eq!(remote.git(&["diff", "--name-only", "main^", "main"]), "settings.py");
    assert_eq!(remote.git(&["show", "main:settings.py"]), settings.replace("True\n", "False"));
    assert!(!remote.git(&["log", "-1"]).contains(&token) && !engine.log().contains(&token));

    writes(&engine, "copy.py", &format!("ACCESS = '{}'\n", placeholder(&engine)));
    assert_mentions(
        &flow(&engine.api, &remote, json!({})).await.problem("change_refused")["detail"],
        "copy.py",
    );
    writes(&engine, ".env", "PLAIN=\n");
    assert_mentions(&flow(&engine.api, &remote, json!({})).await.problem("change_refused")["detail"], ".env");
    assert_eq!(commit_count(&remote), "3");
}

#[tokio::test]
async fn a_new_secret_is_not_pushed_until_its_user_allows_it() {
    let (engine, token) = (Engine::start().await, github_token());
    let (remote, bob) = (engine.remote("app"), engine.api_for("bob"));
    let script =
        |path| [Step::write(path, &format!("# API\nUse {token}\n")), Step::text(format!("Added {token}."))];
    engine.model.script(script("docs/api.md"));

    let problem = flow(&engine.api, &remote, json!({})).await.problem("secret_found");

    let id = text(&problem["jobId"]);
    assert_mentions(&problem["detail"], "docs/api.md:2 (GitHub token");
    assert_mentions(&problem["hint"], &format!("gods allow {id}"));
    assert!(!all_about(&engine.api, id).await.contains(&token));
    assert_eq!(engine.api.get(&format!("/jobs/{id}")).await.ok()["secrets"][0]["line"], 2);
    assert_eq!(commit_count(&remote), "1");

    let (route, reason) = (format!("/jobs/{id}/allow"), json!({ "reason": "It is from the manual" }));
    bob.post(&route, &reason).await.problem("not_found");
    engine.api.post(&route, &json!({ "reason": " " })).await.problem("invalid_request");
    let theirs = remote.clone_as("theirs");
    theirs.commit_file("b.txt", "b");
    theirs.git(&["push"]);
    engine.model.script([Step::error(400, "The model is not needed")]);
    crate::flows::hook(&remote, "pre-receive", "exit 1");
    engine.api.post(&route, &reason).await.problem("push_refused");
    crate::flows::hook(&remote, "pre-receive", "exit 0");
    let pushed = engine.api.post(&route, &reason).await.ok();

    assert!(engine.model.requests().is_empty() && pushed.get("secrets").is_none());
    assert_eq!(remote.git(&["rev-parse", "main"]), text(&pushed["commit"]));
    assert_eq!(engine.api.post(&route, &reason).await.ok()["jobId"], pushed["jobId"]);
    assert_eq!(
        (commit_count(&remote), engine.api.get("/jobs?kept=true").await.ok()),
        ("3".into(), json!({ "jobs": [] }))
    );
    let allowed = &audited(&engine, "secret_allowed")[0];
    assert_eq!(
        [&allowed["user"], &allowed["path"], &allowed["reason"]],
        ["alice", "docs/api.md", text(&reason["reason"])]
    );
    assert!(!engine.run(&["audit", "export"]).stdout.contains(&token));

    engine.model.script(script("docs/more.md"));
    flow(&bob, &remote, json!({})).await.problem("secret_found");
    flow(&engine.api, &engine.remote("other"), json!({})).await.problem("secret_found");
    flow(&engine.api, &remote, json!({})).await.ok();
}

#[tokio::test]
async fn work_that_is_not_pushed_gets_a_warning() {
    let engine = Engine::start().await;
    writes(&engine, ".gitlab-ci.yml", &format!("token: {}\n", github_token()));
    let job = flow(&engine.api, &engine.remote("app"), json!({ "dryRun": true })).await.ok();
    assert_eq!(job["secrets"][0]["path"], ".gitlab-ci.yml");
    let log = all_about(&engine.api, text(&job["jobId"])).await;
    assert!(
        log.contains(".gitlab-ci.yml:1 (GitHub token") && log.contains("protected path: .gitlab-ci.yml"),
        "{log}"
    );
}

#[tokio::test]
async fn a_secret_is_named_whatever_else_stops_the_job_and_wherever_it_stands() {
    let (engine, token) = (Engine::start().await, github_token());
    let remote = engine.remote("app");
    let secret = || Step::write("a.md", &token);
    for (script, code, place) in [
        ([secret().and_write("CODEOWNERS", "* @a\n"), Step::text("Done.")], "protected_path", "a.md:1"),
        ([secret(), Step::error(400, "No more")], "model_failed", "a.md:1"),
        ([Step::write(&format!("{token}.txt"), "a\n"), Step::text("Done.")], "secret_found", "the name "),
    ] {
        engine.model.script(script);
        let problem = flow(&engine.api, &remote, json!({})).await.problem(code);
        assert!(all_about(&engine.api, text(&problem["jobId"])).await.contains(&format!("secret: {place}")));
    }

    replies(&engine, "x = 2\n");
    edit(&engine.api, json!({ "filePath": format!("{token}.py") })).await.ok();
    assert_unheard(&engine, &token);
    assert!(!engine.run(&["audit", "export"]).stdout.contains(&token));
}

#[tokio::test]
async fn a_rebase_cannot_carry_a_change_into_a_protected_path() {
    let engine = Engine::start().await;
    let lines = "one\ntwo\nthree\nfour\n";
    let remote = remote_with(&engine, &[("draft.yml", lines)]);
    let change = json!({ "file_path": "draft.yml", "old_string": "four", "new_string": "five" });
    engine.model.script([
        Step::tool("Read", read("draft.yml")).hold_after(0),
        Step::tool("Edit", change),
        Step::text("Done."),
    ]);
    let rename = async {
        engine.model.request(0).await;
        let theirs = remote.clone_as("theirs");
        theirs.git(&["mv", "draft.yml", ".gitlab-ci.yml"]);
        theirs.commit("Rename");
        theirs.git(&["push"]);
        engine.model.release();
    };
    tokio::join!(flow(&engine.api, &remote, json!({})), rename).0.problem("protected_path");
    assert_eq!(commit_count(&remote), "2");
}

#[tokio::test]
async fn a_broken_policy_is_refused_before_the_model_is_paid() {
    let engine = Engine::start().await;
    let remote = remote_with(&engine, &[(".pantheon/protected", "deploy/{a,b\n")]);
    assert_mentions(
        &flow(&engine.api, &remote, json!({})).await.problem("invalid_request"),
        ".pantheon/protected",
    );
    assert!(engine.model.requests().is_empty());
}

#[tokio::test]
async fn a_protected_path_needs_a_policy_that_was_there_before() {
    const WORKFLOW: &str = ".github/workflows/ci.yml";
    const POLICY: &str = "!.github/workflows/ci.yml\n!deploy/\n!.pantheon/protected\n";
    let engine = Engine::builder().env("PANTHEON_PROTECTED_PATHS", "deploy/").start().await;
    let remote = engine.remote("app");

    engine.model.script([
        Step::write(WORKFLOW, "on: push\n").and_write(".pantheon/protected", POLICY),
        Step::text("Done."),
    ]);
    let problem = flow(&engine.api, &remote, json!({})).await.problem("protected_path");
    assert_mentions(&problem["detail"], WORKFLOW);
    assert_mentions(&problem["hint"], "gods apply");
    let allow = format!("/jobs/{}/allow", text(&problem["jobId"]));
    engine.api.post(&allow, &json!({ "reason": "Please" })).await.problem("invalid_request");
    assert_eq!(commit_count(&remote), "1");

    let clone = remote.clone_as("mine");
    clone.commit_file(".pantheon/protected", POLICY);
    clone.git(&["push"]);
    writes(&engine, WORKFLOW, "on: push\n");
    flow(&engine.api, &remote, json!({})).await.ok();
    writes(&engine, "deploy/run.sh", "true\n");
    flow(&engine.api, &remote, json!({})).await.problem("protected_path");
}

#[tokio::test]
async fn the_engines_own_secrets_are_neither_stored_nor_logged() {
    let keys = ["a-signing-key-of-at-least-32-characters", "an-audit-key-of-at-least-32-characters"];
    let builder = Engine::builder().env("PANTHEON_SIGNING_KEY", keys[0]).env("PANTHEON_AUDIT_KEY", keys[1]);
    let engine = builder.env("PANTHEON_LOG", "debug").start().await;
    engine.model.script([Step::error(401, &format!("{MODEL_KEY} is not valid"))]);
    edit(&engine.api, json!({})).await.problem("model_key_refused");
    flow(&engine.api, &engine.remote("app"), json!({})).await.problem("model_key_refused");
    engine.api.get(&format!("/jobs?before={}", keys[0])).await.ok();

    let kept = all_that_is_kept(&engine);
    assert!(kept.contains("is not valid") && kept.contains("before=[secret]"));
    for secret in [keys[0], keys[1], MODEL_KEY, &engine.api.token] {
        assert!(!kept.contains(secret), "{secret}");
    }
}
