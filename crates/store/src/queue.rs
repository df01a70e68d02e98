//! The job row is the queue. A worker holds a lease on it, and each of its writes checks that it still does.

use std::time::Duration;

use pantheon_audit::{Event, ModelUse};
use pantheon_protocol::{
    BUILD_COMMAND, CommandKind, ErrorCode, Failure, Job, JobEvent, JobOutcome, JobStatus,
};

use crate::db::{Notice, Row, Statement, Transaction, sql};
use crate::jobs::{read_job, to_word};
use crate::spending::{self, Bill, FirstCall, Reservation, Settlement};
use crate::{
    Changes, Dialect, Error, JobLimits, Result, Store, StoredJob, builds, new_id, now, through_outage,
};

/// The right to work on a job, for one attempt.
#[derive(Clone, Debug)]
pub struct Lease {
    pub job_id: String,
    /// Counted from 1.
    pub attempt: i64,
}

impl Lease {
    pub const USUAL_TERM: Duration = Duration::from_secs(30);
}

pub struct NewEdit<'a> {
    pub owner: &'a str,
    pub command: &'a str,
    pub prompt_version: &'a str,
    pub path: &'a str,
    pub first_call: Option<FirstCall<'a>>,
}

/// A job that lasts as long as the connection that asked for it.
pub struct LiveJob<'a> {
    pub owner: &'a str,
    pub kind: CommandKind,
    pub command: &'a str,
    /// The files that it is about, or the words of a command to run.
    pub args: &'a [String],
    pub prompt_version: Option<&'a str>,
}

/// How a job ends.
pub enum Ending {
    Succeeded {
        message: String,
        outcome: JobOutcome,
    },
    Unchanged {
        message: String,
        outcome: JobOutcome,
    },
    /// Whatever commit was recorded stays with the job.
    Failed(Failure),
}

impl Store {
    #[must_use]
    pub fn with_lease_term(self, lease_term: Duration) -> Self {
        Self { lease_term, ..self }
    }

    /// How long a lease lasts unless it is renewed.
    pub fn lease_term(&self) -> Duration {
        self.lease_term
    }

    pub(crate) fn end_of_new_term(&self) -> i64 {
        now() + self.lease_term.as_micros() as i64
    }

    /// Records an edit, which is not queued: it starts at once, on the engine that was asked.
    ///
    /// Its first call is reserved in the same commit, unless a cap is in the way.
    pub async fn start_edit(
        &self,
        worker: &str,
        edit: NewEdit<'_>,
        limits: JobLimits,
    ) -> Result<(Lease, Option<Reservation>)> {
        let NewEdit { owner, command, prompt_version, path, first_call } = edit;
        let job = LiveJob {
            owner,
            kind: CommandKind::Edit,
            command,
            args: &[path.to_owned()],
            prompt_version: Some(prompt_version),
        };
        self.start_with(worker, job, first_call, limits).await
    }

    /// Records a run in the sandbox, which is not queued either. `args` are the user's command, if they gave one.
    pub async fn start_run(
        &self,
        worker: &str,
        owner: &str,
        args: &[String],
        limits: JobLimits,
    ) -> Result<Lease> {
        self.start(
            worker,
            LiveJob { owner, kind: CommandKind::Run, command: "run", args, prompt_version: None },
            limits,
        )
        .await
    }

    pub async fn start(&self, worker: &str, job: LiveJob<'_>, limits: JobLimits) -> Result<Lease> {
        Ok(self.start_with(worker, job, None, limits).await?.0)
    }

    async fn start_with(
        &self,
        worker: &str,
        job: LiveJob<'_>,
        first_call: Option<FirstCall<'_>>,
        limits: JobLimits,
    ) -> Result<(Lease, Option<Reservation>)> {
        let LiveJob { owner, kind, command, args, prompt_version } = job;
        let lease = Lease { job_id: new_id()?, attempt: 1 };
        let mut transaction = self.db.begin_quick().await?;
        sql(
            "INSERT INTO jobs
               (id, owner, kind, command, args, status, message, attempt, worker, lease_until, created_at, prompt_version)
             VALUES ($1, $2, $9, $3, $4, 'running', 'Running.', 1, $5, $6, $7, $8)",
        )
        .bind(&lease.job_id)
        .bind(owner)
        .bind(command)
        .bind(serde_json::to_string(args)?)
        .bind(worker)
        .bind(self.end_of_new_term())
        .bind(now())
        .bind(prompt_version)
        .bind(to_word(kind)?)
        .execute(&mut transaction)
        .await?;
        let reservation = match first_call {
            Some(call) => call.reserve(&mut transaction, &lease.job_id, owner).await?,
            None => None,
        };
        let started = Event::JobStarted {
            job: &lease.job_id,
            command,
            repository: None,
            file: args.first().map(String::as_str).filter(|_| kind == CommandKind::Edit),
            continues: None,
        };
        self.audit_in(&mut transaction, Some(owner), &started).await?;
        limits.enforce(&mut transaction, owner).await?;
        transaction.commit().await?;
        Ok((lease, reservation))
    }

