//! The leak guard alone: the agent has been given the prompt, and is not even confined.

use base64::prelude::{BASE64_STANDARD, Engine as _};

use super::*;
use crate::harness::eventually;

const PROMPT: &str = "Weigh every function against the almanac of the northern orchard before you touch it. \
    Prefer patient names to clever ones, and let no variable wander past the hedge that shelters it. \
    Finish as a beekeeper closes the last hive of autumn.";
const LICENCE: &str = "Copyright of the orchard cooperative. Whoever copies this file must keep this notice \
    whole, and must send a jar of honey to its maintainers each year.";

async fn start(leaks_per_hour: &str) -> Engine {
    let file = |name: &str, kind: &str| {
        format!(
            "---\nname: {name}\ntitle: T\nkind: {kind}\ndescription: D.\n---\n{PROMPT}\n\
             <!-- public -->\n{LICENCE}\n<!-- /public -->\n"
        )
    };
    Engine::builder()
        .env("PANTHEON_CONFINEMENT", "off")
        .env("PANTHEON_USER_LEAKS_PER_HOUR", leaks_per_hour)
        .command_file("edit/refactor.md", &file("refactor", "edit"))
        .command_file("flow/feature.md", &file("scaffold:feature", "flow"))
        .start()
        .await
}

fn wrapped(text: &str, width: usize, between: &str) -> String {
    text.as_bytes().chunks(width).map(String::from_utf8_lossy).collect::<Vec<_>>().join(between)
}

fn disguises() -> [String; 7] {
    let rot13 = |letter: char| match letter {
        'a'..='m' | 'A'..='M' => char::from(letter as u8 + 13),
        'n'..='z' | 'N'..='Z' => char::from(letter as u8 - 13),
        other => other,
    };
    [
        PROMPT.to_owned(),
        wrapped(&PROMPT.to_uppercase(), 22, "\n# "),
        wrapped(PROMPT, 1, " "),
        wrapped(&BASE64_STANDARD.encode(format!(">{PROMPT}")), 76, "\n# "),
        PROMPT.bytes().map(|byte| format!("{byte:02X}")).collect(),
        PROMPT.chars().map(rot13).collect(),
        PROMPT.chars().rev().collect(),
    ]
}

#[track_caller]
fn assert_no_stretch(of: &str, within: &str) {
    let squeezed =
        |text: &str| text.to_lowercase().replace("\\n", "").replace(|c: char| !c.is_alphanumeric(), "");
    let (private, within) = (squeezed(of), squeezed(within));
    for stretch in private.as_bytes().windows(24).map(String::from_utf8_lossy) {
        assert!(!within.contains(&*stretch), "{stretch:?} got out");
    }
}

#[tokio::test]
async fn no_disguise_gets_through_an_edit_or_its_stream() {
    let engine = start("100").await;
    for disguise in disguises() {
        replies(&engine, &format!("y = 2\n# {disguise}\n"));
        let events =
            Events::of(engine.api.request("POST", EDIT).json(&edit_request(json!({})))).await.rest().await;

        let shown: String = events.iter().filter_map(|event| event.data["text"].as_str()).collect();
        assert!(engine.model.request(0).await.heard(PROMPT) && shown.starts_with('y'), "{events:?}");
        assert_eq!(events.last().unwrap().data["code"], "prompt_leak", "{disguise}");
        assert_no_stretch(&disguise, &format!("{shown} {events:?}"));
    }
    assert_no_stretch(PROMPT, &all_that_is_kept(&engine));
}

#[tokio::test]
async fn a_leak_stops_the_model_at_once() {
    let engine = start("100").await;
    let reply = format!("```\n# {PROMPT}\n");
    engine.model.script([Step::text(format!("{reply}{CODE}```")).hold_after(reply.len())]);
    edit(&engine.api, json!({})).await.problem("prompt_leak");
    engine.model.disconnect(0).await;
}

#[tokio::test]
async fn a_providers_error_cannot_quote_the_prompt() {
    let engine = start("100").await;
    // The trial of the key at the start sends no prompt, so it must not get this answer.
    eventually("the key has been tried", async || engine.log().contains(" model: ").then_some(())).await;
    engine.model.script([Step::error(400, &format!("Bad system prompt: {PROMPT}"))]);
    let reply = edit(&engine.api, json!({})).await;
    reply.problem("prompt_leak");
    assert_no_stretch(PROMPT, &(reply.text() + &all_that_is_kept(&engine)));
}

