//! One statement, in SQL that both databases run. Its parameters are `$1`, `$2` and so on.

use std::borrow::Cow;

use super::value::{FromRow, Row, Value};
use super::{Backend, Database, Transaction};
use crate::{Error, Result};

/// Text from outside belongs in [`Statement::bind`], never here.
pub(crate) fn sql(text: impl Into<Cow<'static, str>>) -> Statement {
    Statement { text: text.into(), parameters: Vec::new() }
}

#[derive(Clone)]
#[must_use]
pub(crate) struct Statement {
    pub(super) text: Cow<'static, str>,
    pub(super) parameters: Vec<Value>,
}

#[derive(Default)]
pub(super) struct Answer {
    pub rows: Vec<Row>,
    pub rows_changed: u64,
}

/// Where a statement runs.
pub(crate) enum Target<'a> {
    /// Here, only [`Statement::execute`] may write.
    Database(&'a Database),
    /// See [`Database::quick`].
    Quick(&'a Database),
    Transaction(&'a mut Transaction),
}

impl<'a> From<&'a Database> for Target<'a> {
    fn from(database: &'a Database) -> Self {
        Self::Database(database)
    }
}

impl<'a> From<&'a mut Transaction> for Target<'a> {
    fn from(transaction: &'a mut Transaction) -> Self {
        Self::Transaction(transaction)
    }
}

impl Statement {
    pub fn bind(mut self, value: impl Into<Value>) -> Self {
        self.parameters.push(value.into());
        self
    }

    /// Returns how many rows it has changed.
    pub async fn execute<'a>(self, on: impl Into<Target<'a>>) -> Result<u64> {
        match on.into() {
            Target::Transaction(transaction) => Ok(transaction.run(self).await?.rows_changed),
            Target::Database(database) | Target::Quick(database) => {
                let mut transaction = database.begin().await?;
                let answer = transaction.run(self).await?;
                transaction.commit().await?;
                Ok(answer.rows_changed)
            }
        }
    }

    pub async fn all<'a, T: FromRow>(self, on: impl Into<Target<'a>>) -> Result<Vec<T>> {
        self.rows(on.into()).await?.into_iter().map(T::from_row).collect()
    }

    pub async fn optional<'a, T: FromRow>(self, on: impl Into<Target<'a>>) -> Result<Option<T>> {
        self.rows(on.into()).await?.into_iter().next().map(T::from_row).transpose()
    }

    pub async fn one<'a, T: FromRow>(self, on: impl Into<Target<'a>>) -> Result<T> {
        self.optional(on).await?.ok_or_else(|| Error::Database("a row is missing".to_owned()))
    }

    pub async fn finds_a_row<'a>(self, on: impl Into<Target<'a>>) -> Result<bool> {
        Ok(!self.rows(on.into()).await?.is_empty())
    }

    async fn rows(self, on: Target<'_>) -> Result<Vec<Row>> {
        let (database, is_quick) = match on {
            Target::Transaction(transaction) => return Ok(transaction.run(self).await?.rows),
            Target::Database(database) => (database, false),
            Target::Quick(database) => (database, true),
        };
        let answer = match &database.backend {
            Backend::Sqlite(sqlite) if is_quick => sqlite.read_here(&self),
            Backend::Sqlite(sqlite) => sqlite.read(self).await,
            Backend::Postgres(postgres) => postgres.read(self).await,
        };
        Ok(answer?.rows)
    }
}