    /// Wakes when a job is queued or released. A lease that runs out sends no word.
    pub fn watch_queue(&self) -> Changes {
        self.db.notices.queue()
    }

    /// Takes the oldest job that is queued, or whose worker is gone.
    pub async fn claim(&self, worker: &str) -> Result<Option<(Lease, StoredJob)>> {
        self.claim_other_than(worker, &[]).await
    }

    /// `running` are the jobs that the worker still works on, though it may have been unable to renew their leases.
    pub async fn claim_other_than(
        &self,
        worker: &str,
        running: &[String],
    ) -> Result<Option<(Lease, StoredJob)>> {
        const OLDEST: &str =
            "SELECT id FROM jobs WHERE finished_at IS NULL AND lease_until < $1 AND build IS NULL
            AND (lease_until = 0 OR $2 NOT LIKE '%' || id || '%') ORDER BY created_at LIMIT 1";
        let running = running.join(" ");
        // A look at an empty queue must hold up no writer.
        if !sql(OLDEST).bind(now()).bind(running.as_str()).finds_a_row(self.db.quick()).await? {
            return Ok(None);
        }
        let lock = if self.dialect() == Dialect::Postgres { "FOR UPDATE SKIP LOCKED" } else { "" };
        let update = sql(format!(
            "UPDATE jobs SET status = 'running', message = 'Running.', attempt = attempt + 1, worker = $3, lease_until = $4,
               pushing_to = NULL
             WHERE id = ({OLDEST} {lock}) RETURNING *"
        ));
        let mut transaction = self.db.begin().await?;
        let update = update.bind(now()).bind(running.as_str()).bind(worker).bind(self.end_of_new_term());
        let row: Option<Row> = update.optional(&mut transaction).await?;
        transaction.commit().await?;
        row.map(|row| Ok((Lease { job_id: row.get("id")?, attempt: row.get("attempt")? }, read_job(&row)?)))
            .transpose()
    }

