//! Replicas are given one signing key, and find their one audit key by it.

use super::*;
use crate::harness::Output;

const NEW_KEY: &str = "the-signing-key-that-takes-its-place";

#[test]
fn engines_that_start_together_agree_on_an_audit_key_that_outlasts_a_rotation() {
    let postgres = Postgres::shared();
    let url = postgres.new_database();
    let engines = [(); 4].map(|()| on(&url).unstarted());
    let mut commands = engines.each_ref().map(|engine| engine.command(&["token", "create", "alice"]));
    std::thread::scope(|scope| {
        for command in &mut commands {
            scope.spawn(|| Output::of(command).success());
        }
    });
    let verify = |keys: &[(&str, &str)]| {
        Output::of(on(&url).unstarted().command(&["audit", "verify"]).envs(keys.iter().copied()))
    };
    let new = ("PANTHEON_SIGNING_KEY", NEW_KEY);
    assert!(verify(&[]).success().stdout.contains("1 to 4"));
    assert!(verify(&[new]).exits(1).stderr.contains("the same PANTHEON_SIGNING_KEY"));
    assert!(verify(&[("PANTHEON_AUDIT_KEY", NEW_KEY)]).exits(1).stderr.contains("Unset it"));

    verify(&[new, ("PANTHEON_PREVIOUS_SIGNING_KEY", SIGNING_KEY)]).success();
    // A replica that the rotation has not reached yet.
    verify(&[]).success();
    verify(&[new]).success();
    verify(&[]).exits(1);
}

#[test]
fn the_first_engine_brings_its_own_keys_and_can_rotate_them() {
    let postgres = Postgres::shared();
    let url = postgres.new_database();
    let mut engine = Engine::builder().on_sqlite().unstarted();
    let public_key = |engine: &Engine| engine.run(&["audit", "head"]).success().json()["publicKey"].take();
    engine.run(&["token", "create", "alice"]).success();
    let on_sqlite = public_key(&engine);
    let read =
        |engine: &Engine, name| std::fs::read_to_string(engine.root().join("data").join(name)).unwrap();
    let (audit_key, old_key) = (read(&engine, "audit-key"), read(&engine, "signing-key"));

    engine.set_env("PANTHEON_DATABASE_URL", &url);
    for step in ["rotate", "retire"] {
        engine.run(&["key", step]).success();
    }

    let replica = |key: &str| on(&url).env("PANTHEON_SIGNING_KEY", key).unstarted();
    replica(&old_key).run(&["audit", "head"]).exits(1);
    assert_eq!(public_key(&replica(&read(&engine, "signing-key"))), on_sqlite);
    assert!(!postgres.query(&url, "SELECT * FROM installation").contains(&audit_key));
}
