//! PostgreSQL: a pool of connections, and one more that hears every engine's notices.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::TryStreamExt;
use sqlx::pool::PoolConnection;
use sqlx::postgres::{PgConnectOptions, PgListener, PgPoolOptions, PgRow};
use sqlx::{AssertSqlSafe, Column, ConnectOptions, Connection, Either, Executor, PgPool, Row as _, TypeInfo};
use tokio::task::AbortHandle;
use tokio::time::timeout;

use super::notices::{Notice, Notices};
use super::statement::{Answer, Statement, sql};
use super::value::{Row, Value};
use crate::{Error, Result};

/// With the listener's, nine engines fit a server's default of 100.
const CONNECTIONS: u32 = 9;
/// Connecting is tried again for this long, which outlasts a restart of the server.
const CONNECT_LIMIT: Duration = Duration::from_secs(10);
/// A server that has vanished sends no error.
const ANSWER_LIMIT: Duration = Duration::from_secs(60);
/// Migrations and backups wait for locks and for the disk.
const SCRIPT_LIMIT: Duration = Duration::from_secs(60 * 60);
const LISTEN_AGAIN: Duration = Duration::from_secs(1);
const CHANNEL: &str = "pantheon";
const PARAMETERS: &str = "sslmode ssl-mode sslrootcert ssl-root-cert ssl-ca sslcert ssl-cert sslkey ssl-key host hostaddr port \
    dbname user password application_name options statement-cache-capacity";

/// A frozen engine must not keep its locks. The isolation level is the one that the statements are written for.
const BEGIN: &str =
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '20s'";
const BEGIN_SNAPSHOT: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";

/// Boxed, or each of the engine's futures that reads a row would hold the driver's.
type Boxed<'a, T> = Pin<Box<dyn Future<Output = Result<T>> + Send + 'a>>;

pub(super) struct Postgres {
    pool: PgPool,
    listening: AbortHandle,
}

impl Postgres {
    pub async fn open(url: &str, notices: Arc<Notices>) -> Result<Self> {
        check_parameters(url)?;
        let options: PgConnectOptions =
            url.parse().map_err(|error| Error::Database(format!("its URL cannot be read ({error})")))?;
        let options = options.disable_statement_logging();
        // A pool would report only that its time is up, and not why.
        timeout(CONNECT_LIMIT, options.connect()).await.map_err(|_| silent(CONNECT_LIMIT))??.close().await?;

        let pool = |size| {
            let pool = PgPoolOptions::new().max_connections(size).acquire_timeout(CONNECT_LIMIT);
            pool.connect_lazy_with(options.clone())
        };
        let own = pool(1);
        let listener = subscribe(&own).await?;
        let listening = tokio::spawn(listen(own, listener, notices)).abort_handle();
        Ok(Self { pool: pool(CONNECTIONS), listening })
    }

    /// Asks again if the connection breaks under it.
    pub fn read(&self, statement: Statement) -> Boxed<'_, Answer> {
        Box::pin(async move {
            match self.session().await?.run(statement.clone()).await {
                Err(Error::Unreachable(_)) => self.session().await?.run(statement).await,
                answer => answer,
            }
        })
    }

    pub fn begin(&self) -> Boxed<'_, Session> {
        Box::pin(self.transaction(BEGIN))
    }

    pub fn snapshot(&self) -> Boxed<'_, Session> {
        Box::pin(self.transaction(BEGIN_SNAPSHOT))
    }

    async fn transaction(&self, begin: &'static str) -> Result<Session> {
        let mut session = self.session().await?;
        session.is_in_transaction = true;
        session.script(begin, ANSWER_LIMIT).await?;
        Ok(session)
    }

    async fn session(&self) -> Result<Session> {
        Ok(Session { connection: Some(self.pool.acquire().await?), is_in_transaction: false })
    }

    pub async fn close(&self) {
        self.listening.abort();
        let _the_server_is_gone = timeout(LISTEN_AGAIN, self.pool.close()).await;
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.listening.abort();
    }
}

pub(super) struct Session {
    /// Absent after an error, which has ended the transaction.
    connection: Option<PoolConnection<sqlx::Postgres>>,
    is_in_transaction: bool,
}

