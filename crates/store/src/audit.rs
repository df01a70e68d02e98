//! The audit log. What changes the database is recorded in the same transaction, so neither is without the other.

use pantheon_audit::{Event, Head, Link, Sealed};

use crate::db::{Transaction, sql};
use crate::{Result, Store};

const ENTRIES_PER_READ: i64 = 1000;

impl Store {
    pub async fn audit(&self, user: Option<&str>, event: &Event<'_>) -> Result<()> {
        let mut transaction = self.db.begin().await?;
        self.audit_in(&mut transaction, user, event).await?;
        transaction.commit().await
    }

    /// The next entries after the given number, each with its own.
    pub async fn audit_entries(&self, after: i64) -> Result<Vec<(i64, Sealed)>> {
        let select =
            sql("SELECT number, entry, signature FROM audit WHERE number > $1 ORDER BY number LIMIT $2");
        let rows: Vec<(i64, String, String)> =
            select.bind(after).bind(ENTRIES_PER_READ).all(&self.db).await?;
        // What an auditor has seen must outlast a power cut, or the log would seem to have been cut short.
        self.db.flush().await?;
        Ok(rows.into_iter().map(|(number, entry, signature)| (number, Sealed { entry, signature })).collect())
    }

    pub async fn audit_head(&self) -> Result<Head> {
        let (number, hash) = sql("SELECT number, hash FROM audit_head").one(&self.db).await?;
        self.db.flush().await?;
        Ok(Head { number, hash, public_key: self.audit_key.public() })
    }

    /// From here to its end, the transaction is the only one that audits.
    pub(crate) async fn audit_in(
        &self,
        transaction: &mut Transaction,
        user: Option<&str>,
        event: &Event<'_>,
    ) -> Result<()> {
        let advance = sql("UPDATE audit_head SET number = number + 1 RETURNING number, hash");
        let (number, previous) = advance.one(&mut *transaction).await?;
        let sealed = Sealed::new(&self.audit_key, &Link { number, previous }, user, event)?;
        sql("UPDATE audit_head SET hash = $1").bind(sealed.hash()).execute(&mut *transaction).await?;
        let insert = sql("INSERT INTO audit (number, entry, signature) VALUES ($1, $2, $3)");
        insert.bind(number).bind(sealed.entry).bind(sealed.signature).execute(transaction).await?;
        Ok(())
    }
}
