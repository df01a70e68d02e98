//! Each stored format opens whole. `tests/fixtures/make` has recorded what the engine of its time answered.

use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use rusqlite::types::Value as Cell;
use scripted_model::Step;
use serde_json::{Value, json};
use test_postgres::Postgres;

use super::{arg, member, on};
use crate::flows::text;
use crate::harness::{Engine, Events, Output, command, repository, write};

fn fixture(format: u32) -> PathBuf {
    repository().join(format!("tests/fixtures/format-{format}"))
}

fn unstarted(url: Option<&str>) -> Engine {
    let engine =
        on(url).without("PANTHEON_MODEL_KEY").env("PANTHEON_REPOS", "file:///tmp/pantheon-fixture/app.git");
    let kept = ["PANTHEON_KEEP_JOBS_DAYS", "PANTHEON_KEEP_SNAPSHOTS_DAYS"];
    kept.iter().fold(engine, |engine, name| engine.env(name, "unlimited")).unstarted()
}

#[tokio::test]
async fn format_6_is_upgraded_in_place_and_moves_to_postgresql() {
    let (fixture, server, engine) = (fixture(6), Postgres::shared(), unstarted(None));
    Output::of(command("cp", engine.root()).args(["-r", arg(&fixture.join("data")), "data"])).success();
    let (backup, database) = (engine.root().join("backup.tar"), engine.root().join("data/pantheon.db"));
    engine.run(&["backup", arg(&backup)]).success();
    assert_eq!(format_of(&database), 6);
    let moved = unstarted(Some(&server.new_database()));
    moved.run(&["restore", arg(&backup)]).success();

    engine.run(&["audit", "verify"]).success();

    assert!(format_of(&database) > 6);
    assert_eq!(format_of(&engine.root().join("data/pantheon.db.format-6")), 6);
    for engine in [engine, moved] {
        assert_same_rows(&engine, fs::read(fixture.join("data/pantheon.db")).unwrap());
        assert_works(engine, &fixture).await;
    }
}

#[tokio::test]
async fn every_backup_is_restored_to_both_databases() {
    let server = Postgres::shared();
    for fixture in (7..).map(fixture).take_while(|folder| folder.exists()) {
        let backup = fixture.join("backup.tar");
        for url in [None, Some(server.new_database())] {
            let engine = unstarted(url.as_deref());
            engine.run(&["restore", arg(&backup)]).success();
            assert_same_rows(&engine, member(&backup, "pantheon.db"));
            assert_works(engine, &fixture).await;
        }
    }
}

fn format_of(database: &Path) -> i64 {
    let select = "SELECT MAX(version) FROM _sqlx_migrations";
    Connection::open(database).unwrap().query_row(select, [], |row| row.get(0)).unwrap()
}

/// Every column of every table is in a new backup as it was. Only leases end, and PostgreSQL adds its sealed key.
fn assert_same_rows(engine: &Engine, original: Vec<u8>) {
    let backup = engine.root().join("again.tar");
    engine.run(&["backup", arg(&backup)]).success();
    let [old, new] =
        [("old.db", original), ("new.db", member(&backup, "pantheon.db"))].map(|(name, bytes)| {
            write(&engine.root().join(name), bytes);
            Connection::open(engine.root().join(name)).unwrap()
        });
    let rows = |database: &Connection, select: &str| -> Vec<Vec<Cell>> {
        let mut select = database.prepare(select).unwrap();
        let width = select.column_count();
        select
            .query_map([], |row| (0..width).map(|at| row.get(at)).collect())
            .unwrap()
            .map(Result::unwrap)
            .collect()
    };
    let selects = "SELECT format('SELECT %s FROM %s ORDER BY %s', list, name, list) FROM (
                     SELECT t.name, group_concat(c.name) AS list FROM sqlite_schema t, pragma_table_info(t.name) c
                     WHERE t.type = 'table' AND t.name NOT IN ('_sqlx_migrations', 'installation')
                       AND c.name <> 'lease_until'
                     GROUP BY t.name)";
    let selects = rows(&old, selects).concat();
    assert!(selects.len() > 10);
    for select in selects {
        let Cell::Text(select) = select else { panic!() };
        assert!(!rows(&old, &select).is_empty(), "tests/fixtures/make leaves this empty: {select}");
        assert_eq!(rows(&new, &select), rows(&old, &select), "{select}");
    }
}

async fn assert_works(mut engine: Engine, fixture: &Path) {
    let expected: Value = serde_json::from_slice(&fs::read(fixture.join("expected.json")).unwrap()).unwrap();
    let (export, head) = (fixture.join("audit.jsonl"), fixture.join("head.json"));
    assert_eq!(engine.run(&["audit", "export"]).success().stdout, fs::read_to_string(&export).unwrap());
    engine.run(&["audit", "verify", "--head", arg(&head), "--file", arg(&export)]).success();
    assert!(engine.run(&["plugin", "list"]).success().stdout.contains("house-rules"));
    assert!(fs::read_to_string(engine.root().join("data/known_hosts")).unwrap().contains("git.example.test"));

    engine.model.script([Step::write("api/a.txt", "a"), Step::text("Added it.")]);
    engine.api.token = text(&expected["tokens"]["alice"]).to_owned();
    engine.serve().await;
    let api = &engine.api;
    api.with_token(text(&expected["tokens"]["revoked"])).get("/jobs").await.json(401);
    for (route, answer) in expected["answers"].as_object().unwrap() {
        assert_holds(&api.get(route).await.ok(), answer, route);
    }
    for (job, events) in expected["events"].as_object().unwrap() {
        let sent = Events::of(api.request("GET", &format!("/jobs/{job}/events"))).await.rest().await;
        assert_holds(&sent.into_iter().map(|event| event.data).collect(), events, job);
    }
    let kept = format!("/jobs/{}", text(&expected["kept"]));
    let have = json!({ "have": [expected["answers"][&kept]["base"]] });
    assert_eq!(
        api.post(&format!("{kept}/pack"), &have).await.body,
        fs::read(fixture.join("kept.pack")).unwrap()
    );
    let found =
        api.post("/search", &json!({ "snapshot": expected["snapshot"], "query": "total" })).await.ok();
    assert_eq!(found["results"][0]["path"], "cart.py");

    let carol = api.with_token(text(&expected["tokens"]["carol"]));
    let job = carol.finished_job(text(&expected["unfinished"])).await;
    assert_eq!(job["status"], "succeeded", "{job}");
    engine.run(&["audit", "verify", "--head", arg(&head)]).success();
}

/// A later engine may add fields.
#[track_caller]
fn assert_holds(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        (_, Value::Object(fields)) => {
            fields.iter().for_each(|(name, then)| assert_holds(&now[name], then, &format!("{place} {name}")));
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter().zip(then).for_each(|(now, then)| assert_holds(now, then, place));
        }
        (Value::Number(now), Value::Number(then)) => assert_eq!(now.as_f64(), then.as_f64(), "{place}"),
        _ => assert_eq!(now, then, "{place}"),
    }
}
