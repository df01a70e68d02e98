//! Gets a recorded commit onto a remote, without ever replacing someone else's.

use git2::{Oid, Repository};
use pantheon_project::SETTINGS_FILE;
use pantheon_protocol::{ErrorCode, Failure, FlowRequest, JobOutcome};
use pantheon_remote::{BranchName, Mirror};
use pantheon_snapshot::commit::{self, Rebased};
use pantheon_store::{Dialect, Ending};

use super::gate::{Objections, WEAKENED, pass_gate};
use super::push::{Push, push};
use super::record::{keep_after, record, signature};
use super::verifier::{Failing, Judgement, verify_merged};
use super::{hooks, job_branch, pull_request, short};
use crate::objects::{Objects, object_id};
use crate::run::Run;

/// How often the commit follows a moving branch before it goes to a job branch.
const MOST_REBASES: usize = 10;

pub(super) struct Delivery<'a> {
    pub run: &'a Run,
    pub mirror: &'a Mirror,
    pub request: &'a FlowRequest,
    /// They hold the commit.
    pub objects: Objects,
    /// As it is recorded: a later attempt can tell from it which commit to push, and where.
    pub outcome: JobOutcome,
    /// Why the secrets in the commit are none, if its user has said so.
    pub allowance: Option<&'a str>,
}

