//! Three engines under load, killed at seeded random moments, and a database that crashes once.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use futures_util::future::join_all;
use sse_stream::SseByteStream;
use tokio::time::sleep;

use super::*;

const ENGINES: usize = 3;
const PAUSE: Duration = Duration::from_millis(200);
/// For a job from its submission to its end, and for each fault's moment to come.
const PATIENCE: Duration = Duration::from_secs(300);
const RUNNING: &str = "finished_at IS NULL AND lease_until > 0";

struct Round {
    jobs: usize,
    repositories: usize,
    kills: usize,
    lease_secs: u32,
    outage: Duration,
}

#[tokio::test]
async fn no_job_is_lost_and_no_commit_doubled_in_a_small_storm() {
    storm(Round { jobs: 12, repositories: 2, kills: 3, lease_secs: 5, outage: Duration::from_secs(1) }).await;
}

#[tokio::test]
#[ignore = "it takes minutes"]
async fn no_job_is_lost_and_no_commit_doubled_in_a_storm_of_200() {
    storm(Round { jobs: 200, repositories: 20, kills: 24, lease_secs: 10, outage: Duration::from_secs(15) })
        .await;
}

/// SplitMix64.
struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ (mixed >> 31)) as usize % bound
    }
}

/// What the clients and the faults know of each other.
struct Scene {
    apis: RefCell<Vec<Api>>,
    /// Jobs come in a wave before each fault, so that none finds the engines idle.
    released: Cell<usize>,
    finished: Cell<usize>,
}

struct Followed {
    id: String,
    /// Each with its id.
    events: Vec<(String, Value)>,
    /// How often its stream broke after an event, and went on at the next engine.
    resumptions: usize,
}

#[derive(Default)]
struct Damage {
    /// By job, how often its engine was killed under it.
    hits: BTreeMap<String, usize>,
    kills_that_hit: usize,
    /// Of the jobs that were hit, those that had made their commit.
    with_commit: usize,
    running_at_the_outage: usize,
}

