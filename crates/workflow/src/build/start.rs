//! Finds where a build stands: at its start, where an earlier build left off, or where the engine stopped.

use git2::{Oid, Repository};
use pantheon_protocol::{BuildRequest, ErrorCode, Failure, FlowRequest, JobOutcome, TaskState};
use pantheon_remote::Mirror;
use pantheon_snapshot::{commit, pack, series};
use pantheon_store::StoredJob;

use super::board::Board;
use super::line::{Line, Position};
use super::{Build, brief, task};
use crate::flow::{Head, Workspace};
use crate::objects::{Objects, object_id};
use crate::plugins::Chosen;
use crate::run::{Deadline, Run};

/// `known` is what an earlier attempt has recorded, or else what the build has from the one that it resumes.
pub(super) async fn start(
    run: &Run,
    request: BuildRequest,
    known: JobOutcome,
) -> Result<(Build, Board), Failure> {
    let (engine, mut board) = (&run.engine, Board::new(&request.plan));
    for done in known.tasks.iter().filter(|task| task.carried_over) {
        board.place_of(&done.id).into_iter().for_each(|place| board.set(place, done.clone()));
    }
    let jobs = run.store().tasks(run.job_id()).await?;
    for (id, stored) in jobs.iter().filter(|(_, stored)| stored.job.status.is_final()) {
        board.place_of(id).into_iter().for_each(|place| board.set(place, task::report_of(stored)));
    }
    let is_under_way = known.tasks.iter().any(|task| !task.carried_over);

    let mirror = match &request.repo_url {
        Some(url) => Some(engine.remote(&run.owner, url).await?),
        None => None,
    };
    let open = open(run, &request, mirror.as_deref(), &known, &jobs, is_under_way);
    let (workspace, mut position) =
        run.cancellable(Deadline::of_flow(run).limit(open)).await.map_err(|failure| match failure.code {
            // The usual words say that nothing was changed, but earlier attempts may have pushed.
            ErrorCode::Cancelled if is_under_way => {
                Failure::new(ErrorCode::Cancelled, "The build was cancelled.")
            }
            _ => failure,
        })?;
    let Workspace { objects, tree, base_branch, .. } = workspace;
    // A task's own branch starts where its dependencies' did.
    let keeps_base = is_under_way || (request.branch_per_task && !known.tasks.is_empty());
    let base = if keeps_base { known.base.as_deref().map(object_id).transpose()? } else { position.tip };

    let is_pushing = mirror.is_some() && !request.dry_run;
    if request.branch_per_task {
        restore_branches(run, mirror.as_deref(), &objects, &board).await?;
    }
    restore(run, &objects, jobs.iter().map(|(_, stored)| stored.job.job_id.as_str())).await?;
    if !is_pushing && !request.branch_per_task {
        position.tip = last_of(&objects, base, &board).await?.or(base);
    }

    for (planned, task) in request.plan.tasks.iter().zip(&board.tasks) {
        if let Some(commit) = task.commit.as_deref().filter(|_| task.state == TaskState::Done) {
            position.checks.push((object_id(commit)?, brief::checks(&request.plan, planned)));
        }
    }

    let (branch, diverted_reason) = (position.branch.clone(), position.diverted_reason.clone());
    let outcome = JobOutcome {
        base: base.map(|base| base.to_string()),
        base_branch: base_branch.clone(),
        tasks: board.tasks.clone(),
        pushed: position.is_on_remote && known.pushed && known.branch == branch,
        branch,
        diverted_reason,
        ..JobOutcome::default()
    };
    run.store().record_outcome(&run.lease, &outcome).await?;
    let plugins = Chosen::of(engine, &objects, Some(tree)).await?;
    // A misspelt generator should not come to light only after the tasks before it are paid for.
    let left =
        request.plan.tasks.iter().zip(&board.tasks).filter(|(_, task)| task.state == TaskState::Waiting);
    for id in left.filter_map(|(planned, _)| planned.generator.as_deref()) {
        plugins.generator(id, serde_json::Value::Null)?;
    }
    let build = Build {
        plugins,
        engine: engine.clone(),
        lease: run.lease.clone(),
        owner: run.owner.clone(),
        line: Line::at(position),
        cancelled: tokio_util::sync::CancellationToken::new(),
        began: run.resumable.as_ref().map_or_else(std::time::Instant::now, |build| build.began),
        left: run.left.clone(),
        request,
        mirror,
        objects,
        base,
        base_branch,
    };
    Ok((build, board))
}

