//! The sums and proportions of a month's charts. The template draws them.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::civil::Date;
use pantheon_store::spending::{Dollars, LedgerLine};
use serde::Serialize;

/// So many commands have a colour of their own, and the rest share one.
const COLOURS: usize = 5;
const MOST_GRID_STEPS: u64 = 5;

#[derive(Serialize)]
pub struct Bar<'a> {
    pub name: &'a str,
    calls: i64,
    cost: f64,
    /// In percent of the longest.
    length: f64,
}

#[derive(Serialize)]
pub struct Columns {
    /// The amounts at the grid's lines, from the bottom up.
    grid: Vec<f64>,
    days: Vec<Column>,
}

#[derive(Serialize)]
struct Column {
    day: i8,
    cost: f64,
    parts: Vec<Part>,
}

/// Its place is in percent of the chart's height, from the top.
#[derive(Serialize)]
struct Part {
    colour: usize,
    top: f64,
    height: f64,
}

/// The dearest first.
pub fn bars<'a>(lines: &'a [LedgerLine], name: impl Fn(&'a LedgerLine) -> &'a str) -> Vec<Bar<'a>> {
    let mut sums = BTreeMap::<&str, (i64, Dollars)>::new();
    for line in lines {
        let (calls, cost) = sums.entry(name(line)).or_default();
        (*calls, *cost) = (*calls + line.calls, *cost + line.cost);
    }
    let mut sums: Vec<_> = sums.into_iter().collect();
    sums.sort_by_key(|(_, (calls, cost))| Reverse((*cost, *calls)));
    let most = sums.first().map_or(0, |(_, (_, cost))| cost.millionths());
    let bar = |(name, (calls, cost)): (_, (_, Dollars))| Bar {
        name,
        calls,
        cost: cost.as_f64(),
        length: percent(cost.millionths(), most),
    };
    sums.into_iter().map(bar).collect()
}

/// A column for each day of the month, stacked in the order of `commands`.
pub fn columns(lines: &[LedgerLine], first: Date, commands: &[Bar<'_>]) -> Columns {
    let mut days = vec![[0; COLOURS + 1]; first.days_in_month() as usize];
    for line in lines {
        let colour =
            commands.iter().take(COLOURS).position(|bar| bar.name == line.command).unwrap_or(COLOURS);
        // A call that began just after the month's last midnight may still be charged to it.
        let day = line.day.clamp(first, first.last_of_month()).day();
        days[day as usize - 1][colour] += line.cost.millionths();
    }
    let highest = days.iter().map(|day| day.iter().sum::<u64>()).max().unwrap_or(0);
    let step = round_step(highest.div_ceil(MOST_GRID_STEPS));
    let steps = highest.div_ceil(step).max(1);
    let full = step * steps;
    let column = |(day, costs): (i8, [u64; COLOURS + 1])| {
        let (mut sum, mut parts) = (0, Vec::new());
        for (colour, cost) in costs.into_iter().enumerate().filter(|(_, cost)| *cost > 0) {
            sum += cost;
            parts.push(Part { colour, top: percent(full - sum, full), height: percent(cost, full) });
        }
        Column { day, cost: Dollars::from_millionths(sum).as_f64(), parts }
    };
    Columns {
        grid: (0..=steps).map(|line| Dollars::from_millionths(line * step).as_f64()).collect(),
        days: (1..).zip(days).map(column).collect(),
    }
}

/// The least of 1, 2 and 5 cents times a power of ten that is enough.
fn round_step(millionths: u64) -> u64 {
    let mut steps = (4..17).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_u64.pow(power)));
    steps.find(|step| *step >= millionths).unwrap_or(millionths)
}

fn percent(part: u64, whole: u64) -> f64 {
    (part as f64 / whole.max(1) as f64 * 10_000.0).round() / 100.0
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_months_lines_become_bars_and_stacked_columns() {
        let lines =
            [(1, "fix", "1"), (29, "fix", "2"), (29, "build", "4")].map(|(day, command, cost)| LedgerLine {
                day: date(2024, 2, day),
                user: "ann".to_owned(),
                command: command.to_owned(),
                calls: 1,
                input_tokens: 0,
                output_tokens: 0,
                cost: cost.parse().unwrap(),
            });
        let commands = bars(&lines, |line| &line.command);
        assert_eq!(
            json!(commands),
            json!([
                {"name": "build", "calls": 1, "cost": 4.0, "length": 100.0},
                {"name": "fix", "calls": 2, "cost": 3.0, "length": 75.0},
            ])
        );
        let chart = columns(&lines, date(2024, 2, 1), &commands);
        assert_eq!((chart.grid, chart.days.len()), (vec![0.0, 2.0, 4.0, 6.0], 29));
        assert_eq!(
            json!(chart.days[28]),
            json!({"day": 29, "cost": 6.0, "parts": [
                {"colour": 0, "top": 33.33, "height": 66.67},
                {"colour": 1, "top": 0.0, "height": 33.33},
            ]})
        );
    }
}
