//! What developers did with the proposals of each command and prompt version.

use axum::Extension;
use axum::extract::{Query, State};
use jiff::{SignedDuration, Timestamp};
use pantheon_protocol::CommandKind;
use pantheon_store::{Acceptance, Token};
use serde::Deserialize;
use serde_json::json;

use super::Site;
use super::export::download_whole;
use super::page::{self, PageResult};

#[derive(Deserialize)]
#[serde(default)]
pub struct Period {
    /// 0 is all the jobs that are kept.
    days: u16,
}

impl Default for Period {
    fn default() -> Self {
        Self { days: 30 }
    }
}

impl Period {
    fn start(&self) -> Timestamp {
        match self.days {
            0 => Timestamp::UNIX_EPOCH,
            days => Timestamp::now() - SignedDuration::from_hours(24 * i64::from(days)),
        }
    }
}

pub async fn show(
    State(site): State<Site>,
    Extension(admin): Extension<Token>,
    Query(period): Query<Period>,
) -> PageResult {
    let catalog = site.engine.catalog();
    let describe = |line: Acceptance| {
        let current =
            catalog.find(&line.command, CommandKind::Edit).map(|command| catalog.prompt_version(command));
        json!({"is_current": current.is_ok_and(|it| it == line.prompt_version), "rate": rate(&line), "counts": line})
    };
    let lines: Vec<_> = site.store().acceptance(period.start()).await?.into_iter().map(describe).collect();
    page::show("acceptance.html", &admin, &json!({"days": period.days, "lines": lines}))
}

pub async fn export(State(site): State<Site>, Query(period): Query<Period>) -> PageResult {
    let columns = [
        "command",
        "prompt_version",
        "proposals",
        "accepted",
        "partly_accepted",
        "rejected",
        "rate",
        "last_used",
    ];
    let row = |it: Acceptance| {
        json!([
            it.command,
            it.prompt_version,
            it.proposals,
            it.accepted,
            it.partly_accepted,
            it.rejected,
            rate(&it),
            it.last_used
        ])
    };
    let rows = site.store().acceptance(period.start()).await?.into_iter().map(row).collect();
    Ok(download_whole("acceptance", &columns, rows))
}

/// The share of the decided proposals that was accepted, in whole or in part.
fn rate(line: &Acceptance) -> Option<f64> {
    let taken = line.accepted + line.partly_accepted;
    let decided = taken + line.rejected;
    (decided > 0).then(|| taken as f64 / decided as f64)
}