async fn storm(round: Round) {
    let seed = std::env::var("PANTHEON_TEST_SEED").map_or(9, |seed| seed.parse().unwrap());
    let mut postgres = Postgres::start();
    let url = postgres.new_database();
    let builder =
        on(&url).env("PANTHEON_LEASE_SECS", round.lease_secs.to_string()).env("PANTHEON_WORKERS", "2");
    let builder =
        builder.env("PANTHEON_USER_JOBS_AT_ONCE", "1000").env("PANTHEON_USER_JOBS_PER_MINUTE", "1000");
    let mut engines = vec![builder.start().await];
    while engines.len() < ENGINES {
        engines.push(engines[0].replica().start().await);
    }
    let remotes: Vec<_> =
        (0..round.repositories).map(|number| engines[0].remote(&format!("app{number}"))).collect();
    for remote in &remotes {
        // As over a network, there is time for a kill to fall before the branch moves, and after.
        hook(remote, "pre-receive", "sleep 0.2");
        hook(remote, "post-receive", "sleep 0.2");
    }
    let file = |job| format!("services/api{job}/main.py");
    let first_turn = (0..round.jobs).fold(Step::text("Nothing to do."), |turn, job| {
        turn.case(&format!("do-{job}."), Step::write(&file(job), &format!("print({job})\n")))
    });
    engines[0].model.script([first_turn, Step::text("Added the service.")]);
    // Jobs that run together share a repository, and so race for its branch.
    let remote_of = |job: usize| &remotes[job * round.repositories / round.jobs];
    let apis = RefCell::new(engines.iter().map(|engine| engine.api.clone()).collect());
    let scene = Scene { apis, released: Cell::new(0), finished: Cell::new(0) };

    let clients = (0..round.jobs).map(|job| client(&scene, job, remote_of(job).url()));
    let faults = faults(&round, &scene, &mut engines, (&mut postgres, &url), Dice(seed));
    let (followed, damage) = tokio::join!(join_all(clients), faults);

    let api = &engines[0].api;
    let mut succeeded = 0;
    for (number, Followed { id, events, .. }) in followed.iter().enumerate() {
        let (job, remote) = (api.get(&format!("/jobs/{id}")).await.ok(), remote_of(number));
        let whole = Events::of(api.request("GET", &format!("/jobs/{id}/events"))).await.rest().await;
        let whole: Vec<_> = whole.into_iter().map(|event| (event.id.unwrap(), event.data)).collect();
        assert_eq!(*events, whole);
        assert!(events.iter().zip(1..).all(|((id, _), number)| *id == format!("{number}")), "{events:?}");
        assert_eq!(events.last().unwrap().1["job"], job);
        // A lease that runs out on a busy machine counts as a crash too.
        if damage.hits.contains_key(id) && job["error"]["code"] == "interrupted" {
            assert_mentions(&job["error"]["detail"], "times while it worked");
            assert!(jobs_in(remote).iter().filter(|pushed| *pushed == id).count() <= 1);
        } else {
            assert_landed_once(&job, remote);
            assert_eq!(remote.git(&["show", &format!("main:{}", file(number))]), format!("print({number})"));
            succeeded += 1;
        }
    }
    assert_eq!(followed.iter().map(|job| &job.id).collect::<BTreeSet<_>>().len(), round.jobs);
    let count =
        |rows| postgres.query(&url, &format!("SELECT COUNT(*) FROM {rows}")).parse::<usize>().unwrap();
    assert_eq!(count("jobs"), round.jobs);
    assert_eq!(count("audit WHERE entry::json->>'event' = 'job_ended'"), round.jobs);
    for remote in &remotes {
        assert_eq!(remote.git(&["for-each-ref", "--format=%(refname)"]), "refs/heads/main");
    }
    let verified = engines[ENGINES - 1].run(&["audit", "verify"]).success().stdout;
    assert!(engines.iter().all(|engine| !engine.log().contains(test_postgres::PASSWORD)));

    // Else the round has proved nothing.
    let (retried, resumed) =
        (count("jobs WHERE attempt > 1"), followed.iter().map(|job| job.resumptions).sum::<usize>());
    println!(
        "Seed {seed}: {succeeded} of {} jobs succeeded, {retried} needed another attempt, {resumed} streams were cut and resumed. {verified}",
        round.jobs
    );
    let Damage { hits, kills_that_hit, with_commit, running_at_the_outage } = damage;
    let hits: usize = hits.values().sum();
    println!(
        "{kills_that_hit} kills hit {hits} attempts, {with_commit} after their commit. {running_at_the_outage} ran at the outage."
    );
    assert!(2 * kills_that_hit > round.kills && running_at_the_outage > 0 && with_commit > 0);
    assert!(retried > 0 && 4 * succeeded >= 3 * round.jobs);
}

/// Submits a job and follows it to its end, going to the next engine whenever one fails it.
async fn client(scene: &Scene, number: usize, url: String) -> Followed {
    while scene.released.get() <= number {
        sleep(PAUSE).await;
    }
    let (deadline, mut turn) = (Instant::now() + PATIENCE, number);
    let mut next_engine = async || {
        assert!(Instant::now() < deadline, "job {number} is lost");
        sleep(PAUSE).await;
        turn += 1;
        scene.apis.borrow()[turn % ENGINES].clone()
    };

    let flow =
        request(&url, json!({ "args": [format!("api{number}")], "instruction": format!("do-{number}.") }));
    let id = loop {
        let request = next_engine().await.request("POST", FLOW).header("prefer", "respond-async");
        if let Some(response) = answer(request.header("idempotency-key", number).json(&flow)).await
            && let Ok(accepted) = response.json::<Value>().await
        {
            break text(&accepted["jobId"]).to_owned();
        }
    };

    // Some hang up after every event, so that each place in a log is resumed from.
    let is_restless = number % 4 == 3;
    let mut job = Followed { id, events: Vec::new(), resumptions: 0 };
    while job.events.last().is_none_or(|(_, event)| event["type"] != "finished") {
        let request = next_engine().await.request("GET", &format!("/jobs/{}/events", job.id));
        let last = job.events.last().map_or("", |(id, _)| id);
        let Some(response) = answer(request.header("last-event-id", last)).await else { continue };
        job.resumptions += usize::from(!job.events.is_empty() && !is_restless);
        let mut stream = std::pin::pin!(SseByteStream::new(response.bytes_stream()));
        while let Some(Ok(event)) = stream.next().await {
            job.events.extend(event.id.zip(event.data.map(|data| serde_json::from_str(&data).unwrap())));
            if is_restless {
                break;
            }
        }
    }
    scene.finished.set(scene.finished.get() + 1);
    job
}

