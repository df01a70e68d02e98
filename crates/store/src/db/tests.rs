use std::time::Duration;

use pantheon_protocol::{ErrorCode, Failure};
use test_postgres::Postgres;

use super::{Dialect, FORMAT, sql};
use crate::tests::{cancelled, enqueue, on_both, open, open_sqlite, start_edit, step};
use crate::{AuditKey, Error, Store};

async fn heard(changes: &mut crate::Changes) -> String {
    tokio::time::timeout(Duration::from_secs(60), changes.next()).await.expect("no notice came")
}

#[tokio::test]
async fn both_databases_have_the_same_columns_and_indexes() {
    let (server, (sqlite, _folder)) = (Postgres::shared(), open_sqlite().await);
    let postgres = open(&server.new_database()).await;
    let list = async |store: &Store, select: &'static str| {
        let mut lines: Vec<String> = sql(select).all(&store.db).await.unwrap();
        lines.retain(|line| !line.starts_with("_sqlx"));
        lines.sort();
        lines
    };
    let in_sqlite = "SELECT t.name || '.' || c.name || ' ' || replace(lower(c.type), 'blob', 'bytea')
                       || iif(c.\"notnull\" OR c.pk, '', ' null') || coalesce(' = ' || c.dflt_value, '')
                     FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table'
                     UNION SELECT name FROM sqlite_schema WHERE type = 'index' AND sql IS NOT NULL";
    let in_postgres = "SELECT table_name || '.' || column_name || ' ' || data_type
                         || CASE is_nullable WHEN 'YES' THEN ' null' ELSE '' END
                         || coalesce(' = ' || replace(column_default, '::text', ''), '')
                       FROM information_schema.columns WHERE table_schema = 'public'
                       UNION SELECT indexname::text FROM pg_indexes
                       WHERE schemaname = 'public' AND indexname !~ '_p?key$'";
    let expected = list(&sqlite, in_sqlite).await;
    assert!(expected.contains(&"jobs.pushed bigint = 0".to_owned()), "{expected:?}");
    assert_eq!(list(&postgres, in_postgres).await, expected);
}

#[tokio::test]
async fn a_newer_database_is_refused_and_left_alone() {
    let (server, folder) = (Postgres::shared(), tempfile::tempdir().unwrap());
    for url in [Store::sqlite_url(&folder.path().join("db")).unwrap(), server.new_database()] {
        let newer = open(&url).await;
        let upgrade = sql("UPDATE _sqlx_migrations SET version = $1 + 1 WHERE version = $1");
        upgrade.bind(FORMAT).execute(&newer.db).await.unwrap();
        let error = Store::open(&url, AuditKey::from_secret("key")).await.err().unwrap();
        assert!(matches!(error, Error::TooNew { found, known: FORMAT } if found == FORMAT + 1), "{error}");
    }
}

#[tokio::test]
async fn a_misspelt_parameter_is_refused_by_its_name_and_tls_is_never_skipped() {
    let server = Postgres::shared();
    let url = server.new_database();
    let refusal =
        async |url: String| Store::open(&url, AuditKey::from_secret("key")).await.err().unwrap().to_string();
    let misspelt = refusal(format!("{url}?application_name=x&ssl_mode=verify-full")).await;
    assert!(misspelt.contains("\"ssl_mode\"") && !misspelt.contains("verify-full"), "{misspelt}");
    for url in
        [url.replace("database-password", "data?base-password"), format!("{url}?password=data&base-password")]
    {
        let refused = refusal(url).await;
        assert!(refused.contains("percent-encode") && !refused.contains("base-pass"), "{refused}");
    }
    assert!(refusal(format!("{url}?sslmode=verify-full")).await.contains("TLS"));
}

#[tokio::test]
async fn a_transaction_that_is_dropped_leaves_nothing_and_holds_nothing() {
    on_both(async |store| {
        for is_quick in [true, false] {
            let mut transaction =
                if is_quick { store.db.begin_quick().await } else { store.db.begin().await }.unwrap();
            sql("UPDATE audit_head SET number = 99").execute(&mut transaction).await.unwrap();
        }
        start_edit(&store, "ann", "x").await;
        assert_eq!(store.audit_head().await.unwrap().number, 1);
    })
    .await;
}

