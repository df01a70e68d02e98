use super::*;
use crate::tests::on_both;

const TOKENS: Tokens = Tokens { input: 1, cache_write: 20, cache_read: 300, output: 7 };

fn usd(text: &str) -> Dollars {
    text.parse().unwrap()
}

fn monthly(cap: &str) -> Caps {
    Caps { monthly: Some(usd(cap)), job: None }
}

async fn job(store: &Store, owner: &str, command: &str) -> String {
    crate::tests::start_edit(store, owner, command).await.job_id
}

/// A call of ann's that may cost $0.60.
fn call(job_id: &str) -> NewCall<'_> {
    let (cause, month) = (Cause::Job(job_id), Month::current());
    NewCall { cause, owner: "ann", month, model: "m", worst_case: usd("0.6"), is_free: false }
}

async fn reserve(store: &Store, call: NewCall<'_>, caps: Caps) -> Reservation {
    match store.reserve(call, caps).await.unwrap() {
        Admission::Reserved(reservation) => reservation,
        other => panic!("{other:?}"),
    }
}

async fn spend(store: &Store, call: NewCall<'_>, cost: &str) {
    store.settle(reserve(store, call, Caps::default()).await.charged(TOKENS, usd(cost))).await.unwrap();
}

async fn set(store: &Store, user: &str, budget: Budget) {
    store.set_profile(user, &crate::Profile::default(), budget).await.unwrap();
    assert_eq!(store.budget(user).await.unwrap(), budget);
}

async fn bill_of(store: &Store, job_id: &str) -> Option<Bill> {
    bill(&mut store.db.snapshot().await.unwrap(), job_id).await.unwrap()
}

#[tokio::test]
async fn a_call_waits_for_reservations_and_fails_only_for_what_is_spent() {
    on_both(async |store| {
        let (id, caps) = (job(&store, "ann", "x").await, monthly("1"));
        let (first, second) =
            (reserve(&store, call(&id), caps).await, reserve(&store, call(&id), caps).await);
        assert!(matches!(store.reserve(call(&id), caps).await.unwrap(), Admission::Wait));

        store.settle(first.unused()).await.unwrap();
        let third = reserve(&store, call(&id), caps).await;
        store.settle(second.charged(TOKENS, usd("0.5"))).await.unwrap();
        store.settle(third.charged(TOKENS, usd("0.5"))).await.unwrap();
        let Admission::OverMonthlyCap(overrun) = store.reserve(call(&id), caps).await.unwrap() else {
            panic!()
        };
        assert_eq!(overrun, Overrun { spent: usd("1"), cap: usd("1") });

        let _another_month =
            reserve(&store, NewCall { month: "2001-01".parse().unwrap(), ..call(&id) }, caps).await;
        let _another_user = reserve(&store, NewCall { owner: "bob", ..call(&id) }, caps).await;
    })
    .await;
}

#[tokio::test]
async fn concurrent_calls_overshoot_by_one_at_most() {
    on_both(async |store| {
        let mut calls = tokio::task::JoinSet::new();
        for _ in 0..16 {
            let (store, id) = (store.clone(), job(&store, "ann", "x").await);
            calls.spawn(async move { store.reserve(call(&id), monthly("2")).await.unwrap() });
        }
        let admissions = calls.join_all().await;
        assert_eq!(admissions.iter().filter(|it| matches!(it, Admission::Reserved(_))).count(), 4);
        assert_eq!(admissions.iter().filter(|it| matches!(it, Admission::Wait)).count(), 12);
    })
    .await;
}

#[tokio::test]
async fn a_call_is_reserved_with_its_jobs_start_and_settled_with_its_end_or_not_at_all() {
    on_both(async |store| {
        let start = async |caps, at_once| {
            let first_call = Some(FirstCall { model: "m", worst_case: usd("0.6"), is_free: false, caps });
            let edit =
                crate::NewEdit { owner: "ann", command: "x", prompt_version: "1", path: "a.py", first_call };
            store.start_edit("worker", edit, crate::JobLimits { at_once, ..crate::tests::LIMITS }).await
        };
        let standing = async || store.standing("ann", Month::current()).await.unwrap();
        let (lease, reservation) = start(monthly("0.5"), 9).await.unwrap();
        assert!(start(Caps::default(), 1).await.is_err());
        assert!(start(monthly("0.5"), 9).await.unwrap().1.is_none());
        assert!(start(Caps { monthly: None, job: Some(Dollars::ZERO) }, 9).await.unwrap().1.is_none());
        let only_the_first = Standing { spent: Dollars::ZERO, reserved: usd("0.6") };
        assert_eq!(standing().await, only_the_first);

        let call = reservation.unwrap().charged(TOKENS, usd("0.1"));
        let ending = crate::Ending::Failed(pantheon_protocol::Failure::internal("It broke."));
        let lost = crate::Lease { attempt: 2, ..lease.clone() };
        assert!(store.finish_with(&lost, &ending, Some(&call)).await.is_err());
        assert_eq!(standing().await, only_the_first);
        store.finish_with(&lease, &ending, Some(&call)).await.unwrap();
        // As after a commit whose answer was lost.
        store.settle(call).await.unwrap();
        assert_eq!(standing().await, Standing { spent: usd("0.1"), reserved: Dollars::ZERO });
        assert_eq!(store.job("ann", &lease.job_id).await.unwrap().unwrap().job.cost_usd, Some(0.1));
    })
    .await;
}

