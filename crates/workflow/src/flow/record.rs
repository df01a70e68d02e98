//! A job's commit in the database: it is there before any push, and stays for a while after.

use git2::{Oid, Repository, Signature};
use pantheon_protocol::{Author, Failure, JobOutcome};
use pantheon_remote::{Mirror, SshKey};
use pantheon_snapshot::{commit, pack};

use super::workspace::Head;
use crate::Engine;
use crate::objects::{Objects, object_id};
use crate::run::Run;

/// The engine, as it stands in its commits.
pub struct Committer {
    pub identity: Author,
    pub signing_key: Option<SshKey>,
}

impl Committer {
    /// Returns the commit that takes this one's place: the same with a signature, if there is a key.
    pub(crate) async fn sign(&self, objects: &Objects, unsigned: Oid) -> Result<Oid, Failure> {
        let Some(key) = &self.signing_key else { return Ok(unsigned) };
        let read = move |repository: &Repository| {
            Ok(String::from_utf8_lossy(repository.odb()?.read(unsigned)?.data()).into_owned())
        };
        let text = objects.with(read).await?;
        let signature = key.sign(text.as_bytes()).await?;
        objects.with(move |repository| Ok(repository.commit_signed(&text, &signature, None)?)).await
    }
}

pub(crate) fn signature(person: &Author) -> Result<Signature<'static>, git2::Error> {
    Signature::now(&person.name, &person.email)
}

/// Describes a commit in the outcome, and stores both with the job.
pub(crate) async fn record(
    run: &Run,
    objects: &Objects,
    id: Oid,
    outcome: JobOutcome,
) -> Result<JobOutcome, Failure> {
    let is_task = run.is_task();
    let arrived = outcome.pushed.then(|| outcome.clone());
    let describe = move |repository: &Repository| {
        let made = repository.find_commit(id)?;
        let outcome = JobOutcome {
            commit: Some(id.to_string()),
            base: made.parent_ids().next().map(|parent| parent.to_string()),
            subject: made.summary_bytes().map(|subject| String::from_utf8_lossy(subject).into_owned()),
            files: commit::diffstat(repository, id)?,
            ..outcome
        };
        // A merge that a build has made for a task is on no branch but the task's own.
        let merge = made.parents().next().filter(|parent| parent.parent_count() > 1 && is_task);
        let commits: Vec<_> = merge.map(|merge| merge.id()).into_iter().chain([id]).collect();
        Ok((outcome, pack::of_commits(repository, &commits)?))
    };
    let (outcome, pack) = match (objects.with(describe).await, arrived) {
        // It was described before its push, and a mirror that is lost since must not undo that.
        (Err(failure), Some(outcome)) => (outcome, run.store().job_pack(run.job_id()).await?.ok_or(failure)?),
        (described, _) => described?,
    };
    let keep = run.engine.parts.settings.keep_commits;
    let write = || run.store().record_commit(&run.lease, &outcome, pack.clone(), keep);
    match write().await {
        // Else the job would fail, and say that its commit is on no remote.
        Err(error) if outcome.pushed => run.record_at_last(error, write).await?,
        written => written?,
    }
    if outcome.pushed {
        run.set_unrecorded_push(None);
    }
    Ok(outcome)
}

/// Records a commit whose delivery has failed. That failure may say that a push is in doubt, so no other replaces it.
pub(crate) async fn keep_after(
    failure: Failure,
    run: &Run,
    objects: &Objects,
    id: Oid,
    outcome: &JobOutcome,
) -> Failure {
    if let Err(unrecorded) = record(run, objects, id, outcome.clone()).await {
        run.leave_if_it_will_pass(&unrecorded).await;
        tracing::warn!(
            job = run.job_id(),
            "cannot bring the commit's record up to date: {}",
            unrecorded.detail
        );
    }
    with_work_kept(run, outcome, failure)
}

/// A recorded commit on top of its history. The mirror is only a cache, and may have to fetch that again.
pub(crate) async fn restore(
    engine: &Engine,
    mirror: &Mirror,
    outcome: &JobOutcome,
    stored: Vec<u8>,
) -> Result<Objects, Failure> {
    let objects =
        Objects::at(mirror.repository()?, &engine.caches).overlay(&engine.parts.settings.scratch).await?;
    let base = outcome.base.as_deref().map(object_id).transpose()?;
    let import = move |repository: &Repository| {
        pack::import(repository, &stored)?;
        Ok(base.is_some_and(|base| repository.find_commit(base).is_err()))
    };
    if objects.with(import).await? {
        Head::fetch(mirror, outcome.base_branch.as_deref()).await?;
    }
    Ok(objects)
}

/// Adds to a failure's hint that its job's commit can still be had.
pub(crate) fn with_work_kept(run: &Run, outcome: &JobOutcome, failure: Failure) -> Failure {
    let (what, option) =
        if outcome.partial { ("The unfinished work", " --partial") } else { ("The commit", "") };
    let id = run.job_id();
    let days = match run.engine.parts.settings.keep_commits.as_secs() / (24 * 60 * 60) {
        1 => "a day".to_owned(),
        days => format!("{days} days"),
    };
    let kept = format!(
        "{what} is kept for {days}: see it with `gods show {id}`, take it with `gods apply {id}{option}`."
    );
    let hint = failure.hint.iter().chain([&kept]).map(String::as_str).collect::<Vec<_>>().join(" ");
    failure.hint(hint)
}
