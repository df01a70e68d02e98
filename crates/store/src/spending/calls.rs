//! Reserving and settling.

use super::{Dollars, Month, budget};
use crate::db::{Target, Transaction, sql};
use crate::{Result, Store, new_id, now, through_outage};

/// The engine's caps. Absent: none.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Caps {
    /// For each user who has no budget of their own.
    pub monthly: Option<Dollars>,
    pub job: Option<Dollars>,
}

#[derive(Clone, Copy)]
pub struct NewCall<'a> {
    pub cause: Cause<'a>,
    pub owner: &'a str,
    pub month: Month,
    pub model: &'a str,
    pub worst_case: Dollars,
    /// It is recorded, and no cap holds it up.
    pub is_free: bool,
}

/// A call that is reserved with its job's start.
#[derive(Clone, Copy)]
pub struct FirstCall<'a> {
    pub model: &'a str,
    pub worst_case: Dollars,
    pub is_free: bool,
    pub caps: Caps,
}

#[derive(Clone, Copy)]
pub enum Cause<'a> {
    Job(&'a str),
    /// A command that has no job, such as a completion. Its row has an empty `job_id`.
    Command(&'a str),
}

#[derive(Debug)]
pub enum Admission {
    Reserved(Reservation),
    /// Only running calls are in the way. They may cost less than they have reserved.
    Wait,
    OverMonthlyCap(Overrun),
    OverJobCap(Overrun),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Overrun {
    pub spent: Dollars,
    pub cap: Dollars,
}

#[derive(Debug)]
#[must_use = "it is charged in full unless it is settled"]
pub struct Reservation {
    id: String,
    owner: String,
    month: Month,
    model: String,
    worst_case: Dollars,
}

/// What became of a reservation.
#[derive(Debug)]
#[must_use = "it is charged in full until it is written"]
pub struct Settlement {
    reservation: Reservation,
    charge: Option<(Tokens, Dollars)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tokens {
    /// Neither written to the cache nor read from it.
    pub input: u32,
    pub cache_write: u32,
    pub cache_read: u32,
    pub output: u32,
}

/// What counts against a cap.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Standing {
    pub spent: Dollars,
    /// For calls that are still running.
    pub reserved: Dollars,
}

impl Standing {
    pub fn overrun(self, cap: Option<Dollars>) -> Option<Overrun> {
        cap.filter(|cap| self.spent >= *cap).map(|cap| Overrun { spent: self.spent, cap })
    }

    fn has_room(self, cap: Option<Dollars>) -> bool {
        cap.is_none_or(|cap| self.spent + self.reserved < cap)
    }

    fn from_columns((spent, reserved): (i64, i64)) -> Self {
        Self { spent: Dollars::from_column(spent), reserved: Dollars::from_column(reserved) }
    }
}

impl Reservation {
    pub fn covers(&self, model: &str, worst_case: Dollars) -> bool {
        self.model == model && worst_case <= self.worst_case
    }

    /// The call is charged to the month in which it began.
    pub fn charged(self, tokens: Tokens, cost: Dollars) -> Settlement {
        Settlement { reservation: self, charge: Some((tokens, cost)) }
    }

    /// The provider did no work for the call, so it is forgotten.
    pub fn unused(self) -> Settlement {
        Settlement { reservation: self, charge: None }
    }
}

impl Settlement {
    /// A second time, it changes nothing.
    pub(crate) async fn write(&self, transaction: &mut Transaction) -> Result<()> {
        let Reservation { id, owner, month, .. } = &self.reservation;
        let Some((tokens, cost)) = self.charge else {
            sql("DELETE FROM model_calls WHERE id = $1").bind(id).execute(transaction).await?;
            return Ok(());
        };
        let settled =
            sql("UPDATE model_calls SET settled = 1, cost = $2, input_tokens = $3, cache_write_tokens = $4,
               cache_read_tokens = $5, output_tokens = $6
             WHERE id = $1 AND settled = 0")
            .bind(id)
            .bind(cost.column())
            .bind(i64::from(tokens.input))
            .bind(i64::from(tokens.cache_write))
            .bind(i64::from(tokens.cache_read))
            .bind(i64::from(tokens.output))
            .execute(&mut *transaction)
            .await?;
        if settled > 0 {
            add_to_month(transaction, owner, *month, cost).await?;
        }
        Ok(())
    }
}

impl FirstCall<'_> {
    /// Nothing where a cap is in the way: the call itself then waits, or is refused.
    pub(crate) async fn reserve(
        self,
        transaction: &mut Transaction,
        job_id: &str,
        owner: &str,
    ) -> Result<Option<Reservation>> {
        let (Self { model, worst_case, is_free, caps }, month) = (self, Month::current());
        if !is_free {
            if !Standing::default().has_room(caps.job) {
                return Ok(None);
            }
            if let cap @ Some(_) = budget(&mut *transaction, owner).await?.cap(caps.monthly) {
                add_to_month(transaction, owner, month, Dollars::ZERO).await?;
                if !standing_of_user(&mut *transaction, owner, month).await?.has_room(cap) {
                    return Ok(None);
                }
            }
        }
        let call = NewCall { cause: Cause::Job(job_id), owner, month, model, worst_case, is_free };
        insert(transaction, call).await.map(Some)
    }
}

impl Store {
    /// Admits a call while what is spent and reserved is under each cap. The call itself need not fit, so the
    /// last one that is admitted is the only one that can overshoot.
    pub async fn reserve(&self, call: NewCall<'_>, caps: Caps) -> Result<Admission> {
        let (transaction, admission) = through_outage(|| async move {
            let mut transaction = self.db.begin_quick().await?;
            add_to_month(&mut transaction, call.owner, call.month, Dollars::ZERO).await?;
            let admission = match obstacle(&mut transaction, call, caps).await? {
                Some(obstacle) => obstacle,
                None => Admission::Reserved(insert(&mut transaction, call).await?),
            };
            Ok((transaction, admission))
        })
        .await?;
        // This is not tried again, since it could reserve twice.
        if matches!(admission, Admission::Reserved(_)) {
            transaction.commit().await?;
        }
        Ok(admission)
    }

    pub async fn settle(&self, settlement: Settlement) -> Result<()> {
        let settlement = &settlement;
        through_outage(|| async move {
            let mut transaction = self.db.begin_quick().await?;
            settlement.write(&mut transaction).await?;
            transaction.commit().await
        })
        .await
    }

    pub async fn standing(&self, user: &str, month: Month) -> Result<Standing> {
        standing_of_user(self.db.quick(), user, month).await
    }
}

async fn insert(transaction: &mut Transaction, call: NewCall<'_>) -> Result<Reservation> {
    let (NewCall { owner, month, model, worst_case, .. }, id) = (call, new_id()?);
    let (job_id, command) = match call.cause {
        Cause::Job(job_id) => (job_id, ""),
        Cause::Command(command) => ("", command),
    };
    sql("INSERT INTO model_calls (id, job_id, owner, month, model, cost, started_at, attempt, command)
         VALUES ($1, $2, $3, $4, $5, $6, $7, COALESCE((SELECT attempt FROM jobs WHERE id = $2), 0),
           COALESCE((SELECT command FROM jobs WHERE id = $2), $8))")
    .bind(&id)
    .bind(job_id)
    .bind(owner)
    .bind(month.to_string())
    .bind(model)
    .bind(worst_case.column())
    .bind(now())
    .bind(command)
    .execute(transaction)
    .await?;
    Ok(Reservation { id, owner: owner.to_owned(), month, model: model.to_owned(), worst_case })
}

async fn obstacle(transaction: &mut Transaction, call: NewCall<'_>, caps: Caps) -> Result<Option<Admission>> {
    if call.is_free {
        return Ok(None);
    }
    let monthly_cap = budget(&mut *transaction, call.owner).await?.cap(caps.monthly);
    let user = standing_of_user(&mut *transaction, call.owner, call.month).await?;
    let (job, job_cap) = match call.cause {
        Cause::Job(job_id) => (standing_of_job(transaction, job_id).await?, caps.job),
        Cause::Command(_) => (Standing::default(), None),
    };
    let must_wait = !user.has_room(monthly_cap) || !job.has_room(job_cap);
    Ok((user.overrun(monthly_cap).map(Admission::OverMonthlyCap))
        .or(job.overrun(job_cap).map(Admission::OverJobCap))
        .or(must_wait.then_some(Admission::Wait)))
}

/// This also locks the user's month until the transaction ends, so it comes before any look at it.
async fn add_to_month(transaction: &mut Transaction, user: &str, month: Month, cost: Dollars) -> Result<()> {
    let upsert = sql("INSERT INTO monthly_spending (owner, month, settled) VALUES ($1, $2, $3)
         ON CONFLICT (owner, month) DO UPDATE SET settled = monthly_spending.settled + $3");
    upsert.bind(user).bind(month.to_string()).bind(cost.column()).execute(transaction).await?;
    Ok(())
}

async fn standing_of_user<'a>(on: impl Into<Target<'a>>, user: &str, month: Month) -> Result<Standing> {
    let select = sql(concat!(
        "SELECT COALESCE((SELECT settled FROM monthly_spending WHERE owner = $2 AND month = $3), 0)
             + CAST(COALESCE(SUM(CASE WHEN running THEN 0 ELSE cost END), 0) AS BIGINT),
           CAST(COALESCE(SUM(CASE WHEN running THEN cost ELSE 0 END), 0) AS BIGINT)
         FROM (SELECT cost, ",
        is_running!(),
        " AS running FROM model_calls WHERE owner = $2 AND month = $3 AND settled = 0) AS calls"
    ));
    let columns = select.bind(now()).bind(user).bind(month.to_string()).one(on).await?;
    Ok(Standing::from_columns(columns))
}

async fn standing_of_job(transaction: &mut Transaction, job_id: &str) -> Result<Standing> {
    let select = sql(concat!(
        "SELECT CAST(COALESCE(SUM(CASE WHEN running THEN 0 ELSE cost END), 0) AS BIGINT),
           CAST(COALESCE(SUM(CASE WHEN running THEN cost ELSE 0 END), 0) AS BIGINT)
         FROM (SELECT cost, ",
        is_running!(),
        " AS running FROM model_calls WHERE job_id = $2) AS calls"
    ));
    Ok(Standing::from_columns(select.bind(now()).bind(job_id).one(transaction).await?))
}