#[tokio::test]
async fn a_job_has_a_cap_of_its_own() {
    on_both(async |store| {
        let (id, other) = (job(&store, "ann", "x").await, job(&store, "ann", "x").await);
        let caps = Caps { monthly: None, job: Some(usd("0.5")) };
        spend(&store, call(&id), "0.5").await;
        assert!(matches!(store.reserve(call(&id), caps).await.unwrap(), Admission::OverJobCap(_)));
        let _running = reserve(&store, call(&other), caps).await;
        assert!(matches!(store.reserve(call(&other), caps).await.unwrap(), Admission::Wait));
    })
    .await;
}

#[tokio::test]
async fn a_users_own_budget_wins_over_the_default() {
    on_both(async |store| {
        let id = job(&store, "ann", "x").await;
        for (budget, default, is_admitted) in [
            (Budget::Monthly(Dollars::ZERO), "100", false),
            (Budget::Monthly(usd("100")), "0", true),
            (Budget::Unlimited, "0", true),
            (Budget::Default, "0", false),
        ] {
            set(&store, "ann", budget).await;
            let admission = store.reserve(call(&id), monthly(default)).await.unwrap();
            assert_eq!(matches!(admission, Admission::Reserved(_)), is_admitted, "{budget:?}");
        }
    })
    .await;
}

#[tokio::test]
async fn a_reservation_that_a_crash_left_counts_as_spent() {
    on_both(async |store| {
        let id = job(&store, "ann", "x").await;
        let _never_settled = reserve(&store, call(&id), monthly("0.5")).await;
        let standing = async || store.standing("ann", Month::current()).await.unwrap();
        assert_eq!(standing().await, Standing { spent: Dollars::ZERO, reserved: usd("0.6") });
        assert_eq!(store.spending("ann", Month::current()).await.unwrap().0.calls, 0);

        store.release("worker").await.unwrap();
        assert_eq!(standing().await, Standing { spent: usd("0.6"), reserved: Dollars::ZERO });
        store.claim("another").await.unwrap().unwrap();
        assert_eq!(standing().await.spent, usd("0.6"), "a new attempt's lease is not the call's");
        assert_eq!(bill_of(&store, &id).await.unwrap().cost, usd("0.6"));
        assert_eq!(store.spending("ann", Month::current()).await.unwrap().0.cost_usd, 0.6);
    })
    .await;
}

#[tokio::test]
async fn a_call_without_a_job_runs_for_a_limited_time() {
    on_both(async |store| {
        let completion = NewCall { cause: Cause::Command("complete"), ..call("") };
        spend(&store, completion, "0.1").await;
        let _never_settled =
            reserve(&store, completion, Caps { monthly: None, job: Some(Dollars::ZERO) }).await;
        let standing_after = async |time: Duration| {
            let age = sql("UPDATE model_calls SET started_at = $1");
            age.bind(crate::now() - i64::try_from(time.as_micros()).unwrap())
                .execute(&store.db)
                .await
                .unwrap();
            store.standing("ann", Month::current()).await.unwrap()
        };
        let running = Standing { spent: usd("0.1"), reserved: usd("0.6") };
        assert_eq!(standing_after(JOBLESS_CALL_LIMIT * 3 / 4).await, running);
        let abandoned = Standing { spent: usd("0.7"), reserved: Dollars::ZERO };
        assert_eq!(standing_after(JOBLESS_CALL_LIMIT + Duration::from_secs(1)).await, abandoned);
        let (total, lines) = store.spending("ann", Month::current()).await.unwrap();
        assert_eq!((total.jobs, total.calls, &*lines[0].command), (0, 2, "complete"));
    })
    .await;
}

#[tokio::test]
async fn calls_add_up_by_job_and_by_month_and_outlive_their_jobs() {
    on_both(async |store| {
        let (cheap, dear) = (job(&store, "ann", "cheap").await, job(&store, "ann", "dear").await);
        assert_eq!(bill_of(&store, &dear).await, None);
        spend(&store, call(&cheap), "0.1").await;
        spend(&store, NewCall { model: "z", ..call(&dear) }, "0.2").await;
        spend(&store, call(&dear), "0.3").await;
        spend(&store, call(&dear), "0.4").await;
        sql("DELETE FROM jobs").execute(&store.db).await.unwrap();

        let models = vec!["z".into(), "m".into()];
        let expected = Bill { models, calls: 3, input_tokens: 963, output_tokens: 21, cost: usd("0.9") };
        assert_eq!(bill_of(&store, &dear).await, Some(expected));
        let (total, lines) = store.spending("ann", Month::current()).await.unwrap();
        assert_eq!((total.jobs, total.calls, total.cost_usd), (2, 4, 1.0));
        let lines: Vec<_> = lines.iter().map(|it| (&*it.command, &*it.model, it.spending.cost_usd)).collect();
        assert_eq!(lines, [("dear", "m", 0.7), ("dear", "z", 0.2), ("cheap", "m", 0.1)]);
        assert_eq!(store.spenders(Month::current()).await.unwrap(), ["ann"]);
        assert_eq!(store.spending("bob", Month::current()).await.unwrap(), Default::default());
    })
    .await;
}