async fn open(
    run: &Run,
    request: &BuildRequest,
    mirror: Option<&Mirror>,
    known: &JobOutcome,
    jobs: &[(String, StoredJob)],
    is_under_way: bool,
) -> Result<(Workspace, Position), Failure> {
    let of_tasks = jobs.iter().map(|(_, stored)| &stored.job.outcome);
    let diverted =
        of_tasks.chain([known]).find(|outcome| outcome.diverted_reason.is_some() && !request.branch_per_task);
    let has_own_branch = !request.branch_per_task && (request.new_branch.is_some() || request.pull_request);
    let is_continued = is_under_way || known.pushed;
    let own_branch = match diverted {
        Some(outcome) => outcome.branch.clone(),
        None => known.branch.clone().filter(|_| has_own_branch && is_continued),
    };
    let flow = FlowRequest {
        snapshot: request.snapshot.clone(),
        branch: request.branch.clone(),
        new_branch: request.new_branch.clone().filter(|_| own_branch.is_none() || mirror.is_none()),
        pull_request: request.pull_request,
        // The user needs no right to push to a base that is only read.
        dry_run: request.dry_run
            || (!request.pull_request && (own_branch.is_some() || request.branch_per_task)),
        ..FlowRequest::default()
    };
    let workspace = Workspace::prepare(run, &flow, mirror).await?;
    let mut position = Position {
        tip: workspace.parent,
        branch: workspace.branch.clone().filter(|_| !request.branch_per_task),
        is_on_remote: mirror.is_some() && workspace.branch == workspace.base_branch,
        ..Position::default()
    };
    if let Some((mirror, branch)) = mirror.zip(own_branch) {
        let tip = Head::fetch(mirror, Some(&branch)).await?.tip;
        if tip.is_none() && known.pushed && !is_under_way {
            let detail =
                format!("{branch}, which held the finished tasks, is no longer on {}.", mirror.address());
            return Err(Failure::new(ErrorCode::BranchNotFound, detail).hint(
                "If it was merged, mark those tasks with `completed: true`, and build without --resume.",
            ));
        }
        let diverted_reason = diverted.and_then(|outcome| outcome.diverted_reason.clone());
        let (is_on_remote, branch) = (tip.is_some(), Some(branch));
        position = Position { tip: tip.or(position.tip), branch, is_on_remote, diverted_reason, ..position };
    }
    Ok((workspace, position))
}

/// Adds the commits that these jobs keep.
async fn restore(
    run: &Run,
    objects: &Objects,
    jobs: impl Iterator<Item = &str> + Send,
) -> Result<(), Failure> {
    for id in jobs {
        if let Some(stored) = run.store().job_pack(id).await? {
            objects.with(move |repository| Ok(pack::import(repository, &stored)?)).await?;
        }
    }
    Ok(())
}

/// Gets the commits of the tasks that an earlier build has done, for those that depend on them.
async fn restore_branches(
    run: &Run,
    mirror: Option<&Mirror>,
    objects: &Objects,
    board: &Board,
) -> Result<(), Failure> {
    for task in board.tasks.iter().filter(|task| task.carried_over) {
        let Some(id) = task.commit.as_deref().map(object_id).transpose()? else { continue };
        let is_there = async || objects.with(move |repository| Ok(repository.find_commit(id).is_ok())).await;
        restore(run, objects, task.job_id.as_deref().into_iter()).await?;
        if let Some((mirror, branch)) = mirror.zip(task.branch.as_deref())
            && !is_there().await?
        {
            Head::fetch(mirror, Some(branch)).await?;
        }
        if !is_there().await? {
            let detail = format!("The engine no longer has the commit of the task {}.", task.id);
            return Err(Failure::new(ErrorCode::Expired, detail)
                .hint("Merge its branch, mark it with `completed: true`, and build without --resume."));
        }
    }
    Ok(())
}

/// Of the commits that this build's finished tasks have put in its line, the one that holds all the others.
async fn last_of(objects: &Objects, base: Option<Oid>, board: &Board) -> Result<Option<Oid>, Failure> {
    let done = board.tasks.iter().filter(|task| task.state == TaskState::Done && !task.carried_over);
    let mut commits =
        done.filter_map(|task| task.commit.as_deref()).map(object_id).collect::<Result<Vec<_>, _>>()?;
    let find = move |repository: &Repository| {
        let mut last = None;
        while let Some(next) = commits.pop() {
            let held = series::between(repository, base, next)?;
            commits.retain(|other| !held.contains(other));
            last = Some(next);
        }
        Ok(last)
    };
    objects.with(find).await
}

/// The tree of a commit, or the empty one.
pub(super) async fn tree_of(objects: &Objects, commit: Option<Oid>) -> Result<Oid, Failure> {
    let find = move |repository: &Repository| match commit {
        Some(commit) => Ok(repository.find_commit(commit)?.tree_id()),
        None => Ok(commit::empty_tree(repository)?),
    };
    objects.with(find).await
}