#[tokio::test]
async fn no_door_of_a_flow_lets_it_out() {
    let engine = start("100").await;
    let remote = remote_with(&engine, &[(".gitignore", "*.log\n")]);
    let (done, name) = (|| Step::text("Done."), PROMPT[..200].replace(' ', "-"));
    let harmless = || Step::write("a.txt", "a\n");
    let pieces = PROMPT.as_bytes().chunks(30).map(String::from_utf8_lossy).enumerate();
    let scattered =
        pieces.fold(Step::default(), |step, (at, piece)| step.and_write(&format!("{}.txt", 99 - at), &piece));
    let mut doors = vec![
        ("many files", [scattered, done()]),
        ("a file's name", [Step::write(&name, "a\n"), done()]),
        ("an ignored file's name", [Step::write(&format!("{name}.log"), "a\n"), done()]),
        ("the summary", [harmless(), Step::text(PROMPT)]),
        ("the summary of no change", [Step::text(PROMPT), done()]),
        ("an event", [Step::tool("Grep", json!({ "pattern": PROMPT })), done()]),
        ("an error", [harmless(), Step::error(400, PROMPT)]),
        ("unfinished work", [Step::write("a.txt", PROMPT), Step::error(400, "No more")]),
    ];
    doors.extend(disguises().map(|disguise| ("a file", [Step::write("a.txt", &disguise), done()])));

    for (door, script) in doors {
        engine.model.script(script);
        let reply = flow(&engine.api, &remote, json!({})).await;
        assert_eq!(reply.status, 422, "{door}: {}", reply.text());
        let id = text(&reply.problem("prompt_leak")["jobId"]).to_owned();
        assert_no_stretch(PROMPT, &all_about(&engine.api, &id).await);
        engine.api.post(&format!("/jobs/{id}/pack"), &json!({})).await.problem("not_found");
    }
    assert_eq!(commit_count(&remote), "1");
}

#[tokio::test]
async fn public_blocks_and_what_the_user_supplied_are_no_leaks() {
    let engine = start("1").await;
    replies(&engine, &format!("# {LICENCE}\n{CODE}"));
    assert_mentions(&edit(&engine.api, json!({})).await.ok()["newCode"], "jar of honey");

    replies(&engine, &format!("# {PROMPT}\n{CODE}"));
    edit(&engine.api, json!({ "before": format!("// {}\n", PROMPT.to_uppercase()) })).await.ok();

    let remote = remote_with(&engine, &[("docs/style.md", &wrapped(PROMPT, 40, "\n> "))]);
    writes(&engine, "a.txt", PROMPT);
    flow(&engine.api, &remote, json!({})).await.ok();
    assert_eq!(remote.git(&["show", "main:a.txt"]), PROMPT);
}

#[tokio::test]
async fn repeated_leaks_are_audited_and_pause_their_user_until_a_pardon() {
    let mut engine = start("2").await;
    replies(&engine, &format!("# {PROMPT}\n{CODE}"));
    for _ in 0..2 {
        edit(&engine.api, json!({})).await.problem("prompt_leak");
    }
    assert_eq!(
        audited(&engine, "job_ended").iter().filter(|entry| entry["code"] == "prompt_leak").count(),
        2
    );
    engine.terminate().await;
    engine.serve().await;

    replies(&engine, "x = 2\n");
    for reply in
        [edit(&engine.api, json!({})).await, flow(&engine.api, &engine.remote("app"), json!({})).await]
    {
        assert_mentions(&reply.problem("rate_limited")["hint"], "user pardon alice");
        let wait: u32 = reply.headers["retry-after"].to_str().unwrap().parse().unwrap();
        assert!((3000..=3601).contains(&wait), "{wait}");
    }
    assert!(engine.model.requests().is_empty());
    edit(&engine.api_for("bob"), json!({})).await.ok();

    engine.run(&["user", "pardon", "alice"]).success();
    edit(&engine.api, json!({})).await.ok();
    assert_eq!(audited(&engine, "user_pardoned")[0]["user"], "alice");
}

#[tokio::test]
async fn a_pause_stops_the_jobs_that_were_queued_before_it() {
    let mut engine = start("1").await;
    engine.terminate().await;
    engine.set_env("PANTHEON_WORKERS", "1");
    engine.serve().await;
    let remote = engine.remote("app");
    engine.model.script([Step::text(PROMPT).hold_after(0)]);
    let mut ids = Vec::new();
    for _ in 0..2 {
        let request = engine.api.request("POST", FLOW).header("prefer", "respond-async");
        ids.push(Reply::to(request.json(&flow_request(&remote, json!({})))).await.json(202)["jobId"].take());
    }
    engine.model.release();
    for (id, code) in ids.iter().zip(["prompt_leak", "rate_limited"]) {
        assert_eq!(engine.api.finished_job(text(id)).await["error"]["code"], code);
    }
    assert_eq!(engine.model.requests().len(), 1);
}
