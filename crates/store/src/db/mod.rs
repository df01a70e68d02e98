//! SQLite and PostgreSQL behind one face: statements, transactions, and notices of what was committed.

mod copy;
mod migrations;
mod notices;
mod postgres;
mod sqlite;
mod statement;
mod value;
mod wal;

#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use self::copy::{Restoration, save_database};
pub use self::migrations::FORMAT;
pub use self::notices::Changes;
pub(crate) use self::notices::{Notice, Notices};
use self::postgres::Postgres;
use self::sqlite::Sqlite;
use self::statement::Answer;
pub(crate) use self::statement::{Statement, Target, sql};
pub(crate) use self::value::Row;
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Sqlite,
    Postgres,
}

impl Dialect {
    pub fn of(url: &str) -> Option<Self> {
        match url.split_once(':')?.0 {
            "sqlite" => Some(Self::Sqlite),
            "postgres" | "postgresql" => Some(Self::Postgres),
            _ => None,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Database {
    backend: Backend,
    pub notices: Arc<Notices>,
}

#[derive(Clone)]
enum Backend {
    Sqlite(Arc<Sqlite>),
    Postgres(Arc<Postgres>),
}

/// How a transaction is run on SQLite. PostgreSQL knows no such difference.
#[derive(Clone, Copy, PartialEq)]
enum Pace {
    /// On a thread that may block. Its commit returns when it is on the disk.
    Careful,
    /// On the caller's thread. Its commit outlasts a crash of the engine at once, and a power cut moments later.
    Quick,
}

impl Database {
    /// Creates and migrates it as needed.
    pub async fn open(url: &str) -> Result<Self> {
        let database = Self::connect(url).await?;
        copy::keep_for_rollback(&database).await?;
        migrations::apply(&database, FORMAT).await?;
        Ok(database)
    }

    async fn connect(url: &str) -> Result<Self> {
        let notices = Arc::new(Notices::new());
        let backend = match Dialect::of(url) {
            Some(Dialect::Sqlite) => Backend::Sqlite(Sqlite::open(url).await?),
            Some(Dialect::Postgres) => {
                Backend::Postgres(Arc::new(Postgres::open(url, notices.clone()).await?))
            }
            None => {
                return Err(Error::Database(
                    "its URL begins with neither sqlite: nor postgres://".to_owned(),
                ));
            }
        };
        Ok(Self { backend, notices })
    }

    pub fn dialect(&self) -> Dialect {
        match self.backend {
            Backend::Sqlite(_) => Dialect::Sqlite,
            Backend::Postgres(_) => Dialect::Postgres,
        }
    }

    /// For reading a few small rows by an index. SQLite does that in less time than it takes to wake a thread.
    pub fn quick(&self) -> Target<'_> {
        Target::Quick(self)
    }

    /// On SQLite, every other writer waits until it ends. So it must not begin another.
    pub async fn begin(&self) -> Result<Transaction> {
        self.begin_at(Pace::Careful).await
    }

    /// For the few small rows that a job writes as it runs.
    pub async fn begin_quick(&self) -> Result<Transaction> {
        self.begin_at(Pace::Quick).await
    }

    async fn begin_at(&self, pace: Pace) -> Result<Transaction> {
        Ok(self.transaction(match &self.backend {
            Backend::Sqlite(sqlite) => Session::Sqlite(sqlite.begin(pace).await?),
            Backend::Postgres(postgres) => Session::Postgres(postgres.begin().await?),
        }))
    }

    /// Reads the database as it is at the first statement, for however long, and holds up no writer.
    pub async fn snapshot(&self) -> Result<Transaction> {
        Ok(self.transaction(match &self.backend {
            Backend::Sqlite(sqlite) => Session::Sqlite(sqlite.snapshot()?),
            Backend::Postgres(postgres) => Session::Postgres(postgres.snapshot().await?),
        }))
    }

    fn transaction(&self, session: Session) -> Transaction {
        Transaction { session, notices: self.notices.clone(), unsent: Vec::new() }
    }

    /// Returns when all that has been committed is on the disk.
    pub async fn flush(&self) -> Result<()> {
        match &self.backend {
            Backend::Sqlite(sqlite) => sqlite.log.flush().await,
            Backend::Postgres(_) => Ok(()),
        }
    }

    pub async fn close(&self) {
        match &self.backend {
            Backend::Sqlite(sqlite) => sqlite.close().await,
            Backend::Postgres(postgres) => postgres.close().await,
        }
    }
}

/// Dropping it rolls it back.
pub(crate) struct Transaction {
    session: Session,
    notices: Arc<Notices>,
    unsent: Vec<Notice>,
}

enum Session {
    Sqlite(sqlite::Session),
    Postgres(postgres::Session),
}

impl Transaction {
    /// Every engine hears of it with the commit.
    pub fn announce(&mut self, notice: Notice) {
        self.unsent.push(notice);
    }

    /// Runs statements that are separated by semicolons, and have no parameters.
    pub async fn run_script(&mut self, script: &'static str) -> Result<()> {
        match &mut self.session {
            Session::Sqlite(session) => session.run_script(script).await,
            Session::Postgres(session) => session.run_script(script).await,
        }
    }

    pub async fn commit(self) -> Result<()> {
        match self.session {
            Session::Sqlite(session) => {
                session.commit().await?;
                self.unsent.into_iter().for_each(|notice| self.notices.send(notice));
                Ok(())
            }
            Session::Postgres(session) => session.commit(self.unsent).await,
        }
    }

    async fn run(&mut self, statement: Statement) -> Result<Answer> {
        match &mut self.session {
            Session::Sqlite(session) => session.run(statement).await,
            Session::Postgres(session) => session.run(statement).await,
        }
    }
}
