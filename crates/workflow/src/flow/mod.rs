//! A flow: an agent changes a tree, and the change becomes one commit.

mod deliver;
mod produce;
mod rules;
mod submit;
mod workspace;

use git2::{Oid, Repository};
use pantheon_protocol::{Failure, FlowRequest, JobOutcome, Verification};
use pantheon_remote::Mirror;
use pantheon_snapshot::{commit, pack};
use pantheon_store::Ending;

use self::deliver::Delivery;
use self::workspace::{Head, Workspace};
use crate::objects::{Objects, object_id};
use crate::run::Run;

/// Does a flow, or what is left of it: `recorded` is what earlier attempts got as far as.
pub(crate) async fn perform(
    run: &Run,
    request: &FlowRequest,
    recorded: JobOutcome,
) -> Result<Ending, Failure> {
    let mirror = request.repo_url.as_deref().map(|url| run.engine.parts.remotes.open(url)).transpose()?;
    let outcome = match run.store().job_pack(run.job_id()).await? {
        Some(stored) => {
            run.note("The engine restarted. The commit was already made, so the job goes on from there.")
                .await?;
            if let Some(mirror) = &mirror {
                restore(mirror, request.branch.as_deref(), &recorded, stored).await?;
            }
            recorded
        }
        None => {
            if run.lease.attempt > 1 {
                run.note("The engine restarted, so the job begins again.").await?;
            }
            make_commit(run, request, mirror.as_deref()).await?
        }
    };

    // From here on the job cannot be cancelled: a push that was dropped may still arrive.
    match (&outcome.commit, mirror) {
        (None, _) => Ok(Ending::Unchanged { message: "The agent changed nothing.".to_owned(), outcome }),
        (Some(_), Some(mirror)) if !request.dry_run => {
            let creates_branch = request.new_branch.is_some();
            Delivery { run, mirror: &mirror, creates_branch, outcome }.deliver().await
        }
        (Some(commit), _) => {
            let why = if request.dry_run { "this is a dry run" } else { "the work is local" };
            Ok(Ending::Succeeded {
                message: format!("Made commit {}. Not pushed: {why}.", short(commit)),
                outcome,
            })
        }
    }
}

async fn make_commit(
    run: &Run,
    request: &FlowRequest,
    mirror: Option<&Mirror>,
) -> Result<JobOutcome, Failure> {
    let work = async {
        let workspace = Workspace::prepare(run, request, mirror).await?;
        Ok((produce::produce(run, request, &workspace).await?, workspace))
    };
    let limit = run.engine.parts.settings.flow_timeout;
    let (product, workspace) = run.stoppable(limit, "PANTHEON_FLOW_TIMEOUT_SECS", work).await?;
    let outcome = JobOutcome {
        branch: workspace.branch,
        strategy: Some(product.strategy),
        summary: product.summary,
        verification: Some(Verification::Unverified),
        verification_reason: Some("The engine has no sandbox, so nothing was built or tested.".to_owned()),
        ..JobOutcome::default()
    };
    match product.commit {
        Some(commit) => record(run, &workspace.objects, commit, outcome).await,
        None => Ok(outcome),
    }
}

/// Describes a commit in the outcome, and stores both with the job.
async fn record(run: &Run, objects: &Objects, id: Oid, outcome: JobOutcome) -> Result<JobOutcome, Failure> {
    let describe = move |repository: &Repository| {
        let made = repository.find_commit(id)?;
        let outcome = JobOutcome {
            commit: Some(id.to_string()),
            base: made.parent_ids().next().map(|parent| parent.to_string()),
            subject: made.summary_bytes().map(|subject| String::from_utf8_lossy(subject).into_owned()),
            files: commit::diffstat(repository, id)?,
            ..outcome
        };
        Ok((outcome, pack::of_commit(repository, id)?))
    };
    let (outcome, pack) = objects.with(describe).await?;
    run.store().record_commit(&run.lease, &outcome, pack).await?;
    Ok(outcome)
}

/// Puts a recorded commit back into the mirror, which is only a cache. `branch` is where the job started from.
pub(crate) async fn restore(
    mirror: &Mirror,
    branch: Option<&str>,
    outcome: &JobOutcome,
    stored: Vec<u8>,
) -> Result<(), Failure> {
    let objects = Objects::at(mirror.repository()?);
    let is_absent = async |hex: &Option<String>| {
        let id = hex.as_deref().map(object_id).transpose()?;
        objects.with(move |repository| Ok(id.is_some_and(|id| repository.find_commit(id).is_err()))).await
    };
    if is_absent(&outcome.base).await? {
        Head::fetch(mirror, branch).await?;
    }
    if is_absent(&outcome.commit).await? {
        objects.with(move |repository| Ok(pack::import(repository, &stored)?)).await?;
    }
    Ok(())
}

fn short(commit: &str) -> &str {
    commit.get(..7).unwrap_or(commit)
}
