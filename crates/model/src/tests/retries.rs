use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::future::join_all;

use super::*;

async fn with_fallback() -> Scene {
    Scene::with(|it| it.fallback_model = Some("spare".into())).await
}

#[tokio::test]
async fn the_status_decides_what_is_tried_next() {
    let cases: [(&[u16], &[&str]); 3] = [
        (&[400, 401, 403, 413], &["main"]),
        (&[404], &["main", "spare"]),
        (&[408, 429, 500, 503, 529], &["main", "main", "spare", "spare"]),
    ];
    let cases =
        cases.iter().flat_map(|(statuses, asked)| statuses.iter().map(move |status| (*status, *asked)));
    join_all(cases.map(async |(status, asked)| {
        let scene = with_fallback().await;
        scene.model.script([Step::error(status, "no")]);
        let job = scene.job().await;
        let failure = job.ask().await.unwrap_err();
        assert_eq!(scene.models_asked(), asked, "{status}");
        assert_eq!(failure.detail.contains("the fallback model, spare"), asked.len() > 1, "{failure}");
        let usage = scene.usage_after(&job).await;
        assert_eq!((usage.total.calls, usage.reserved_usd), (0, 0.0));
    }))
    .await;
}

#[tokio::test]
async fn a_job_stays_on_the_fallback_and_the_next_job_does_not() {
    let scene = with_fallback().await;
    scene.model.script([Step::text("Hello.").for_model("main", Step::error(429, "no").retry_after("3600"))]);
    let (job, next) = (scene.job().await, scene.job().await);
    for job in [&job, &job, &next] {
        job.ask().await.unwrap();
    }
    assert_eq!(scene.models_asked(), ["main", "spare", "spare", "main", "spare"]);
    job.tab.close().await;
    assert_eq!(scene.usage_after(&next).await.total.cost_usd, 0.12);
}

#[tokio::test]
async fn a_whole_reply_that_is_cut_is_tried_again() {
    let scene = Scene::start().await;
    scene.model.script([Step::text("Hello.").at_first(1, Step::text("Hello.").cut_after(0))]);
    let job = scene.job().await;
    assert!(job.send(job.post(&body(json!({"stream": false})))).await.unwrap().contains("Hello."));
    assert_eq!(job.pass.last_failure(), None);
    assert_eq!(scene.usage_after(&job).await.total.calls, 2);
}

#[tokio::test]
async fn a_stream_that_opens_with_an_error_is_tried_again_at_no_cost() {
    let tries = Arc::new(AtomicUsize::new(0));
    let counter = tries.clone();
    let overloaded = async move || {
        counter.fetch_add(1, Ordering::Relaxed);
        let error = json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}});
        (
            [("content-type", "text/event-stream")],
            format!("data: {{\"type\": \"ping\"}}\n\ndata: {error}\n\n"),
        )
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(overloaded)).into_future());

    let scene = Scene::with(|it| it.provider.url = url.parse().unwrap()).await;
    let job = scene.job().await;
    assert_failure(&job.ask().await.unwrap_err(), ErrorCode::ModelFailed, "Overloaded");
    assert_eq!((tries.load(Ordering::Relaxed), scene.usage_after(&job).await.total.calls), (2, 0));
}

#[tokio::test]
async fn a_provider_that_cannot_be_reached_costs_nothing() {
    let not_listening = tokio::net::TcpSocket::new_v4().unwrap();
    not_listening.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}", not_listening.local_addr().unwrap());
    let scene = Scene::with(|it| it.provider.url = url.parse().unwrap()).await;
    let job = scene.job().await;
    assert_failure(&job.ask().await.unwrap_err(), ErrorCode::ModelFailed, "cannot reach");
    assert_eq!(scene.usage_after(&job).await.total.calls, 0);
}
