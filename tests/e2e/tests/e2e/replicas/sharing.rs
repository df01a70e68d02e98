//! Whichever replica a request reaches, the answer is the same.

use super::*;

#[tokio::test]
async fn any_replica_serves_a_job_a_snapshot_a_budget_and_a_revocation() {
    let postgres = Postgres::shared();
    let first = on(&postgres.new_database()).start().await;
    let id = submit_and_hold(&first, &first.remote("app")).await;
    let second = first.replica().start().await;

    let mut events = Events::of(second.api.request("GET", &format!("/jobs/{id}/events"))).await;
    events.until("step").await;
    second.api.post(&format!("/jobs/{id}/cancel"), &json!({})).await.ok();
    assert_eq!(events.until("finished").await.data["job"]["status"], "cancelled");
    first.model.disconnect(0).await;

    let repo = first.local_repo("shop");
    repo.write("cart.py", "def total_price(): pass\n");
    let indexed = first.gods(repo.path(), &["index", "--json"]).success().json();
    let search = json!({ "snapshot": indexed["workingTree"]["snapshot"], "query": "total price" });
    assert_eq!(second.api.post("/search", &search).await.ok()["results"][0]["path"], "cart.py");

    let bob = first.api_for("bob");
    let bob_at_second = second.api.with_token(&bob.token);
    let edit = json!({ "command": "refactor", "filePath": "a.py", "code": "x = 1\n" });
    first.run(&["user", "set", "bob", "--budget", "0.25"]).success();
    first.model.script([Step::text("x = 2\n").usage(150_000, 10_000)]);
    bob.post("/execute/interactive-diff", &edit).await.ok();
    bob_at_second.post("/execute/interactive-diff", &edit).await.problem("budget_exceeded");

    first.run(&["token", "revoke", "bob"]).success();
    bob_at_second.get("/commands").await.problem("unauthorized");
    second.run(&["audit", "verify"]).success();
}

#[tokio::test]
async fn replicas_that_merge_one_projects_uploads_lose_none() {
    const UPLOADS: usize = 40;
    let postgres = Postgres::shared();
    let url = postgres.new_database();
    let first = on(&url).start().await;
    let second = first.replica().start().await;
    let project = first.api.post("/projects", &Value::Null).await.json(201)["projectId"].take();
    let route = format!("/projects/{}", text(&project));
    let repo = first.local_repo("mine");
    let script = format!(
        "for n in $(seq {UPLOADS}); do blob=$(echo $n | git hash-object -w --stdin); \
         tree=$(printf '100644 blob %s\\ta\\n' $blob | git mktree); \
         printf '%s\\n' $tree $blob | git pack-objects -q --stdout > $tree; echo $tree; done"
    );
    let trees = repo.git(&["-c", &format!("alias.packs=!{script}"), "packs"]);
    let trees: Vec<_> = trees.lines().collect();

    let upload_all = async |api: &Api, trees: &[&str]| {
        for tree in trees {
            let pack = std::fs::read(repo.path().join(tree)).unwrap();
            let reply =
                Reply::to(api.request("POST", &format!("{route}/packs?tree={tree}")).body(pack)).await;
            assert_eq!(reply.status, 204, "{}", reply.text());
        }
    };
    tokio::join!(
        upload_all(&first.api, &trees[..UPLOADS / 2]),
        upload_all(&second.api, &trees[UPLOADS / 2..])
    );

    let is_merged =
        || postgres.query(&url, "SELECT COUNT(*) FROM uploads").parse::<usize>().unwrap() < UPLOADS;
    eventually("some are merged", async || is_merged().then_some(())).await;
    for engine in [&first, &second] {
        let missing = engine.api.post(&format!("{route}/missing"), &json!({ "objects": trees })).await.ok();
        assert_eq!(missing["objects"], json!([]));
        assert!(!engine.log().contains("cannot merge"));
    }
}
