//! Puts a task's commit at the end of the build's line, or on a branch of its own.

use git2::{Oid, Repository};
use pantheon_protocol::{ErrorCode, Failure, FlowRequest, JobOutcome};
use pantheon_remote::{BranchName, Mirror};
use pantheon_snapshot::commit;
use pantheon_snapshot::series::{self, Merged};
use pantheon_store::Ending;

use super::Build;
use super::start::tree_of;
use super::task::workspace;
use crate::flow::{
    Judgement, Merge, Objections, Product, Push, Terms, WEAKENED, hooks, keep_after, open_pull_request,
    pass_gate, produce, push, record, short, signature, verify_merged,
};
use crate::objects::object_id;
use crate::run::Run;
use crate::some_of;

/// How often a commit follows other people's pushes.
const MOST_MERGES: usize = 20;

pub(super) struct Landing<'a> {
    pub build: &'a Build,
    pub run: &'a Run,
    pub request: &'a FlowRequest,
    pub terms: Terms<'a>,
    /// As it is recorded.
    pub outcome: JobOutcome,
    /// The commit that its agent started from.
    pub began_at: Option<Oid>,
    pub setbacks: &'a mut Vec<String>,
}

impl Landing<'_> {
    pub async fn land(mut self) -> Result<Ending, Failure> {
        let landed = match self.request.new_branch.is_some() {
            true => self.on_its_own_branch().await.map(|()| true),
            false => self.on_the_line().await,
        };
        match landed {
            Ok(true) => {}
            Ok(false) => {
                let outcome =
                    JobOutcome { commit: None, base: None, subject: None, files: Vec::new(), ..self.outcome };
                return Ok(Ending::Unchanged {
                    message: "The same change was made meanwhile.".to_owned(),
                    outcome,
                });
            }
            Err(failure) => {
                return Err(keep_after(
                    failure,
                    self.run,
                    &self.build.objects,
                    self.commit()?,
                    &self.outcome,
                )
                .await);
            }
        }
        self.outcome.pushed = self.build.push_target().is_some();
        self.record(self.commit()?).await?;
        hooks::after_commit(self.run, &self.build.objects, self.request, &self.outcome).await?;

        let mut message = where_it_landed(&self.outcome);
        if let Some(mirror) = self.build.push_target().filter(|_| self.request.pull_request) {
            // The work has arrived, so the task is done either way. The build tries again at its end.
            match open_pull_request(self.run, self.request, mirror, &self.outcome).await {
                Ok(opened) => self.outcome.pull_request = Some(opened),
                Err(failure) => message = failure.detail,
            }
        }
        Ok(Ending::Succeeded { message, outcome: self.outcome })
    }

    async fn on_its_own_branch(&mut self) -> Result<(), Failure> {
        if self.outcome.pushed {
            return Ok(());
        }
        self.pass_gate().await?;
        let Some(mirror) = self.build.push_target() else { return Ok(()) };
        match self.push(mirror, None).await? {
            Push::Arrived => Ok(()),
            Push::Moved(_) => Err(self.refused("it already exists")),
            Push::Refused(words) => Err(self.refused(&words)),
        }
    }

    /// Returns whether the commit is needed: the line may have got the same change meanwhile.
    async fn on_the_line(&mut self) -> Result<bool, Failure> {
        // If someone has taken the commit off the branch since, it must stay off.
        if self.outcome.pushed {
            return self.add_checks_to_line().map(|()| true);
        }
        // Before any merge, so that no agent is given a checkout by rules that this commit has changed.
        self.pass_gate().await?;
        let line = &self.build.line;
        let (_turn, mut may_ask_an_agent) = (line.turn.lock().await, true);
        for _ in 0..MOST_MERGES {
            let tip = line.position().tip;
            if self.run.lease.attempt > 1 && self.is_in_history_of(tip).await? {
                return self.add_checks_to_line().map(|()| true);
            }
            if self.outcome.base != tip.map(|tip| tip.to_string()) {
                if !self.merge(tip, &mut may_ask_an_agent).await? {
                    return Ok(false);
                }
                self.pass_gate().await?;
            }
            if self.advance(tip).await? {
                self.add_checks_to_line()?;
                let mut position = line.position();
                (position.tip, position.is_on_remote) =
                    (Some(self.commit()?), self.build.push_target().is_some());
                return Ok(true);
            }
        }
        Err(self.refused("it kept moving"))
    }

    /// Tasks that are merged with this one must pass them too.
    fn add_checks_to_line(&self) -> Result<(), Failure> {
        self.build.line.position().checks.push((self.commit()?, self.terms.checks.to_vec()));
        Ok(())
    }

    /// Pushes, if the build does. Returns false if the line has moved or turned, and the commit has to follow.
    async fn advance(&mut self, tip: Option<Oid>) -> Result<bool, Failure> {
        let Some(mirror) = self.build.push_target() else { return Ok(true) };
        let position = self.build.line.position().clone();
        let is_the_users = position.branch == self.build.base_branch;
        if is_the_users && !self.outcome.flags.is_empty() {
            return Ok(self.divert(WEAKENED.to_owned()));
        }
        if (&self.outcome.branch, &self.outcome.diverted_reason)
            != (&position.branch, &position.diverted_reason)
        {
            (self.outcome.branch, self.outcome.diverted_reason) = (position.branch, position.diverted_reason);
            self.record(self.commit()?).await?;
        }
        match self.push(mirror, tip.filter(|_| position.is_on_remote)).await? {
            Push::Arrived => Ok(true),
            Push::Moved(None) => Err(self.refused("someone has deleted it")),
            Push::Moved(moved) => {
                let mut position = self.build.line.position();
                (position.tip, position.is_on_remote) = (moved, true);
                Ok(false)
            }
            Push::Refused(words) if is_the_users => Ok(self.divert(self.refused(&words).detail)),
            Push::Refused(words) => Err(self.refused(&words)),
        }
    }

    /// The rest of the build goes to a branch of its own, so that later tasks can still build on this one.
    fn divert(&self, reason: String) -> bool {
        let mut position = self.build.line.position();
        position.branch = Some(format!("pantheon/{}", self.build.lease.job_id));
        (position.is_on_remote, position.diverted_reason) = (false, Some(reason));
        false
    }

    /// Records the same change on top of `tip`, verified. Returns false if nothing of it is left.
    async fn merge(&mut self, tip: Option<Oid>, may_ask_an_agent: &mut bool) -> Result<bool, Failure> {
        self.run.step("Merging with the work that came meanwhile").await?;
        let (objects, commit) = (&self.build.objects, self.commit()?);
        let base = tree_of(objects, tip).await?;
        let checks = self.checks_up_to(tip).await?;
        let terms = Terms { checks: &checks, ..self.terms };

        let (tree, trouble, digest) =
            match objects.with(move |repository| Ok(series::apply(repository, commit, base)?)).await? {
                Merged::Clean(tree) if tree == base => return Ok(false),
                Merged::Clean(tree) => {
                    let verify = verify_merged(self.run, self.request, objects, base, tree, terms.checks);
                    match self.run.cancellable(verify).await? {
                        Judgement::Failed(failing) => {
                            let trouble = format!(
                                "With the work that came meanwhile, it no longer passes. {}",
                                failing.reason
                            );
                            let digest = format!(
                                "This task passed alone, but not together with newer work.\n\n{}",
                                failing.digest
                            );
                            (tree, trouble, digest)
                        }
                        judgement => return self.move_to(tip, tree, judgement).await.map(|()| true),
                    }
                }
                Merged::Marked { tree, paths } => {
                    let digest = format!(
                        "Settle a merge: this task conflicts with newer work in the files below. \
                     One without conflict markers was deleted by one side and changed by the other.\n{}",
                        paths.join("\n")
                    );
                    (tree, conflict_in(&paths), digest)
                }
                Merged::Opaque(paths) => return Err(unmerged(conflict_in(&paths))),
            };
        if !std::mem::take(may_ask_an_agent) || self.request.generator.is_some() {
            return Err(unmerged(trouble));
        }
        self.run.note(format!("{trouble} The agent gets one attempt at that.")).await?;
        self.setbacks.push(trouble.clone());
        let summary = self.outcome.summary.clone();
        let terms =
            Terms { merge: Some(Merge { tree, digest: &digest, summary: summary.as_deref() }), ..terms };
        let work = async {
            produce(self.run, self.request, &workspace(self.build, self.request, tip).await?, terms).await
        };
        match self.run.cancellable(work).await? {
            Product { commit: Some(commit), outcome, failure: None, .. } => {
                self.outcome = JobOutcome { settled: Some(trouble), ..outcome };
                self.record(commit).await.map(|()| true)
            }
            Product { failure, .. } => {
                let why = failure.map_or("It took the task's work out.".to_owned(), |failure| failure.detail);
                Err(unmerged(format!("{trouble} The agent's attempt at that failed. {why}")))
            }
        }
    }

    /// Its own, and those of the tasks that have landed since it began.
    async fn checks_up_to(&self, tip: Option<Oid>) -> Result<Vec<String>, Failure> {
        let began_at = self.began_at;
        // If someone has rewritten the branch, there is no telling, and all of them count.
        let since = move |repository: &Repository| {
            Ok(tip.and_then(|tip| series::between(repository, began_at, tip).ok()))
        };
        let newer = self.build.objects.with(since).await?;
        let (mut checks, position) = (self.terms.checks.to_vec(), self.build.line.position());
        let landed = position
            .checks
            .iter()
            .filter(|(commit, _)| newer.as_ref().is_none_or(|newer| newer.contains(commit)));
        for check in landed.flat_map(|(_, checks)| checks) {
            checks.extend((!checks.contains(check)).then(|| check.clone()));
        }
        Ok(checks)
    }

    async fn move_to(&mut self, tip: Option<Oid>, tree: Oid, judgement: Judgement) -> Result<(), Failure> {
        let (committer, earlier) = (&self.run.engine.parts.settings.committer, self.commit()?);
        let engine = committer.identity.clone();
        let create = move |repository: &Repository| {
            let earlier = repository.find_commit(earlier)?;
            let message = String::from_utf8_lossy(earlier.message_bytes());
            Ok(commit::create(repository, tree, tip, &earlier.author(), &signature(&engine)?, &message)?)
        };
        let moved = committer.sign(&self.build.objects, self.build.objects.with(create).await?).await?;
        self.outcome = judgement.into_outcome(self.outcome.clone());
        self.record(moved).await
    }

    /// Protected paths hold in every build, pushed or not: the tasks after this one are judged by them.
    async fn pass_gate(&mut self) -> Result<(), Failure> {
        let (run, objects) = (self.run, &self.build.objects);
        let objections = Objections::to(run, objects, self.commit()?).await?;
        objections.refuse_protected(run)?;
        match self.build.push_target() {
            Some(mirror) => pass_gate(run, mirror, objections, &mut self.outcome, None).await?,
            None => self.outcome.secrets = objections.warn(run).await?,
        }
        hooks::before_commit(run, objects, self.request, &self.outcome).await
    }

    async fn push(&self, mirror: &Mirror, expected: Option<Oid>) -> Result<Push, Failure> {
        let (Run { engine, owner, .. }, branch) = (self.run, self.branch().parse::<BranchName>()?);
        // A grant may have been taken back since the build began.
        engine.remote(owner, self.request.repo_url.as_deref().unwrap_or_default()).await?;
        engine.check_branch(owner, mirror, &branch).await?;
        self.run.step(format!("Pushing to {branch}")).await?;
        let _turn = mirror.turn_to_push().await;
        push(self.run, mirror, &self.build.objects, self.commit()?, &branch, expected).await
    }

    async fn is_in_history_of(&self, tip: Option<Oid>) -> Result<bool, Failure> {
        let (commit, base, is_pushed) = (self.commit()?, self.build.base, self.build.push_target().is_some());
        let search = move |repository: &Repository| match tip {
            Some(tip) if is_pushed => Ok(commit::is_in_history(repository, commit, tip)?),
            Some(tip) => Ok(series::between(repository, base, tip)?.contains(&commit)),
            None => Ok(false),
        };
        self.build.objects.with(search).await
    }

    async fn record(&mut self, commit: Oid) -> Result<(), Failure> {
        self.outcome = record(self.run, &self.build.objects, commit, self.outcome.clone()).await?;
        Ok(())
    }

    fn refused(&self, words: &str) -> Failure {
        let detail = format!("The remote did not take {}: {}.", self.branch(), words.trim_end_matches('.'));
        Failure::new(ErrorCode::PushRefused, detail)
    }

    fn branch(&self) -> &str {
        self.outcome.branch.as_deref().unwrap_or_default()
    }

    fn commit(&self) -> Result<Oid, Failure> {
        object_id(self.outcome.commit.as_deref().unwrap_or_default())
    }
}

pub(super) fn where_it_landed(outcome: &JobOutcome) -> String {
    let commit = short(outcome.commit.as_deref().unwrap_or_default());
    match outcome.branch.as_ref().filter(|_| outcome.pushed) {
        Some(branch) => format!("Pushed {commit} to {branch}."),
        None => format!("Made commit {commit}."),
    }
}

fn conflict_in(paths: &[String]) -> String {
    format!("It conflicts with the work that came meanwhile, in {}.", pantheon_secret::mask(&some_of(paths)))
}

fn unmerged(detail: String) -> Failure {
    Failure::new(ErrorCode::MergeConflict, detail)
        .hint("With --resume, the task begins again on the merged work.")
}
