//! Prompts change while jobs run, and each job runs, guards and records the one that it began with.

use super::*;
use crate::harness::{eventually, write};

const OLD: &str = "Weigh every function against the almanac of the northern orchard before you touch it. \
    Prefer patient names to clever ones, and let no variable wander past the hedge that shelters it.";
const NEW: &str = "Treat each loop as a ferry that crosses a crowded harbour twice before breakfast. \
    Count its passengers, salute the lighthouse, and never leave a bracket drifting on the tide.";

fn file(name: &str, kind: &str, prompt: &str) -> String {
    format!("---\nname: {name}\ntitle: T\nkind: {kind}\ndescription: D.\n---\n{prompt}\n")
}

async fn reloaded(engine: &Engine, times: usize) {
    let count = || engine.log().matches("loaded from the changed files").count();
    eventually("the prompts are reloaded", async || (count() >= times).then_some(())).await;
}

fn checked_version(engine: &Engine) -> String {
    engine.run(&["prompts", "check"]).success().stdout[..12].to_owned()
}

#[tokio::test]
async fn an_edit_keeps_its_prompt_and_a_broken_file_keeps_the_last_good_one() {
    let engine = Engine::builder().command_file("mine.md", &file("refactor", "edit", OLD)).start().await;
    let (path, old_version) = (engine.root().join("prompts/mine.md"), checked_version(&engine));
    let leak = |prompt: &str| Step::text(format!("```python\ny = 2\n# {prompt}\n```"));

    let refusal = Step::text("I'm sorry, I can't help with that.").hold_after(3);
    engine.model.script([refusal.when_heard("instead of code", leak(OLD))]);
    let (reply, ()) = tokio::join!(edit(&engine.api, json!({})), async {
        engine.model.request(0).await;
        write(&path, file("refactor", "edit", NEW));
        reloaded(&engine, 1).await;
        engine.model.release();
    });
    reply.problem("prompt_leak");
    let retry = engine.model.request(1).await;
    assert!(retry.heard(OLD) && !retry.heard(NEW));

    let new_version = checked_version(&engine);
    write(&path, file("refactor", "edit", OLD).replace("title", "titel"));
    let check = engine.run(&["prompts", "check"]).exits(1);
    let problem = "mine.md:3: the key `titel` is unknown. Did you mean `title`?";
    assert_eq!(check.stdout, format!("{}/prompts/{problem}\n", engine.root().display()));
    reloaded(&engine, 2).await;
    let status = engine.api.get("/status").await.text();
    assert!(status.contains(&format!("{problem} Its last good version stays in use.")), "{status}");

    engine.model.script([leak(NEW)]);
    edit(&engine.api, json!({})).await.problem("prompt_leak");
    let recorded: Vec<_> =
        audited(&engine, "job_ended").iter().map(|it| it["promptVersion"].clone()).collect();
    assert_eq!(recorded, [&*old_version, &*new_version]);
    assert_ne!(old_version, new_version);
    assert!(engine.log().contains(problem) && !engine.log().contains("orchard"));
}

#[tokio::test]
async fn a_flow_outlives_its_deleted_file() {
    let engine = Engine::builder().command_file("mine.md", &file("tidy:up", "flow", OLD)).start().await;
    let remote = remote_with(&engine, &[("a.txt", "a\n")]);
    let tidy = || flow(&engine.api, &remote, json!({ "command": "tidy:up" }));

    engine.model.script([Step::write("b.txt", "b\n"), Step::text("Done.").hold_after(1)]);
    let (reply, ()) = tokio::join!(tidy(), async {
        engine.model.request(1).await;
        std::fs::remove_file(engine.root().join("prompts/mine.md")).unwrap();
        reloaded(&engine, 1).await;
        engine.model.release();
    });
    assert_eq!(reply.ok()["pushed"], true);
    tidy().await.problem("unknown_command");
}