impl Delivery<'_> {
    pub async fn deliver(mut self) -> Result<Ending, Failure> {
        let branch = match self.find_a_branch().await {
            Ok(Some(branch)) => branch,
            Ok(None) => return Ok(self.redundant()),
            Err(failure) => {
                // The next attempt must find the record as it is, since a push to the job branch may have arrived.
                self.run.leave_if_it_will_pass(&failure).await;
                let failure = self.run.with_doubt_of_push(failure);
                if failure.push_in_doubt.is_none() {
                    self.outcome.diverted_reason = None;
                }
                return Err(keep_after(failure, self.run, &self.objects, self.commit()?, &self.outcome).await);
            }
        };
        (self.outcome.pushed, self.outcome.branch) = (true, Some(branch.to_string()));
        self.record(self.commit()?).await?;

        hooks::after_commit(self.run, &self.objects, self.request, &self.outcome).await?;

        let mut message = format!("Pushed {} to {branch}.", short(&self.commit()?.to_string()));
        message.extend(self.outcome.diverted_reason.iter().map(|reason| format!(" {reason}")));
        if self.request.pull_request {
            let opened = pull_request::open(self.run, self.request, self.mirror, &self.outcome).await?;
            message += &format!(" Its pull request is {}", opened.url);
            self.outcome.pull_request = Some(opened);
        }
        Ok(Ending::Succeeded { message, outcome: self.outcome })
    }

    /// Returns the branch that took the commit, or `None` if someone else has made the same change.
    async fn find_a_branch(&mut self) -> Result<Option<BranchName>, Failure> {
        if self.outcome.pushed {
            return self.branch().map(Some);
        }
        // A grant may have been taken back while the agent worked.
        let Run { engine, owner, .. } = self.run;
        engine.remote(owner, self.request.repo_url.as_deref().unwrap_or_default()).await?;
        self.run.waiting_for_remote(engine.check_branch(owner, self.mirror, &self.branch()?)).await?;
        self.pass_gate().await?;
        if !self.outcome.flags.is_empty() && !self.creates_branch() && !self.is_diverted() {
            self.outcome.diverted_reason = Some(WEAKENED.to_owned());
            self.record(self.commit()?).await?;
        }
        let (run, store) = (self.run, self.run.store());
        let meets_replicas =
            store.dialect() == Dialect::Postgres && !self.creates_branch() && !self.is_diverted();
        if meets_replicas {
            run.waiting_for_remote(store.wait_in_push_line(&run.lease, &self.branch()?.to_string())).await?;
        }
        let branch = self.push_until_taken().await?;
        // The commit may have arrived, so nothing may fail here. The place ends with the job anyway.
        if meets_replicas && let Err(error) = store.leave_push_line(&run.lease).await {
            tracing::warn!(job = run.job_id(), %error, "cannot leave the line of pushes");
        }
        Ok(branch)
    }

    async fn push_until_taken(&mut self) -> Result<Option<BranchName>, Failure> {
        let _turn = self.run.waiting_for_remote(self.mirror.turn_to_push()).await;
        let mut rebases = 0;
        loop {
            let branch = self.branch()?;
            let reason = match self.push(&branch).await? {
                Push::Arrived => return Ok(Some(branch)),
                Push::Refused(words) if self.is_diverted() => return Err(self.refused_everywhere(&words)),
                Push::Moved(_) if self.is_diverted() => {
                    return Err(self.refused_everywhere("it already exists"));
                }
                Push::Refused(words) => format!("The remote refused {branch}: {words}"),
                Push::Moved(_) if self.creates_branch() => {
                    format!("Someone else created {branch} meanwhile.")
                }
                Push::Moved(None) => format!("Someone deleted {branch} meanwhile."),
                Push::Moved(Some(_)) if rebases == MOST_REBASES => format!("{branch} kept moving."),
                Push::Moved(Some(tip)) => match self.rebase(&branch, tip).await? {
                    Rebased::To(commit) => match self.verify_again(commit, tip).await? {
                        Judgement::Failed(Failing { reason, .. }) => {
                            format!("With the new commits of {branch}, it no longer passes. {reason}")
                        }
                        judgement => {
                            rebases += 1;
                            self.move_to(commit, judgement).await?;
                            continue;
                        }
                    },
                    Rebased::Redundant => return Ok(None),
                    Rebased::Conflict(paths) => {
                        format!("New commits on {branch} conflict with this one, in {}.", paths.join(", "))
                    }
                },
            };
            self.outcome.diverted_reason = Some(reason);
            self.record(self.commit()?).await?;
        }
    }

    async fn pass_gate(&mut self) -> Result<(), Failure> {
        let mut objections = Objections::to(self.run, &self.objects, self.commit()?).await?;
        if !self.outcome.flags.is_empty() {
            // It goes to a branch of its own, with the flag that says so.
            objections.waive(SETTINGS_FILE);
        }
        pass_gate(self.run, self.mirror, objections, &mut self.outcome, self.allowance.take()).await?;
        hooks::before_commit(self.run, &self.objects, self.request, &self.outcome).await
    }

    /// Only the very tree that is pushed counts.
    async fn verify_again(&self, commit: Oid, tip: Oid) -> Result<Judgement, Failure> {
        let trees = move |repository: &Repository| {
            Ok((repository.find_commit(tip)?.tree_id(), repository.find_commit(commit)?.tree_id()))
        };
        let (base, tree) = self.objects.with(trees).await?;
        verify_merged(self.run, self.request, &self.objects, base, tree, &[]).await
    }

    async fn move_to(&mut self, rebased: Oid, judgement: Judgement) -> Result<(), Failure> {
        let signed = self.run.engine.parts.settings.committer.sign(&self.objects, rebased).await?;
        self.outcome = judgement.into_outcome(self.outcome.clone());
        self.record(signed).await?;
        // A merge follows renames, so the change may now be in other files.
        self.pass_gate().await
    }

    async fn push(&self, branch: &BranchName) -> Result<Push, Failure> {
        self.run.step(format!("Pushing to {branch}")).await?;
        let commit = self.commit()?;
        let base = self.outcome.base.as_deref().map(object_id).transpose()?;
        let expected = base.filter(|_| !self.creates_branch() && !self.is_diverted());
        push(self.run, self.mirror, &self.objects, commit, branch, expected).await
    }

    async fn rebase(&self, branch: &BranchName, tip: Oid) -> Result<Rebased, Failure> {
        self.run.step(format!("Rebasing onto the new commits of {branch}")).await?;
        let (commit, committer) = (self.commit()?, self.run.engine.parts.settings.committer.identity.clone());
        self.objects
            .with(move |repository| Ok(commit::rebase(repository, commit, tip, &signature(&committer)?)?))
            .await
    }

    async fn record(&mut self, commit: Oid) -> Result<(), Failure> {
        self.outcome = record(self.run, &self.objects, commit, self.outcome.clone()).await?;
        Ok(())
    }

    fn redundant(&self) -> Ending {
        let branch = self.outcome.branch.as_deref().unwrap_or_default();
        let outcome =
            JobOutcome { commit: None, base: None, subject: None, files: Vec::new(), ..self.outcome.clone() };
        Ending::Unchanged {
            message: format!("Someone pushed the same change to {branch} meanwhile."),
            outcome,
        }
    }

    fn refused_everywhere(&self, words: &str) -> Failure {
        let first = self.outcome.diverted_reason.as_deref().unwrap_or_default();
        let second = if first.ends_with(words) { "in the same words" } else { &format!("too: {words}") };
        let first = first.trim_end_matches('.');
        Failure::new(ErrorCode::PushRefused, format!("{first}. A job branch was refused {second}."))
    }

    fn creates_branch(&self) -> bool {
        self.request.new_branch.is_some() || self.request.pull_request
    }

    fn is_diverted(&self) -> bool {
        self.outcome.diverted_reason.is_some()
    }

    fn branch(&self) -> Result<BranchName, Failure> {
        if self.is_diverted() {
            job_branch(self.run).parse()
        } else {
            self.outcome.branch.as_deref().unwrap_or_default().parse()
        }
    }

    fn commit(&self) -> Result<Oid, Failure> {
        object_id(self.outcome.commit.as_deref().unwrap_or_default())
    }
}
