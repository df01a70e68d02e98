//! One push, and what really became of it.

use std::fmt::Display;
use std::time::Duration;

use git2::{Oid, Repository};
use pantheon_protocol::{ErrorCode, Failure, TASK_COMMAND, Verification};
use pantheon_remote::{BranchName, Mirror, PushError};
use pantheon_snapshot::commit;
use pantheon_store::StoredJob;

use super::branch_of_job;
use crate::objects::Objects;
use crate::run::Run;

/// After each try that finds the branch locked by another push, in milliseconds.
const PAUSES: [u64; 6] = [100, 200, 500, 1000, 2000, 4000];

pub(crate) enum Push {
    Arrived,
    /// The branch is not where the commit expects it. This is where it is.
    Moved(Option<Oid>),
    /// The server's words.
    Refused(String),
}

/// Moves the branch from `expected`, or creates it.
pub(crate) async fn push(
    run: &Run,
    mirror: &Mirror,
    objects: &Objects,
    commit: Oid,
    branch: &BranchName,
    expected: Option<Oid>,
) -> Result<Push, Failure> {
    let mut pauses = PAUSES.into_iter().map(Duration::from_millis);
    loop {
        let once = Box::pin(push_once(mirror, objects, commit, branch, expected));
        let pushed = run.waiting_for_remote(once).await;
        if pushed.as_ref().is_err_and(|failure| failure.push_in_doubt.is_some()) {
            // The doubt must outlast this failure, which another may replace.
            run.set_unrecorded_push(Some(branch.to_string()));
        }
        let words = match pushed? {
            Push::Refused(words) if is_locked(&words) => words,
            push => {
                run.set_unrecorded_push(matches!(push, Push::Arrived).then(|| branch.to_string()));
                return Ok(push);
            }
        };
        match pauses.next() {
            Some(pause) => tokio::time::sleep(pause).await,
            None if run.lease.attempt == 1 => return Ok(Push::Refused(words)),
            // The lock may be that of an earlier attempt's push, so the commit must go to no other branch.
            None => {
                let detail = format!(
                    "{branch} stays locked, and an earlier push of this commit may still arrive: {words}"
                );
                return Err(Failure::new(ErrorCode::PushRefused, detail).hint("Fetch to see whether it has."));
            }
        }
    }
}

/// git also says that it cannot lock `a/b` where there is a branch `a`, and that does not pass.
fn is_locked(words: &str) -> bool {
    ["cannot lock ref", "failed to lock", "failed to update ref"].iter().any(|sign| words.contains(sign))
        && !words.contains("cannot create")
}

async fn push_once(
    mirror: &Mirror,
    objects: &Objects,
    commit: Oid,
    branch: &BranchName,
    expected: Option<Oid>,
) -> Result<Push, Failure> {
    let Err(error) = mirror.push(objects.folder(), commit, branch, expected).await else {
        return Ok(Push::Arrived);
    };

    // Servers word a lost race in many ways, and a push can arrive though its answer does not. So look.
    let look = async { mirror.fetch(&mirror.branches().await?, branch).await };
    let tip = match (look.await, &error) {
        (Ok(tip), _) => tip,
        // A refusal proves nothing either: an earlier attempt's push may be what has moved the branch.
        (Err(failure), PushError::Refused(_)) => return Err(uncertain(failure, branch)),
        (Err(_), PushError::Failed(failure) | PushError::Unanswered(failure)) => {
            return Err(uncertain(failure.clone(), branch));
        }
    };
    let contains = move |repository: &Repository| {
        Ok(tip.map(|tip| commit::is_in_history(repository, commit, tip)).transpose()? == Some(true))
    };
    if objects.with(contains).await.map_err(|failure| uncertain(failure, branch))? {
        return Ok(Push::Arrived);
    }
    match error {
        _ if tip != expected => Ok(Push::Moved(tip)),
        PushError::Refused(words) => Ok(Push::Refused(words)),
        PushError::Failed(failure) => Err(failure),
        // A server that is only slow may yet take it.
        PushError::Unanswered(failure) => Err(uncertain(failure, branch)),
    }
}

/// The branch that a job's recorded commit is on its way to, if any.
pub(crate) fn pending_push(stored: &StoredJob) -> Option<String> {
    let (request, outcome) = (stored.request.as_ref()?, &stored.job.outcome);
    let is_task = request.command == TASK_COMMAND;
    let pushes = request.repo_url.is_some() && !request.dry_run && !(is_task && stored.allowance.is_some());
    let is_fit =
        outcome.commit.is_some() && !outcome.partial && outcome.verification != Some(Verification::Failed);
    if !pushes || !is_fit || outcome.pushed {
        None
    } else if outcome.diverted_reason.is_some() && !is_task {
        Some(branch_of_job(&stored.job.job_id))
    } else {
        outcome.branch.clone()
    }
}

pub(crate) fn uncertain(failure: Failure, branch: &impl Display) -> Failure {
    if failure.push_in_doubt.is_some() {
        return failure;
    }
    let detail = format!("{} The engine cannot tell whether the push to {branch} arrived.", failure.detail);
    Failure { detail, push_in_doubt: Some(branch.to_string()), ..failure }
}
