use super::*;

#[tokio::test]
async fn a_pass_works_only_while_its_job_runs() {
    let scene = Scene::start().await;
    let client = client().unix_socket(scene.gateway.socket()).build().unwrap();
    let status = async |token: &str| {
        let request = client.post(format!("http://localhost{MESSAGES}")).header("x-api-key", token);
        request.json(&body(json!({}))).send().await.unwrap().status()
    };
    assert_eq!(status(scene.gateway.issue().unwrap().token()).await, 403);

    let (closed, dropped) = (scene.job().await, scene.job().await);
    let tokens = [&closed, &dropped].map(|job| job.pass.token().to_owned());
    for token in &tokens {
        assert_eq!(status(token).await, 200);
    }
    closed.tab.close().await;
    drop(dropped.pass);
    for token in &tokens {
        assert_eq!(status(token).await, 403);
    }
    assert_eq!(scene.model.requests().len(), 2);
}

#[tokio::test]
async fn a_provider_that_quotes_the_key_does_not_leak_it() {
    let scene = Scene::start().await;
    scene.model.script([Step::error(401, &format!("bad key {KEY}"))]);
    let job = scene.job().await;
    let text = job.post(&body(json!({}))).send().await.unwrap().text().await.unwrap();
    assert!(text.contains("bad key [key]"), "{text}");
    assert_failure(&job.pass.last_failure().unwrap(), ErrorCode::ModelKeyRefused, "bad key [key]");
}
