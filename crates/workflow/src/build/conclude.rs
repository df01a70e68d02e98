//! Sums a build up.

use git2::{Oid, Repository};
use pantheon_protocol::{
    ErrorCode, Failure, FlowRequest, JobEvent, JobOutcome, TaskReport, TaskState, Verification,
};
use pantheon_snapshot::{commit, pack};
use pantheon_store::Ending;

use super::board::Board;
use super::task::report_of;
use super::{Build, TASK_COMMAND};
use crate::flow::open_pull_request;
use crate::objects::object_id;
use crate::run::Run;
use crate::some_of;

/// `obstacle` is what kept tasks from starting.
pub(super) async fn conclude(
    run: &Run,
    build: &Build,
    mut board: Board,
    obstacle: Option<Failure>,
) -> Result<Ending, Failure> {
    let is_cancelled = build.cancelled.is_cancelled();
    board.stop(if is_cancelled { "The build was cancelled." } else { "The build stopped before its turn." });
    let unproposed =
        if is_cancelled { None } else { open_missing_pull_requests(run, build, &mut board).await? };
    let obstacle = obstacle.or(unproposed.clone());
    let tasks = board.take_changes();
    if !tasks.is_empty() {
        run.log(JobEvent::Tasks { tasks }).await?;
    }
    let mut outcome = record(run, build, &board).await?;
    let message = tally(&board);
    if board.tasks.iter().any(|task| !task.state.is_complete()) {
        let again = "`gods build PLAN --resume` runs the tasks that are not done.";
        return Err(match obstacle {
            _ if is_cancelled => {
                Failure::new(ErrorCode::Cancelled, format!("The build was cancelled. {message}")).hint(again)
            }
            Some(Failure { detail, hint, .. }) => {
                let hint = hint.into_iter().chain([again.to_owned()]).collect::<Vec<_>>().join(" ");
                Failure::new(ErrorCode::TasksFailed, format!("{message} {detail}")).hint(hint)
            }
            None => Failure::new(ErrorCode::TasksFailed, message).hint(again),
        });
    }
    if let Some(failure) = unproposed {
        return Err(Failure { detail: format!("{message} {}", failure.detail), ..failure });
    }
    if let Some(mirror) = build
        .push_target()
        .filter(|_| build.request.pull_request && outcome.pushed && !build.request.branch_per_task)
    {
        let args = vec![build.request.name.clone()];
        let request = FlowRequest { command: TASK_COMMAND.to_owned(), args, ..FlowRequest::default() };
        let titles = board
            .tasks
            .iter()
            .filter(|task| task.state == TaskState::Done)
            .map(|task| format!("- {}\n", task.title));
        let described = JobOutcome { summary: Some(titles.collect()), ..outcome.clone() };
        outcome.pull_request = Some(open_pull_request(run, &request, mirror, &described).await?);
    }
    let has_worked = landed(&board.tasks).next().is_some() || outcome.pull_request.is_some();
    Ok(if has_worked {
        Ending::Succeeded { message, outcome }
    } else {
        Ending::Unchanged { message, outcome }
    })
}

/// With a pull request for each task: tries again for those that are done and have none. Returns the first failure.
async fn open_missing_pull_requests(
    run: &Run,
    build: &Build,
    board: &mut Board,
) -> Result<Option<Failure>, Failure> {
    let is_wanted = build.request.pull_request && build.request.branch_per_task;
    let Some(mirror) = build.push_target().filter(|_| is_wanted) else { return Ok(None) };
    for place in 0..board.tasks.len() {
        let task = board.tasks[place].clone();
        let Some(id) = task.job_id.as_ref().filter(|_| task.branch.is_some() && task.pull_request.is_none())
        else {
            continue;
        };
        let outcome = run.engine.job(&run.owner, id).await?.outcome;
        let request = FlowRequest {
            command: TASK_COMMAND.to_owned(),
            args: vec![task.id.clone()],
            ..FlowRequest::default()
        };
        match open_pull_request(run, &request, mirror, &outcome).await {
            Ok(opened) => board.set(place, TaskReport { pull_request: Some(opened), ..task }),
            Err(failure) => return Ok(Some(failure)),
        }
    }
    Ok(None)
}

