use clap::Args;
use console::{measure_text_width, truncate_str};
use jiff::Timestamp;
use pantheon_protocol::{Job, JobStatus};

use crate::engine::{Engine, JobQuery};
use crate::ui::Ui;
use crate::ui::text::{ACCENT, BAD, CAUTION, FAINT, GOOD, PLAIN, Text, one_line, padded, quoted};
use crate::{Exit, Result};

/// List your jobs, newest first
#[derive(Args)]
pub struct Jobs {
    /// How many to list
    #[arg(long, short = 'n', default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..=100))]
    limit: u32,
    /// Include the editor's edits
    #[arg(long)]
    all: bool,
    /// Continue an earlier listing
    #[arg(long, value_name = "CURSOR")]
    before: Option<String>,
}

impl Jobs {
    pub async fn run(self, ui: &Ui) -> Result<Exit> {
        let query = JobQuery { kind: (!self.all).then_some("flow"), limit: self.limit, before: self.before };
        let page = Engine::from_environment()?.jobs(&query).await?;
        let now = Timestamp::now();
        let mut lines: Vec<_> = page.jobs.iter().map(|job| row(job, now, ui.width())).collect();
        if lines.is_empty() {
            lines.push(Text::plain("No jobs yet. `gods commands` lists what you can run."));
        }
        if let Some(next) = &page.next {
            let all = if self.all { " --all" } else { "" };
            lines.push(Text::styled(FAINT, format!("More: gods jobs{all} --before {}", quoted(next))));
        }
        ui.result(&page, lines);
        Ok(Exit::Success)
    }
}

fn row(job: &Job, now: Timestamp, width: Option<usize>) -> Text {
    let (style, status) = match job.status {
        JobStatus::Queued => (ACCENT, "queued"),
        JobStatus::Running => (ACCENT, "running"),
        JobStatus::Succeeded => (GOOD, "succeeded"),
        JobStatus::Unchanged => (PLAIN, "unchanged"),
        JobStatus::Failed => (BAD, "failed"),
        JobStatus::Cancelled => (FAINT, "cancelled"),
    };
    let age = job.created_at.parse().map(|created| age(now.duration_since(created).as_secs()));
    let (id, status) = (format!("{}  ", one_line(&job.job_id)), padded(status, 10));
    let age = format!("{:>7}  ", age.unwrap_or_default());
    let command = one_line(&format!("{} {}", job.command, job.args.join(" ")));
    let room = width
        .map_or(usize::MAX, |width| width.saturating_sub(measure_text_width(&format!("{id}{status}{age}"))));
    let command = truncate_str(&command, room.max(12), "…");
    Text::styled(CAUTION, id).and(style, status).and(FAINT, age).and(PLAIN, command)
}

fn age(seconds: i64) -> String {
    match seconds {
        ..60 => "now".into(),
        60..3600 => format!("{}m ago", seconds / 60),
        3600..86_400 => format!("{}h ago", seconds / 3600),
        _ => format!("{}d ago", seconds / 86_400),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ages_are_short_even_when_clocks_disagree() {
        assert_eq!(
            [-5, 59, 60, 3599, 3600, 200_000].map(age),
            ["now", "now", "1m ago", "59m ago", "1h ago", "2d ago"]
        );
    }
}