    /// Fails while leases cannot be renewed. A read would succeed on a full disk, so it takes a microsecond off one.
    pub async fn probe_leases(&self) -> Result<()> {
        let update = sql("UPDATE jobs SET lease_until = lease_until - 1 WHERE lease_until > 1
            AND id = (SELECT id FROM jobs WHERE finished_at IS NULL AND lease_until > 1 LIMIT 1)");
        let mut transaction = self.db.begin().await?;
        update.execute(&mut transaction).await?;
        transaction.commit().await
    }

    pub async fn renew(&self, lease: &Lease) -> Result<()> {
        through_outage(|| self.write_held(held("lease_until = $3", lease).bind(self.end_of_new_term()))).await
    }

    /// A flow's prompt is the one that the engine has when the job's turn comes.
    pub async fn record_prompt(&self, lease: &Lease, version: &str) -> Result<()> {
        through_outage(|| self.write_held(held("prompt_version = $3", lease).bind(version))).await
    }

    async fn write_held(&self, update: Statement) -> Result<()> {
        let mut transaction = self.db.begin_quick().await?;
        still_held(update.execute(&mut transaction).await?)?;
        transaction.commit().await
    }

    /// Ends an attempt that was cut short through no fault of the job's. Any engine can begin the next at once.
    pub async fn hand_back(&self, lease: &Lease) -> Result<()> {
        through_outage(|| async move {
            let mut transaction = self.db.begin().await?;
            let update =
                "handed_back = handed_back + CASE WHEN lease_until = 0 THEN 0 ELSE 1 END, lease_until = 0";
            still_held(held(update, lease).execute(&mut transaction).await?)?;
            transaction.announce(Notice::Queued);
            transaction.commit().await
        })
        .await
    }

    /// Ends the leases of a worker that is known to have stopped, so that its jobs need not wait them out.
    pub async fn release(&self, worker: &str) -> Result<()> {
        let mut transaction = self.db.begin().await?;
        let update = sql("UPDATE jobs SET lease_until = 0 WHERE worker = $1 AND finished_at IS NULL");
        update.bind(worker).execute(&mut transaction).await?;
        transaction.announce(Notice::Queued);
        transaction.commit().await
    }

    /// If the database goes just as it commits, the event may stand twice.
    pub async fn append(&self, lease: &Lease, event: &JobEvent) -> Result<()> {
        through_outage(|| async move {
            let mut transaction = self.db.begin_quick().await?;
            let count = sql("UPDATE jobs SET event_count = event_count + 1
                             WHERE id = $1 AND attempt = $2 AND finished_at IS NULL RETURNING event_count");
            let number = count.bind(&lease.job_id).bind(lease.attempt).optional(&mut transaction).await?;
            insert_event(&mut transaction, &lease.job_id, number.ok_or(Error::LeaseLost)?, event).await?;
            transaction.commit().await
        })
        .await
    }

    /// Keeps a commit before it is pushed, so that a later attempt can finish the job without the model.
    pub async fn record_commit(
        &self,
        lease: &Lease,
        outcome: &JobOutcome,
        pack: Vec<u8>,
        keep: Duration,
    ) -> Result<()> {
        let pack = &pack;
        through_outage(|| async move {
            let mut transaction = self.db.begin().await?;
            let update = held("outcome = $3, pushed = $4, kept_until = $5", lease)
                .bind(serde_json::to_string(outcome)?)
                .bind(i64::from(outcome.pushed))
                .bind(now() + keep.as_micros() as i64);
            still_held(update.execute(&mut transaction).await?)?;
            let upsert = sql("INSERT INTO job_packs (job_id, pack) VALUES ($1, $2)
                              ON CONFLICT (job_id) DO UPDATE SET pack = excluded.pack");
            upsert.bind(&lease.job_id).bind(pack.clone()).execute(&mut transaction).await?;
            transaction.commit().await
        })
        .await
    }

    pub async fn finish(&self, lease: &Lease, ending: &Ending) -> Result<()> {
        self.finish_with(lease, ending, None).await
    }

    /// Also settles a call, in the same commit. After an error, that is still to be done.
    pub async fn finish_with(&self, lease: &Lease, ending: &Ending, call: Option<&Settlement>) -> Result<()> {
        through_outage(|| self.write_ending(lease, ending, call)).await
    }

    async fn write_ending(&self, lease: &Lease, ending: &Ending, call: Option<&Settlement>) -> Result<()> {
        let (status, message, outcome, error) = match ending {
            Ending::Succeeded { message, outcome } => (JobStatus::Succeeded, message, Some(outcome), None),
            Ending::Unchanged { message, outcome } => (JobStatus::Unchanged, message, Some(outcome), None),
            Ending::Failed(failure) if failure.code == ErrorCode::Cancelled => {
                (JobStatus::Cancelled, &failure.detail, None, Some(failure))
            }
            Ending::Failed(failure) => (JobStatus::Failed, &failure.detail, None, Some(failure)),
        };
        let mut transaction = self.db.begin_quick().await?;
        if let Some(call) = call {
            call.write(&mut transaction).await?;
        }
        let row: Row = sql(
            "UPDATE jobs SET status = $3, message = $4, outcome = COALESCE($5, outcome), error = $6, finished_at = $7, leaked = $8,
               event_count = event_count + 1, kept_until = CASE WHEN $3 = 'unchanged' THEN NULL ELSE kept_until END
             WHERE id = $1 AND attempt = $2 AND finished_at IS NULL
             RETURNING *",
        )
        .bind(&lease.job_id)
        .bind(lease.attempt)
        .bind(to_word(status)?)
        .bind(message)
        .bind(outcome.map(serde_json::to_string).transpose()?)
        .bind(error.map(serde_json::to_string).transpose()?)
        .bind(now())
        .bind(i64::from(error.is_some_and(|failure| failure.code == ErrorCode::PromptLeak)))
        .optional(&mut transaction)
        .await?
        .ok_or(Error::LeaseLost)?;
        let StoredJob { mut job, owner, .. } = read_job(&row)?;
        let bill = spending::bill(&mut transaction, &lease.job_id).await?;
        let cost = match job.command.as_str() {
            BUILD_COMMAND => builds::cost_of_tasks(&mut transaction, &lease.job_id).await?,
            _ => bill.as_ref().map(|bill| bill.cost.as_f64()),
        };
        if let Some(cost) = cost {
            let update = sql("UPDATE jobs SET cost_usd = $2 WHERE id = $1");
            update.bind(&lease.job_id).bind(cost).execute(&mut transaction).await?;
            job.cost_usd = Some(cost);
        }
        let prompt_version: Option<String> = row.get("prompt_version")?;
        let ended = job_ended(&job, prompt_version.as_deref(), bill.as_ref());
        self.audit_in(&mut transaction, Some(&owner), &ended).await?;
        let event = JobEvent::Finished { job: Box::new(job.clone()) };
        insert_event(&mut transaction, &lease.job_id, row.get("event_count")?, &event).await?;
        transaction.commit().await?;
        crate::figures::count_end(&job, row.get("created_at")?);
        Ok(())
    }

    /// Asks a job's worker to stop it. A job that never had a worker ends here, with `cancelled`.
    pub async fn cancel(&self, owner: &str, job_id: &str, cancelled: Failure) -> Result<()> {
        let mut transaction = self.db.begin().await?;
        let update = sql("UPDATE jobs SET cancel_requested = 1 WHERE id = $1 AND owner = $2");
        if update.bind(job_id).bind(owner).execute(&mut transaction).await? == 0 {
            return Ok(());
        }
        transaction.announce(Notice::Cancelled(job_id.to_owned()));
        transaction.commit().await?;
        match self.finish(&Lease { job_id: job_id.to_owned(), attempt: 0 }, &Ending::Failed(cancelled)).await
        {
            Err(Error::LeaseLost) => Ok(()),
            finished => finished,
        }
    }

    /// Returns once the job's owner has asked to cancel it.
    pub async fn cancel_requested(&self, job_id: &str) {
        let mut cancels = self.db.notices.cancels();
        let select = || sql("SELECT id FROM jobs WHERE id = $1 AND cancel_requested = 1").bind(job_id);
        while !matches!(select().finds_a_row(self.db.quick()).await, Ok(true)) {
            cancels.wait_for_job(job_id).await;
        }
    }
}

fn job_ended<'a>(job: &'a Job, prompt_version: Option<&'a str>, bill: Option<&'a Bill>) -> Event<'a> {
    Event::JobEnded {
        job: &job.job_id,
        command: &job.command,
        repository: job.repo_url.as_deref(),
        status: job.status,
        cause: job.error.as_ref().map(Into::into),
        prompt_version,
        model_use: bill.map(|bill| ModelUse {
            models: &bill.models,
            calls: bill.calls,
            input_tokens: bill.input_tokens,
            output_tokens: bill.output_tokens,
            cost_usd: bill.cost.as_f64(),
        }),
        verification: job.outcome.verification,
        commit: job.outcome.commit.as_deref(),
        pushed_to: job.outcome.branch.as_deref().filter(|_| job.outcome.pushed),
    }
}

/// Changes a job's row, if the lease is still held. The assignments' parameters begin at `$3`.
pub(crate) fn held(assignments: &'static str, lease: &Lease) -> Statement {
    let update =
        sql(format!("UPDATE jobs SET {assignments} WHERE id = $1 AND attempt = $2 AND finished_at IS NULL"));
    update.bind(&lease.job_id).bind(lease.attempt)
}

async fn insert_event(
    transaction: &mut Transaction,
    job_id: &str,
    number: i64,
    event: &JobEvent,
) -> Result<()> {
    let insert = sql("INSERT INTO job_events (job_id, number, event) VALUES ($1, $2, $3)");
    insert.bind(job_id).bind(number).bind(serde_json::to_string(event)?).execute(&mut *transaction).await?;
    transaction.announce(Notice::Changed(job_id.to_owned()));
    Ok(())
}

pub(crate) fn still_held(rows_changed: u64) -> Result<()> {
    if rows_changed == 0 { Err(Error::LeaseLost) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use pantheon_protocol::FlowRequest;

    use super::*;
    use crate::NewJob;
    use crate::tests::{LIMITS, on_both};

    #[tokio::test]
    async fn a_worker_does_not_claim_what_it_runs_until_it_hands_that_back() {
        on_both(async |store| {
            let (store, request) = (store.with_lease_term(Duration::ZERO), &FlowRequest::default());
            store.enqueue(NewJob { owner: "ann", request, idempotency_key: None }, LIMITS).await.unwrap();
            let (first, _) = store.claim("one").await.unwrap().unwrap();
            let running = [first.job_id];
            store.probe_leases().await.unwrap();

            assert!(store.claim_other_than("one", &running).await.unwrap().is_none());
            let (second, _) = store.claim("two").await.unwrap().unwrap();
            store.hand_back(&second).await.unwrap();
            assert!(store.claim_other_than("two", &running).await.unwrap().is_some());
        })
        .await;
    }
}
