//! What happens before a build is a job: everything that can be refused at once.

use pantheon_protocol::{BuildRequest, CommandKind, Failure, JobOutcome, JobStatus, TaskReport, TaskState};
use pantheon_remote::BranchName;
use pantheon_secret::mask;

use super::{TASK_COMMAND, brief};
use crate::flow::{check_author, job_of};
use crate::sandbox::{RUN_COMMAND, check_words};
use crate::{Engine, PATH_BYTES, check_size, invalid};

const MOST_AGENTS: u32 = 16;

impl Engine {
    /// Queues a build and returns its job's id.
    pub async fn submit_build(
        &self,
        user: &str,
        mut request: BuildRequest,
        idempotency_key: Option<&str>,
    ) -> Result<String, Failure> {
        let catalog = self.catalog();
        let command = self.command(&catalog, user, TASK_COMMAND, CommandKind::Flow).await?;
        pantheon_plan::check(&request.plan)?;
        check_size("plan's name", &request.name, PATH_BYTES, "Give a shorter one.")?;
        mask_words(&mut request);
        check_options(&mut request)?;
        self.check_agent(request.agent.as_deref())?;

        let tasks = || request.plan.tasks.iter().filter(|task| !task.completed);
        let checks: Vec<_> = tasks().flat_map(|task| brief::checks(&request.plan, task)).collect();
        checks.chunks(1).try_for_each(check_words)?;
        if !checks.is_empty() {
            self.check_command(user, RUN_COMMAND).await?;
        }
        let needs_a_model = tasks().any(|task| task.generator.is_none());
        self.check_place(user, &mut request.repo_url, request.snapshot.as_ref(), request.pull_request)
            .await?;
        let inherited = match &request.resumes {
            Some(earlier) => self.inheritance(user, earlier, &request).await?,
            None => JobOutcome::default(),
        };

        let store = &self.parts.store;
        let is_repeated = match idempotency_key {
            Some(key) => store.has_idempotency_key(user, key).await?,
            None => false,
        };
        if needs_a_model && !is_repeated {
            self.parts.gateway.provider().key()?;
            self.parts.gateway.choose(user, request.model.as_deref(), command.tier()).await?;
        }
        job_of(
            store
                .enqueue_build(user, &request, &inherited, idempotency_key, self.parts.settings.job_limits)
                .await?,
        )
    }

    /// What a build starts with from an earlier one. It is stored with the job, so that it is not lost if this one ends
    /// before it has begun.
    async fn inheritance(&self, user: &str, id: &str, heir: &BuildRequest) -> Result<JobOutcome, Failure> {
        let earlier = self.job(user, id).await?;
        let Some(asked) = self.parts.store.build_request(id).await? else {
            return Err(invalid(format!("Job {id} is not a build.")).hint("`gods jobs` lists your jobs."));
        };
        if asked.dry_run && asked.branch_per_task && !heir.dry_run {
            return Err(invalid(format!("Build {id} was a dry run, so its tasks have no branches."))
                .hint("Build without resuming it."));
        }
        if matches!(earlier.status, JobStatus::Queued | JobStatus::Running) {
            return Err(invalid(format!("Build {id} is still running."))
                .hint(format!("Follow it with `gods logs {id}`, or stop it with `gods cancel {id}`.")));
        }
        let JobOutcome { base, base_branch, branch, diverted_reason, pushed, tasks, .. } = earlier.outcome;
        let done = tasks.into_iter().filter(|task| task.state == TaskState::Done);
        let tasks = done.map(|task| TaskReport { carried_over: true, cost_usd: None, ..task }).collect();
        Ok(JobOutcome { base, base_branch, branch, diverted_reason, pushed, tasks, ..JobOutcome::default() })
    }
}

fn check_options(request: &mut BuildRequest) -> Result<(), Failure> {
    if request.agents.is_some_and(|agents| !(1..=MOST_AGENTS).contains(&agents)) {
        return Err(
            invalid(format!("A build runs 1 to {MOST_AGENTS} tasks at once.")).hint("Give such a number.")
        );
    }
    if request.branch_per_task && request.new_branch.is_some() {
        return Err(invalid("With a branch for each task, there is no one new branch.")
            .hint("Leave out `newBranch` or `branchPerTask`."));
    }
    for branch in request.branch.iter_mut().chain(&mut request.new_branch) {
        *branch = branch.parse::<BranchName>()?.to_string();
    }
    request.author.iter().try_for_each(check_author)
}

/// They are stored, and quoted in commits and pull requests.
fn mask_words(request: &mut BuildRequest) {
    let plan = &mut request.plan;
    let tasks = plan.tasks.iter_mut().flat_map(|task| {
        [&mut task.id, &mut task.title, &mut task.description]
            .into_iter()
            .chain(&mut task.depends_on)
            .chain(&mut task.acceptance)
    });
    let answers = plan.answers.iter_mut().flat_map(|answer| [&mut answer.question, &mut answer.answer]);
    for words in tasks.chain(answers).chain(&mut plan.rules).chain([&mut plan.title, &mut request.name]) {
        *words = mask(words).into_owned();
    }
}
