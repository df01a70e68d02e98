use std::time::Duration;

use pantheon_protocol::{CommandKind, ErrorCode, Failure, FlowRequest, JobEvent, JobOutcome, JobStatus};
use tempfile::TempDir;

use test_postgres::Postgres;

use super::*;
use crate::db::sql;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
pub(crate) const LIMITS: JobLimits = JobLimits { at_once: 100, per_minute: 100, leaks_per_hour: 1 };

pub(crate) async fn open(url: &str) -> Store {
    Store::open(url, AuditKey::from_secret("key")).await.unwrap()
}

pub(crate) async fn open_sqlite() -> (Store, TempDir) {
    let folder = tempfile::Builder::new().prefix("数据 ?#%41").tempdir().unwrap();
    let store = open(&Store::sqlite_url(&folder.path().join("db")).unwrap()).await;
    assert!(folder.path().join("db").exists());
    (store, folder)
}

/// Runs a test on a new database of each kind.
pub(crate) async fn on_both(test: impl AsyncFn(Store)) {
    eprintln!("on SQLite");
    let (store, _folder) = open_sqlite().await;
    test(store).await;
    eprintln!("on PostgreSQL");
    let server = Postgres::shared();
    test(open(&server.new_database()).await).await;
}

pub(crate) async fn start_edit(store: &Store, owner: &str, command: &str) -> Lease {
    let edit = NewEdit { owner, command, prompt_version: "1", path: "a.py", first_call: None };
    store.start_edit("worker", edit, LIMITS).await.unwrap().0
}

pub(crate) async fn enqueue(
    store: &Store,
    owner: &str,
    command: &str,
    idempotency_key: Option<&str>,
) -> Option<String> {
    let request = &FlowRequest { command: command.into(), ..FlowRequest::default() };
    match store.enqueue(NewJob { owner, request, idempotency_key }, LIMITS).await.unwrap() {
        Enqueued::Job(id) => Some(id),
        Enqueued::KeyTaken => None,
    }
}

pub(crate) fn step() -> JobEvent {
    JobEvent::Step { message: "step".into() }
}

pub(crate) fn cancelled() -> Failure {
    Failure::new(ErrorCode::Cancelled, "Cancelled.")
}

#[tokio::test]
async fn an_idempotency_key_belongs_to_one_request_of_one_user() {
    on_both(async |store| {
        let first = enqueue(&store, "a", "x", Some("key")).await;
        assert_eq!(enqueue(&store, "a", "x", Some("key")).await, first);
        assert_eq!(enqueue(&store, "a", "other", Some("key")).await, None);
        assert_ne!(enqueue(&store, "b", "x", Some("key")).await, first);
        assert_ne!(enqueue(&store, "a", "x", None).await, enqueue(&store, "a", "x", None).await);
    })
    .await;
}

#[tokio::test]
async fn each_job_is_claimed_once() {
    on_both(async |store| {
        let mut queued = Vec::new();
        for _ in 0..5 {
            queued.push(enqueue(&store, "a", "x", None).await.unwrap());
        }
        let mut workers = tokio::task::JoinSet::new();
        for _ in 0..8 {
            let store = store.clone();
            workers.spawn(async move { store.claim("worker").await.unwrap() });
        }
        let mut claimed: Vec<_> =
            workers.join_all().await.into_iter().flatten().map(|(lease, _)| lease.job_id).collect();
        claimed.sort();
        queued.sort();
        assert_eq!(claimed, queued);
    })
    .await;
}

#[tokio::test]
async fn a_worker_that_lost_its_lease_can_write_nothing() {
    on_both(async |store| {
        let id = enqueue(&store, "a", "x", None).await.unwrap();
        let (old, _) = store.claim("old").await.unwrap().unwrap();
        let outcome = JobOutcome { commit: Some("abc".into()), ..JobOutcome::default() };
        store.record_commit(&old, &outcome, b"pack".to_vec(), DAY).await.unwrap();
        store.append(&old, &step()).await.unwrap();

        store.release("old").await.unwrap();
        let (new, stored) = store.claim("new").await.unwrap().unwrap();
        assert_eq!((new.attempt, stored.job.outcome), (2, outcome.clone()));

        let failed = Ending::Failed(Failure::internal("broken"));
        for write in [
            store.renew(&old).await,
            store.append(&old, &step()).await,
            store.record_commit(&old, &JobOutcome::default(), Vec::new(), DAY).await,
            store.finish(&old, &failed).await,
        ] {
            assert!(matches!(write, Err(Error::LeaseLost)), "{write:?}");
        }

        store.finish(&new, &failed).await.unwrap();
        let job = store.job("a", &id).await.unwrap().unwrap().job;
        assert_eq!((job.status, &job.outcome), (JobStatus::Failed, &outcome));
        assert_eq!(store.job_pack(&id).await.unwrap().unwrap(), b"pack");
        assert_eq!(
            store.events(&id, 0).await.unwrap(),
            [(1, step()), (2, JobEvent::Finished { job: job.into() })]
        );
    })
    .await;
}

