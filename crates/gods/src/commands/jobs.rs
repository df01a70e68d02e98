use anstyle::Style;
use clap::Args;
use console::{measure_text_width, truncate_str};
use jiff::Timestamp;
use pantheon_protocol::{Job, JobStatus};

use crate::engine::{Engine, JobQuery};
use crate::flow::report;
use crate::ui::Ui;
use crate::ui::figures::age;
use crate::ui::text::{ACCENT, BAD, CAUTION, FAINT, GOOD, PLAIN, Text, one_line, padded, quoted};
use crate::{Exit, Result};

/// List your jobs, newest first
#[derive(Args)]
pub struct Jobs {
    /// How many to list
    #[arg(long, short = 'n', default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..=100))]
    limit: u32,
    /// Include runs and the editor's edits
    #[arg(long)]
    all: bool,
    /// Only those of `gods run` and `gods watch`
    #[arg(long, conflicts_with_all = ["all", "kept"])]
    runs: bool,
    /// Only work that is on no remote, and that the engine still keeps
    #[arg(long, conflicts_with = "all")]
    kept: bool,
    /// Continue an earlier listing
    #[arg(long, value_name = "CURSOR")]
    before: Option<String>,
}

impl Jobs {
    pub async fn run(self, ui: &Ui) -> Result<Exit> {
        let engine = Engine::from_environment()?;
        if self.kept {
            engine.require_current().await?;
        }
        let kind = (!self.all).then_some(if self.runs { "run" } else { "flow" });
        let page =
            engine.jobs(&JobQuery { kind, limit: self.limit, before: self.before, kept: self.kept }).await?;
        let now = Timestamp::now();
        let columns = |job| if self.kept { keeping(job) } else { standing(job, now) };
        let mut lines: Vec<_> = page.jobs.iter().map(|job| row(job, columns(job), ui.width())).collect();
        lines.extend(match (self.kept, lines.is_empty()) {
            (false, true) if self.runs => Some(Text::plain("No runs yet. `gods run` starts one.")),
            (false, true) if self.all => {
                Some(Text::plain("No jobs yet. `gods commands` lists what you can run."))
            }
            (false, true) => {
                Some(Text::plain("No flows yet. `gods commands` lists them, and --all adds runs and edits."))
            }
            (false, false) => None,
            (true, true) => Some(Text::plain("The engine keeps no unpushed work of yours.")),
            (true, false) => {
                Some(Text::styled(FAINT, "`gods show JOB` shows one, and `gods apply JOB` takes it."))
            }
        });
        if let Some(next) = &page.next {
            let filter = if self.kept {
                " --kept"
            } else if self.runs {
                " --runs"
            } else if self.all {
                " --all"
            } else {
                ""
            };
            lines.push(Text::styled(FAINT, format!("More: gods jobs{filter} --before {}", quoted(next))));
        }
        ui.result(&page, lines);
        Ok(Exit::Success)
    }
}

/// What a row says between the job's id and its command.
struct Columns {
    style: Style,
    state: &'static str,
    time: String,
}

fn row(job: &Job, Columns { style, state, time }: Columns, width: Option<usize>) -> Text {
    let (id, state, time) = (format!("{}  ", one_line(&job.job_id)), padded(state, 11), format!("{time}  "));
    let room = width
        .map_or(usize::MAX, |width| width.saturating_sub(measure_text_width(&format!("{id}{state}{time}"))));
    let command = report::command_line(job);
    let command = truncate_str(&command, room.max(12), "…");
    Text::styled(CAUTION, id).and(style, state).and(FAINT, time).and(PLAIN, command)
}

fn keeping(job: &Job) -> Columns {
    let (style, state) = match job.status {
        _ if job.outcome.partial => (CAUTION, "unfinished"),
        JobStatus::Succeeded if job.repo_url.is_none() => (PLAIN, "local"),
        JobStatus::Succeeded => (PLAIN, "dry run"),
        _ if report::push_in_doubt(job).is_some() => (CAUTION, "in doubt"),
        _ => (BAD, "not pushed"),
    };
    let time = job.kept_until.as_deref().map(|until| format!("until {}", report::local_time(until)));
    Columns { style, state, time: time.unwrap_or_default() }
}

fn standing(job: &Job, now: Timestamp) -> Columns {
    let (style, state) = match job.status {
        _ if job.outcome.partial => (CAUTION, "unfinished"),
        JobStatus::Queued => (ACCENT, "queued"),
        JobStatus::Running => (ACCENT, "running"),
        JobStatus::Succeeded => (GOOD, "succeeded"),
        JobStatus::Unchanged => (PLAIN, "unchanged"),
        JobStatus::Failed => (BAD, "failed"),
        JobStatus::Cancelled => (FAINT, "cancelled"),
    };
    let age = job.created_at.parse().map(|created| age(now.duration_since(created).as_secs()));
    Columns { style, state, time: format!("{:>7}", age.unwrap_or_default()) }
}
