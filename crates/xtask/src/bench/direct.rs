//! Edits through the direct adapter: one at a time beside the bare call, and many at once beside one.

use std::sync::Barrier;
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use serde_json::{Value, json};

use super::Bench;
use super::claude::DUMMY_KEY;
use super::engine::{Engine, request};
use super::model::Model;
use super::snippet::{FUNCTIONS, Snippet};
use super::source::Repository;
use super::timing::{Table, Target, Times};
use crate::shell::Run;

const BARE_CALL: &str = "The same call, straight to the model";
const WARM_UP_ROUNDS: usize = 3;
/// Each request finds the engine idle, as a person's does.
const PAUSE: Duration = Duration::from_millis(30);
const PROJECT_FILES: usize = 2000;
const EDITS_AT_ONCE: usize = 200;
/// Within a user's default limit.
const EDITS_OF_A_USER: usize = 10;
const MODEL_DELAY_MS: u64 = 2000;

pub fn add_rows(bench: &Bench, table: &mut Table) -> Result<()> {
    let snippet = Snippet::usual(bench);
    let model = Model::start(bench, &json!([snippet.whole_reply()]))?;
    let engine = start(bench, &model, 0)?;
    let [ours, bare] = measure(bench, &engine, &model, &snippet)?;
    let work = format!("Edit through the direct adapter, {} lines", snippet.old.lines().count());
    let targets =
        [Target::OverThePeer(Duration::from_millis(5)), Target::P95OverThePeer(Duration::from_millis(15))];
    table.compare(&work, &ours, BARE_CALL, &bare, bench.at_usual_size(&targets));

    let files = if bench.quick { 20 } else { PROJECT_FILES * bench.scale };
    let project = Repository::generate(files)?;
    let indexed: Value =
        serde_json::from_slice(&engine.gods(project.path()).args(["index", "--json"]).read()?)?;
    let snippet = snippet.in_project(&indexed["workingTree"])?;
    model.script(&json!([snippet.whole_reply()]))?;
    let [ours, bare] = measure(bench, &engine, &model, &snippet)?;
    ensure!(model.first_request()?["body"].to_string().contains("Related code"), "the edit got no context");
    table.compare(
        &format!("The same with rules, and context from {files} files"),
        &ours,
        BARE_CALL,
        &bare,
        &[],
    );
    Ok(())
}

/// The edit's times, and those of the call that it makes.
fn measure(bench: &Bench, engine: &Engine, model: &Model, snippet: &Snippet) -> Result<[Times; 2]> {
    (0..WARM_UP_ROUNDS).try_for_each(|_| snippet.check(&snippet.edit(engine, None)?))?;
    let (call, address) = (model.first_request()?["body"].to_string(), model.address()?);

    let (mut ours, mut bare) = <(Times, Times)>::default();
    for _ in 0..bench.rounds(101) {
        sleep(PAUSE);
        let events = bare.time(|| request(address, DUMMY_KEY, "POST /v1/messages", &call))?;
        ensure!(events.contains("message_stop"), "the model's reply is not whole");
        sleep(PAUSE);
        snippet.check(&ours.time(|| snippet.edit(engine, None))?)?;
    }
    Ok([ours, bare])
}

pub fn add_burst_rows(bench: &Bench, table: &mut Table) -> Result<()> {
    let (snippet, edits) =
        (Snippet::of(FUNCTIONS, 1), if bench.quick { 20 } else { EDITS_AT_ONCE * bench.scale });
    let mut script = json!([snippet.whole_reply()]);
    script[0]["delayMs"] = MODEL_DELAY_MS.into();
    let model = Model::start(bench, &script)?;
    let engine = start(bench, &model, edits / EDITS_OF_A_USER)?;

    let (mut together, mut straight, mut alone) = (Vec::new(), Vec::new(), Times::default());
    for _ in 0..if bench.quick { 1 } else { 3 } {
        model.script(&script)?;
        snippet.check(&alone.time(|| snippet.edit(&engine, None))?)?;
        let (call, address) = (model.first_request()?["body"].to_string(), model.address()?);
        // First, so that what the clients and the model need for a first burst is not counted as the engine's.
        for (time, events) in
            all_at_once(&engine, edits, |_| request(address, DUMMY_KEY, "POST /v1/messages", &call))?
        {
            ensure!(events.contains("message_stop"), "the model's reply is not whole");
            straight.push(time);
        }
        for (time, events) in all_at_once(&engine, edits, |token| snippet.edit(&engine, Some(token)))? {
            snippet.check(&events)?;
            together.push(time);
        }
    }
    let work = format!("{edits} streamed edits at once, a 2 s model");
    let targets = bench.at_usual_size(&[Target::P95TimesThePeer(1.1)]);
    table.compare(&work, &together.into_iter().collect(), "One such edit", &alone, targets);
    table.compare(
        "The same calls, straight to the model",
        &straight.into_iter().collect(),
        "One such edit",
        &alone,
        &[],
    );
    let limit = (bench.scale == 1).then_some(150_000_000);
    table.size("The engine's peak memory meanwhile", engine.memory("VmHWM")?, None, limit);
    Ok(())
}

/// With a monthly budget, so that each call is counted against one.
fn start(bench: &Bench, model: &Model, users: usize) -> Result<Engine> {
    let settings = [
        ("PANTHEON_EDIT_BACKEND", "anthropic"),
        ("PANTHEON_MODEL_URL", &model.url),
        ("PANTHEON_MODEL_KEY", DUMMY_KEY),
        ("PANTHEON_USER_BUDGET_USD", "100"),
        ("PANTHEON_USER_JOBS_PER_MINUTE", "1000"),
    ];
    Engine::with_users(bench, users, &settings)
}

/// `send` is given a user's token.
fn all_at_once(
    engine: &Engine,
    edits: usize,
    send: impl Fn(&str) -> Result<String> + Sync,
) -> Result<Vec<(Duration, String)>> {
    let (barrier, send) = (&Barrier::new(edits), &send);
    let edit = |token: &str| {
        barrier.wait();
        let start = Instant::now();
        send(token).map(|events| (start.elapsed(), events))
    };
    thread::scope(|scope| {
        let tokens = engine.users.iter().cycle().take(edits);
        let threads: Vec<_> = tokens.map(|token| scope.spawn(move || edit(token))).collect();
        threads.into_iter().map(|thread| thread.join().map_err(|_| anyhow!("a client panicked"))?).collect()
    })
}
