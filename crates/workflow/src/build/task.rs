//! One task of a build, as a job.

use std::sync::Arc;

use git2::Oid;
use pantheon_plan::Scope;
use pantheon_protocol::{
    ErrorCode, Failure, FlowRequest, JobOutcome, JobStatus, PlanTask, TaskReport, TaskState, Verification,
};
use pantheon_store::{Ending, StoredJob};
use serde_json::{Value, json};
use tokio::sync::mpsc::{self, UnboundedSender};

use super::landing::Landing;
use super::start::tree_of;
use super::{Build, TASK_COMMAND, allowed, branches, brief, lessons};
use crate::flow::{Product, Terms, Workspace, produce, record, with_work_kept};
use crate::objects::object_id;
use crate::plugins::Hook;
use crate::resumable::Resumable;
use crate::run::{Overseer, Run};
use crate::{interrupted, worker};

pub(super) struct Task {
    pub build: Arc<Build>,
    /// In the plan.
    pub place: usize,
    pub brief: String,
    /// For a task with a branch of its own, the commits that it starts from.
    pub after: Vec<String>,
}

pub(super) enum News {
    Doing {
        job_id: String,
        message: String,
    },
    Ended(Box<TaskReport>),
    /// The build was cancelled, or the engine began to stop, before a worker was free.
    NotStarted,
    /// Its job could not be begun or ended, so this attempt at the build is over.
    Lost(Failure),
}

impl Task {
    pub async fn run(self, build_inbox: UnboundedSender<(usize, News)>) {
        let (engine, tell) = (&self.build.engine, |news| drop(build_inbox.send((self.place, news))));
        let free_worker = self.build.cancelled.run_until_cancelled(engine.workers.acquire());
        let last = match engine.draining.run_until_cancelled(free_worker).await {
            Some(Some(_worker)) => self.as_a_job(&tell).await.map_or_else(News::Lost, News::Ended),
            _ => News::NotStarted,
        };
        tell(last);
    }

    async fn as_a_job(&self, tell: &(impl Fn(News) + Sync)) -> Result<Box<TaskReport>, Failure> {
        let Build { engine, owner, .. } = &*self.build;
        let request = self.request();
        let (lease, stored) =
            engine.parts.store.start_task(&self.build.lease, &self.planned().id, &request).await?;
        let job_id = lease.job_id.clone();
        let doing = |message| tell(News::Doing { job_id: job_id.clone(), message });
        doing("Starting".to_owned());

        let (steps, mut heard) = mpsc::unbounded_channel();
        let overseer = Overseer { steps, cancelled: self.build.cancelled.clone() };
        let resumable = Resumable::new(&lease, &stored, self.build.began, None);
        let run = Run::new(engine.clone(), lease, owner.clone())
            .resumable(resumable)
            .under(overseer, &self.build.left);
        let work = async {
            let _recorded_with_the_job =
                run.complete(async { Ok(((), self.perform(&run, &request, stored).await?)) }).await;
        };
        let pass_on = async {
            while let Some(message) = heard.recv().await {
                doing(message);
            }
        };
        tokio::select! {
            () = work => {}
            () = pass_on => {}
        }
        let ended = engine.stored_job(owner, &job_id).await?;
        if !ended.job.status.is_final() {
            // Only the build's next attempt can take the task up again.
            self.build.left.cancel();
            return Err(interrupted());
        }
        Ok(Box::new(report_of(&ended)))
    }

    async fn perform(&self, run: &Run, request: &FlowRequest, stored: StoredJob) -> Result<Ending, Failure> {
        let task = self.planned();
        let mut setbacks = Vec::new();
        let ending = self.make_and_land(run, request, stored.job.outcome, &mut setbacks).await;
        match &ending {
            Ok(Ending::Succeeded { outcome, .. } | Ending::Unchanged { outcome, .. }) => {
                lessons::of_success(&self.build, run, task, &setbacks, outcome).await;
                let JobOutcome { commit, branch, verification, .. } = outcome;
                let facts = json!({"commit": commit, "branch": branch, "verification": verification});
                self.call_hook(run, Hook::TaskSucceeded, facts).await?;
            }
            Ok(Ending::Failed(failure)) | Err(failure) => {
                run.leave_if_it_will_pass(failure).await;
                lessons::of_failure(&self.build, run, task, &setbacks, failure).await;
                self.call_hook(run, Hook::TaskFailed, json!({"error": failure})).await?;
            }
        }
        ending
    }

    async fn call_hook(&self, run: &Run, hook: Hook, mut subject: Value) -> Result<(), Failure> {
        subject["build"] = json!(self.build.lease.job_id);
        subject["task"] = json!(self.planned());
        subject["dryRun"] = json!(self.build.request.dry_run);
        self.build.plugins.call(run, hook, subject).await
    }

