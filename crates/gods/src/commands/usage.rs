use clap::Args;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use pantheon_protocol::{Spending, Usage};

use crate::engine::Engine;
use crate::ui::figures::{dollars, dollars_among, grouped};
use crate::ui::text::{Text, field};
use crate::ui::{Ui, table};
use crate::{Exit, Result};

const FIGURES: [&str; 5] = ["Jobs", "Calls", "Tokens in", "Out", "Cost"];

/// Show what your model calls have cost, and what is left of your budget
#[derive(Args)]
pub struct ShowUsage {
    /// The month, in UTC [default: this one]
    #[arg(long, value_name = "YYYY-MM", value_parser = month)]
    month: Option<String>,
    /// Show every user's total. It needs an admin's token
    #[arg(long)]
    all: bool,
}

impl ShowUsage {
    pub async fn run(self, ui: &Ui) -> Result<Exit> {
        let engine = Engine::from_environment()?;
        let this_month = TimeZone::UTC.to_datetime(Timestamp::now()).strftime("%Y-%m").to_string();
        if self.all {
            let list = engine.all_usage(self.month.as_deref()).await?;
            let month = list.users.first().map(|usage| &usage.month).or(self.month.as_ref());
            ui.result(&list, by_user(&list.users, month.unwrap_or(&this_month)));
        } else {
            let usage = engine.usage(self.month.as_deref()).await?;
            let is_current = self.month.is_none_or(|month| month == this_month);
            ui.result(&usage, standing(&usage, is_current).into_iter().chain(by_command(&usage)));
        }
        Ok(Exit::Success)
    }
}

/// The engine gives today's caps for any month, so they are shown only with the current one.
fn standing(usage: &Usage, is_current: bool) -> Vec<Text> {
    let mut lines = vec![
        field("User", &usage.user),
        field("Month", &format!("{} (UTC)", usage.month)),
        field("Spent", &dollars(usage.total.cost_usd)),
    ];
    if !is_current {
        return lines;
    }
    if usage.reserved_usd > 0.0 {
        lines.push(field("Held", &format!("{} for calls that are running", dollars(usage.reserved_usd))));
    }
    let monthly = usage.budget_usd.map_or("none for the month".into(), |cap| dollars(cap) + " a month");
    let per_job = usage.job_budget_usd.map_or("none for a job".into(), |cap| dollars(cap) + " a job");
    lines.push(field("Cap", &format!("{monthly}, {per_job}")));
    if let Some(cap) = usage.budget_usd {
        let left = cap - usage.total.cost_usd - usage.reserved_usd;
        lines.push(field("Left", &if left > 0.0 { dollars(whole_cents(left)) } else { "nothing".into() }));
        let renewal = first_day(&usage.month).and_then(|first| first.checked_add(1.month()).ok());
        lines.extend(renewal.filter(|_| cap > 0.0).map(|day| field("Renews", &format!("{day}, 00:00 UTC"))));
    }
    lines
}

/// Rounds down, so that a budget that has been touched does not read as whole.
fn whole_cents(amount: f64) -> f64 {
    if amount < 0.1 { amount } else { (amount * 100.0 + 1e-6).floor() / 100.0 }
}

fn by_command(usage: &Usage) -> Vec<Text> {
    if usage.lines.is_empty() {
        return Vec::new();
    }
    let costs: Vec<_> = usage.lines.iter().map(|line| line.spending.cost_usd).collect();
    let mut rows: Vec<_> =
        usage.lines.iter().map(|line| row(&[&line.command, &line.model], &line.spending, &costs)).collect();
    if rows.len() > 1 {
        rows.push(row(&["Total", ""], &usage.total, &costs));
    }
    [vec![Text::default()], table(&[&["Command", "Model"], &FIGURES[..]].concat(), 2, &rows)].concat()
}

fn by_user(users: &[Usage], month: &str) -> Vec<Text> {
    let mut lines = vec![field("Month", &format!("{month} (UTC)"))];
    let costs: Vec<_> = users.iter().map(|usage| usage.total.cost_usd).collect();
    lines.push(field("Spent", &dollars(costs.iter().fold(0.0, |sum, cost| sum + cost))));
    if users.is_empty() {
        return lines;
    }
    let mut dearest_first: Vec<_> = users.iter().collect();
    dearest_first.sort_by(|a, b| b.total.cost_usd.total_cmp(&a.total.cost_usd));
    let rows = dearest_first.into_iter().map(|usage| {
        [row(&[&usage.user], &usage.total, &costs), vec![usage.budget_usd.map_or("none".into(), dollars)]]
            .concat()
    });
    lines.push(Text::default());
    lines.extend(table(&[&["User"], &FIGURES[..], &["Cap"]].concat(), 1, &rows.collect::<Vec<_>>()));
    lines
}

fn row(names: &[&str], spending: &Spending, costs: &[f64]) -> Vec<String> {
    let Spending { jobs, calls, input_tokens, output_tokens, cost_usd } = *spending;
    let counts = [jobs, calls, input_tokens, output_tokens].map(grouped);
    names.iter().map(ToString::to_string).chain(counts).chain([dollars_among(cost_usd, costs)]).collect()
}

fn month(text: &str) -> std::result::Result<String, &'static str> {
    first_day(text).map(|_| text.into()).ok_or("expected a year and a month, such as 2026-03")
}

fn first_day(month: &str) -> Option<Date> {
    format!("{month}-01").parse().ok().filter(|_| month.len() == "YYYY-MM".len())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(spent: f64, reserved_usd: f64, budget_usd: Option<f64>, is_current: bool) -> String {
        let usage = Usage {
            user: "alice".into(),
            month: "2026-12".into(),
            total: Spending { cost_usd: spent, ..Spending::default() },
            reserved_usd,
            budget_usd,
            job_budget_usd: None,
            lines: Vec::new(),
        };
        standing(&usage, is_current)[3..].iter().map(Text::unstyled).collect::<Vec<_>>().join("\n")
    }

    #[test]
    fn what_is_left_is_never_overstated_or_negative() {
        assert_eq!(
            shown(0.0006, 0.0, Some(50.0), true),
            "Cap      $50.00 a month, none for a job\nLeft     $49.99\nRenews   2027-01-01, 00:00 UTC"
        );
        assert!(shown(0.1, 0.2, Some(1.0), true).contains("Left     $0.70"));
        assert!(shown(1.2, 0.0, Some(1.0), true).contains("Left     nothing"));
    }

    #[test]
    fn nothing_renews_without_a_budget_or_in_another_month() {
        assert_eq!(shown(3.0, 0.0, None, true), "Cap      none for the month, none for a job");
        assert!(!shown(0.0, 0.0, Some(0.0), true).contains("Renews"));
        assert_eq!(shown(3.0, 0.0, Some(50.0), false), "");
    }

    #[test]
    fn a_month_has_one_spelling() {
        assert!(month("2026-03").is_ok());
        for text in ["2026-3", "2026-13", "202603", "2026-03-01", "march", "", "+002026-03"] {
            assert!(month(text).is_err(), "{text}");
        }
    }
}
