use serde_json::json;

use super::*;

const PATH: &str = "acme/team/app.js";
const PROJECT: &str = "GET /api/v4/projects/acme%2Fteam%2Fapp.js";
const CREATE: &str = "POST /api/v4/projects/acme%2Fteam%2Fapp.js/merge_requests";

fn request(iid: u64, source_project: u64) -> Value {
    let page = format!("https://gitlab.example.test/{PATH}/-/merge_requests/{iid}");
    json!({"id": 901, "iid": iid, "web_url": page, "source_project_id": source_project, "target_project_id": 3})
}

fn project() -> Exchange {
    on(PROJECT, 200, json!({"id": 3, "archived": false, "merge_requests_access_level": "enabled"}))
}

#[tokio::test]
async fn a_merge_request_is_opened_in_a_subgroup_and_its_text_gives_no_orders() {
    let server = Server::start([on(CREATE, 201, request(7, 3))]).await;
    let draft = Draft { title: "Draft: keep posts", body: "Done.\n/merge", ..DRAFT };

    let opened = server.forge(Kind::GitLab).await.open(&token(), PATH, &draft).await.unwrap();

    assert!(opened.number == 7 && opened.url.ends_with("/merge_requests/7"), "{opened:?}");
    let sent = json!({
        "source_branch": DRAFT.head, "target_branch": "main",
        "title": "\"Draft: keep posts\"", "description": "Done.\n /merge",
    });
    assert_eq!(server.body(0), sent);
}

#[tokio::test]
async fn the_open_merge_request_is_returned_and_not_a_forks() {
    let exists = json!({"message": ["Another open merge request already exists for this source branch: !7"]});
    let filter = "state=opened&source_branch=pantheon%2Fa%26b&target_branch=main";
    let list = |listed| on(&format!("{PROJECT}/merge_requests?{filter}"), 200, listed);
    let conflict = || on(CREATE, 409, exists.clone());
    let script = [conflict(), list(json!([request(8, 4), request(7, 3)])), conflict(), list(json!([]))];
    let server = Server::start(script).await;
    let forge = server.forge(Kind::GitLab).await;

    assert_eq!(forge.open(&token(), PATH, &DRAFT).await.unwrap().number, 7);
    assert_fails(forge.open(&token(), PATH, &DRAFT).await, &["HTTP 409: Another open merge request"]);
}

#[tokio::test]
async fn errors_by_field_are_quoted() {
    let server =
        Server::start([on(CREATE, 400, json!({"message": {"source_branch": ["does not exist"]}}))]).await;
    let opened = server.forge(Kind::GitLab).await.open(&token(), PATH, &DRAFT).await;
    assert_fails(opened, &["open a merge request on acme/team/app.js", "source_branch does not exist"]);
}

#[tokio::test]
async fn the_check_sends_only_what_cannot_become_a_merge_request() {
    let same = json!({"message": ["You can't use same project/branch for source and target"]});
    let server = Server::start([project(), on(CREATE, 422, same)]).await;

    server.forge(Kind::GitLab).await.check(&token(), PATH).await.unwrap();

    assert_eq!(server.body(1), json!({"source_branch": "main", "target_branch": "main", "title": ""}));
}

#[tokio::test]
async fn the_check_names_each_obstacle() {
    let expired = json!({"error": "invalid_token", "error_description": "Token is expired."});
    for (script, words) in [
        (vec![on(PROJECT, 401, expired)], ["Token is expired", "_TOKEN"]),
        (
            vec![on(PROJECT, 404, json!({"message": "404 Project Not Found"}))],
            ["Project Not Found", "hidden"],
        ),
        (vec![on(PROJECT, 200, json!({"archived": true}))], ["is archived", "GitLab"]),
        (
            vec![on(PROJECT, 200, json!({"merge_requests_access_level": "disabled"}))],
            ["merge requests", "off"],
        ),
        (
            vec![project(), on(CREATE, 403, json!({"error": "insufficient_scope"}))],
            ["insufficient_scope", "api scope"],
        ),
        (vec![project(), on(CREATE, 403, json!({"message": "403 Forbidden"}))], ["Forbidden", "Developer"]),
    ] {
        assert_fails(check(Kind::GitLab, PATH, script).await, &words);
    }
}

#[tokio::test]
async fn a_token_is_identified_by_its_user_name() {
    let server =
        Server::start([on("GET /api/v4/user", 200, json!({"username": "bot", "name": "A Bot"}))]).await;
    assert_eq!(server.forge(Kind::GitLab).await.identify(&token()).await.unwrap(), "GitLab, as bot");
}
