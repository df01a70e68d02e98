//! Several engines on one PostgreSQL database, and what faults do to an engine.

mod caches;
mod disk;
mod handover;
mod keys;
mod sharing;
mod silent_remote;
mod storm;
mod tls;

use scripted_model::Step;
use serde_json::{Value, json};
use test_postgres::Postgres;

use crate::flows::{assert_mentions, hook, request, text};
use crate::harness::{Api, Builder, Engine, Events, Reply, Repo, eventually, write};

const FLOW: &str = "/execute/git-flow";
const SIGNING_KEY: &str = "a-signing-key-that-all-replicas-share";

/// The first engine of a team. [`Engine::replica`] makes the others.
pub fn on(database_url: &str) -> Builder {
    Engine::builder().env("PANTHEON_DATABASE_URL", database_url).env("PANTHEON_SIGNING_KEY", SIGNING_KEY)
}

/// Keeps every job from recording its end, so that an engine can be killed between a push and that.
pub struct HeldEnds<'a> {
    postgres: &'a Postgres,
    url: &'a str,
}

impl<'a> HeldEnds<'a> {
    pub fn in_database(postgres: &'a Postgres, url: &'a str) -> Self {
        let hold = "CREATE FUNCTION hold() RETURNS trigger AS 'BEGIN PERFORM pg_sleep(600); RETURN NEW; END' LANGUAGE plpgsql;
            CREATE TRIGGER hold BEFORE UPDATE ON jobs FOR EACH ROW WHEN (NEW.finished_at IS NOT NULL) EXECUTE FUNCTION hold()";
        postgres.query(url, hold);
        Self { postgres, url }
    }

    pub async fn kill_at_the_first(self, engine: &mut Engine) {
        const HELD: &str =
            "FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";
        let query = |statement: &str| self.postgres.query(self.url, statement);
        let is_held = async || (query(&format!("SELECT COUNT(*) {HELD}")) != "0").then_some(());
        eventually("a job is about to end", is_held).await;
        engine.kill().await;
        query(&format!("SELECT pg_terminate_backend(pid) {HELD}; DROP TRIGGER hold ON jobs"));
    }
}

/// A flow that needs no model.
fn template(url: &str, name: &str) -> Value {
    request(url, json!({ "args": [name], "strategy": "template", "lang": "python" }))
}

async fn submit(api: &Api, flow: &Value) -> String {
    let request = api.request("POST", FLOW).header("prefer", "respond-async").json(flow);
    text(&Reply::to(request).await.json(202)["jobId"]).to_owned()
}

/// Starts a flow whose model has been asked, and writes a file once it is released.
async fn submit_and_hold(engine: &Engine, remote: &Repo) -> String {
    engine.model.script([Step::write("a.txt", "a\n").hold_after(0), Step::text("Done.")]);
    let id = submit(&engine.api, &request(&remote.url(), json!({}))).await;
    engine.model.request(0).await;
    id
}

/// The id of the job behind each commit, on whichever branch.
fn jobs_in(remote: &Repo) -> Vec<String> {
    let ids = remote.git(&["log", "--all", "--format=%(trailers:key=Pantheon-Job,valueonly)"]);
    ids.split_whitespace().map(str::to_owned).collect()
}

#[track_caller]
fn assert_landed_once(job: &Value, remote: &Repo) {
    assert_eq!((text(&job["status"]), text(&job["branch"])), ("succeeded", "main"), "{job}");
    assert_eq!(jobs_in(remote).iter().filter(|id| job["jobId"] == **id).count(), 1, "{job}");
    remote.git(&["merge-base", "--is-ancestor", text(&job["commit"]), "main"]);
}

/// Counts the pushes that reach the remote, for [`pushes`]. Each waits there until the file `go-on` exists.
fn hold_pushes(remote: &Repo) {
    hook(remote, "pre-receive", "echo >> pushes; until [ -e go-on ]; do sleep 0.05; done");
}

async fn pushes(remote: &Repo, count: usize) {
    let so_far = || std::fs::read(remote.path().join("pushes")).unwrap_or_default().len();
    eventually(&format!("push {count} has begun"), async || (so_far() >= count).then_some(())).await;
}

async fn logs(engine: &Engine, words: &str) {
    eventually(&format!("the log says {words:?}"), async || engine.log().contains(words).then_some(())).await;
}
