//! Jobs as their owners see them. What workers do with them is in `queue`.

use pantheon_audit::Event;
use pantheon_protocol::{CommandKind, FlowRequest, Job, JobEvent, JobList, Verdict};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::db::{Notice, Row, sql};
use crate::{JobLimits, Result, Store, new_id, now, rfc3339};

const EVENTS_PER_READ: i64 = 500;

pub struct NewJob<'a> {
    pub owner: &'a str,
    pub request: &'a FlowRequest,
    pub idempotency_key: Option<&'a str>,
}

pub enum Enqueued {
    Job(String),
    /// The idempotency key was used for another request.
    KeyTaken,
}

pub struct StoredJob {
    pub job: Job,
    pub owner: String,
    /// Only flows have one, and of those not a build.
    pub request: Option<FlowRequest>,
    pub cancel_requested: bool,
    /// For a job that pushes another's commit: why the secrets that were found in it are none.
    pub allowance: Option<String>,
    /// How many of its attempts ended by [`Store::hand_back`].
    pub handed_back: i64,
}

pub struct JobQuery<'a> {
    pub kind: Option<CommandKind>,
    /// Only finished jobs whose commit is still here, and on no remote.
    pub kept: bool,
    /// A job id: list only older jobs.
    pub before: Option<&'a str>,
    pub limit: u32,
}

impl Store {
    /// Queues a flow. The same request with the same key gives the same job.
    pub async fn enqueue(&self, job: NewJob<'_>, limits: JobLimits) -> Result<Enqueued> {
        let (id, request) = (new_id()?, job.request);
        // The update changes nothing. It is there so that a repeated key returns its row.
        let row = sql(
            "INSERT INTO jobs
               (id, owner, kind, command, args, repo_url, project_id, request, idempotency_key, status, message, created_at)
             VALUES ($1, $2, 'flow', $3, $4, $5, $6, $7, $8, 'queued', 'Waiting for a worker.', $9)
             ON CONFLICT (owner, idempotency_key) DO UPDATE SET owner = excluded.owner
             RETURNING *",
        )
        .bind(&id)
        .bind(job.owner)
        .bind(&request.command)
        .bind(serde_json::to_string(&request.args)?)
        .bind(request.repo_url.as_deref())
        .bind(request.snapshot.as_ref().map(|snapshot| snapshot.project_id.as_str()))
        .bind(serde_json::to_string(request)?)
        .bind(job.idempotency_key)
        .bind(now());
        let mut transaction = self.db.begin().await?;
        let stored = read_job(&row.one(&mut transaction).await?)?;
        if stored.job.job_id == id {
            let (command, repository) = (&request.command, request.repo_url.as_deref());
            let started = Event::JobStarted { job: &id, command, repository, file: None, continues: None };
            self.audit_in(&mut transaction, Some(job.owner), &started).await?;
            limits.enforce(&mut transaction, job.owner).await?;
            transaction.announce(Notice::Queued);
        }
        transaction.commit().await?;
        Ok(if stored.request.as_ref() == Some(request) {
            Enqueued::Job(stored.job.job_id)
        } else {
            Enqueued::KeyTaken
        })
    }

    pub async fn has_idempotency_key(&self, owner: &str, key: &str) -> Result<bool> {
        let select = sql("SELECT id FROM jobs WHERE owner = $1 AND idempotency_key = $2");
        select.bind(owner).bind(key).finds_a_row(&self.db).await
    }

    /// Records what became of a proposal. Saying the same again adds nothing.
    pub async fn decide(&self, owner: &str, job: &str, verdict: Verdict) -> Result<()> {
        let mut transaction = self.db.begin().await?;
        let update =
            sql("UPDATE jobs SET verdict = $3 WHERE id = $1 AND owner = $2 AND COALESCE(verdict, '') <> $3");
        let update = update.bind(job).bind(owner).bind(to_word(verdict)?);
        if update.execute(&mut transaction).await? > 0 {
            self.audit_in(&mut transaction, Some(owner), &Event::Decided { job, verdict }).await?;
        }
        transaction.commit().await
    }

