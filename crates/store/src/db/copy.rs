//! Whole databases, to and from a SQLite file. The tables are read from that file's schema, so none is forgotten.

use std::fs::{self, File};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use super::value::{Row, Value};
use super::{Backend, Database, Dialect, FORMAT, Transaction, migrations, sql};
use crate::{Error, Result, Store};

/// In one statement. SQLite's time to bind them grows with their square.
const MOST_VALUES: usize = 500;
/// The migrations give it its one row.
const SEEDED: &str = "audit_head";

/// Writes a database, as it is at one moment, to a new file. It holds up no writer, and migrates nothing.
///
/// Returns its format, or `None` if no engine has used it.
pub async fn save_database(url: &str, file: &Path) -> Result<Option<i64>> {
    let source = Database::connect(url).await?;
    let Some(format) = migrations::format_of(&source).await? else { return Ok(None) };
    if let Backend::Sqlite(sqlite) = &source.backend {
        sqlite.copy_to(file).await?;
        return Ok(Some(format));
    }
    let target = connect(file).await?;
    migrations::apply(&target, format).await?;
    let (mut from, mut to) = (source.snapshot().await?, target.begin().await?);
    for table in Table::all(&mut to).await? {
        table.copy(&mut from, Dialect::Postgres, &mut to).await?;
    }
    to.commit().await?;
    while sql("PRAGMA wal_checkpoint(TRUNCATE)").one::<i64>(&target).await? != 0 {
        tokio::task::yield_now().await;
    }
    Ok(Some(format))
}

/// Rows on their way into a database. Nobody sees them before [`Self::commit`].
pub struct Restoration {
    database: Database,
    transaction: Transaction,
}

impl Restoration {
    /// Migrates a file that [`save_database`] wrote, and copies its rows. `None` if the database holds data.
    pub async fn begin(file: &Path, url: &str) -> Result<Option<Self>> {
        let source = connect(file).await?;
        migrations::apply(&source, FORMAT).await?;
        let database = Database::connect(url).await?;
        // An older engine's is not even migrated.
        if migrations::format_of(&database).await?.is_some_and(|format| format < FORMAT) {
            return Ok(None);
        }
        migrations::apply(&database, FORMAT).await?;

        let mut from = source.snapshot().await?;
        let tables = Table::all(&mut from).await?;
        let mut to = database.begin().await?;
        if database.dialect() == Dialect::Postgres {
            let names: Vec<_> = tables.iter().map(|table| quoted(&table.name)).collect();
            sql(format!("LOCK TABLE {}", names.join(", "))).execute(&mut to).await?;
        }
        for table in tables.iter().filter(|table| table.name != SEEDED) {
            if sql(format!("SELECT 1 FROM {} LIMIT 1", quoted(&table.name))).finds_a_row(&mut to).await? {
                return Ok(None);
            }
        }
        for table in &tables {
            table.copy(&mut from, Dialect::Sqlite, &mut to).await?;
        }
        sql("UPDATE jobs SET lease_until = 0 WHERE finished_at IS NULL").execute(&mut to).await?;
        Ok(Some(Self { database, transaction: to }))
    }

    pub async fn commit(self) -> Result<()> {
        self.transaction.commit().await?;
        self.database.close().await;
        Ok(())
    }
}

/// Leaves a SQLite database of an older format beside itself, as `NAME.format-N`, for the engine that wrote it.
pub(super) async fn keep_for_rollback(database: &Database) -> Result<()> {
    let Backend::Sqlite(sqlite) = &database.backend else { return Ok(()) };
    let Some(format) = migrations::format_of(database).await?.filter(|format| *format < FORMAT) else {
        return Ok(());
    };
    let kept = format!("{}.format-{format}", sqlite.file);
    let draft = format!("{kept}.unfinished");
    let copy = async {
        let file = File::options().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
        sqlite.copy_to(draft.as_ref()).await.map_err(std::io::Error::other)?;
        file.sync_all()?;
        fs::rename(&draft, &kept)
    };
    match copy.await {
        Ok(()) => tracing::info!("The database goes to format {FORMAT}. {kept} is a copy from before."),
        Err(error) => {
            tracing::warn!(%error, "The database goes to format {FORMAT}, and no copy could be kept");
            fs::remove_file(draft).ok();
        }
    }
    Ok(())
}

