//! Model calls and budgets.
//!
//! A call is reserved at its worst case before it is made, and settled at its cost afterwards.

/// SQL for whether a row of `model_calls` is still running at the time `$1`.
///
/// A reservation whose attempt has lost its lease will not be settled, and counts as spent. So does one without
/// a job, after [`JOBLESS_CALL_LIMIT`], which stands here in microseconds. So a crash needs no clearing up, by
/// this engine or by another.
macro_rules! is_running {
    () => {
        "(settled = 0 AND ((job_id = '' AND started_at + 240000000 >= $1)
           OR EXISTS (SELECT 1 FROM jobs WHERE jobs.id = model_calls.job_id
           AND jobs.attempt = model_calls.attempt AND jobs.finished_at IS NULL AND jobs.lease_until >= $1)))"
    };
}

mod calls;
mod dollars;
mod ledger;
mod month;
mod reports;

#[cfg(test)]
mod tests;

use std::time::Duration;

pub use calls::{
    Admission, Caps, Cause, FirstCall, NewCall, Overrun, Reservation, Settlement, Standing, Tokens,
};
pub use dollars::{Dollars, NotAnAmount};
pub use ledger::LedgerLine;
pub use month::{Month, NotAMonth};
pub use reports::Bill;
pub(crate) use reports::bill;

use crate::db::{Target, Transaction, sql};
use crate::{Result, Store};

/// How long a call without a job, and so without a lease, counts as running.
pub const JOBLESS_CALL_LIMIT: Duration = Duration::from_secs(240);

/// What a user may spend in a month.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Budget {
    /// Whatever the engine's settings say.
    #[default]
    Default,
    Unlimited,
    Monthly(Dollars),
}

impl Budget {
    /// The cap in force, given the engine's default.
    pub fn cap(self, default: Option<Dollars>) -> Option<Dollars> {
        match self {
            Self::Default => default,
            Self::Unlimited => None,
            Self::Monthly(cap) => Some(cap),
        }
    }
}

impl Store {
    pub async fn budget(&self, user: &str) -> Result<Budget> {
        budget(self.db.quick(), user).await
    }
}

async fn budget<'a>(on: impl Into<Target<'a>>, user: &str) -> Result<Budget> {
    let select = sql("SELECT monthly FROM budgets WHERE owner = $1");
    Ok(match select.bind(user).optional(on).await? {
        None => Budget::Default,
        Some(None) => Budget::Unlimited,
        Some(Some(cap)) => Budget::Monthly(Dollars::from_column(cap)),
    })
}

pub(crate) async fn set_budget(transaction: &mut Transaction, user: &str, budget: Budget) -> Result<()> {
    let statement = match budget {
        Budget::Default => sql("DELETE FROM budgets WHERE owner = $1").bind(user),
        _ => sql(
            "INSERT INTO budgets (owner, monthly) VALUES ($1, $2) ON CONFLICT (owner) DO UPDATE SET monthly = $2",
        )
        .bind(user)
        .bind(budget.cap(None).map(Dollars::column)),
    };
    statement.execute(transaction).await?;
    Ok(())
}
