use clap::Args;
use pantheon_protocol::{CliEvent, CommandKind, ErrorCode, Failure, FlowReport, Job};

use super::job_name::JobName;
use crate::engine::Engine;
use crate::flow::landing::{Destination, land};
use crate::flow::report;
use crate::git::{Remote, Repository, is_branch_name, unusable};
use crate::ui::Ui;
use crate::{Exit, Result};

/// Bring a job's commit into this repository
///
/// Use it after --detach, a dry run or a refused push. It waits for a job that is still running,
/// fast-forwards only where none of your work is at risk, and never pushes.
#[derive(Args)]
pub struct Apply {
    /// A job id, its first digits, or `latest`
    job: JobName,
}

impl Apply {
    pub async fn run(self, ui: &Ui) -> Result<Exit> {
        let engine = Engine::from_environment()?;
        let repository = Repository::discover()?;
        let mut job = self.job.find(&engine).await?;
        if job.kind != CommandKind::Flow {
            return Err(Failure::new(
                ErrorCode::NotFound,
                format!("Job {} is not a flow, so it has no commit.", job.job_id),
            ));
        }
        ui.progress(&CliEvent::Started { job_id: job.job_id.clone() });
        if !job.status.is_final() {
            job = engine.follow(&job.job_id, |event| ui.progress(event)).await?;
            report::end_progress(ui, &job);
        }
        let not_pushed_reason = report::why_not_pushed(&job);
        if job.outcome.commit.is_none() {
            return Ok(report::conclude(ui, FlowReport { job, not_pushed_reason, local: None }));
        }

        let remote = job.repo_url.as_ref().and_then(|url| repository.remote_with_url(url));
        if remote.is_none() && !started_here(&repository, &job) {
            return Err(unusable(format!("Job {} was not run on this repository.", job.job_id))
                .hint("Run `gods apply` in the repository where the job was started."));
        }
        let destination = destination(&repository, &job, remote.as_ref());
        let landed = land(ui, &engine, &repository, &job, remote, &destination).await?;
        let arrived = landed.as_ref().is_some_and(|landed| landed.arrived);
        // The job may have failed at its push. What counts here is whether the commit arrived.
        report::show(ui, FlowReport { job, not_pushed_reason, local: landed.map(|landed| landed.update) });
        Ok(if arrived { Exit::Success } else { Exit::Failed })
    }
}

fn started_here(repository: &Repository, job: &Job) -> bool {
    match &job.outcome.base {
        Some(base) => base.parse().is_ok_and(|base| repository.has(base)),
        None => job.repo_url.is_none(),
    }
}

/// The job names a branch as the remote does. The user may call it something else.
fn destination(repository: &Repository, job: &Job, remote: Option<&Remote>) -> Destination {
    let as_requested = job.outcome.diverted_reason.is_none();
    let Some(branch) = job.outcome.branch.as_ref().filter(|branch| as_requested && is_branch_name(branch))
    else {
        return Destination::Head;
    };
    let upstream = repository.head().branch.and_then(|current| repository.upstream(&current).ok());
    if upstream.is_some_and(|upstream| Some(&upstream.remote) == remote && upstream.branch == *branch) {
        return Destination::Head;
    }
    Destination::Branch(branch.clone())
}