async fn connect(file: &Path) -> Result<Database> {
    let url =
        Store::sqlite_url(file).ok_or_else(|| Error::Database("its path is not absolute".to_owned()))?;
    Database::connect(&url).await
}

struct Table {
    name: String,
    /// Each with a NULL of its type, since SQLite's have none.
    columns: Vec<(String, Value)>,
}

impl Table {
    /// A SQLite database's, each after those that it refers to.
    async fn all(sqlite: &mut Transaction) -> Result<Vec<Self>> {
        let mut waiting: Vec<String> = sql("SELECT name FROM sqlite_schema
             WHERE type = 'table' AND name NOT GLOB 'sqlite_*' AND name <> '_sqlx_migrations'")
        .all(&mut *sqlite)
        .await?;
        let references: Vec<(String, String)> = sql(
            r#"SELECT name, "table" FROM sqlite_schema, pragma_foreign_key_list(name) WHERE name <> "table""#,
        )
        .all(&mut *sqlite)
        .await?;
        let mut tables = Vec::new();
        while !waiting.is_empty() {
            let waits = |name| references.iter().any(|(from, to)| from == name && waiting.contains(to));
            let next = waiting.iter().position(|name| !waits(name)).unwrap_or_default();
            let name = waiting.remove(next);
            let columns: Vec<(String, String)> =
                sql("SELECT name, type FROM pragma_table_info($1)").bind(&name).all(&mut *sqlite).await?;
            let columns = columns.into_iter().map(|(name, kind)| (name, null_of(&kind))).collect();
            tables.push(Self { name, columns });
        }
        Ok(tables)
    }

    /// Replaces the rows in `to`, and holds few in memory: one pack, or [`MOST_VALUES`].
    async fn copy(&self, from: &mut Transaction, source: Dialect, to: &mut Transaction) -> Result<()> {
        let (table, columns) = (quoted(&self.name), self.column_list());
        let has_packs = self.columns.iter().any(|(_, null)| matches!(null, Value::Bytes(_)));
        let count = if has_packs { 1 } else { MOST_VALUES.div_ceil(self.columns.len()) };
        if self.name == SEEDED {
            sql(format!("DELETE FROM {table}")).execute(&mut *to).await?;
        }
        if source == Dialect::Postgres {
            let declare = format!("DECLARE {table} NO SCROLL CURSOR FOR SELECT {columns} FROM {table}");
            sql(declare).execute(&mut *from).await?;
        }
        let mut last = i64::MIN;
        loop {
            let select = match source {
                Dialect::Postgres => sql(format!("FETCH {count} FROM {table}")),
                Dialect::Sqlite => sql(format!(
                    "SELECT {columns}, rowid AS rowid FROM {table} WHERE rowid > $1 ORDER BY rowid LIMIT {count}"
                ))
                .bind(last),
            };
            let rows: Vec<Row> = select.all(&mut *from).await?;
            let Some(newest) = rows.last() else { return Ok(()) };
            if source == Dialect::Sqlite {
                last = newest.get("rowid")?;
            }
            self.insert(rows, to).await?;
        }
    }

    async fn insert(&self, rows: Vec<Row>, to: &mut Transaction) -> Result<()> {
        let width = self.columns.len();
        let places = |row| (1..=width).map(|column| format!("${}", row * width + column)).collect::<Vec<_>>();
        let tuples: Vec<_> = (0..rows.len()).map(|row| format!("({})", places(row).join(", "))).collect();
        let (table, columns) = (quoted(&self.name), self.column_list());
        let mut insert = sql(format!("INSERT INTO {table} ({columns}) VALUES {}", tuples.join(", ")));
        for row in rows {
            for (value, (_, null)) in row.values.into_iter().zip(&self.columns) {
                insert = insert.bind(if value.is_null() { null.clone() } else { value });
            }
        }
        insert.execute(to).await.map(drop)
    }

    fn column_list(&self) -> String {
        self.columns.iter().map(|(name, _)| quoted(name)).collect::<Vec<_>>().join(", ")
    }
}

fn null_of(declared_type: &str) -> Value {
    match declared_type {
        "BIGINT" => Value::Integer(None),
        "DOUBLE PRECISION" => Value::Real(None),
        "BLOB" => Value::Bytes(None),
        _ => Value::Text(None),
    }
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
