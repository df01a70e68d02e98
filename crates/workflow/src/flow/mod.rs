//! A flow: an agent changes a tree, and the change becomes one commit.

mod attempts;
mod deliver;
mod gate;
pub(crate) mod hooks;
mod leaks;
mod produce;
mod pull_request;
mod push;
mod record;
pub(crate) mod rules;
mod sandbox_log;
mod site;
mod submit;
mod terms;
mod verifier;
mod workspace;

use pantheon_protocol::{Failure, FlowRequest, JobOutcome, TASK_COMMAND, Verification};
use pantheon_remote::Mirror;
use pantheon_store::Ending;

use self::deliver::Delivery;
pub(crate) use self::gate::{Objections, WEAKENED, pass_gate};
pub(crate) use self::leaks::LeakGuard;
pub(crate) use self::produce::{Product, produce};
pub(crate) use self::pull_request::open as open_pull_request;
pub(crate) use self::push::{Push, pending_push, push, uncertain};
pub use self::record::Committer;
pub(crate) use self::record::{keep_after, record, restore, signature, with_work_kept};
pub use self::submit::check_author;
pub(crate) use self::submit::{job_of, plain_path};
pub(crate) use self::terms::{Merge, Terms};
pub(crate) use self::verifier::{Judgement, verify_merged};
pub(crate) use self::workspace::{Head, Workspace};
use crate::build::allow_task;
use crate::objects::{Objects, object_id};
use crate::run::{Deadline, Run};
use crate::{interrupted, some_of};

/// Does a flow, or what is left of it: `recorded` is what earlier attempts, or the job that it continues with an
/// `allowance`, got as far as.
pub(crate) async fn perform(
    run: &Run,
    request: &FlowRequest,
    recorded: JobOutcome,
    allowance: Option<&str>,
) -> Result<Ending, Failure> {
    let mirror = match &request.repo_url {
        Some(url) => Some(run.engine.remote(&run.owner, url).await?),
        None => None,
    };
    let (outcome, objects) = match run.store().job_pack(run.job_id()).await? {
        Some(_) if recorded.partial || recorded.verification == Some(Verification::Failed) => {
            return Err(with_work_kept(run, &recorded, interrupted()));
        }
        Some(stored) => {
            if run.lease.attempt > 1 {
                run.note("The job was interrupted. Its commit was already made, so it goes on from there.")
                    .await?;
            }
            let objects = match &mirror {
                Some(mirror) => {
                    Some(run.waiting_for_remote(restore(&run.engine, mirror, &recorded, stored)).await?)
                }
                None => None,
            };
            (recorded, objects)
        }
        None => {
            if run.lease.attempt > 1 {
                run.note("The job was interrupted, so it begins again.").await?;
            }
            let (outcome, objects) = make_commit(run, request, mirror.as_deref()).await?;
            (outcome, Some(objects))
        }
    };

    // From here on the job cannot be cancelled: a push that was dropped may still arrive.
    match (&outcome.commit, mirror, objects) {
        (None, ..) => Ok(Ending::Unchanged { message: "The agent changed nothing.".to_owned(), outcome }),
        (Some(_), Some(mirror), Some(objects)) if !request.dry_run => match allowance {
            Some(reason) if request.command == TASK_COMMAND => {
                allow_task(run, &mirror, &objects, outcome, reason).await
            }
            _ => Delivery { run, request, mirror: &mirror, objects, outcome, allowance }.deliver().await,
        },
        (Some(commit), _, objects) => {
            let secrets = match &objects {
                Some(objects) => Objections::to(run, objects, object_id(commit)?).await?.warn(run).await?,
                None => Vec::new(),
            };
            // A proposal is meant for no branch, and never becomes a commit of the user's.
            if let Some(objects) = objects.as_ref().filter(|_| outcome.branch.is_some()) {
                let vetoed = |failure| with_work_kept(run, &outcome, failure);
                hooks::before_commit(run, objects, request, &outcome).await.map_err(vetoed)?;
                hooks::after_commit(run, objects, request, &outcome).await?;
            }
            let why = if request.dry_run { "this is a dry run" } else { "the work is local" };
            Ok(Ending::Succeeded {
                message: format!("Made commit {}. Not pushed: {why}.", short(commit)),
                outcome: JobOutcome { secrets, ..outcome },
            })
        }
    }
}

async fn make_commit(
    run: &Run,
    request: &FlowRequest,
    mirror: Option<&Mirror>,
) -> Result<(JobOutcome, Objects), Failure> {
    // The user may have been paused while the job was queued.
    run.store().check_pause(&run.owner, run.engine.parts.settings.job_limits).await?;
    let work = async {
        let prepare = run.waiting_for_remote(Box::pin(Workspace::prepare(run, request, mirror)));
        let workspace = Deadline::of_flow(run).limit(prepare).await?;
        run.regain_worker().await;
        Ok((produce(run, request, &workspace, Terms::default()).await?, workspace.objects))
    };
    let (Product { commit, outcome, failure, .. }, objects) = run.cancellable(work).await?;
    match (commit, failure) {
        (Some(commit), None) => Ok((record(run, &objects, commit, outcome).await?, objects)),
        (Some(commit), Some(failure)) => {
            let secrets = Objections::to(run, &objects, commit).await?.warn(run).await?;
            let kept = record(run, &objects, commit, JobOutcome { secrets, ..outcome }).await?;
            Err(with_work_kept(run, &kept, failure))
        }
        (None, None) => Ok((outcome, objects)),
        (None, Some(failure)) => Err(failure),
    }
}

/// Where a job's commit goes when no other branch is named, or will take it.
pub(crate) fn job_branch(run: &Run) -> String {
    branch_of_job(run.job_id())
}

fn branch_of_job(id: &str) -> String {
    format!("pantheon/{id}")
}

pub(crate) fn short(commit: &str) -> &str {
    commit.get(..7).unwrap_or(commit)
}
