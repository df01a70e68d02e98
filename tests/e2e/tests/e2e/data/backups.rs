use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;

use serde_json::Value;
use test_postgres::Postgres;

use super::{SIGNING_KEY, arg, assert_refused, member, on};
use crate::harness::{Output, repository, write};

#[tokio::test]
async fn an_installation_moves_to_postgresql_and_back_with_its_tokens_and_audit_log() {
    let (server, mut first) =
        (Postgres::shared(), on(None).env("PANTHEON_SIGNING_KEY", SIGNING_KEY).start().await);
    let (url, file) = (server.new_database(), first.root().join("备份 1.tar"));
    first.run(&["backup", arg(&file)]).success();
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_refused(first.run(&["backup", arg(&file)]), "exists");
    let manifest: Value = serde_json::from_slice(&member(&file, "pantheon-backup.json")).unwrap();
    let fixture = repository().join(format!("tests/fixtures/format-{}", manifest["format"]));
    assert!(fixture.is_dir(), "this format has no fixture: see docs/testing.md");

    first.set_env("PANTHEON_DATABASE_URL", &url);
    assert_refused(first.run(&["restore", arg(&file)]), "Another engine is using");
    first.terminate().await;
    let told = first.run(&["restore", arg(&file)]).success().stderr;
    assert!(told.contains("PANTHEON_SIGNING_KEY") && told.contains("no longer used"), "{told}");
    assert!(!told.contains(SIGNING_KEY) && !told.contains(test_postgres::PASSWORD), "{told}");

    let mut replica = on(Some(&url)).env("PANTHEON_SIGNING_KEY", SIGNING_KEY).unstarted();
    replica.api.token = first.api.token.clone();
    replica.serve().await;
    let later_token = replica.api_for("bob").token;
    Output::of(replica.command(&["backup", "-"]).stdout(File::create(&file).unwrap())).success();

    let mut last = on(None).unstarted();
    Output::of(last.command(&["restore", "-"]).stdin(File::open(&file).unwrap())).success();
    last.run(&["audit", "verify"]).success();
    assert_eq!(last.run(&["audit", "export"]).stdout, replica.run(&["audit", "export"]).stdout);
    last.api.token = later_token;
    last.serve().await;
}

#[test]
fn a_restore_that_is_refused_or_fails_leaves_nothing_and_can_be_run_again() {
    let (server, backup) = (Postgres::shared(), repository().join("tests/fixtures/format-7/backup.tar"));
    for url in [None, Some(server.new_database())] {
        let engine = on(url.as_deref()).unstarted();
        let (data, cut) = (engine.root().join("data"), engine.root().join("cut.tar"));
        let restore = || engine.command(&["restore", arg(&backup)]);
        let whole = fs::read(&backup).unwrap();
        write(&cut, &whole[..whole.len() / 2]);
        assert_refused(engine.run(&["restore", arg(&cut)]), "is damaged");
        assert_refused(
            engine.run(&["backup", "-"]),
            if url.is_some() { "No engine has used" } else { "no database" },
        );

        for variable in ["PANTHEON_SIGNING_KEY", "PANTHEON_AUDIT_KEY"] {
            assert_refused(Output::of(restore().env(variable, SIGNING_KEY)), variable);
        }
        write(&data.join("audit-key"), SIGNING_KEY);
        assert_refused(Output::of(&mut restore()), "audit-key is not the backup's");
        fs::remove_file(data.join("audit-key")).unwrap();
        // The last file cannot be placed.
        assert_refused(
            Output::of(restore().env("PANTHEON_AUTH_DIR", cut.join("auth"))),
            "Nothing was restored",
        );
        assert!(["signing-key", "audit-key", "plugins/house-rules"].iter().all(|it| !data.join(it).exists()));

        Output::of(&mut restore()).success();
        engine.run(&["token", "create", "dave"]).success();
        assert_refused(Output::of(&mut restore()), "holds data");
        assert!(engine.run(&["token", "list"]).stdout.contains("dave"));
        assert_eq!(fs::read_dir(data.join("staging")).unwrap().count(), 0);
    }
}
