use serde_json::json;

use super::*;

#[tokio::test]
async fn the_open_pull_request_is_found_on_a_later_page_and_is_not_a_forks() {
    let pull = |number: u64, from: u64, base: &str| {
        json!({
            "number": number, "html_url": format!("https://gitea.example.test/acme/app/pulls/{number}"),
            "head": {"ref": DRAFT.head, "repo_id": from}, "base": {"ref": base, "repo_id": 1},
        })
    };
    let page = |page: u32, listed| {
        on(&format!("GET /api/v1/repos/acme/app/pulls?state=open&limit=50&page={page}"), 200, listed)
    };
    let server = Server::start([
        on("POST /api/v1/repos/acme/app/pulls", 409, json!({"message": "pull request already exists"})),
        page(1, json!([pull(9, 2, "main"), pull(8, 1, "release")])),
        page(2, json!([pull(7, 1, "main")])),
    ]);
    let server = server.await;
    assert_eq!(server.forge(Kind::Gitea).await.open(&token(), "acme/app", &DRAFT).await.unwrap().number, 7);
}

#[tokio::test]
async fn mirrors_and_empty_repositories_are_named() {
    for (found, words) in [(json!({"mirror": true}), "is a mirror"), (json!({"empty": true}), "is empty")] {
        let script = [on("GET /api/v1/repos/acme/app", 200, found)];
        assert_fails(check(Kind::Gitea, "acme/app", script).await, &[words]);
    }
}