#[tokio::test]
async fn a_snapshot_sees_no_later_commit() {
    on_both(async |store| {
        let count = || sql("SELECT COUNT(*) FROM jobs");
        let mut snapshot = store.db.snapshot().await.unwrap();
        assert_eq!(count().one::<i64>(&mut snapshot).await.unwrap(), 0);
        start_edit(&store, "ann", "x").await;
        assert_eq!(count().one::<i64>(&mut snapshot).await.unwrap(), 0);
        assert_eq!(count().one::<i64>(&store.db).await.unwrap(), 1);
    })
    .await;
}

#[tokio::test]
async fn a_nul_in_a_text_is_no_error() {
    on_both(async |store| {
        assert!(store.job("ann", "a\0b").await.unwrap().is_none());
        let id = enqueue(&store, "ann", "a\0b", None).await.unwrap();
        let stored = store.job("ann", &id).await.unwrap().unwrap();
        let column = if store.dialect() == Dialect::Postgres { "a\u{FFFD}b" } else { "a\0b" };
        assert_eq!((&*stored.job.command, &*stored.request.unwrap().command), (column, "a\0b"));
    })
    .await;
}

#[tokio::test]
async fn engines_that_start_together_hear_each_other() {
    let server = Postgres::shared();
    let url = server.new_database();
    let (one, other) = tokio::join!(open(&url), open(&url));
    let (mut queue, mut changes, mut cancels) =
        (other.watch_queue(), one.subscribe(), other.db.notices.cancels());

    let id = enqueue(&one, "ann", "x", None).await.unwrap();
    heard(&mut queue).await;
    let (lease, _) = other.claim("other").await.unwrap().unwrap();
    other.append(&lease, &step()).await.unwrap();
    assert_eq!(heard(&mut changes).await, id);
    one.cancel("ann", &id, cancelled()).await.unwrap();
    assert_eq!(heard(&mut cancels).await, id);
}

#[tokio::test]
async fn a_job_writes_on_through_a_crash_of_the_server() {
    let mut server = Postgres::start();
    let url = server.new_database();
    let store = open(&url).await;
    let lease = start_edit(&store, "ann", "x").await;
    let mut cut = store.db.begin().await.unwrap();

    server.crash();
    let error = sql("SELECT 1").execute(&mut cut).await.unwrap_err();
    assert_eq!(Failure::from(error).code, ErrorCode::StorageUnavailable);
    let refused = Store::open(&url, AuditKey::from_secret("key")).await.err().unwrap().to_string();
    assert!(
        refused.contains("Connection refused") && !refused.contains(test_postgres::PASSWORD),
        "{refused}"
    );

    let event = step();
    let restart = tokio::task::spawn_blocking(move || (server.serve(), server));
    let (appended, _server) = tokio::join!(store.append(&lease, &event), restart);
    appended.unwrap();
    assert_eq!(store.events(&lease.job_id, 0).await.unwrap(), [(1, step())]);

    let mut changes = store.subscribe();
    let keep_writing = async {
        loop {
            store.append(&lease, &event).await.unwrap();
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    tokio::select! {
        id = heard(&mut changes) => assert_eq!(id, lease.job_id),
        () = keep_writing => {}
    }
}

#[tokio::test]
async fn a_full_database_says_so_and_takes_writes_again_when_there_is_room() {
    let (store, _folder) = open_sqlite().await;
    let project = store.create_project("ann").await.unwrap();
    let limit =
        async |pages| sql(format!("PRAGMA max_page_count = {pages}")).execute(&store.db).await.unwrap();
    limit(1).await;
    let error = store.add_upload(&project, vec![0; 1 << 20]).await.unwrap_err();
    assert!(matches!(error, Error::Full), "{error}");
    limit(1 << 20).await;
    store.add_upload(&project, vec![0; 1 << 20]).await.unwrap();
    assert_eq!(store.uploads(&project).await.unwrap().len(), 1);
}
