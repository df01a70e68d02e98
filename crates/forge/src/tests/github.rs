use serde_json::json;

use super::*;

const REPO: &str = "GET /api/v3/repos/acme/app";
const CREATE: &str = "POST /api/v3/repos/acme/app/pulls";
const LIST: &str = "GET /api/v3/repos/acme/app/pulls?state=open&head=acme%3Apantheon%2Fa%26b&base=main";
const PAGE: &str = "https://github.example.test/acme/app/pull/7";

fn pull() -> Value {
    json!({"id": 901, "number": 7, "html_url": PAGE, "head": {"ref": DRAFT.head}, "base": {"ref": "main"}})
}

fn invalid(error: Value) -> Exchange {
    on(CREATE, 422, json!({"message": "Validation Failed", "errors": [error]}))
}

fn repository(private: bool, pull: bool, push: bool) -> Exchange {
    on(REPO, 200, json!({"private": private, "archived": false, "permissions": {"pull": pull, "push": push}}))
}

#[tokio::test]
async fn a_pull_request_is_opened() {
    let server = Server::start([on(CREATE, 201, pull())]).await;

    let opened = server.forge(Kind::GitHub).await.open(&token(), "acme/app", &DRAFT).await.unwrap();

    assert_eq!((opened.number, &*opened.url), (7, PAGE));
    assert_eq!(
        server.body(0),
        json!({"head": DRAFT.head, "base": "main", "title": "Add the api", "body": "Why."})
    );
    assert_eq!(server.header(0, "authorization"), Some(format!("Bearer {TOKEN}")));
    assert_eq!(server.header(0, "accept").unwrap(), "application/vnd.github+json");
    assert!(server.header(0, "user-agent").unwrap().starts_with("pantheon/"));
}

#[tokio::test]
async fn a_pull_request_whose_answer_was_lost_is_found() {
    let exists = json!({"code": "custom", "message": "A pull request already exists for acme:pantheon/a&b."});
    let script = [on(CREATE, 502, json!("")), invalid(exists), on(LIST, 200, json!([pull()]))];
    let server = Server::start(script).await;
    let opened = server.forge(Kind::GitHub).await.open(&token(), "acme/app", &DRAFT).await;
    assert_eq!(opened.unwrap().url, PAGE);
}

#[tokio::test]
async fn a_refused_pull_request_is_reported_in_githubs_words() {
    for (answer, words) in [
        (
            invalid(json!({"code": "custom", "message": "No commits between a and b"})),
            "Failed: No commits between",
        ),
        (
            invalid(json!({"resource": "PullRequest", "field": "head", "code": "invalid"})),
            "Failed: head invalid",
        ),
        (invalid(json!({"code": "custom", "message": "not all refs are readable"})), "\"Contents\""),
        (on(CREATE, 201, json!({"number": 7, "html_url": "javascript:alert(1)"})), "number and page"),
    ] {
        let server = Server::start([answer]).await;
        assert_fails(server.forge(Kind::GitHub).await.open(&token(), "acme/app", &DRAFT).await, &[words]);
    }
}

#[tokio::test]
async fn each_kind_of_token_can_pass_the_check() {
    for found in [
        repository(true, true, true).header("x-oauth-scopes", "read:org, repo"),
        repository(false, true, true).header("x-oauth-scopes", "public_repo"),
        // A fine-grained token, then an app's.
        repository(true, true, true),
        repository(true, false, false),
    ] {
        let server = Server::start([found, invalid(json!({"field": "base", "code": "missing_field"}))]).await;
        server.forge(Kind::GitHub).await.check(&token(), "acme/app").await.unwrap();
        assert_eq!(server.body(1), json!({}));
    }
}

#[tokio::test]
async fn the_check_names_each_obstacle() {
    let sso = on(REPO, 403, json!({"message": "Resource protected by organization SAML enforcement."}));
    let fine_grained =
        on(CREATE, 403, json!({"message": "Resource not accessible by personal access token"}));
    for (script, words) in [
        (vec![on(REPO, 401, json!({"message": "Bad credentials"}))], ["Bad credentials", "_TOKEN"]),
        (vec![on(REPO, 404, json!({"message": "Not Found"}))], ["acme/app", "hidden from the token"]),
        (vec![sso.header("x-github-sso", "required; url=https://x.test")], ["SAML", "single sign-on"]),
        (vec![on(REPO, 200, json!({"archived": true}))], ["is archived", "Unarchive"]),
        (vec![on(REPO, 200, json!({"has_pull_requests": false}))], ["turned off", "--pr"]),
        (vec![repository(true, true, false)], ["not write", "write access"]),
        (
            vec![repository(true, true, true).header("x-oauth-scopes", "public_repo")],
            ["(public_repo)", "repo scope"],
        ),
        (vec![repository(true, true, true), fine_grained], ["not accessible", "\"Pull requests\""]),
    ] {
        assert_fails(check(Kind::GitHub, "acme/app", script).await, &words);
    }
}

#[tokio::test]
async fn an_installations_token_is_accepted_though_it_has_no_user() {
    let refusal = json!({"message": "Resource not accessible by integration"});
    let server = Server::start([on("GET /api/v3/user", 403, refusal)]).await;
    assert!(server.forge(Kind::GitHub).await.identify(&token()).await.unwrap().starts_with("GitHub, with"));
}
