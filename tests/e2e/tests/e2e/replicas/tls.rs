//! The connection to a database that another team runs.

use std::os::unix::fs::{MetadataExt, chown};

use super::*;
use crate::remotes::tls::Authority;

#[tokio::test]
async fn an_engine_works_over_tls_with_the_server_that_its_authority_names_and_no_other() {
    let mut postgres = Postgres::start();
    let (url, folder) = (postgres.new_database(), postgres.folder().to_owned());
    Authority::create(&folder);
    chown(folder.join("server.key"), Some(folder.metadata().unwrap().uid()), None).unwrap();
    let settings = "ssl = on\nssl_cert_file = '../server.pem'\nssl_key_file = '../server.key'\n";
    write(&folder.join("data/postgresql.auto.conf"), settings);
    write(&folder.join("data/pg_hba.conf"), "hostssl all all all scram-sha-256\n");
    postgres.crash();
    postgres.serve();
    let trusting =
        |home: &std::path::Path| format!("{url}?sslmode=verify-full&sslrootcert={}/ca.pem", home.display());

    let engine = on(&trusting(&folder)).start().await;
    let remote = engine.remote("app");
    assert_landed_once(&engine.api.post(FLOW, &template(&remote.url(), "api")).await.ok(), &remote);

    Authority::create(engine.root());
    for wrong in [trusting(engine.root()), trusting(&folder).replace("127.0.0.1", "localhost")] {
        let refusal = on(&wrong).unstarted().run(&["audit", "verify"]).exits(1).stderr;
        assert!(refusal.contains("certificate") && !refusal.contains(test_postgres::PASSWORD), "{refusal}");
    }
}
