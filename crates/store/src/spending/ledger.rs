//! Everyone's spending, day by day.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::{Dollars, Month};
use crate::db::{Row, sql};
use crate::{Result, Store, now};

/// One user's calls for one command on one day in UTC.
pub struct LedgerLine {
    pub day: Date,
    pub user: String,
    pub command: String,
    pub calls: i64,
    /// Cached ones included.
    pub input_tokens: i64,
    pub output_tokens: i64,
    pub cost: Dollars,
}

impl Store {
    /// The calls that have ended, as [`Store::spending`] counts them.
    pub async fn ledger(&self, month: Month) -> Result<Vec<LedgerLine>> {
        let select = sql(concat!(
            "SELECT MIN(started_at) AS earliest, owner, command, COUNT(*) AS calls,
               CAST(SUM(input_tokens + cache_write_tokens + cache_read_tokens) AS BIGINT) AS input_sum,
               CAST(SUM(output_tokens) AS BIGINT) AS output_sum, CAST(SUM(cost) AS BIGINT) AS cost_sum
             FROM model_calls WHERE month = $2 AND NOT ",
            is_running!(),
            " GROUP BY started_at / 86400000000, owner, command ORDER BY started_at / 86400000000, owner, command"
        ));
        let rows: Vec<Row> = select.bind(now()).bind(month.to_string()).all(&self.db).await?;
        let read = |row: &Row| {
            let earliest = Timestamp::from_microsecond(row.get("earliest")?).unwrap_or_default();
            Ok(LedgerLine {
                day: TimeZone::UTC.to_datetime(earliest).date(),
                user: row.get("owner")?,
                command: row.get("command")?,
                calls: row.get("calls")?,
                input_tokens: row.get("input_sum")?,
                output_tokens: row.get("output_sum")?,
                cost: Dollars::from_column(row.get("cost_sum")?),
            })
        };
        rows.iter().map(read).collect()
    }
}
