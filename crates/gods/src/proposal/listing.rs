//! The jobs that were started as proposals for this working tree.

use std::fs::OpenOptions;
use std::io::Write;
use std::path::PathBuf;

use pantheon_protocol::{ErrorCode, Failure, Job};

use crate::Result;
use crate::engine::Engine;
use crate::git::{Repository, unusable};

const MOST_SEARCHED: usize = 20;

pub fn add(repository: &Repository, job_id: &str) -> Result<()> {
    let file = file(repository);
    let list = OpenOptions::new().create(true).append(true).open(&file);
    list.and_then(|mut list| list.write_all(format!("{job_id}\n").as_bytes()))
        .map_err(|error| unusable(format!("{} cannot be written: {error}.", file.display())))
}

pub fn has(repository: &Repository, job: &Job) -> bool {
    read(repository).lines().any(|id| id == job.job_id)
}

/// The newest that has a change or may yet get one.
pub async fn latest(engine: &Engine, repository: &Repository) -> Result<Job> {
    for id in read(repository).lines().rev().take(MOST_SEARCHED) {
        match engine.job(id).await {
            Ok(job) if job.outcome.commit.is_some() || !job.status.is_final() => return Ok(job),
            // It may be another engine's, or another user's.
            Err(failure) if failure.code != ErrorCode::NotFound => return Err(failure),
            _ => {}
        }
    }
    Err(Failure::new(ErrorCode::NotFound, "There is no proposal for this working tree.")
        .hint("`gods edit` and `gods fix` make one. For a flow's commit, name its job or `latest`."))
}

fn read(repository: &Repository) -> String {
    std::fs::read_to_string(file(repository)).unwrap_or_default()
}

fn file(repository: &Repository) -> PathBuf {
    repository.worktree().folder().join("proposals")
}
