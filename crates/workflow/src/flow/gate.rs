//! What keeps a commit from being pushed: a protected path, or a new secret.

use git2::{Oid, Repository};
use pantheon_checkout::{View, each_change};
use pantheon_protocol::{ErrorCode, Failure, JobOutcome, SecretFinding, limits};
use pantheon_secret::mask;
use pantheon_snapshot::commit;

use super::record::{record, with_work_kept};
use super::some_of;
use crate::objects::{Objects, object_id};
use crate::run::Run;
use crate::{Engine, check_size, invalid};

/// How many findings a job lists, and one allowance covers.
const MOST_FINDINGS: usize = 200;

pub(super) struct Gate<'a> {
    pub run: &'a Run,
    pub objects: &'a Objects,
    pub outcome: &'a JobOutcome,
}

#[derive(Default)]
struct Objections {
    protected: Vec<String>,
    /// Each with its fingerprint.
    secrets: Vec<(SecretFinding, String)>,
}

impl Gate<'_> {
    /// With an allowance, the secrets that are found go on the user's list for the repository.
    pub async fn pass(&self, repository: &str, allowance: Option<&str>) -> Result<(), Failure> {
        let Self { run, objects, outcome } = *self;
        let Objections { protected, mut secrets } = self.inspect().await?;
        if !protected.is_empty() {
            let detail =
                format!("The commit was not pushed: it changes a protected path: {}.", some_of(&protected));
            let hint =
                "To let jobs change such a path, commit a line with `!` before it to .pantheon/protected.";
            return Err(with_work_kept(
                run,
                outcome,
                Failure::new(ErrorCode::ProtectedPath, detail).hint(hint),
            ));
        }

        let allowed = run.store().allowed_secrets(&run.owner, repository).await?;
        secrets.retain(|(_, fingerprint)| !allowed.contains(fingerprint));
        if let Some(reason) = allowance {
            let cleared: Vec<_> = secrets.drain(..secrets.len().min(MOST_FINDINGS)).collect();
            run.store().allow_secrets(&run.owner, repository, run.job_id(), &cleared, reason).await?;
        }
        if secrets.is_empty() {
            return Ok(());
        }
        let detail =
            format!("The commit was not pushed: it adds what looks like a secret: {}.", places(&secrets));
        let hint = format!("If it is none, push it with `gods allow {} --reason TEXT`.", run.job_id());
        let secrets = secrets.into_iter().take(MOST_FINDINGS).map(|(finding, _)| finding).collect();
        record(run, objects, self.commit()?, JobOutcome { secrets, ..outcome.clone() }).await?;
        Err(with_work_kept(run, outcome, Failure::new(ErrorCode::SecretFound, detail).hint(hint)))
    }

    /// For a commit that only its user gets, and may push by hand.
    pub async fn warn(&self) -> Result<(), Failure> {
        let Objections { protected, secrets } = self.inspect().await?;
        if !protected.is_empty() {
            self.run
                .note(format!("Before you push: it changes a protected path: {}.", some_of(&protected)))
                .await?;
        }
        if !secrets.is_empty() {
            self.run
                .note(format!("Before you push: it adds what looks like a secret: {}.", places(&secrets)))
                .await?;
        }
        Ok(())
    }

    /// The policy is the parent's, so a commit cannot lift it for itself.
    async fn inspect(&self) -> Result<Objections, Failure> {
        let (commit, patterns) = (self.commit()?, self.run.engine.parts.settings.protected_paths.clone());
        let inspect = move |repository: &Repository| {
            let made = repository.find_commit(commit)?;
            let base = commit::base_tree(repository, &made)?.id();
            let policy = View::read(repository, base)?.protected(repository, &patterns)?;
            let mut objections = Objections::default();
            each_change(repository, base, made.tree_id(), |change| {
                let path = mask(&change.path.to_string_lossy()).into_owned();
                for found in pantheon_secret::added(change.before, change.after) {
                    let (line, kind, masked) = (found.line, found.kind.to_owned(), found.masked);
                    objections
                        .secrets
                        .push((SecretFinding { path: path.clone(), line, kind, masked }, found.fingerprint));
                }
                objections.protected.extend(policy.covers(change.path).then_some(path));
            })?;
            Ok(objections)
        };
        self.objects.with(inspect).await
    }

    fn commit(&self) -> Result<Oid, Failure> {
        object_id(self.outcome.commit.as_deref().unwrap_or_default())
    }
}

impl Engine {
    /// Queues a job that pushes the commit which the gate stopped for its secrets, and returns that job's id.
    pub async fn allow_secrets(&self, user: &str, id: &str, reason: &str) -> Result<String, Failure> {
        check_size("reason", reason, limits::REASON_BYTES, "Say it in fewer words.")?;
        if reason.trim().is_empty() {
            return Err(invalid("The reason is empty.")
                .hint("Say why it is no secret. That goes into the audit log."));
        }
        let stopped = self.stored_job(user, id).await?;
        if stopped.job.error.as_ref().is_none_or(|failure| failure.code != ErrorCode::SecretFound) {
            return Err(
                invalid("That job was not stopped for a secret.").hint("`gods jobs` lists your jobs.")
            );
        }
        if stopped.job.kept_until.is_none() {
            return Err(Failure::new(ErrorCode::Expired, "The engine no longer keeps that job's commit.")
                .hint("Run the command again."));
        }
        Ok(self
            .parts
            .store
            .continue_job(&stopped, &mask(reason.trim()), self.parts.settings.job_limits)
            .await?)
    }
}

fn places(secrets: &[(SecretFinding, String)]) -> String {
    let place = |(SecretFinding { path, line, kind, masked }, _): &(_, _)| {
        format!("{path}:{line} ({kind}, {masked})")
    };
    some_of(&secrets.iter().map(place).collect::<Vec<_>>())
}
