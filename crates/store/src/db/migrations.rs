//! Brings a database to the current format, wholly or not at all. A released migration never changes.

use sha2::{Digest, Sha384};

use super::{Database, Dialect, sql};
use crate::{Error, Result};

/// The format that this engine writes. A new one has a migration in each list.
pub const FORMAT: i64 = 7;

/// The format that it leads to, its name and its statements.
type Migration = (i64, &'static str, &'static str);

const SQLITE: &[Migration] = &[
    (1, "initial", include_str!("../../migrations/sqlite/0001_initial.sql")),
    (2, "spending", include_str!("../../migrations/sqlite/0002_spending.sql")),
    (3, "lockdown", include_str!("../../migrations/sqlite/0003_lockdown.sql")),
    (4, "conversations", include_str!("../../migrations/sqlite/0004_conversations.sql")),
    (5, "builds", include_str!("../../migrations/sqlite/0005_builds.sql")),
    (6, "knowledge", include_str!("../../migrations/sqlite/0006_knowledge.sql")),
    (7, "teams", include_str!("../../migrations/sqlite/0007_teams.sql")),
];
const POSTGRES: &[Migration] = &[(7, "initial", include_str!("../../migrations/postgres/0007_initial.sql"))];

/// Released engines look for this table, by this name and shape, to refuse a database that is too new for them.
macro_rules! create_record {
    ($bytes:literal) => {
        concat!(
            "CREATE TABLE IF NOT EXISTS _sqlx_migrations (
               version BIGINT PRIMARY KEY, description TEXT NOT NULL,
               installed_on TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP, success BOOLEAN NOT NULL,
               checksum ",
            $bytes,
            " NOT NULL, execution_time BIGINT NOT NULL)"
        )
    };
}

/// `None` for a database that no engine has used.
pub(super) async fn format_of(database: &Database) -> Result<Option<i64>> {
    let record = match database.dialect() {
        Dialect::Sqlite => "SELECT 1 FROM sqlite_schema WHERE name = '_sqlx_migrations'",
        Dialect::Postgres => "SELECT 1 WHERE to_regclass('_sqlx_migrations') IS NOT NULL",
    };
    if !sql(record).finds_a_row(database.quick()).await? {
        return Ok(None);
    }
    match sql("SELECT MAX(version) FROM _sqlx_migrations").one(database.quick()).await? {
        Some(found) if found > FORMAT => Err(Error::TooNew { found, known: FORMAT }),
        found => Ok(found),
    }
}

pub(super) async fn apply(database: &Database, format: i64) -> Result<()> {
    let (prepare, migrations) = match database.dialect() {
        Dialect::Sqlite => (create_record!("BLOB"), SQLITE),
        // Engines that start together take turns.
        Dialect::Postgres => (
            concat!(
                "SELECT pg_advisory_xact_lock(hashtext('pantheon migrations'));",
                create_record!("BYTEA")
            ),
            POSTGRES,
        ),
    };
    let mut transaction = database.begin().await?;
    transaction.run_script(prepare).await?;
    let found: Option<i64> = sql("SELECT MAX(version) FROM _sqlx_migrations").one(&mut transaction).await?;
    match found {
        Some(FORMAT) => return Ok(()),
        Some(found) if found > FORMAT => return Err(Error::TooNew { found, known: FORMAT }),
        _ => {}
    }
    for (version, name, script) in migrations.iter().filter(|step| Some(step.0) > found && step.0 <= format) {
        transaction.run_script(script).await?;
        let record =
            sql("INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time)
                          VALUES ($1, $2, TRUE, $3, 0)");
        record
            .bind(*version)
            .bind(*name)
            .bind(Sha384::digest(script).to_vec())
            .execute(&mut transaction)
            .await?;
    }
    transaction.commit().await
}
