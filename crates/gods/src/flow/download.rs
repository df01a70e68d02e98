//! Gets a job's commit from the engine, as objects that no ref names yet.

use git2::Oid;
use pantheon_protocol::{ErrorCode, Failure, Job};

use crate::Result;
use crate::engine::{Engine, patiently};
use crate::git::{Remote, Repository, unusable};
use crate::ui::Ui;

pub fn commit_of(job: &Job) -> Result<Option<Oid>> {
    job.outcome.commit.as_deref().map(str::parse).transpose().map_err(Failure::internal)
}

pub fn base_of(job: &Job) -> Option<Oid> {
    job.outcome.base.as_ref()?.parse().ok()
}

/// The remote that the job worked on, if it is one of this repository's. Another repository's job is refused.
pub fn remote_of(repository: &Repository, job: &Job) -> Result<Option<Remote>> {
    let remote = job.repo_url.as_ref().and_then(|url| repository.remote_with_url(url));
    let started_here = base_of(job).map_or(job.repo_url.is_none(), |base| repository.has(base));
    if remote.is_none() && !started_here {
        return Err(unusable(format!("Job {} was not run on this repository.", job.job_id))
            .hint("Go to the repository where the job was started."));
    }
    Ok(remote)
}

/// No ref or file changes.
pub async fn download(
    ui: &Ui,
    engine: &Engine,
    repository: &Repository,
    job: &Job,
    commit: Oid,
) -> Result<()> {
    if repository.is_whole(commit) {
        return Ok(());
    }
    let mut have = repository.recent_commits()?;
    have.extend(base_of(job).filter(|&base| repository.is_whole(base)).map(|base| base.to_string()));
    let pack = patiently(ui, async || engine.pack(&job.job_id, have.clone()).await).await;
    let pack = pack.map_err(|failure| match failure.code {
        ErrorCode::Expired => expired(failure),
        _ => failure,
    })?;
    pantheon_snapshot::pack::import(&repository.objects, &pack)
        .map_err(|error| unusable(format!("The commit could not be stored: {}.", error.message())))?;
    if !repository.is_whole(commit) {
        return Err(unusable("This repository lacks part of the commit's history; `git fetch` may get it."));
    }
    Ok(())
}

fn expired(failure: Failure) -> Failure {
    let why = "It keeps commits for a number of days (PANTHEON_KEEP_DAYS), and this repository has no copy.";
    Failure { detail: format!("{} {why}", failure.detail), ..failure }
}
