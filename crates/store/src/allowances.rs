//! Findings that a user has declared to be no secrets.

use pantheon_audit::Event;
use pantheon_protocol::SecretFinding;

use crate::db::{Notice, sql};
use crate::jobs::read_job;
use crate::{JobLimits, Result, Store, StoredJob, new_id, now};

impl Store {
    /// Queues a job that takes over another's commit, and returns its id. A job has one such successor.
    pub async fn continue_job(
        &self,
        stopped: &StoredJob,
        allowance: &str,
        limits: JobLimits,
    ) -> Result<String> {
        let (id, StoredJob { job, owner, .. }) = (new_id()?, stopped);
        let mut transaction = self.db.begin().await?;
        let successor: String = sql("INSERT INTO jobs
               (id, owner, kind, command, args, repo_url, request, outcome, kept_until, prompt_version,
                continues, allowance, status, message, created_at)
             SELECT $1, owner, kind, command, args, repo_url, request, outcome, kept_until, prompt_version,
                    id, $3, 'queued', 'Waiting for a worker.', $4
             FROM jobs WHERE id = $2
             ON CONFLICT (continues) WHERE continues IS NOT NULL DO UPDATE SET owner = excluded.owner
             RETURNING id")
        .bind(&id)
        .bind(&job.job_id)
        .bind(allowance)
        .bind(now())
        .one(&mut transaction)
        .await?;
        if successor == id {
            let copy =
                "INSERT INTO job_packs (job_id, pack) SELECT $1, pack FROM job_packs WHERE job_id = $2";
            sql(copy).bind(&id).bind(&job.job_id).execute(&mut transaction).await?;
            let started = Event::JobStarted {
                job: &id,
                command: &job.command,
                repository: job.repo_url.as_deref(),
                file: None,
                continues: Some(&job.job_id),
            };
            self.audit_in(&mut transaction, Some(owner), &started).await?;
            limits.enforce(&mut transaction, owner).await?;
            transaction.announce(Notice::Queued);
        }
        transaction.commit().await?;
        Ok(successor)
    }

    pub async fn successor(&self, job_id: &str) -> Result<Option<StoredJob>> {
        let select = sql("SELECT * FROM jobs WHERE continues = $1").bind(job_id);
        select.optional(&self.db).await?.as_ref().map(read_job).transpose()
    }

    /// The fingerprints of the values that the user may push to the repository.
    pub async fn allowed_secrets(&self, owner: &str, repository: &str) -> Result<Vec<String>> {
        let select = sql("SELECT fingerprint FROM allowed_secrets WHERE owner = $1 AND repo_url = $2");
        select.bind(owner).bind(repository).all(&self.db).await
    }

    /// Each finding comes with its fingerprint. That stays out of the audit log, since a weak password could be
    /// guessed from it.
    pub async fn allow_secrets(
        &self,
        owner: &str,
        repository: &str,
        job: &str,
        findings: &[(SecretFinding, String)],
        reason: &str,
    ) -> Result<()> {
        let mut transaction = self.db.begin().await?;
        for (_, fingerprint) in findings {
            let insert = sql("INSERT INTO allowed_secrets VALUES ($1, $2, $3) ON CONFLICT DO NOTHING");
            insert.bind(owner).bind(repository).bind(fingerprint).execute(&mut transaction).await?;
        }
        for (finding, _) in findings {
            let allowed = Event::SecretAllowed { job, repository, finding, reason };
            self.audit_in(&mut transaction, Some(owner), &allowed).await?;
        }
        transaction.commit().await
    }
}