    pub async fn job(&self, owner: &str, id: &str) -> Result<Option<StoredJob>> {
        let select = sql("SELECT * FROM jobs WHERE id = $1 AND owner = $2").bind(id).bind(owner);
        select.optional(&self.db).await?.as_ref().map(read_job).transpose()
    }

    pub async fn jobs(&self, owner: &str, query: JobQuery<'_>) -> Result<JobList> {
        let rows: Vec<Row> = sql(
            "SELECT * FROM jobs
             WHERE owner = $1 AND build IS NULL AND ($2 = '' OR kind = $2)
               AND ($3 = '' OR (created_at, id) < (SELECT created_at, id FROM jobs WHERE id = $3 AND owner = $1))
               AND ($5 = 0 OR (pushed = 0 AND kept_until > $6 AND finished_at IS NOT NULL
                               AND NOT EXISTS (SELECT 1 FROM jobs AS later WHERE later.continues = jobs.id)))
             ORDER BY created_at DESC, id DESC LIMIT $4",
        )
        .bind(owner)
        .bind(query.kind.map(to_word).transpose()?.unwrap_or_default())
        .bind(query.before.unwrap_or_default())
        .bind(i64::from(query.limit) + 1)
        .bind(i64::from(query.kept))
        .bind(now())
        .all(&self.db)
        .await?;
        let page = rows.iter().take(query.limit as usize);
        let jobs = page.map(|row| Ok(read_job(row)?.job)).collect::<Result<Vec<_>>>()?;
        let next = jobs.last().filter(|_| rows.len() > jobs.len()).map(|job| job.job_id.clone());
        Ok(JobList { jobs, next })
    }

    /// The next events after the given number, each with its own.
    pub async fn events(&self, job_id: &str, after: i64) -> Result<Vec<(i64, JobEvent)>> {
        let rows: Vec<(i64, String)> = sql(
            "SELECT number, event FROM job_events WHERE job_id = $1 AND number > $2 ORDER BY number LIMIT $3",
        )
        .bind(job_id)
        .bind(after)
        .bind(EVENTS_PER_READ)
        .all(&self.db)
        .await?;
        rows.into_iter().map(|(number, event)| Ok((number, serde_json::from_str(&event)?))).collect()
    }

    /// The objects that a job's commit adds to its parent.
    pub async fn job_pack(&self, job_id: &str) -> Result<Option<Vec<u8>>> {
        let select = sql("SELECT pack FROM job_packs WHERE job_id = $1");
        select.bind(job_id).optional(&self.db).await
    }
}

pub(crate) fn read_job(row: &Row) -> Result<StoredJob> {
    let job = Job {
        job_id: row.get("id")?,
        kind: from_word(row.get("kind")?)?,
        command: row.get("command")?,
        args: serde_json::from_str(&row.get::<String>("args")?)?,
        status: from_word(row.get("status")?)?,
        message: row.get("message")?,
        created_at: rfc3339(row.get("created_at")?),
        finished_at: row.get::<Option<i64>>("finished_at")?.map(rfc3339),
        kept_until: row.get::<Option<i64>>("kept_until")?.filter(|until| *until > now()).map(rfc3339),
        repo_url: row.get("repo_url")?,
        cost_usd: row.get("cost_usd")?,
        outcome: serde_json::from_str(&row.get::<String>("outcome")?)?,
        error: optional_json(row, "error")?,
    };
    Ok(StoredJob {
        job,
        owner: row.get("owner")?,
        request: optional_json(row, "request")?,
        cancel_requested: row.get::<i64>("cancel_requested")? != 0,
        allowance: row.get("allowance")?,
        handed_back: row.get("handed_back")?,
    })
}

/// An enum's variant is stored as the word that it has on the wire.
pub(crate) fn to_word(variant: impl Serialize) -> Result<String> {
    Ok(serde_json::from_value(serde_json::to_value(variant)?)?)
}

fn from_word<T: DeserializeOwned>(word: String) -> Result<T> {
    Ok(serde_json::from_value(word.into())?)
}

fn optional_json<T: DeserializeOwned>(row: &Row, column: &str) -> Result<Option<T>> {
    Ok(row.get::<Option<String>>(column)?.map(|text| serde_json::from_str(&text)).transpose()?)
}
