//! What a user can do with their jobs. Another user's job does not exist for them.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use futures_util::{Stream, stream};
use pantheon_protocol::{ErrorCode, Failure, Job, JobEvent, JobList, PackRequest};
use pantheon_snapshot::pack;
use pantheon_store::{Changes, Error as StoreError, JobQuery, StoredJob};

use crate::Engine;
use crate::flow::restore;
use crate::objects::{object_id, object_ids};
use crate::run::cancelled;
use crate::storage::is_outage;

/// How long those who wait for a job go on waiting without the database.
const OUTAGE: Duration = Duration::from_secs(30);
const READ_AGAIN: Duration = Duration::from_millis(500);

impl Engine {
    pub async fn job(&self, user: &str, id: &str) -> Result<Job, Failure> {
        Ok(self.stored_job(user, id).await?.job)
    }

    pub async fn jobs(&self, user: &str, query: JobQuery<'_>) -> Result<JobList, Failure> {
        Ok(self.parts.store.jobs(user, query).await?)
    }

    pub async fn cancel(&self, user: &str, id: &str) -> Result<Job, Failure> {
        self.parts.store.cancel(user, id, cancelled()).await?;
        self.job(user, id).await
    }

    pub async fn wait_for_job(&self, user: &str, id: &str) -> Result<Job, Failure> {
        let mut changes = self.parts.store.subscribe();
        loop {
            let is_last_look = self.halted.is_cancelled();
            match through_outage(|| self.awaited_job(user, id)).await? {
                job if job.status.is_final() => return Ok(job),
                _ if is_last_look => {
                    let detail =
                        "The engine is stopping. The job goes on at another replica, or at the next start.";
                    return Err(Failure::new(ErrorCode::Interrupted, detail)
                        .hint(format!("`gods logs {id}` shows how it goes.")));
                }
                _ => self.halted.run_until_cancelled(changes.wait_for_job(id)).await.unwrap_or_default(),
            }
        }
    }

    /// Fails for a job that only a full disk keeps from ending, since its row cannot say so.
    async fn awaited_job(&self, user: &str, id: &str) -> Result<Job, Failure> {
        let job = self.job(user, id).await?;
        if !job.status.is_final() && self.unrecorded().contains(id) {
            let full = Failure::from(StoreError::Full);
            return Err(Failure {
                detail: format!("{} How the job ends is recorded once there is room.", full.detail),
                ..full
            });
        }
        Ok(job)
    }

    /// The job's events after the given number, each with its own, up to its last.
    ///
    /// The stream ends sooner if the engine stops or its storage is unavailable. Asking again then says why.
    pub async fn events(
        &self,
        user: &str,
        id: &str,
        after: i64,
    ) -> Result<impl Stream<Item = Result<(i64, JobEvent), Failure>> + use<>, Failure> {
        self.awaited_job(user, id).await?;
        let reader = EventReader {
            changes: self.parts.store.subscribe(),
            engine: self.clone(),
            user: user.to_owned(),
            job_id: id.to_owned(),
            after,
            unread: VecDeque::new(),
        };
        Ok(stream::try_unfold(reader, async |mut reader| match reader.next().await {
            Err(failure) if failure.code == ErrorCode::StorageUnavailable => Ok(None),
            next => Ok(next?.map(|event| (event, reader))),
        }))
    }

    /// The job's commit, with as much of its history as the client lacks.
    pub async fn job_pack(&self, user: &str, id: &str, request: &PackRequest) -> Result<Vec<u8>, Failure> {
        let have = object_ids(&request.have)?;
        let job = self.job(user, id).await?;
        let Some(commit) = job.outcome.commit.as_deref().map(object_id).transpose()? else {
            return Err(Failure::new(ErrorCode::NotFound, "That job has no commit."));
        };
        let Some(stored) = self.parts.store.job_pack(id).await?.filter(|_| job.kept_until.is_some()) else {
            let hint = if job.outcome.pushed {
                "It was pushed, so fetch it from the remote."
            } else {
                "Run the command again."
            };
            return Err(
                Failure::new(ErrorCode::Expired, "The engine no longer keeps that job's commit.").hint(hint)
            );
        };
        // Among a build's commits there may be other people's.
        let lacks_base = job.outcome.base.as_ref().is_some_and(|base| !request.have.contains(base))
            || (job.outcome.pushed && !job.outcome.tasks.is_empty());
        let Some(url) = job.repo_url.as_ref().filter(|_| lacks_base) else {
            return Ok(stored);
        };
        let mirror = self.remote(user, url).await?;
        let with_history = || async {
            let (objects, have) = (restore(self, &mirror, &job.outcome, stored.clone()).await?, have.clone());
            objects.with(move |repository| Ok(pack::of_history(repository, commit, &have)?)).await
        };
        mirror.mending(with_history).await
    }

    pub(crate) async fn stored_job(&self, user: &str, id: &str) -> Result<StoredJob, Failure> {
        self.parts.store.job(user, id).await?.ok_or_else(|| {
            Failure::new(ErrorCode::NotFound, "You have no job with that id.")
                .hint("`gods jobs` lists yours.")
        })
    }
}

struct EventReader {
    engine: Engine,
    changes: Changes,
    user: String,
    job_id: String,
    after: i64,
    unread: VecDeque<(i64, JobEvent)>,
}

impl EventReader {
    async fn next(&mut self) -> Result<Option<(i64, JobEvent)>, Failure> {
        while self.unread.is_empty() {
            let is_last_look = self.engine.halted.is_cancelled();
            let (finished, events) = through_outage(|| self.read()).await?;
            self.unread = events.into();
            match self.unread.back() {
                Some((last, _)) => self.after = *last,
                None if finished || is_last_look => break,
                None => self
                    .engine
                    .halted
                    .run_until_cancelled(self.changes.wait_for_job(&self.job_id))
                    .await
                    .unwrap_or_default(),
            }
        }
        Ok(self.unread.pop_front())
    }

    /// Read in this order, a finished job with no further events has none to come.
    async fn read(&self) -> Result<(bool, Vec<(i64, JobEvent)>), Failure> {
        let finished = self.engine.awaited_job(&self.user, &self.job_id).await?.status.is_final();
        Ok((finished, self.engine.parts.store.events(&self.job_id, self.after).await?))
    }
}

async fn through_outage<T, F: Future<Output = Result<T, Failure>>>(
    read: impl Fn() -> F,
) -> Result<T, Failure> {
    let deadline = Instant::now() + OUTAGE;
    loop {
        match read().await {
            Err(failure) if is_outage(&failure) && Instant::now() < deadline => {}
            result => return result,
        }
        tokio::time::sleep(READ_AGAIN).await;
    }
}
