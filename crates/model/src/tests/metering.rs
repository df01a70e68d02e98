use pantheon_protocol::{CheckState, Spending};

use super::*;

#[tokio::test]
async fn streamed_and_whole_replies_are_charged_alike() {
    let scene = Scene::with(|it| it.prices = "main=1/10/100/1000".parse().unwrap()).await;
    scene.model.script([Step::text("Hello.").usage(1, 2).cached(3, 4)]);
    let job = scene.job().await;
    for stream in [true, false] {
        assert!(job.send(job.post(&body(json!({"stream": stream})))).await.unwrap().contains("Hello."));
    }
    let usage = scene.usage_after(&job).await;
    let expected = Spending { jobs: 1, calls: 2, input_tokens: 16, output_tokens: 4, cost_usd: 0.008642 };
    assert_eq!((usage.total, usage.reserved_usd), (expected, 0.0));
    assert_eq!((&*usage.lines[0].command, &*usage.lines[0].model), ("refactor", "main"));
}

#[tokio::test]
async fn counting_tokens_is_free() {
    let scene = Scene::start().await;
    let job = scene.job().await;
    let request = job.request(Method::POST, "/v1/messages/count_tokens?beta=true");
    let count = job.send(request.json(&json!({"model": "main", "messages": []}))).await.unwrap();
    assert_eq!(count, r#"{"input_tokens":100}"#);
    assert_eq!(scene.usage_after(&job).await.total, Spending::default());
}

#[tokio::test]
async fn an_error_costs_what_it_reports() {
    let scene = Scene::start().await;
    let job = scene.job().await;
    for step in [Step::error(400, "no"), Step::error(400, "no").usage(5, 400)] {
        scene.model.script([step]);
        job.ask().await.unwrap_err();
    }
    let total = scene.usage_after(&job).await.total;
    assert_eq!((total.calls, total.cost_usd), (1, 0.4));
}

#[tokio::test]
async fn a_cut_reply_is_charged_by_estimate_and_not_sent_twice() {
    let scene = Scene::start().await;
    scene.model.script([Step::text("x".repeat(3000)).cut_after(1500)]);
    let job = scene.job().await;
    assert_failure(&job.ask().await.unwrap_err(), ErrorCode::ModelFailed, "mid-reply");
    let total = scene.usage_after(&job).await.total;
    assert_eq!((total.calls, total.input_tokens), (1, 100));
    assert!((500..=600).contains(&total.output_tokens), "{total:?}");
}

#[tokio::test]
async fn closing_the_tab_ends_and_settles_a_call_in_flight() {
    for stream in [true, false] {
        let scene = Scene::start().await;
        scene.model.script([Step::text("Hello.").hold_after(3)]);
        let job = scene.job().await;
        let _caller = tokio::spawn(job.post(&body(json!({"stream": stream}))).send());
        scene.model.request(0).await;
        assert_eq!(scene.usage().await.reserved_usd, 0.6);

        let usage = scene.usage_after(&job).await;
        assert_eq!((usage.total.calls, usage.reserved_usd), (1, 0.0));
        assert!(usage.total.input_tokens > 0 && usage.total.cost_usd < 0.6, "{usage:?}");
        scene.model.disconnect(0).await;
    }
}

#[tokio::test]
async fn an_agent_that_hangs_up_ends_its_call() {
    let scene = Scene::start().await;
    scene.model.script([Step::text("Hello.").hold_after(3)]);
    let job = scene.job().await;
    drop(job.post(&body(json!({}))).send().await.unwrap());
    scene.model.disconnect(0).await;
    assert_eq!(scene.usage_after(&job).await.total.input_tokens, 100);
}

#[tokio::test]
async fn a_model_without_a_price_gets_a_warning() {
    let checks = Scene::with(|it| it.fallback_model = Some("new".into())).await.gateway.checks();
    let states: Vec<_> = checks.iter().map(|check| (check.name.as_str(), check.state)).collect();
    assert_eq!(states, [("budgets", CheckState::Ok), ("prices", CheckState::Warning)]);
    assert!(checks[1].detail.starts_with("new has no price"), "{checks:?}");
}
