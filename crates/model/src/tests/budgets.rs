use futures_util::future::join_all;

use super::*;

async fn with_monthly_cap(cap: &str) -> Scene {
    Scene::with(|it| it.caps.monthly = cap.parse().ok()).await
}

#[tokio::test]
async fn calls_at_once_overshoot_by_one_call_at_most() {
    let scene = with_monthly_cap("1").await;
    scene.model.script([Step::text("Hello.").usage(1, 400)]);
    let jobs = join_all((0..8).map(|_| scene.job())).await;
    let replies = join_all(jobs.iter().map(Job::ask)).await;
    join_all(jobs.iter().map(|job| job.tab.close())).await;

    let failures: Vec<_> = replies.into_iter().filter_map(Result::err).collect();
    assert_eq!((scene.model.requests().len(), failures.len()), (3, 5));
    failures.iter().for_each(|failure| assert_failure(failure, ErrorCode::BudgetExceeded, "$1.20 of $1.00"));
    assert_eq!(scene.gateway.check_budget("ann").await.as_ref(), Err(&failures[0]));
    assert_failure(&failures[0], ErrorCode::BudgetExceeded, "-01 (UTC). An admin can raise it");
    assert_eq!(scene.gateway.check_budget("bob").await, Ok(()));
}

#[tokio::test]
async fn a_call_that_only_reservations_hold_up_waits_its_turn() {
    let scene = with_monthly_cap("0.5").await;
    scene.model.script([Step::text("Hello.").hold_after(0)]);
    let (first, second) = (scene.job().await, scene.job().await);
    let held = first.post(&body(json!({}))).send().await.unwrap();
    assert_eq!(scene.gateway.check_budget("ann").await, Ok(()));

    let release = async {
        tokio::time::sleep(std::time::Duration::from_millis(200)).await;
        assert_eq!(scene.model.requests().len(), 1);
        scene.model.release();
        held.text().await.unwrap()
    };
    assert!(tokio::join!(second.ask(), release).0.unwrap().contains("Hello."));
}

#[tokio::test]
async fn a_cap_of_zero_admits_nothing() {
    let zero = "0".parse().ok();
    for (caps, hint) in [
        (Caps { monthly: zero, job: None }, "user set ann --budget"),
        (Caps { monthly: None, job: zero }, "PANTHEON_JOB_BUDGET_USD"),
    ] {
        let scene = Scene::with(|it| it.caps = caps).await;
        assert_failure(
            &scene.gateway.check_budget("ann").await.unwrap_err(),
            ErrorCode::BudgetExceeded,
            hint,
        );
        assert_failure(&scene.job().await.ask().await.unwrap_err(), ErrorCode::BudgetExceeded, hint);
        assert!(scene.model.requests().is_empty());
    }
}

#[tokio::test]
async fn usage_is_by_user_and_month() {
    let scene = with_monthly_cap("5").await;
    let job = scene.job().await;
    job.ask().await.unwrap();
    let usage = scene.usage_after(&job).await;
    assert_eq!((usage.total.cost_usd, usage.budget_usd, usage.job_budget_usd), (0.02, Some(5.0), None));

    assert_eq!(scene.gateway.usage(None, Some(&usage.month)).await, Ok(vec![usage.clone()]));
    assert_eq!(scene.gateway.usage(None, Some("2001-01")).await, Ok(vec![]));
    assert_eq!(scene.gateway.usage(Some("bob"), None).await.unwrap()[0].total.calls, 0);
    let failure = scene.gateway.usage(None, Some("May")).await.unwrap_err();
    assert_failure(&failure, ErrorCode::InvalidRequest, "such as 2026-03");
}