#[tokio::test]
async fn cancelling_ends_a_queued_job_and_flags_a_running_one() {
    on_both(async |store| {
        let running = enqueue(&store, "a", "x", None).await.unwrap();
        store.claim("worker").await.unwrap().unwrap();
        let queued = enqueue(&store, "a", "x", None).await.unwrap();
        let state = async |id| {
            store.job("a", id).await.unwrap().map(|stored| (stored.job.status, stored.cancel_requested))
        };

        store.cancel("someone else", &queued, cancelled()).await.unwrap();
        assert_eq!(state(&queued).await, Some((JobStatus::Queued, false)));
        store.cancel("a", &queued, cancelled()).await.unwrap();
        store.cancel("a", &running, cancelled()).await.unwrap();
        assert_eq!(state(&queued).await, Some((JobStatus::Cancelled, true)));
        assert_eq!(state(&running).await, Some((JobStatus::Running, true)));
        assert!(store.claim("worker").await.unwrap().is_none());
    })
    .await;
}

#[tokio::test]
async fn a_users_jobs_are_listed_in_pages() {
    on_both(async |store| {
        let mut flows = Vec::new();
        for _ in 0..3 {
            flows.insert(0, enqueue(&store, "a", "x", None).await.unwrap());
            enqueue(&store, "b", "x", None).await;
            start_edit(&store, "a", "refactor").await;
        }
        let page = async |kind, before| {
            store.jobs("a", JobQuery { kind, kept: false, before, limit: 2 }).await.unwrap()
        };

        let first = page(Some(CommandKind::Flow), None).await;
        let second = page(Some(CommandKind::Flow), first.next.as_deref()).await;
        assert_eq!(
            first.jobs.iter().chain(&second.jobs).map(|job| job.job_id.clone()).collect::<Vec<_>>(),
            flows
        );
        assert_eq!(second.next, None);
        assert_eq!(page(None, None).await.jobs[0].args, ["a.py"]);
    })
    .await;
}

#[tokio::test]
async fn revoking_covers_all_of_one_users_tokens() {
    on_both(async |store| {
        let add = async |owner| {
            store.add_token(NewToken { owner, admin: false, expires: None, key_id: "1" }).await.unwrap()
        };
        let state = async |id, owner| store.token(id, owner).await.unwrap().map(|token| token.state);
        let (mine, theirs) = (add("a").await, add("b").await);
        store.revoke_tokens("a", None).await.unwrap();
        assert_eq!(state(&mine, "a").await, Some(TokenState::Revoked));
        assert_eq!(state(&theirs, "b").await, Some(TokenState::Valid));
        assert_eq!(state(&theirs, "a").await, None);
    })
    .await;
}

#[tokio::test]
async fn the_audit_log_is_one_chain_that_can_only_grow() {
    on_both(async |store| {
        let mut writers = tokio::task::JoinSet::new();
        for _ in 0..20 {
            let store = store.clone();
            writers.spawn(async move { enqueue(&store, "a", "x", None).await });
        }
        writers.join_all().await;

        for change in ["UPDATE audit SET entry = ''", "DELETE FROM audit"] {
            let error = sql(change).execute(&store.db).await.unwrap_err();
            assert!(error.to_string().contains("append-only"), "{error}");
        }
        let head = store.audit_head().await.unwrap();
        let mut verifier = pantheon_audit::Verifier::new(vec![head.public_key.clone()], vec![head]);
        store
            .audit_entries(0)
            .await
            .unwrap()
            .iter()
            .try_for_each(|(_, sealed)| verifier.next(sealed))
            .unwrap();
        assert_eq!(verifier.finish(), Ok(1..=20));
    })
    .await;
}

#[tokio::test]
async fn a_commit_that_is_on_no_remote_is_listed_until_its_time_is_up() {
    on_both(async |store| {
        let mut ids = Vec::new();
        for (pushed, keep, finished) in [
            (false, DAY, true),
            (true, DAY, true),
            (false, Duration::ZERO, true),
            (false, Duration::ZERO, false),
        ] {
            ids.push(enqueue(&store, "a", "x", None).await.unwrap());
            let (lease, _) = store.claim("worker").await.unwrap().unwrap();
            store
                .record_commit(&lease, &JobOutcome { pushed, ..JobOutcome::default() }, Vec::new(), keep)
                .await
                .unwrap();
            if finished {
                store.finish(&lease, &Ending::Failed(Failure::internal("refused"))).await.unwrap();
            }
        }

        let kept =
            store.jobs("a", JobQuery { kind: None, kept: true, before: None, limit: 9 }).await.unwrap().jobs;
        assert_eq!(kept.iter().map(|job| &job.job_id).collect::<Vec<_>>(), [&ids[0]]);
        assert!(kept[0].kept_until > kept[0].finished_at);
        assert_eq!(store.delete_expired_packs().await.unwrap(), 1);
        assert_eq!(store.job_pack(&ids[2]).await.unwrap(), None);
        assert_eq!(store.job("a", &ids[2]).await.unwrap().unwrap().job.kept_until, None);
    })
    .await;
}
