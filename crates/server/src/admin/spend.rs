//! A month's spending by day, user and command.

use axum::Extension;
use axum::extract::{Query, State};
use jiff::ToSpan;
use pantheon_protocol::{ErrorCode, Failure};
use pantheon_store::Token;
use pantheon_store::spending::{Dollars, LedgerLine, Month};
use serde::Deserialize;
use serde_json::json;

use super::export::{date, download_whole};
use super::page::{self, PageResult};
use super::{Site, chart};

#[derive(Deserialize)]
pub struct Period {
    month: Option<String>,
}

impl Period {
    fn month(&self) -> Result<Month, Failure> {
        self.month.as_deref().map_or(Ok(Month::current()), str::parse).map_err(|error| {
            Failure::new(ErrorCode::InvalidRequest, "The month cannot be read.").hint(format!("{error}"))
        })
    }
}

pub async fn show(
    State(site): State<Site>,
    Extension(admin): Extension<Token>,
    Query(period): Query<Period>,
) -> PageResult {
    let month = period.month()?;
    let (lines, first) = (site.store().ledger(month).await?, month.first_day());
    let (users, commands) =
        (chart::bars(&lines, |line| &line.user), chart::bars(&lines, |line| &line.command));
    let sum = |of: fn(&LedgerLine) -> i64| lines.iter().map(of).sum::<i64>();
    let values = json!({
        "month": month.to_string(),
        "name": first.strftime("%B %Y").to_string(),
        "previous": first.saturating_sub(1.month()).strftime("%Y-%m").to_string(),
        "following": (first < Month::current().first_day()).then(|| month.renewal().strftime("%Y-%m").to_string()),
        "cost": lines.iter().fold(Dollars::ZERO, |sum, line| sum + line.cost).as_f64(),
        "calls": sum(|line| line.calls),
        "input_tokens": sum(|line| line.input_tokens),
        "output_tokens": sum(|line| line.output_tokens),
        "chart": chart::columns(&lines, first, &commands),
        "users": users,
        "commands": commands,
    });
    page::show("spend.html", &admin, &values)
}

pub async fn export(State(site): State<Site>, Query(period): Query<Period>) -> PageResult {
    let month = period.month()?;
    let row = |line: LedgerLine| {
        let LedgerLine { day, user, command, calls, input_tokens, output_tokens, cost } = line;
        json!([date(day), user, command, calls, input_tokens, output_tokens, cost.as_f64()])
    };
    let columns = ["day", "user", "command", "calls", "input_tokens", "output_tokens", "cost_usd"];
    let rows = site.store().ledger(month).await?.into_iter().map(row).collect();
    Ok(download_whole(&format!("spend-{month}"), &columns, rows))
}
