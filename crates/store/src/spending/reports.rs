//! Adding up what was spent.

use pantheon_protocol::{Spending, UsageLine};

use super::{Dollars, Month};
use crate::db::{Row, Transaction, sql};
use crate::{Error, Result, Store, now};

/// PostgreSQL's sums are NUMERIC, which the `Any` driver does not carry.
macro_rules! sums {
    () => {
        "COUNT(DISTINCT NULLIF(job_id, '')) AS jobs, COUNT(*) AS calls,
         CAST(COALESCE(SUM(input_tokens + cache_write_tokens + cache_read_tokens), 0) AS BIGINT) AS input_sum,
         CAST(COALESCE(SUM(output_tokens), 0) AS BIGINT) AS output_sum,
         CAST(COALESCE(SUM(cost), 0) AS BIGINT) AS cost_sum"
    };
}

/// What a job's calls came to, over all its attempts.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bill {
    /// In the order of their first calls.
    pub models: Vec<String>,
    pub calls: u64,
    /// Cached ones included.
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cost: Dollars,
}

/// A call that was never settled counts at its worst case.
pub(crate) async fn bill(transaction: &mut Transaction, job_id: &str) -> Result<Option<Bill>> {
    let select = sql(concat!(
        "SELECT model, ",
        sums!(),
        " FROM model_calls WHERE job_id = $1 GROUP BY model ORDER BY MIN(started_at)"
    ));
    let mut bill = Bill::default();
    for row in select.bind(job_id).all::<Row>(transaction).await? {
        let spending = read_spending(&row)?;
        bill.models.push(row.get("model")?);
        bill.calls += spending.calls;
        bill.input_tokens += spending.input_tokens;
        bill.output_tokens += spending.output_tokens;
        bill.cost = bill.cost + Dollars::from_column(row.get("cost_sum")?);
    }
    Ok((bill.calls > 0).then_some(bill))
}

impl Store {
    /// Everyone who called a model in the month.
    pub async fn spenders(&self, month: Month) -> Result<Vec<String>> {
        let select = sql("SELECT DISTINCT owner FROM model_calls WHERE month = $1 ORDER BY 1");
        select.bind(month.to_string()).all(&self.db).await
    }

    /// The total of the calls that have ended, and its lines, the dearest first.
    pub async fn spending(&self, user: &str, month: Month) -> Result<(Spending, Vec<UsageLine>)> {
        // One statement, so that the total is the sum of the lines even while calls end.
        let select = sql(concat!(
            "WITH ended AS (SELECT * FROM model_calls WHERE owner = $2 AND month = $3 AND NOT ",
            is_running!(),
            ") SELECT 0 AS part, '' AS command, '' AS model, ",
            sums!(),
            " FROM ended UNION ALL SELECT 1, command, model, ",
            sums!(),
            " FROM ended GROUP BY command, model ORDER BY part, cost_sum DESC, command, model"
        ));
        let rows: Vec<Row> = select.bind(now()).bind(user).bind(month.to_string()).all(&self.db).await?;
        let (total, lines) =
            rows.split_first().ok_or_else(|| Error::Database("a total is missing".to_owned()))?;
        let lines = lines.iter().map(|row| {
            let (command, model) = (row.get("command")?, row.get("model")?);
            Ok(UsageLine { command, model, spending: read_spending(row)? })
        });
        Ok((read_spending(total)?, lines.collect::<Result<_>>()?))
    }
}

fn read_spending(row: &Row) -> Result<Spending> {
    let count = |column| row.get(column).map(i64::cast_unsigned);
    Ok(Spending {
        jobs: count("jobs")?,
        calls: count("calls")?,
        input_tokens: count("input_sum")?,
        output_tokens: count("output_sum")?,
        cost_usd: Dollars::from_column(row.get("cost_sum")?).as_f64(),
    })
}
