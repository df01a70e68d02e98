//! An engine collects when it starts. Which rows and folders are due is tested in the crates.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::UNIX_EPOCH;

use serde_json::json;
use test_postgres::Postgres;

use super::{SIGNING_KEY, on};
use crate::flows::{request, text};
use crate::harness::{Engine, Repo, eventually};

fn assert_finds(engine: &Engine, repo: &Repo) {
    let found = engine.gods(repo.path(), &["--json", "search", "pear"]).success().json();
    assert_eq!(found["results"][0]["snippet"].as_str().map(str::trim), Some("a ripe pear"));
}

async fn has_logged(engine: &Engine, words: &str) {
    eventually(words, async || engine.log().contains(words).then_some(())).await;
}

#[tokio::test]
async fn a_client_uploads_again_what_another_replica_has_collected() {
    let server = Postgres::shared();
    let url = server.new_database();
    let replica = || on(Some(&url)).env("PANTHEON_SIGNING_KEY", SIGNING_KEY).start();
    let engine = replica().await;
    let repo = engine.local_repo("mine");
    repo.commit_file("notes/fruit.txt", "a ripe pear\n");
    engine.gods(repo.path(), &["context", "pin", "notes/fruit.txt"]).success();
    let snapshot =
        engine.gods(repo.path(), &["--json", "index"]).success().json()["workingTree"]["snapshot"].take();
    let project = format!("/projects/{}", text(&snapshot["projectId"]));
    server.query(&url, "UPDATE projects SET used_at = 1");

    has_logged(&replica().await, "Collected projects' snapshots: 1").await;

    let asked = json!({ "objects": [snapshot["tree"]] });
    assert_eq!(engine.api.post(&format!("{project}/missing"), &asked).await.ok(), asked);
    engine
        .api
        .post("/search", &json!({ "snapshot": snapshot, "query": "pear" }))
        .await
        .problem("not_uploaded");
    assert_finds(&engine, &repo);
    assert_eq!(server.query(&url, "SELECT COUNT(*) FROM uploads"), "1");
    assert_eq!(
        engine.api.get(&format!("{project}/context")).await.ok()["pinned"],
        json!(["notes/fruit.txt"])
    );
}

#[tokio::test]
async fn old_caches_go_and_come_back_but_the_mirror_under_a_kept_commit_stays() {
    let mut engine = Engine::start().await;
    let (pushed, kept, repo) = (engine.remote("pushed"), engine.remote("kept"), engine.local_repo("mine"));
    let scaffold = async |engine: &Engine, remote: &Repo, name: &str, is_dry_run: bool| {
        let fields = json!({ "args": [name], "strategy": "template", "dryRun": is_dry_run });
        engine.api.post("/execute/git-flow", &request(&remote.url(), fields)).await.ok()
    };
    let cache = engine.root().join("data/cache");
    let folders = || -> Vec<PathBuf> {
        let homes = ["mirrors", "projects", "indexes"]
            .map(|home| fs::read_dir(cache.join(home)).into_iter().flatten());
        homes.into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
    };
    scaffold(&engine, &kept, "api", true).await;
    let pinned = folders();
    scaffold(&engine, &pushed, "api", false).await;
    repo.write("fruit.txt", "a ripe pear\n");
    assert_finds(&engine, &repo);
    engine.terminate().await;
    folders().iter().for_each(|folder| File::open(folder).unwrap().set_modified(UNIX_EPOCH).unwrap());

    engine.serve().await;

    has_logged(&engine, "Collected caches: 3").await;
    assert_eq!(folders(), pinned);
    assert_finds(&engine, &repo);
    scaffold(&engine, &pushed, "web", false).await;
}