/// For a build that fails by no fault of a task, so that one which resumes it still knows what is done.
pub(super) async fn list_what_is_known(run: &Run) -> Result<(), Failure> {
    let mut outcome = run.engine.job(&run.owner, run.job_id()).await?.outcome;
    for (id, stored) in run.store().tasks(run.job_id()).await? {
        let Some(task) = outcome.tasks.iter_mut().find(|task| task.id == id) else { continue };
        if !task.state.is_complete() {
            *task = TaskReport { id, title: task.title.clone(), ..report_of(&stored) };
        }
        let JobOutcome { pushed: true, branch, diverted_reason, .. } = stored.job.outcome else { continue };
        if outcome.branch.is_none() {
            // Each task has a branch of its own.
            outcome.pushed = true;
        } else if diverted_reason.is_some() || outcome.diverted_reason.is_none() {
            outcome = JobOutcome { pushed: true, branch, diverted_reason, ..outcome };
        }
    }
    let write = || run.store().record_outcome(&run.lease, &outcome);
    if let Err(error) = write().await {
        run.record_at_last(error, write).await?;
    }
    Ok(())
}

async fn record(run: &Run, build: &Build, board: &Board) -> Result<JobOutcome, Failure> {
    let (position, request) = (build.line.position().clone(), &build.request);
    let commits = landed(&board.tasks).map(object_id).collect::<Result<Vec<Oid>, _>>()?;
    let has_a_commit = board.tasks.iter().any(|task| task.state == TaskState::Done && task.commit.is_some());
    let (verification, verification_reason) = verification(&board.tasks);
    let subject = if request.plan.title.is_empty() {
        format!("Build {}", request.name)
    } else {
        request.plan.title.clone()
    };
    let outcome = JobOutcome {
        base: build.base.map(|base| base.to_string()),
        base_branch: build.base_branch.clone(),
        branch: position.branch,
        diverted_reason: position.diverted_reason,
        pushed: build.push_target().is_some() && has_a_commit,
        subject: Some(subject),
        tasks: board.tasks.clone(),
        verification,
        verification_reason,
        ..JobOutcome::default()
    };
    let Some(tip) = position.tip.filter(|_| !commits.is_empty() && !request.branch_per_task) else {
        run.store().record_outcome(&run.lease, &outcome).await?;
        return Ok(outcome);
    };
    let base = build.base;
    let describe = move |repository: &Repository| {
        Ok((commit::diffstat_since(repository, base, tip)?, pack::of_commits(repository, &commits)?))
    };
    let (files, pack) = build.objects.with(describe).await?;
    let outcome = JobOutcome { commit: Some(tip.to_string()), files, ..outcome };
    run.store().record_commit(&run.lease, &outcome, pack, run.engine.parts.settings.keep_commits).await?;
    Ok(outcome)
}

/// The commits that this build has added.
fn landed(tasks: &[TaskReport]) -> impl Iterator<Item = &str> {
    let done = tasks.iter().filter(|task| task.state == TaskState::Done && !task.carried_over);
    done.filter_map(|task| task.commit.as_deref())
}

/// Of the tasks that are done.
fn verification(tasks: &[TaskReport]) -> (Option<Verification>, Option<String>) {
    let done = || tasks.iter().filter(|task| task.state == TaskState::Done);
    let unverified: Vec<_> = done().filter(|task| task.verification != Some(Verification::Passed)).collect();
    let Some(first) = unverified.first() else { return (done().next().map(|_| Verification::Passed), None) };
    let reason = first.verification_reason.clone().unwrap_or_default();
    let is_the_same_for_all = unverified.len() == done().count()
        && done().all(|task| task.verification_reason == first.verification_reason);
    let ids: Vec<_> = unverified.iter().map(|task| task.id.clone()).collect();
    let reason = if is_the_same_for_all {
        reason
    } else {
        format!("That holds for {}. As for {}: {reason}", some_of(&ids), first.id)
    };
    (Some(Verification::Unverified), Some(reason))
}

fn tally(board: &Board) -> String {
    let (all, done) = (board.tasks.len(), board.count(TaskState::Done) + board.count(TaskState::Skipped));
    let rest =
        [(TaskState::Failed, "failed"), (TaskState::Blocked, "blocked"), (TaskState::Stopped, "stopped")];
    let rest =
        rest.into_iter().map(|(state, word)| (board.count(state), word)).filter(|(count, _)| *count > 0);
    let rest: String = rest.map(|(count, word)| format!(", {count} {word}")).collect();
    format!("{done} of {all} {} done{rest}.", if all == 1 { "task" } else { "tasks" })
}
