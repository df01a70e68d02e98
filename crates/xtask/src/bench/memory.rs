//! The engine's resident memory over many edits, no two of which are the same.

use std::thread;

use anyhow::{Result, anyhow, ensure};
use serde_json::json;

use super::Bench;
use super::claude::DUMMY_KEY;
use super::engine::Engine;
use super::model::Model;
use super::snippet::{FUNCTIONS, Snippet};

const EDITS: usize = 10_000;
const SAMPLES: usize = 20;
const USERS: usize = 20;
const CLIENTS: usize = 4;
/// A leak of 400 bytes with each edit would be more.
const MOST_GROWTH_MB: f64 = 3.0;

pub fn run(bench: &Bench) -> Result<()> {
    let snippet = Snippet::of(FUNCTIONS, 1);
    let script = json!([snippet.whole_reply()]);
    let model = Model::start(bench, &script)?;
    let settings = [
        ("PANTHEON_EDIT_BACKEND", "anthropic"),
        ("PANTHEON_MODEL_URL", &model.url),
        ("PANTHEON_MODEL_KEY", DUMMY_KEY),
        ("PANTHEON_USER_BUDGET_USD", "1000"),
        ("PANTHEON_USER_JOBS_PER_MINUTE", "1000000"),
        ("PANTHEON_LOG_FORMAT", "json"),
    ];
    let engine = Engine::with_users(bench, USERS, &settings)?;
    let megabytes = || anyhow::Ok(engine.memory("VmRSS")? as f64 / 1e6);

    let step = if bench.quick { 10 } else { EDITS * bench.scale / SAMPLES };
    let mut samples = vec![megabytes()?];
    for first in (0..SAMPLES).map(|sample| sample * step) {
        model.script(&script)?;
        edit_all(&engine, &snippet, first..first + step)?;
        samples.push(megabytes()?);
    }

    let shown = || samples.iter().enumerate().step_by(2);
    println!("| Edits |{}", shown().map(|(sample, _)| format!(" {} |", sample * step)).collect::<String>());
    println!("|---|{}", "---|".repeat(shown().count()));
    println!("| Resident MB |{}", shown().map(|(_, size)| format!(" {size:.1} |")).collect::<String>());
    // By the fourth sample, the database's caches are full.
    let growth = median(&samples[SAMPLES - 2..]) - median(&samples[3..6]);
    let (from, to) = (4 * step, (SAMPLES - 1) * step);
    println!("\nFrom edit {from} to edit {to}: {growth:+.1} MB. The target is under {MOST_GROWTH_MB} MB.");
    ensure!(bench.quick || growth < MOST_GROWTH_MB, "the memory is not flat");
    Ok(())
}

fn edit_all(engine: &Engine, snippet: &Snippet, numbers: std::ops::Range<usize>) -> Result<()> {
    let edit = move |number: usize| {
        let request = json!({
            "command": "refactor",
            "filePath": format!("shop/totals_{number}.py"),
            "code": snippet.old.replace("rate", &format!("rate_{number}")),
        });
        let token = engine.users[number % USERS].as_str();
        snippet.check(&engine.stream(Some(token), "/execute/interactive-diff", &request.to_string())?)
    };
    thread::scope(|scope| {
        let shares = (0..CLIENTS).map(|client| numbers.clone().skip(client).step_by(CLIENTS));
        let clients: Vec<_> = shares.map(|mut share| scope.spawn(move || share.try_for_each(edit))).collect();
        clients.into_iter().try_for_each(|client| client.join().map_err(|_| anyhow!("a client panicked"))?)
    })
}

/// The allocator gives memory back in bursts.
fn median(samples: &[f64]) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[sorted.len() / 2]
}
