//! A build: each task of a plan is a flow with a job of its own, and their commits are put in one line.
//!
//! The build's row holds only where it started. How far it has got is read from its tasks' jobs, so an attempt
//! that follows a crash has nothing of its own to trust.

mod allowed;
mod board;
mod branches;
mod brief;
mod conclude;
mod landing;
mod lessons;
mod line;
mod schedule;
mod start;
mod submit;
mod task;

use std::sync::Arc;
use std::time::Instant;

use git2::Oid;
use pantheon_protocol::{BuildRequest, Failure, JobOutcome, TASK_COMMAND};
use pantheon_remote::Mirror;
use pantheon_store::{Ending, Lease};
use tokio_util::sync::CancellationToken;

pub(crate) use self::allowed::allow_task;
use self::line::Line;
use crate::flow::{pending_push, uncertain};
use crate::objects::Objects;
use crate::plugins::Chosen;
use crate::run::Run;
use crate::{Engine, interrupted};

/// A build lasts long, so it outlives more restarts than any one of its tasks does.
const MOST_ATTEMPTS: i64 = 10;

/// What the tasks of one build share.
struct Build {
    engine: Engine,
    lease: Lease,
    owner: String,
    request: BuildRequest,
    mirror: Option<Arc<Mirror>>,
    objects: Objects,
    /// The commit that it started from.
    base: Option<Oid>,
    base_branch: Option<String>,
    line: Line,
    /// Those of the base, for the hooks of tasks.
    plugins: Chosen,
    cancelled: CancellationToken,
    /// When this attempt began, and its end if that leaves the build unfinished.
    began: Instant,
    left: CancellationToken,
}

/// Does a build, or what is left of it: `recorded` is what earlier attempts have noted.
pub(crate) async fn perform(
    run: &Run,
    request: BuildRequest,
    recorded: JobOutcome,
) -> Result<Ending, Failure> {
    let work = async {
        run.check_attempts(MOST_ATTEMPTS)?;
        if run.lease.attempt > 1 {
            run.note("The build was interrupted. It goes on with the tasks that are not done.").await?;
        }
        let (build, mut board) = start::start(run, request, recorded).await?;
        let build = Arc::new(build);
        let obstacle = schedule::run_tasks(run, &build, &mut board).await?;
        conclude::conclude(run, &build, board, obstacle).await
    };
    let ending = work.await;
    if let Err(failure) = &ending {
        run.leave_if_it_will_pass(failure).await;
        // Tasks may have pushed, so the build does not end before its record can say so.
        if let Err(error) = end_tasks(run).await {
            run.record_at_last(error, || end_tasks(run)).await?;
        }
        conclude::list_what_is_known(run).await?;
    }
    ending
}

async fn end_tasks(run: &Run) -> Result<(), pantheon_store::Error> {
    let seized = run.store().seize_tasks(&run.lease).await?;
    for (_, stored) in run.store().tasks(run.job_id()).await? {
        let Some(lease) = seized.iter().find(|lease| lease.job_id == stored.job.job_id) else { continue };
        let ending = match (pending_push(&stored), stored.job.outcome) {
            (Some(branch), _) => Ending::Failed(uncertain(interrupted(), &branch)),
            (None, outcome) if outcome.pushed => {
                Ending::Succeeded { message: landing::where_it_landed(&outcome), outcome }
            }
            (None, _) => Ending::Failed(interrupted()),
        };
        run.store().finish(lease, &ending).await?;
    }
    Ok(())
}

impl Build {
    /// The remote, unless nothing is to be pushed to it.
    fn push_target(&self) -> Option<&Mirror> {
        self.mirror.as_deref().filter(|_| !self.request.dry_run)
    }
}
