use jiff::SignedDuration;
use pantheon_audit::Event;
use pantheon_protocol::{JobOutcome, Verdict};

use super::*;
use crate::spending::{Admission, Caps, Cause, Month, NewCall, Tokens};
use crate::tests::{LIMITS, cancelled, enqueue, on_both, start_edit};
use crate::{Ending, NewEdit, NewToken};

#[tokio::test]
async fn everyones_jobs_are_filtered_and_paged() {
    on_both(async |store| {
        let first = start_edit(&store, "ann", "refactor").await;
        store.finish(&first, &Ending::Failed(cancelled())).await.unwrap();
        let second = start_edit(&store, "bob", "refactor").await.job_id;
        let third = enqueue(&store, "ann", "tidy", None).await.unwrap();
        let (first, second, third, all) = (&*first.job_id, &*second, &*third, JobFilter::default());

        for (filter, limit, expected) in [
            (all, 9, &[third, second, first][..]),
            (all, 2, &[third, second]),
            (JobFilter { before: second, ..all }, 9, &[first]),
            (JobFilter { owner: "ann", ..all }, 9, &[third, first]),
            (JobFilter { owner: "ann", command: "refactor", before: third, ..all }, 9, &[first]),
            (JobFilter { status: "running", ..all }, 9, &[second]),
            (JobFilter { owner: "' OR 1=1 --?", ..all }, 9, &[]),
        ] {
            let jobs = store.everyones_jobs(filter, limit).await.unwrap();
            assert_eq!(jobs.iter().map(|it| &*it.job.job_id).collect::<Vec<_>>(), expected);
        }
        assert_eq!(store.running_and_queued().await.unwrap(), (1, 1));
        assert_eq!(store.anyones_job(second).await.unwrap().unwrap().owner, "bob");
    })
    .await;
}

#[tokio::test]
async fn verdicts_are_counted_by_version_and_only_for_proposals() {
    on_both(async |store| {
        let proposed = || Ending::Succeeded { message: String::new(), outcome: JobOutcome::default() };
        for (prompt_version, ending, verdict) in [
            ("old", proposed(), Some(Verdict::Rejected)),
            ("new", proposed(), Some(Verdict::Accepted)),
            ("new", proposed(), Some(Verdict::Accepted)),
            ("new", proposed(), Some(Verdict::PartlyAccepted)),
            ("new", proposed(), None),
            ("new", Ending::Failed(cancelled()), None),
        ] {
            let edit =
                NewEdit { owner: "ann", command: "fix", prompt_version, path: "a.py", first_call: None };
            let (lease, _) = store.start_edit("worker", edit, LIMITS).await.unwrap();
            store.finish(&lease, &ending).await.unwrap();
            if let Some(verdict) = verdict {
                store.decide("ann", &lease.job_id, verdict).await.unwrap();
            }
        }
        let lines = store.acceptance(Timestamp::UNIX_EPOCH).await.unwrap();
        let counts = lines
            .iter()
            .map(|it| (&*it.prompt_version, [it.proposals, it.accepted, it.partly_accepted, it.rejected]));
        assert_eq!(counts.collect::<Vec<_>>(), [("new", [4, 2, 1, 0]), ("old", [1, 0, 0, 1])]);
        assert_eq!(store.acceptance(Timestamp::now() + SignedDuration::from_hours(1)).await.unwrap(), []);
    })
    .await;
}

#[tokio::test]
async fn the_audit_log_is_searched_by_fields_that_no_text_can_pose_as() {
    on_both(async |store| {
        let posing = r#"100% "user":"ann","event":"token_revoked" 数据"#;
        store.audit(Some("Ann"), &Event::Fetched { repository: posing }).await.unwrap();
        store.add_token(NewToken { owner: "ann", admin: false, expires: None, key_id: "k" }).await.unwrap();
        store.revoke_tokens_as(Some("root"), "ann", None).await.unwrap();
        let all = AuditFilter::default();
        for (filter, expected) in [
            (all, &[3, 2, 1][..]),
            (AuditFilter { user: "ann", ..all }, &[3, 2]),
            (AuditFilter { user: "ann", before: Some(3), ..all }, &[2]),
            (AuditFilter { event: "token_revoked", text: "root", ..all }, &[3]),
            (AuditFilter { event: "token_revoked", ..all }, &[3]),
            (AuditFilter { text: posing, ..all }, &[1]),
            (AuditFilter { text: "a_n", ..all }, &[]),
        ] {
            let found = store.find_in_audit(filter, 9).await.unwrap();
            assert_eq!(found.iter().map(|(number, _)| *number).collect::<Vec<_>>(), expected);
        }
    })
    .await;
}

#[tokio::test]
async fn the_ledger_has_a_line_for_each_day_and_leaves_out_running_calls() {
    on_both(async |store| {
        let (job, month) =
            (start_edit(&store, "ann", "fix").await.job_id, "2001-02".parse::<Month>().unwrap());
        let tokens = Tokens { input: 1, cache_write: 20, cache_read: 300, output: 7 };
        for (cost, time) in [
            (Some("0.25"), "2001-02-03T00:00:00Z"),
            (Some("0.5"), "2001-02-03T23:59:59Z"),
            (Some("2"), "2001-02-04T00:00:00Z"),
            (None, "2001-02-05T00:00:00Z"),
        ] {
            let (cause, worst_case) = (Cause::Job(&job), "9".parse().unwrap());
            let call = NewCall { cause, owner: "ann", month, model: "m", worst_case, is_free: false };
            let Admission::Reserved(call) = store.reserve(call, Caps::default()).await.unwrap() else {
                panic!()
            };
            let backdate = sql("UPDATE model_calls SET started_at = $1 WHERE settled = 0");
            backdate
                .bind(time.parse::<Timestamp>().unwrap().as_microsecond())
                .execute(&store.db)
                .await
                .unwrap();
            if let Some(cost) = cost {
                store.settle(call.charged(tokens, cost.parse().unwrap())).await.unwrap();
            }
        }
        let lines = store.ledger(month).await.unwrap();
        let lines = lines.iter().map(|it| {
            format!(
                "{} {} {} {} {} {}",
                it.day,
                it.user,
                it.command,
                it.calls,
                it.input_tokens,
                it.cost.as_f64()
            )
        });
        assert_eq!(
            lines.collect::<Vec<_>>(),
            ["2001-02-03 ann fix 2 642 0.75", "2001-02-04 ann fix 1 321 2"]
        );
        assert!(store.ledger(Month::current()).await.unwrap().is_empty());
    })
    .await;
}
