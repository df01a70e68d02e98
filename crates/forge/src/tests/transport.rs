use jiff::Timestamp;
use serde_json::json;

use super::*;

const USER: &str = "GET /api/v3/user";

async fn identify(script: impl IntoIterator<Item = Exchange>) -> Result<String, Failure> {
    let server = Server::start(script).await;
    server.forge(Kind::GitHub).await.identify(&token()).await
}

fn bot() -> Exchange {
    on(USER, 200, json!({"login": "bot"}))
}

#[tokio::test]
async fn a_forge_is_detected_below_a_sub_path_and_behind_a_sign_in_without_a_token() {
    let paths = ["GET /git/api/v1/version", "GET /git/api/v4/version", "GET /git/api/v3/meta"];
    let sign_in = |index: usize| on(paths[index], 302, json!("")).header("location", "/login");
    let private_mode = on(paths[2], 401, json!({"message": "Must authenticate to access this API."}));
    for (kind, script) in [
        (Kind::Gitea, vec![on(paths[0], 200, json!({"version": "11.0.1+gitea-1.22.0"}))]),
        (
            Kind::Gitea,
            vec![on(paths[0], 403, json!({"message": "Only signed in user is allowed to call APIs."}))],
        ),
        (Kind::GitLab, vec![sign_in(0), on(paths[1], 401, json!({"message": "401 Unauthorized"}))]),
        (
            Kind::GitHub,
            vec![sign_in(0), sign_in(1), private_mode.header("x-github-enterprise-version", "3.17.0")],
        ),
    ] {
        let requests = script.len();
        let server = Server::start(script).await;
        let forge = Forge::locate(client(), server.web.join("git/").unwrap(), None).await.unwrap();
        assert_eq!(forge.api.kind, kind);
        (0..requests).for_each(|request| assert_eq!(server.header(request, "authorization"), None));
    }

    let server = Server::start(paths.map(|path| on(path, 200, json!("<html>Sign in</html>")))).await;
    let located = Forge::locate(client(), server.web.join("git").unwrap(), None).await;
    assert_fails(located.map(drop), &["/git does not answer like a forge", "_FORGE"]);
}

#[tokio::test]
async fn a_short_rate_limit_and_a_passing_fault_are_waited_out() {
    let secondary = on(USER, 403, json!({"message": "You have exceeded a secondary rate limit."}));
    let script = [secondary.header("retry-after", 0), on(USER, 502, json!("<html>")), bot()];
    assert_eq!(identify(script).await.unwrap(), "GitHub, as bot");
}

#[tokio::test]
async fn a_long_rate_limit_is_reported_with_its_end_and_not_tried_again() {
    let reset = Timestamp::now().as_second() + 1800;
    let day = Timestamp::from_second(reset + 1).unwrap().strftime("after %Y-%m-%d %H:").to_string();
    let primary = on(USER, 403, json!({"message": "API rate limit exceeded for user ID 1."}));
    let primary = primary.header("x-ratelimit-remaining", 0).header("x-ratelimit-reset", reset);
    assert_fails(identify([primary]).await, &["API rate limit exceeded", &day]);

    for limited in [
        on(USER, 403, json!({"message": "You have exceeded a secondary rate limit."})),
        on(USER, 429, json!("Retry later\n")).header("retry-after", 60),
        on(USER, 429, json!("")).header("retry-after", u64::MAX),
    ] {
        assert_fails(identify([limited]).await, &["rate limiting", "Try again after"]);
    }
}

#[test]
fn the_wait_comes_from_the_header_that_applies() {
    for (status, headers, seconds) in [
        (403, &[("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "1300")][..], Some(301)),
        (403, &[("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "900")], Some(1)),
        (403, &[("x-ratelimit-remaining", "9"), ("x-ratelimit-reset", "1300")], None),
        (201, &[("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "1300")], None),
        (429, &[("ratelimit-remaining", "0"), ("ratelimit-reset", "1020")], Some(21)),
        (429, &[("ratelimit-remaining", "0"), ("ratelimit-reset", "1020"), ("retry-after", "5")], Some(5)),
        (429, &[], Some(60)),
    ] {
        let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
        let answer =
            crate::answer::Answer { status, headers: headers.collect(), body: Value::Null, token: None };
        let wait = answer.rate_limit(Timestamp::from_second(1000).unwrap());
        assert_eq!(wait.map(|wait| wait.as_secs()), seconds, "{:?}", answer.headers);
    }
}

#[tokio::test]
async fn three_tries_are_all() {
    let (down, limited) = tokio::join!(
        identify([0; 3].map(|_| on(USER, 503, json!({"message": "Maintenance"})))),
        identify([0; 3].map(|_| on(USER, 429, json!("")).header("retry-after", 0))),
    );
    assert_fails(down, &["HTTP 503: Maintenance", "Try again"]);
    assert_fails(limited, &["rate limiting"]);
}

#[tokio::test]
async fn a_server_that_hangs_up_is_named() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let web = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move { while listener.accept().await.is_ok() {} });
    let located = Forge::locate(client(), web.parse().unwrap(), None).await;
    assert_fails(located.map(drop), &[&web, "gave no answer", "PANTHEON_PROXY"]);
}

#[tokio::test]
async fn a_message_is_quoted_as_a_short_line_without_the_token() {
    let message = format!("token\n\u{1b}[31m does not exist [sha: {TOKEN}] {}", "x".repeat(5000));
    let failure = identify([on(USER, 401, json!({"message": message}))]).await.unwrap_err();
    assert!(failure.detail.len() < 500 && !failure.detail.contains(char::is_control), "{failure}");
    assert_fails(Err::<(), _>(failure), &["did not accept the token", "[sha: [token]]", "_TOKEN"]);
}

#[tokio::test]
async fn what_is_not_the_api_is_not_taken_for_it() {
    assert_fails(identify([on(USER, 200, json!("<html>"))]).await, &["does not answer like GitHub", "_URL"]);
    let moved = on(USER, 301, json!({"message": "Moved Permanently"})).header("location", "/elsewhere");
    assert_fails(identify([moved]).await, &["redirect", "renamed"]);
}

#[tokio::test]
async fn bad_input_is_refused_before_any_request() {
    let server = Server::start([]).await;
    let forge = server.forge(Kind::GitHub).await;
    assert_fails(forge.identify(&format!("{TOKEN}\nx").into()).await, &["line break"]);
    for repository in ["app", "git/acme/app", "acme/..", "/app"] {
        assert_fails(forge.check(&token(), repository).await, &["is not OWNER/NAME"]);
    }
}