/// Nothing if the engine or its database is down. No other failure may happen.
async fn answer(request: reqwest::RequestBuilder) -> Option<reqwest::Response> {
    let response = request.send().await.ok()?;
    if response.status().is_success() {
        return Some(response);
    }
    let problem: Value = response.json().await.ok()?;
    assert_eq!(problem["code"], "storage_unavailable", "{problem}");
    None
}

async fn faults(
    round: &Round,
    scene: &Scene,
    engines: &mut [Engine],
    (postgres, url): (&mut Postgres, &str),
    mut dice: Dice,
) -> Damage {
    let (mut damage, faults) = (Damage::default(), round.kills + 1);
    let (outage_at, wave) = (1 + dice.below(round.kills - 1), round.jobs / faults);
    let name_of = |engine: &Engine| {
        std::fs::read_to_string(engine.data_folder().join("engine-id")).unwrap()[..16].to_owned()
    };
    for fault in 0..faults {
        let deadline = Instant::now() + PATIENCE;
        while scene.released.get() > scene.finished.get() + wave {
            assert!(Instant::now() < deadline, "the jobs do not finish");
            sleep(PAUSE).await;
        }
        scene.released.set(round.jobs * (fault + 1) / faults);

        // Pushes are brief, so every other kill waits for one.
        let is_at_a_push = (fault % 2 == 0 || damage.with_commit == 0) && fault != outage_at;
        let (aim, most_millis) = if is_at_a_push { ("pushing_to IS NOT NULL", 300) } else { ("TRUE", 1500) };
        let (choice, delay, loses_folder) =
            (dice.below(ENGINES), dice.below(most_millis), dice.below(2) == 0);
        let find_victim = async |aim: &str, choice: usize| loop {
            let busy = postgres.query(url, &format!("SELECT worker FROM jobs WHERE {RUNNING} AND {aim}"));
            let mut candidates = (0..ENGINES).map(|step| (choice + step) % ENGINES);
            match candidates.find(|engine| busy.contains(&name_of(&engines[*engine]))) {
                Some(victim) => break victim,
                None if scene.finished.get() == scene.released.get() => break choice,
                None => sleep(PAUSE / 2).await,
            }
        };
        let victim = find_victim(aim, choice).await;

        if fault == outage_at {
            let running = postgres.query(url, &format!("SELECT id FROM jobs WHERE {RUNNING}"));
            damage.running_at_the_outage = running.lines().count();
            postgres.crash();
            sleep(round.outage).await;
            postgres.serve();
            continue;
        }
        sleep(Duration::from_millis(delay as u64)).await;
        // Its job may have ended meanwhile.
        let victim = find_victim("TRUE", victim).await;
        let engine = &mut engines[victim];
        engine.kill().await;
        let columns = "id, outcome::json->>'commit' IS NOT NULL";
        let hit = postgres.query(
            url,
            &format!("SELECT {columns} FROM jobs WHERE {RUNNING} AND worker = '{}'", name_of(engine)),
        );
        damage.kills_that_hit += usize::from(!hit.is_empty());
        for (id, has_commit) in hit.lines().filter_map(|row| row.split_once('|')) {
            *damage.hits.entry(id.to_owned()).or_default() += 1;
            damage.with_commit += usize::from(has_commit == "t");
        }
        // As a new pod would, it then comes back under another name, and its leases have to run out.
        if loses_folder {
            engine.set_env("PANTHEON_DATA_DIR", engine.root().join(format!("data-{fault}")));
        }
        engine.serve().await;
        scene.apis.borrow_mut()[victim] = engine.api.clone();
    }
    damage
}
