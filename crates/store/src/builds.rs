//! A build is a job, and so is each of its tasks. The build's worker runs them, so they are not in the queue.

use pantheon_audit::Event;
use pantheon_protocol::{BUILD_COMMAND, BuildRequest, FlowRequest, JobOutcome};

use crate::db::{Notice, Row, Transaction, sql};
use crate::jobs::read_job;
use crate::queue::{held, still_held};
use crate::spending::Dollars;
use crate::{Enqueued, Error, JobLimits, Lease, Result, Store, StoredJob, new_id, now, through_outage};

impl Store {
    /// The same request with the same key gives the same job.
    pub async fn enqueue_build(
        &self,
        owner: &str,
        request: &BuildRequest,
        inherited: &JobOutcome,
        idempotency_key: Option<&str>,
        limits: JobLimits,
    ) -> Result<Enqueued> {
        let (id, repository) = (new_id()?, request.repo_url.as_deref());
        let mut transaction = self.db.begin().await?;
        let job_id: String = sql(
            "INSERT INTO jobs (id, owner, kind, command, args, repo_url, project_id, idempotency_key, status, message, created_at, outcome)
             VALUES ($1, $2, 'flow', $3, $4, $5, $6, $7, 'queued', 'Waiting for a worker.', $8, $9)
             ON CONFLICT (owner, idempotency_key) DO UPDATE SET owner = excluded.owner
             RETURNING id",
        )
        .bind(&id)
        .bind(owner)
        .bind(BUILD_COMMAND)
        .bind(serde_json::to_string(&[&request.name])?)
        .bind(repository)
        .bind(request.snapshot.as_ref().map(|snapshot| snapshot.project_id.as_str()))
        .bind(idempotency_key)
        .bind(now())
        .bind(serde_json::to_string(inherited)?)
        .one(&mut transaction)
        .await?;
        if job_id != id {
            transaction.commit().await?;
            let is_same = self.build_request(&job_id).await?.as_ref() == Some(request);
            return Ok(if is_same { Enqueued::Job(job_id) } else { Enqueued::KeyTaken });
        }
        let insert = sql("INSERT INTO builds (job_id, request) VALUES ($1, $2)");
        insert.bind(&id).bind(serde_json::to_string(request)?).execute(&mut transaction).await?;
        let continues = request.resumes.as_deref();
        let started =
            Event::JobStarted { job: &id, command: BUILD_COMMAND, repository, file: None, continues };
        self.audit_in(&mut transaction, Some(owner), &started).await?;
        limits.enforce(&mut transaction, owner).await?;
        transaction.announce(Notice::Queued);
        transaction.commit().await?;
        Ok(Enqueued::Job(id))
    }

    /// `None` for a job that is no build.
    pub async fn build_request(&self, job_id: &str) -> Result<Option<BuildRequest>> {
        let select = sql("SELECT request FROM builds WHERE job_id = $1").bind(job_id);
        let text: Option<String> = select.optional(&self.db).await?;
        Ok(text.map(|text| serde_json::from_str(&text)).transpose()?)
    }

    /// Makes a task's job, or takes it over from an earlier attempt at the build.
    pub async fn start_task(
        &self,
        build: &Lease,
        task: &str,
        request: &FlowRequest,
    ) -> Result<(Lease, StoredJob)> {
        let id = new_id()?;
        let mut transaction = self.db.begin().await?;
        let key = if self.dialect() == crate::Dialect::Postgres { "md5(task)" } else { "task" };
        let row = sql(format!(
            "INSERT INTO jobs (id, owner, kind, command, args, repo_url, project_id, request, build, task,
                               status, message, attempt, worker, lease_until, created_at)
             SELECT $3, owner, 'flow', $4, $5, repo_url, project_id, $6, id, $7, 'running', 'Running.', 1, worker, $8, $9
             FROM jobs WHERE id = $1 AND attempt = $2 AND finished_at IS NULL
             ON CONFLICT (build, {key}) WHERE build IS NOT NULL
             DO UPDATE SET attempt = jobs.attempt + 1, worker = excluded.worker, lease_until = excluded.lease_until
             RETURNING *",
        ))
        .bind(&build.job_id)
        .bind(build.attempt)
        .bind(&id)
        .bind(&request.command)
        .bind(serde_json::to_string(&request.args)?)
        .bind(serde_json::to_string(request)?)
        .bind(task)
        .bind(self.end_of_new_term())
        .bind(now());
        let row = row.optional(&mut transaction).await?.ok_or(Error::LeaseLost)?;
        let stored = read_job(&row)?;
        if stored.job.job_id == id {
            let (command, repository) = (&request.command, request.repo_url.as_deref());
            let continues = Some(build.job_id.as_str());
            let started = Event::JobStarted { job: &id, command, repository, file: None, continues };
            self.audit_in(&mut transaction, Some(&stored.owner), &started).await?;
        }
        transaction.commit().await?;
        Ok((Lease { job_id: stored.job.job_id.clone(), attempt: row.get("attempt")? }, stored))
    }

    /// The jobs of a build's tasks, oldest first, each with its task's id.
    pub async fn tasks(&self, build: &str) -> Result<Vec<(String, StoredJob)>> {
        let select = sql("SELECT * FROM jobs WHERE build = $1 ORDER BY created_at").bind(build);
        let rows: Vec<Row> = select.all(&self.db).await?;
        rows.iter().map(|row| Ok((row.get("task")?, read_job(row)?))).collect()
    }

    /// Takes the leases of the tasks that a build's attempts have left unfinished.
    pub async fn seize_tasks(&self, build: &Lease) -> Result<Vec<Lease>> {
        let update = sql("UPDATE jobs SET attempt = attempt + 1 WHERE build = $1 AND finished_at IS NULL
               AND EXISTS (SELECT 1 FROM jobs AS held WHERE held.id = $1 AND held.attempt = $2)
             RETURNING id, attempt");
        let mut transaction = self.db.begin().await?;
        let rows: Vec<(String, i64)> =
            update.bind(&build.job_id).bind(build.attempt).all(&mut transaction).await?;
        transaction.commit().await?;
        Ok(rows.into_iter().map(|(job_id, attempt)| Lease { job_id, attempt }).collect())
    }

    /// For an outcome without a commit.
    pub async fn record_outcome(&self, lease: &Lease, outcome: &JobOutcome) -> Result<()> {
        let update = held("outcome = $3", lease).bind(serde_json::to_string(outcome)?);
        still_held(through_outage(|| update.clone().execute(&self.db)).await?)
    }

    /// What a job's finished model calls have cost, if there are any.
    pub async fn spent_so_far(&self, job_id: &str) -> Result<Option<f64>> {
        let select = sql("SELECT cost FROM model_calls WHERE job_id = $1 AND settled = 1");
        Ok(sum(select.bind(job_id).all(&self.db).await?))
    }
}

pub(crate) async fn cost_of_tasks(transaction: &mut Transaction, build: &str) -> Result<Option<f64>> {
    let select = sql("SELECT cost FROM model_calls WHERE job_id IN (SELECT id FROM jobs WHERE build = $1)");
    Ok(sum(select.bind(build).all(transaction).await?))
}

fn sum(costs: Vec<i64>) -> Option<f64> {
    costs.into_iter().reduce(i64::saturating_add).map(|sum| Dollars::from_column(sum).as_f64())
}
