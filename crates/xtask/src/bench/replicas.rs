//! Git-flow jobs a minute with one, two and three engines on one PostgreSQL.
//!
//! The engines share this machine's cores. So each has few workers, and the model is slow: the limit is then the
//! workers, as it is under a real model. The table shows how busy the cores were.

use std::path::Path;
use std::time::Instant;
use std::{fs, thread};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::{Value, json};
use test_postgres::Postgres;

use super::Bench;
use super::claude::Claude;
use super::engine::Engine;
use super::model::Model;
use super::source::{self, git};
use crate::shell::Run;

const WORKERS: usize = 2;
const JOBS_PER_WORKER: usize = 6;
/// For each of a job's two calls.
const MODEL_DELAY_MS: u64 = 2500;
const REPOSITORIES: usize = 6;
const FILES: usize = 20;
/// Of what that many engines would do if they shared nothing.
const LEAST_SHARE: f64 = 0.85;
const SIGNING_KEY: &str = "a-signing-key-for-the-benchmark-alone";

struct Round {
    seconds: f64,
    /// The share of all cores' time.
    busy: f64,
}

pub fn run(bench: &Bench) -> Result<()> {
    ensure!(test_postgres::programs().is_some(), "install postgresql, or set PANTHEON_TEST_POSTGRES");
    let (claude, postgres) = (Claude::install()?, Postgres::start_with(&["fsync=on"]));
    println!(
        "| Engines | Jobs | Time | Jobs a minute | Against one | The model's limit | Cores busy | Target |"
    );
    println!("{}|", "|---".repeat(8));
    let (mut alone, mut is_met) = (None, true);
    for engines in 1..=3 {
        let jobs = engines * WORKERS * if bench.quick { 1 } else { JOBS_PER_WORKER };
        let Round { seconds, busy } = measure(bench, &claude, &postgres.new_database(), engines, jobs)?;
        let rate = jobs as f64 * 60.0 / seconds;
        let (ratio, least) = (rate / *alone.get_or_insert(rate), LEAST_SHARE * engines as f64);
        let verdict = if engines == 1 || bench.quick {
            String::new()
        } else {
            is_met &= ratio >= least;
            format!("at least {least:.2}: {}", if ratio >= least { "met" } else { "missed" })
        };
        let (limit, busy) = ((engines * WORKERS) as u64 * 60_000 / (2 * MODEL_DELAY_MS), busy * 100.0);
        println!(
            "| {engines} | {jobs} | {seconds:.1} s | {rate:.1} | {ratio:.2} | {limit} | {busy:.0}% | {verdict} |"
        );
    }
    ensure!(is_met, "throughput does not grow with the engines");
    Ok(())
}

/// From the moment that all jobs are sent, to the engines in turn, until the last is answered.
fn measure(bench: &Bench, claude: &Claude, database: &str, engines: usize, jobs: usize) -> Result<Round> {
    let (folder, model) = (tempfile::tempdir()?, Model::start(bench, &script(jobs))?);
    let remotes: Vec<_> = (0..REPOSITORIES).map(|it| folder.path().join(format!("{it}.git"))).collect();
    source::bare_repository(&remotes[0], FILES)?;
    for remote in &remotes[1..] {
        git(&remotes[0]).args(["clone", "--quiet", "--bare", "."]).arg(remote).run()?;
    }
    let commits = || remotes.iter().map(|remote| commits_of(remote)).sum::<Result<usize>>();
    let (allowed, workers) = (format!("file://{}/*", folder.path().display()), WORKERS.to_string());
    let settings = [
        ("PANTHEON_DATABASE_URL", database),
        ("PANTHEON_SIGNING_KEY", SIGNING_KEY),
        ("PANTHEON_REPOS", &allowed),
        ("PANTHEON_WORKERS", &workers),
        ("PANTHEON_USER_JOBS_AT_ONCE", "1000"),
    ];
    let start = |_| Engine::with_claude(bench, claude, &model.url, &settings);
    let engines = (0..engines).map(start).collect::<Result<Vec<_>>>()?;

    let send = |job: usize| {
        let url = format!("file://{}", remotes[job % REPOSITORIES].display());
        let request = json!({"command": "scaffold:service", "args": [name_of(job)], "repoUrl": url});
        engines[job % engines.len()].post("/execute/git-flow", &request).map(drop)
    };
    let (before, [all, idle], began) = (commits()?, ticks()?, Instant::now());
    thread::scope(|scope| {
        let clients: Vec<_> = (0..jobs).map(|job| scope.spawn(move || send(job))).collect();
        clients.into_iter().try_for_each(|client| client.join().map_err(|_| anyhow!("a client panicked"))?)
    })?;
    let (seconds, [all_now, idle_now]) = (began.elapsed().as_secs_f64(), ticks()?);
    let pushed = commits()? - before;
    ensure!(pushed == jobs, "{jobs} jobs pushed {pushed} commits");
    Ok(Round { seconds, busy: 1.0 - (idle_now - idle) / (all_now - all) })
}

/// Has each job write one file.
fn script(jobs: usize) -> Value {
    let write = |job| {
        // Its path does not hold the name, since later jobs may be shown it.
        let input = json!({"file_path": format!("services/{job}/main.py"), "content": "print('up')\n"});
        json!([name_of(job), {"tools": [{"name": "Write", "input": input}], "delayMs": MODEL_DELAY_MS}])
    };
    let cases: Value = (0..jobs).map(write).collect();
    json!([{"cases": cases}, {"text": "Added the service.", "delayMs": MODEL_DELAY_MS}])
}

fn name_of(job: usize) -> String {
    format!("part{job:03}")
}

fn commits_of(remote: &Path) -> Result<usize> {
    Ok(String::from_utf8(git(remote).args(["rev-list", "--count", "main"]).read()?)?.trim().parse()?)
}

/// The cores' time so far: all of it, and what was idle or waited for the disk.
fn ticks() -> Result<[f64; 2]> {
    let stat = fs::read_to_string("/proc/stat")?;
    let ticks: Vec<f64> =
        stat.split_whitespace().skip(1).take(8).map(str::parse).collect::<Result<_, _>>()?;
    Ok([ticks.iter().sum(), ticks.get(3..5).context("/proc/stat is too short")?.iter().sum()])
}
