//! SQLite: one connection for all writers, which stand in line for it, and some for readers.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode};
use tokio::sync::{Mutex as Line, OwnedMutexGuard, Semaphore};

use super::Pace;
use super::statement::{Answer, Statement, sql};
use super::value::{Row, Value};
use super::wal::Log;
use crate::{Error, Result};

/// How long another process, such as an admin's command, may keep the database to itself.
const PATIENCE: Duration = Duration::from_secs(30);
const BUSY_POLL: Duration = Duration::from_millis(2);
const SLOW_READERS: usize = 8;
const PREPARED_STATEMENTS: usize = 64;
/// 16 MB.
const CHECKPOINT_PAGES: i64 = 4096;

/// `wal` flushes and checkpoints. The size limit gives back what a large upload made the log take.
const WRITER_SETUP: &str = "PRAGMA journal_mode = WAL; PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL;
    PRAGMA wal_autocheckpoint = 0; PRAGMA journal_size_limit = 33554432; PRAGMA busy_timeout = 0";
const READER_SETUP: &str = "PRAGMA query_only = ON";

pub(super) struct Sqlite {
    uri: String,
    pub file: String,
    writer: Arc<Line<Connection>>,
    idle_readers: Mutex<Vec<Connection>>,
    slow_readers: Semaphore,
    pub log: Log,
}

impl Sqlite {
    pub async fn open(url: &str) -> Result<Arc<Self>> {
        let uri = format!("file:{}", url.trim_start_matches("sqlite:").trim_start_matches("//"));
        let (uri, writer) = off_thread(|| connect(&uri, WRITER_SETUP).map(|writer| (uri, writer))).await?;
        let file = writer.path().filter(|file| !file.is_empty()).map(str::to_owned);
        let file = file.ok_or_else(|| Error::Database("its URL names no file".to_owned()))?;
        Ok(Arc::new_cyclic(|this| Self {
            uri,
            writer: Arc::new(Line::new(writer)),
            idle_readers: Mutex::default(),
            slow_readers: Semaphore::new(SLOW_READERS),
            log: Log::start(&file, this.clone()),
            file,
        }))
    }

    pub async fn read(self: &Arc<Self>, statement: Statement) -> Result<Answer> {
        let (_turn, this) = (self.slow_readers.acquire().await, self.clone());
        off_thread(move || this.read_here(&statement)).await
    }

    pub fn read_here(&self, statement: &Statement) -> Result<Answer> {
        let idle = || self.idle_readers.lock().unwrap_or_else(PoisonError::into_inner);
        let reader = idle().pop();
        let reader = reader.map_or_else(|| connect(&self.uri, READER_SETUP), Ok)?;
        let answer = run(&reader, statement);
        idle().push(reader);
        answer
    }

    pub async fn begin(self: &Arc<Self>, pace: Pace) -> Result<Session> {
        let held = Held(self.writer.clone().lock_owned().await);
        let deadline = Instant::now() + PATIENCE;
        // SQLite's own wait would put this thread to sleep.
        while let Err(error) = run(&held.0, &sql("BEGIN IMMEDIATE")) {
            if !matches!(error, Error::Unreachable(_)) || Instant::now() > deadline {
                return Err(error);
            }
            tokio::time::sleep(BUSY_POLL).await;
        }
        Ok(Session { database: self.clone(), held: Some(held), pace })
    }

    pub fn snapshot(self: &Arc<Self>) -> Result<Session> {
        let reader = connect(&self.uri, READER_SETUP)?;
        reader.execute_batch("BEGIN")?;
        let held = Arc::new(Line::new(reader)).try_lock_owned().ok().map(Held);
        Ok(Session { database: self.clone(), held, pace: Pace::Careful })
    }

    /// Writes the database as it is now to a file that is empty or absent. It holds up no writer.
    pub async fn copy_to(&self, file: &std::path::Path) -> Result<()> {
        let (uri, into) = (self.uri.clone(), sql("VACUUM INTO $1").bind(&*file.to_string_lossy()));
        off_thread(move || run(&connect(&uri, "")?, &into).map(drop)).await
    }

    /// Copies a long log into the database, so that the next commit starts it anew.
    pub async fn checkpoint_if_due(self: &Arc<Self>) -> Result<()> {
        let checkpoint = || sql("PRAGMA wal_checkpoint(PASSIVE)");
        let state = self.read_here(&sql("PRAGMA wal_checkpoint(NOOP)"))?.rows.pop();
        if state.map(|state| state.get::<i64>("log")).transpose()? < Some(CHECKPOINT_PAGES) {
            return Ok(());
        }
        // Writers wait only for the second, which copies what they wrote during the first.
        self.read(checkpoint()).await?;
        let writer = self.writer.clone().lock_owned().await;
        off_thread(move || run(&writer, &checkpoint())).await.map(drop)
    }