    async fn make_and_land(
        &self,
        run: &Run,
        request: &FlowRequest,
        recorded: JobOutcome,
        setbacks: &mut Vec<String>,
    ) -> Result<Ending, Failure> {
        run.check_attempts(worker::MOST_ATTEMPTS)?;
        let (build, task) = (&*self.build, self.planned());
        let (scope, checks) =
            (Scope::of(&build.request.plan, task), brief::checks(&build.request.plan, task));
        let trailers = format!("Pantheon-Build: {}\nPantheon-Task: {}\n", build.lease.job_id, task.id);
        let terms = Terms {
            task: Some(task),
            scope: Some(&scope),
            checks: &checks,
            trailers: &trailers,
            merge: None,
        };

        let outcome = if recorded.commit.is_none() {
            match allowed::take_over(build, run, request).await? {
                Some(outcome) => outcome,
                None => self.make(run, request, terms, setbacks).await?,
            }
        } else if recorded.partial || recorded.verification == Some(Verification::Failed) {
            return Err(with_work_kept(run, &recorded, interrupted()));
        } else {
            run.note("The task was interrupted. Its commit was already made, so it goes on from there.")
                .await?;
            recorded
        };
        if outcome.commit.is_some() {
            let began_at = outcome.base.as_deref().map(object_id).transpose()?;
            return Landing { build, run, request, terms, outcome, began_at, setbacks }.land().await;
        }
        // The agent's word is no evidence, and nor are checks that every task shares.
        if task.verify.is_empty() || outcome.verification != Some(Verification::Passed) {
            run.store().record_outcome(&run.lease, &outcome).await?;
            return Err(Failure::new(
                ErrorCode::AgentFailed,
                "The agent changed nothing, and no check shows that the task is done.",
            )
            .hint("If it is done, mark it as completed in the plan."));
        }
        Ok(Ending::Unchanged { message: "Its checks pass with no change.".to_owned(), outcome })
    }

    /// The commit is recorded, if there is one.
    async fn make(
        &self,
        run: &Run,
        request: &FlowRequest,
        terms: Terms<'_>,
        setbacks: &mut Vec<String>,
    ) -> Result<JobOutcome, Failure> {
        let build = &*self.build;
        run.store().check_pause(&run.owner, run.engine.parts.settings.job_limits).await?;
        let work = async {
            let branch = request.new_branch.clone().or_else(|| build.line.position().branch.clone());
            self.call_hook(run, Hook::BeforeTask, json!({"branch": branch})).await?;
            let parent = self.parent().await?;
            produce(run, request, &workspace(build, request, parent).await?, terms).await
        };
        let Product { commit, outcome, failure, setbacks: met } = run.cancellable(work).await?;
        setbacks.extend(met);
        let outcome = match commit {
            Some(commit) => record(run, &build.objects, commit, outcome).await?,
            None => outcome,
        };
        match failure {
            Some(failure) if commit.is_some() => Err(with_work_kept(run, &outcome, failure)),
            Some(failure) => {
                run.store().record_outcome(&run.lease, &outcome).await.map_err(Into::into).and(Err(failure))
            }
            None => Ok(outcome),
        }
    }

    async fn parent(&self) -> Result<Option<Oid>, Failure> {
        if !self.build.request.branch_per_task {
            return Ok(self.build.line.position().tip);
        }
        let after = self.after.iter().map(|commit| object_id(commit)).collect::<Result<_, _>>()?;
        branches::join(&self.build, self.planned(), after).await
    }

    /// As it is stored, so that `gods allow` can go on with it as with any flow.
    fn request(&self) -> FlowRequest {
        let (build, task) = (&*self.build, self.planned());
        let asked = &build.request;
        FlowRequest {
            command: TASK_COMMAND.to_owned(),
            args: vec![task.id.clone()],
            instruction: Some(self.brief.clone()),
            repo_url: asked.repo_url.clone(),
            snapshot: asked.snapshot.clone(),
            branch: asked.branch.clone(),
            new_branch: asked.branch_per_task.then(|| branches::name(build, self.place, task)),
            pull_request: asked.branch_per_task && asked.pull_request,
            dry_run: asked.dry_run,
            author: asked.author.clone(),
            model: asked.model.clone(),
            agent: asked.agent.clone(),
            generator: task.generator.clone(),
            ..FlowRequest::default()
        }
    }

    fn planned(&self) -> &PlanTask {
        &self.build.request.plan.tasks[self.place]
    }
}

pub(super) async fn workspace(
    build: &Build,
    request: &FlowRequest,
    parent: Option<Oid>,
) -> Result<Workspace, Failure> {
    let line = build.line.position().clone();
    Ok(Workspace {
        objects: build.objects.clone(),
        tree: tree_of(&build.objects, parent).await?,
        parent,
        base_branch: line.branch.clone().filter(|_| line.is_on_remote).or_else(|| build.base_branch.clone()),
        branch: request.new_branch.clone().or(line.branch),
    })
}

/// Without the id and title, which the plan gives.
pub(super) fn report_of(StoredJob { job, request, .. }: &StoredJob) -> TaskReport {
    let is_dry_run = request.as_ref().is_some_and(|request| request.dry_run);
    let state = match job.status {
        JobStatus::Succeeded | JobStatus::Unchanged => TaskState::Done,
        // Whatever failed after that, doing the task again would double it.
        _ if job.outcome.pushed => TaskState::Done,
        JobStatus::Cancelled => TaskState::Stopped,
        _ => TaskState::Failed,
    };
    let JobOutcome {
        commit, branch, pull_request, verification, verification_reason, summary, settled, ..
    } = job.outcome.clone();
    TaskReport {
        state,
        // The job's own words say that nothing was changed, which does not hold for its build.
        message: if state == TaskState::Stopped {
            "It was cancelled.".to_owned()
        } else {
            job.message.clone()
        },
        job_id: Some(job.job_id.clone()),
        branch: branch.filter(|_| state == TaskState::Done && commit.is_some() && !is_dry_run),
        commit,
        pull_request,
        verification,
        verification_reason,
        summary,
        settled,
        cost_usd: job.cost_usd,
        error: job.error.clone(),
        ..TaskReport::default()
    }
}
