//! Everyone's jobs, and each one's log and diff.

use axum::Extension;
use axum::extract::{Path, Query, State};
use futures_util::stream;
use pantheon_audit::Event;
use pantheon_protocol::{BUILD_COMMAND, ErrorCode, Failure, JobEvent};
use pantheon_store::{JobFilter, OverseenJob, Token};
use pantheon_workflow::RUN_COMMAND;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Site;
use super::export::{BATCH, download};
use super::page::{PageResult, ROWS, cut_to_page, show};

/// As many as the store reads at once.
const LOG_ENTRIES: i64 = 500;

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Filter {
    user: String,
    command: String,
    status: String,
    before: String,
}

#[derive(Deserialize)]
pub struct LogPlace {
    /// By default, the log's end is shown.
    after: Option<u32>,
}

impl Filter {
    fn for_store(&self) -> JobFilter<'_> {
        let Self { user, command, status, before } = self;
        JobFilter { owner: user, command: command.trim(), status, before, ..JobFilter::default() }
    }
}

pub async fn list(
    State(site): State<Site>,
    Extension(admin): Extension<Token>,
    Query(filter): Query<Filter>,
) -> PageResult {
    let mut jobs = site.store().everyones_jobs(filter.for_store(), ROWS + 1).await?;
    let has_more = cut_to_page(&mut jobs);
    let ((running, queued), users) = (site.store().running_and_queued().await?, site.store().users().await?);
    let catalog = site.engine.catalog();
    let mut commands: Vec<_> = catalog.names().chain([BUILD_COMMAND, RUN_COMMAND]).collect();
    commands.sort_unstable();
    let values = json!({
        "jobs": jobs, "has_more": has_more, "running": running, "queued": queued,
        "filter": filter, "users": users, "commands": commands,
    });
    show("jobs.html", &admin, &values)
}

pub async fn export(State(site): State<Site>, Query(filter): Query<Filter>) -> PageResult {
    let columns = [
        "job",
        "started",
        "finished",
        "user",
        "command",
        "arguments",
        "repository",
        "status",
        "message",
        "cost_usd",
        "prompt_version",
        "verdict",
        "commit",
    ];
    let batches = stream::try_unfold((site, filter), |(site, filter)| async move {
        let jobs = site.store().everyones_jobs(filter.for_store(), BATCH).await?;
        let rest = jobs.last().map(|last| (site, Filter { before: last.job.job_id.clone(), ..filter }));
        Ok::<_, Failure>(rest.map(|rest| (jobs.iter().map(row).collect(), rest)))
    });
    Ok(download("jobs", &columns, batches))
}

fn row(OverseenJob { job, owner, prompt_version, verdict, .. }: &OverseenJob) -> Value {
    json!([
        job.job_id,
        job.created_at,
        job.finished_at,
        owner,
        job.command,
        job.args.join(" "),
        job.repo_url,
        job.status,
        job.message,
        job.cost_usd,
        prompt_version,
        verdict,
        job.outcome.commit,
    ])
}

pub async fn log(
    State(site): State<Site>,
    Extension(admin): Extension<Token>,
    Path(id): Path<String>,
    Query(LogPlace { after }): Query<LogPlace>,
) -> PageResult {
    let job = find(&site, &id).await?;
    let after = after.map_or((job.event_count - LOG_ENTRIES).max(0), i64::from);
    let events: Vec<JobEvent> =
        site.store().events(&id, after).await?.into_iter().map(|(_, event)| event).collect();
    let earlier = (after > 0).then_some((after - LOG_ENTRIES).max(0));
    let later = Some(after + LOG_ENTRIES).filter(|next| *next < job.event_count);
    let tasks = tasks(&site, &job).await?;
    show(
        "log.html",
        &admin,
        &json!({"job": job, "events": events, "earlier": earlier, "later": later, "tasks": tasks}),
    )
}

pub async fn diff(
    State(site): State<Site>,
    Extension(admin): Extension<Token>,
    Path(id): Path<String>,
) -> PageResult {
    let job = find(&site, &id).await?;
    let (mut diff, mut failure) = (None, None);
    if job.job.outcome.commit.is_some() && job.job.command != BUILD_COMMAND {
        match site.engine.job_diff(&job).await {
            Ok(read) => diff = Some(read),
            Err(why) => failure = Some(why),
        }
    }
    if diff.is_some() {
        site.store().audit(Some(&admin.owner), &Event::DiffViewed { job: &id, owner: &job.owner }).await?;
    }
    let tasks = tasks(&site, &job).await?;
    show("diff.html", &admin, &json!({"job": job, "diff": diff, "failure": failure, "tasks": tasks}))
}

async fn find(site: &Site, id: &str) -> Result<OverseenJob, Failure> {
    site.store().anyones_job(id).await?.ok_or_else(|| {
        Failure::new(ErrorCode::NotFound, "There is no job with that id.")
            .hint("Old jobs are collected. The audit trail keeps their entries.")
    })
}

/// A build's, in the order in which they began.
async fn tasks(site: &Site, build: &OverseenJob) -> Result<Vec<OverseenJob>, Failure> {
    if build.job.command != BUILD_COMMAND {
        return Ok(Vec::new());
    }
    let filter = JobFilter { build: &build.job.job_id, ..JobFilter::default() };
    Ok(site.store().everyones_jobs(filter, BATCH).await?.into_iter().rev().collect())
}
