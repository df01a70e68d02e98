//! A data folder on a small file system that fills up.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use super::*;
use crate::harness::{Output, command};

const IN_OWN_NAMESPACE: &str = "PANTHEON_TEST_OWN_MOUNTS";

/// Runs the calling test again in a mount namespace of its own, unless this is that run.
fn has_run_in_own_namespace() -> bool {
    if std::env::var_os(IN_OWN_NAMESPACE).is_some() {
        return false;
    }
    let mut again = command("unshare", Path::new("/"));
    again.arg("--mount").arg(std::env::current_exe().unwrap()).env(IN_OWN_NAMESPACE, "1");
    again.args(["--exact", std::thread::current().name().unwrap()]);
    again.envs(std::env::var_os("PANTHEON_TEST_CLAUDE").map(|claude| ("PANTHEON_TEST_CLAUDE", claude)));
    assert!(Output::of(&mut again).success().stdout.contains("1 passed"));
    true
}

struct Disk(PathBuf);

impl Disk {
    fn at(folder: PathBuf) -> Self {
        fs::create_dir_all(&folder).unwrap();
        Output::of(command("mount", &folder).args(["-t", "tmpfs", "-o", "size=16m", "tmpfs"]).arg(&folder))
            .success();
        Self(folder)
    }

    fn fill_but_for(&self, bytes: u64) {
        let mut ballast = File::create(self.0.join("ballast")).unwrap();
        let error = std::io::copy(&mut std::io::repeat(1), &mut ballast).unwrap_err();
        assert_eq!(error.kind(), std::io::ErrorKind::StorageFull);
        ballast.set_len(ballast.metadata().unwrap().len() - bytes).unwrap();
    }

    fn free(&self) {
        fs::remove_file(self.0.join("ballast")).unwrap();
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        Output::of(command("umount", Path::new("/")).arg("--lazy").arg(&self.0));
    }
}

#[track_caller]
fn assert_tells_of_the_disk(reply: &Reply) -> Value {
    let problem = reply.problem("storage_unavailable");
    assert_eq!(reply.status, 503);
    assert_mentions(&problem["detail"], "is full");
    assert_mentions(&problem["hint"], "free some space");
    problem
}

#[tokio::test]
async fn a_full_disk_is_named_and_needs_no_restart_with_mounts() {
    if has_run_in_own_namespace() {
        return;
    }
    let mut engine = Engine::builder().on_sqlite().unstarted();
    let disk = Disk::at(engine.root().join("data"));
    engine.api = engine.api_for("alice");
    engine.serve().await;
    let (remote, large) = (engine.remote("app"), engine.remote("large"));
    let clone = large.clone_as("mine");
    let mut noise = vec![0; 3 << 20];
    std::io::Read::read_exact(&mut File::open("/dev/urandom").unwrap(), &mut noise).unwrap();
    clone.commit_file("noise.bin", noise);
    clone.git(&["push"]);
    let flow = async |remote: &Repo, name| engine.api.post(FLOW, &template(&remote.url(), name)).await;

    // Too little for the mirror, then for the checkout, then for any job, then for the database.
    for (room, remote) in [(2 << 20, &large), (5 << 20, &large), (600 << 10, &remote), (0, &remote)] {
        disk.fill_but_for(room);
        assert_tells_of_the_disk(&flow(remote, "api").await);
        disk.free();
    }
    assert_landed_once(&flow(&large, "api").await.ok(), &large);

    // The database fills while a job runs, so not even its end can be written.
    hold_pushes(&remote);
    let (waiting, ()) = tokio::join!(flow(&remote, "api"), async {
        pushes(&remote, 1).await;
        disk.fill_but_for(0);
        write(&remote.path().join("go-on"), "");
    });
    let problem = assert_tells_of_the_disk(&waiting);
    disk.free();
    assert_landed_once(&engine.api.finished_job(text(&problem["jobId"])).await, &remote);
    engine.run(&["audit", "verify"]).success();
}

#[tokio::test]
async fn a_write_that_fails_just_after_a_push_does_not_hide_the_push() {
    let postgres = Postgres::shared();
    let url = postgres.new_database();
    let engine = on(&url).start().await;
    let remote = engine.remote("app");
    postgres.query(
        &url,
        "CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
         CREATE TRIGGER no_room BEFORE UPDATE ON jobs FOR EACH ROW
           WHEN (OLD.pushing_to IS NOT NULL AND NEW.pushing_to IS NULL) EXECUTE FUNCTION no_room()",
    );

    assert_landed_once(&engine.api.post(FLOW, &template(&remote.url(), "api")).await.ok(), &remote);
    assert_eq!(postgres.query(&url, "SELECT pushed FROM jobs"), "1");
    logs(&engine, "cannot leave the line").await;
}