impl Session {
    pub fn run(&mut self, statement: Statement) -> Boxed<'_, Answer> {
        Box::pin(async move {
            let query = statement.parameters.into_iter().fold(
                sqlx::query(AssertSqlSafe(statement.text)),
                |query, value| match value {
                    Value::Integer(integer) => query.bind(integer),
                    Value::Real(real) => query.bind(real),
                    // The one character that PostgreSQL's text cannot hold. JSON has it escaped.
                    Value::Text(text) => query.bind(text.map(|text| text.replace('\0', "\u{FFFD}"))),
                    Value::Bytes(bytes) => query.bind(bytes),
                },
            );
            let parts = self.connection()?.fetch_many(query).try_collect::<Vec<_>>();
            let parts = timeout(ANSWER_LIMIT, parts).await.map_err(|_| silent(ANSWER_LIMIT));
            let mut answer = Answer::default();
            for part in self.unless_broken(parts)? {
                match part {
                    Either::Left(done) => answer.rows_changed += done.rows_affected(),
                    Either::Right(row) => answer.rows.push(read_row(&row, answer.rows.first())?),
                }
            }
            Ok(answer)
        })
    }

    pub fn run_script(&mut self, script: &'static str) -> Boxed<'_, ()> {
        Box::pin(self.script(script, SCRIPT_LIMIT))
    }

    pub fn commit(mut self, notices: Vec<Notice>) -> Boxed<'static, ()> {
        Box::pin(async move {
            for notice in notices {
                self.run(sql("SELECT 1::BIGINT FROM pg_notify($1, $2)").bind(CHANNEL).bind(notice.payload()))
                    .await?;
            }
            self.script("COMMIT", ANSWER_LIMIT).await?;
            drop(self.connection.take());
            Ok(())
        })
    }

    async fn script(&mut self, script: &'static str, limit: Duration) -> Result<()> {
        let done = timeout(limit, self.connection()?.execute(sqlx::raw_sql(script))).await;
        self.unless_broken(done.map_err(|_| silent(limit))).map(drop)
    }

    fn connection(&mut self) -> Result<&mut sqlx::PgConnection> {
        self.connection.as_deref_mut().ok_or_else(|| Error::Database("the transaction has ended".to_owned()))
    }

    /// After any error the connection is closed: it may be dead, or lead to a server that has become a standby.
    fn unless_broken<T>(&mut self, result: Result<sqlx::Result<T>>) -> Result<T> {
        let result = result.and_then(|result| Ok(result?));
        if result.is_err() {
            drop(self.connection.take().map(PoolConnection::detach));
        }
        result
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let Some(mut connection) = self.connection.take().filter(|_| self.is_in_transaction) else { return };
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return drop(connection.detach()) };
        runtime.spawn(async move {
            let done = timeout(ANSWER_LIMIT, connection.execute(sqlx::raw_sql("ROLLBACK"))).await;
            if !matches!(done, Ok(Ok(_))) {
                drop(connection.detach());
            }
        });
    }
}

/// The driver passes over a parameter that it does not know, so a misspelt `sslmode` would check no certificate.
fn check_parameters(url: &str) -> Result<()> {
    let query = url.split_once('?').unwrap_or_default().1;
    let is_known =
        |name: &str| PARAMETERS.split(' ').any(|known| known == name) || name.starts_with("options[");
    let Some((name, _)) = url::form_urlencoded::parse(query.as_bytes()).find(|(name, _)| !is_known(name))
    else {
        return Ok(());
    };
    // After a `?` or `&` in a password comes the rest of that password.
    let which = if query.contains('@') || query.contains("password=") {
        String::new()
    } else {
        format!(", {name:?}")
    };
    Err(Error::Database(format!(
        "its URL has an unknown parameter{which}. Take that out, and percent-encode the password"
    )))
}

fn read_row(row: &PgRow, first: Option<&Row>) -> Result<Row> {
    let columns = match first {
        Some(first) => first.columns.clone(),
        None => row.columns().iter().map(|column| column.name().to_owned()).collect(),
    };
    let values = row.columns().iter().enumerate().map(|(at, column)| {
        Ok(match column.type_info().name() {
            "INT8" => Value::Integer(row.try_get(at)?),
            "INT4" => Value::Integer(row.try_get::<Option<i32>, _>(at)?.map(i64::from)),
            "BOOL" => Value::Integer(row.try_get::<Option<bool>, _>(at)?.map(i64::from)),
            "FLOAT8" => Value::Real(row.try_get(at)?),
            "BYTEA" => Value::Bytes(row.try_get(at)?),
            _ => Value::Text(row.try_get(at)?),
        })
    });
    Ok(Row { columns, values: values.collect::<Result<_>>()? })
}

async fn subscribe(pool: &PgPool) -> Result<PgListener> {
    let mut listener = PgListener::connect_with(pool).await?;
    listener.listen(CHANNEL).await?;
    Ok(listener)
}

async fn listen(pool: PgPool, mut listener: PgListener, notices: Arc<Notices>) {
    loop {
        match timeout(ANSWER_LIMIT, listener.recv()).await {
            Ok(Ok(heard)) => {
                Notice::from_payload(heard.payload()).into_iter().for_each(|notice| notices.send(notice));
                continue;
            }
            // A quiet channel, or a server that has vanished?
            Err(_) if matches!(timeout(CONNECT_LIMIT, listener.execute("SELECT 1")).await, Ok(Ok(_))) => {
                continue;
            }
            _ => drop(listener),
        }
        listener = loop {
            tokio::time::sleep(LISTEN_AGAIN).await;
            // A new pool, since the old one's only connection may still be waiting for that server.
            let fresh = pool.options().clone().connect_lazy_with((*pool.connect_options()).clone());
            if let Ok(listener) = subscribe(&fresh).await {
                break listener;
            }
        };
    }
}

fn silent(limit: Duration) -> Error {
    Error::Unreachable(format!("it was silent for {} seconds", limit.as_secs()))
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        match &error {
            sqlx::Error::Database(cause) => match cause.code().unwrap_or_default().as_bytes() {
                b"53100" => Self::Full,
                // A lost or refused connection, a shutdown, a deadlock, a standby, or the timeout in `BEGIN`.
                [b'0', b'8', ..]
                | [b'5', b'7', b'P', ..]
                | [b'4', b'0', ..]
                | b"53300"
                | b"25006"
                | b"25P03" => Self::Unreachable(cause.message().to_owned()),
                _ => Self::Database(cause.message().to_owned()),
            },
            sqlx::Error::Io(cause) => Self::Unreachable(cause.to_string()),
            sqlx::Error::PoolTimedOut => {
                Self::Unreachable(format!("no connection came within {} seconds", CONNECT_LIMIT.as_secs()))
            }
            sqlx::Error::PoolClosed => Self::Unreachable("the engine is stopping".to_owned()),
            _ => Self::Database(error.to_string()),
        }
    }
}
