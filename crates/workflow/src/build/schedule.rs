//! Starts each task when its turn comes, and puts what the tasks do in the build's log.

use std::sync::Arc;

use pantheon_protocol::{ErrorCode, Failure, JobEvent, TaskReport, TaskState};
use tokio::sync::mpsc;

use super::board::Board;
use super::task::{News, Task};
use super::{Build, brief};
use crate::run::{Run, cancelled};

const AGENTS: u32 = 3;

/// Returns when no task runs and no more can, with whatever kept some from starting.
pub(super) async fn run_tasks(
    run: &Run,
    build: &Arc<Build>,
    board: &mut Board,
) -> Result<Option<Failure>, Failure> {
    // Beside the whole loop: a query that is not polled keeps its connection.
    let pass_on_cancel = async {
        run.cancel_requested().await;
        build.cancelled.cancel();
        std::future::pending().await
    };
    tokio::select! {
        result = schedule(run, build, board) => result,
        never = pass_on_cancel => never,
    }
}

async fn schedule(run: &Run, build: &Arc<Build>, board: &mut Board) -> Result<Option<Failure>, Failure> {
    let (sender, mut inbox) = mpsc::unbounded_channel();
    let (agents, mut running, mut obstacle) = (build.request.agents.unwrap_or(AGENTS), 0, None);
    loop {
        if build.cancelled.is_cancelled() {
            obstacle = Some(cancelled());
        }
        while running < agents && obstacle.is_none() && !run.engine.draining.is_cancelled() {
            let Some(place) = board.take_ready() else { break };
            let (plan, needed) = (&build.request.plan, board.needed_by(place));
            let needed: Vec<_> = needed.into_iter().map(|place| &board.tasks[place]).collect();
            let task = Task {
                build: build.clone(),
                place,
                brief: brief::write(plan, &plan.tasks[place], &needed),
                after: if build.request.branch_per_task { board.commits_before(place) } else { Vec::new() },
            };
            run.engine.tasks.spawn(task.run(sender.clone()));
            running += 1;
        }
        let tasks = board.take_changes();
        if !tasks.is_empty() {
            run.log(JobEvent::Tasks { tasks }).await?;
        }
        if running == 0 {
            let is_cut_short = board.count(TaskState::Waiting) > 0 && obstacle.is_none();
            if is_cut_short && run.engine.draining.is_cancelled() {
                run.leave_for_the_next_attempt().await;
            }
            return Ok(obstacle);
        }

        let mut batch = Vec::new();
        inbox.recv_many(&mut batch, usize::MAX).await;
        for (place, news) in batch {
            match news {
                News::Doing { job_id, message } => {
                    let cost_usd = run.store().spent_so_far(&job_id).await?;
                    let (state, job_id) = (TaskState::Running, Some(job_id));
                    board
                        .set(place, TaskReport { state, message, job_id, cost_usd, ..TaskReport::default() });
                }
                News::Ended(report) => {
                    running -= 1;
                    obstacle = obstacle.or_else(|| report.error.clone().filter(would_stop_any_task));
                    board.set(place, *report);
                }
                News::NotStarted => running -= 1,
                News::Lost(failure) => return Err(failure),
            }
        }
    }
}

/// Further tasks would be paid for, or fail one by one, to no purpose.
fn would_stop_any_task(failure: &Failure) -> bool {
    use ErrorCode::*;
    matches!(
        failure.code,
        Forbidden
            | RateLimited
            | RemoteNotAllowed
            | RemoteFailed
            | PushRefused
            | ModelNotConfigured
            | ModelKeyRefused
    )
}