    /// Leaves all in the database's own file, unless another process is using it.
    pub async fn close(&self) {
        let writer = self.writer.clone().lock_owned().await;
        let checkpoint = off_thread(move || run(&writer, &sql("PRAGMA wal_checkpoint(TRUNCATE)"))).await;
        if let Err(error) = self.log.flush().await.and(checkpoint) {
            tracing::warn!("{error}");
        }
    }
}

pub(super) struct Session {
    database: Arc<Sqlite>,
    /// Another thread has it during a careful statement, and keeps it if that is cancelled.
    held: Option<Held>,
    pace: Pace,
}

impl Session {
    pub async fn run(&mut self, statement: Statement) -> Result<Answer> {
        self.with(move |connection| run(connection, &statement)).await
    }

    pub async fn run_script(&mut self, script: &'static str) -> Result<()> {
        self.with(|connection| Ok(connection.execute_batch(script)?)).await
    }

    pub async fn commit(mut self) -> Result<()> {
        self.run(sql("COMMIT")).await?;
        self.held = None;
        self.database.log.note_commit();
        match self.pace {
            Pace::Careful => self.database.log.flush().await,
            Pace::Quick => Ok(()),
        }
    }

    async fn with<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&Connection) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        // SQLite itself ends a transaction after some errors. What followed would be committed piece by piece.
        let held = self.held.take().filter(|held| !held.0.is_autocommit());
        let held = held.ok_or_else(|| Error::Database("the transaction has ended".to_owned()))?;
        let work = move || Ok((work(&held.0), held));
        let (result, held) = if self.pace == Pace::Quick { work() } else { off_thread(work).await }?;
        self.held = Some(held);
        result
    }
}

/// A connection that is given back with no transaction open.
struct Held(OwnedMutexGuard<Connection>);

impl Drop for Held {
    fn drop(&mut self) {
        if !self.0.is_autocommit()
            && let Err(error) = self.0.execute_batch("ROLLBACK")
        {
            tracing::error!(%error, "cannot roll a transaction back");
        }
    }
}

fn connect(uri: &str, setup: &str) -> Result<Connection> {
    let connection = Connection::open(uri)?;
    connection.busy_timeout(PATIENCE)?;
    connection.set_prepared_statement_cache_capacity(PREPARED_STATEMENTS);
    connection.execute_batch(setup)?;
    Ok(connection)
}

fn run(connection: &Connection, statement: &Statement) -> Result<Answer> {
    let mut prepared = connection.prepare_cached(&statement.text)?;
    // To SQLite, `$2` is a name, and its place is wherever it first stands.
    for place in 1..=prepared.parameter_count() {
        let number = prepared.parameter_name(place).and_then(|name| name[1..].parse::<usize>().ok());
        let value = number.and_then(|number| statement.parameters.get(number.checked_sub(1)?));
        let value = value.ok_or_else(|| Error::Database("a statement lacks a parameter".to_owned()))?;
        prepared.raw_bind_parameter(place, to_sqlite(value))?;
    }
    let (mut found, mut rows) = (prepared.raw_query(), Vec::<Row>::new());
    while let Some(row) = found.next()? {
        let columns = match rows.first() {
            Some(first) => first.columns.clone(),
            None => row.as_ref().column_names().map(str::to_owned).collect(),
        };
        let values = (0..columns.len()).map(|at| from_sqlite(row.get_ref_unwrap(at))).collect();
        rows.push(Row { columns, values });
    }
    Ok(Answer { rows, rows_changed: connection.changes() })
}

fn to_sqlite(value: &Value) -> ValueRef<'_> {
    match value {
        Value::Integer(Some(integer)) => ValueRef::Integer(*integer),
        Value::Real(Some(real)) => ValueRef::Real(*real),
        Value::Text(Some(text)) => ValueRef::Text(text.as_bytes()),
        Value::Bytes(Some(bytes)) => ValueRef::Blob(bytes),
        _ => ValueRef::Null,
    }
}

fn from_sqlite(value: ValueRef<'_>) -> Value {
    match value {
        ValueRef::Integer(integer) => integer.into(),
        ValueRef::Real(real) => real.into(),
        ValueRef::Text(text) => String::from_utf8_lossy(text).into_owned().into(),
        ValueRef::Blob(bytes) => bytes.to_vec().into(),
        ValueRef::Null => Value::Text(None),
    }
}

pub(super) async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Error::Database(error.to_string()))?
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error() {
            Some(cause) if cause.code == ErrorCode::DatabaseBusy => {
                Self::Unreachable("another program has locked it".to_owned())
            }
            Some(cause)
                if cause.code == ErrorCode::DiskFull
                    || cause.extended_code.get() == rusqlite::ffi::SQLITE_IOERR_SHMSIZE =>
            {
                Self::Full
            }
            _ => Self::Database(error.to_string()),
        }
    }
}
