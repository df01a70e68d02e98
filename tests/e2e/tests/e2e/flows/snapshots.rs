//! Flows on uploaded trees.

use serde_json::{Value, json};

use super::{ROUTE, assert_mentions, download, text};
use crate::harness::{Api, Engine, Output, Reply, Repo, command};

struct Project<'a> {
    api: &'a Api,
    id: String,
}

impl Project<'_> {
    async fn missing(&self, objects: &[&str]) -> Reply {
        self.api.post(&format!("/projects/{}/missing", self.id), &json!({ "objects": objects })).await
    }

    async fn upload(&self, query: &str, pack: Vec<u8>) -> Reply {
        Reply::to(self.api.request("POST", &format!("/projects/{}/packs?{query}", self.id)).body(pack)).await
    }

    async fn scaffold(&self, tree: &str, parent: &str) -> Reply {
        let snapshot = json!({ "projectId": self.id, "tree": tree, "parent": parent });
        let request = json!({ "command": "scaffold:service", "args": ["api"], "strategy": "template", "snapshot": snapshot });
        self.api.post(ROUTE, &request).await
    }
}

async fn create(api: &Api) -> Project<'_> {
    Project { api, id: text(&api.post("/projects", &Value::Null).await.json(201)["projectId"]).to_owned() }
}

fn git_with_input(repo: &Repo, args: &[&str], input: &str) -> String {
    Output::with_input(command("git", repo.path()).args(args), input).success().stdout.trim().to_owned()
}

fn pack(repo: &Repo, objects: &[&str]) -> Vec<u8> {
    let name = git_with_input(repo, &["pack-objects", ".git/upload"], &format!("{}\n", objects.join("\n")));
    std::fs::read(repo.path().join(format!(".git/upload-{name}.pack"))).unwrap()
}

/// A repository with two commits, and the ids of its head, that one's tree and its only file.
fn repository(engine: &Engine) -> (Repo, [String; 3]) {
    let repo = engine.local_repo("mine");
    repo.commit_file("a.txt", "first\n");
    repo.commit_file("a.txt", "second\n");
    let ids = ["HEAD", "HEAD^{tree}", "HEAD:a.txt"].map(|name| repo.git(&["rev-parse", name]));
    (repo, ids)
}

#[tokio::test]
async fn an_upload_needs_no_history_and_outlives_the_cache() {
    let mut engine = Engine::start().await;
    let (repo, [commit, tree, blob]) = repository(&engine);
    let project = create(&engine.api).await;
    assert_eq!(project.missing(&[&tree]).await.ok()["objects"], json!([tree]));
    let upload =
        project.upload(&format!("tree={tree}&parent={commit}"), pack(&repo, &[&commit, &tree, &blob])).await;
    assert_eq!(upload.status, 204, "{}", upload.text());

    let id = project.id;
    engine.terminate().await;
    std::fs::remove_dir_all(engine.root().join("data/cache")).unwrap();
    engine.serve().await;
    let project = Project { api: &engine.api, id };

    assert_eq!(project.missing(&[&commit, &tree, &blob]).await.ok()["objects"], json!([]));
    let job = project.scaffold(&tree, &commit).await.ok();
    download(&engine, text(&job["jobId"]), &repo).await;
    repo.git(&["merge", "--ff-only", text(&job["commit"])]);
    assert_eq!((text(&job["base"]), &job["pushed"]), (&*commit, &json!(false)));
    assert_eq!(project.missing(&[text(&job["commit"])]).await.ok()["objects"], json!([job["commit"]]));
}

#[tokio::test]
async fn a_bad_upload_is_refused_and_not_kept() {
    let engine = Engine::start().await;
    let (repo, [commit, tree, blob]) = repository(&engine);
    let project = create(&engine.api).await;
    let escaping = git_with_input(&repo, &["mktree"], &format!("040000 tree {tree}\t..\n"));
    let whole = pack(&repo, &[&tree, &blob]);

    for (query, pack, words) in [
        (format!("tree={tree}"), b"not a pack".to_vec(), "pack cannot be read"),
        (format!("tree={tree}"), whole[..whole.len() - 25].to_vec(), "pack cannot be read"),
        (format!("tree={tree}"), pack(&repo, &[&tree]), "/a.txt"),
        (format!("tree={tree}&parent={commit}"), whole.clone(), &*commit),
        (format!("tree={escaping}"), pack(&repo, &[&escaping, &tree, &blob]), "not safe"),
        (format!("tree={}", &tree[..7]), whole, "40 hex digits"),
    ] {
        assert_mentions(&project.upload(&query, pack).await.problem("invalid_request"), words);
    }
    assert_eq!(project.missing(&[&tree, &blob]).await.ok()["objects"], json!([tree, blob]));
    assert_mentions(&project.scaffold(&tree, &commit).await.problem("invalid_request"), "not been uploaded");
}

#[tokio::test]
async fn uploads_are_their_owners_alone() {
    let engine = Engine::start().await;
    let (repo, [commit, tree, blob]) = repository(&engine);
    let (mine, bob) = (create(&engine.api).await, engine.api_for("bob"));
    let (query, pack) = (format!("tree={tree}&parent={commit}"), pack(&repo, &[&commit, &tree, &blob]));
    assert_eq!(mine.upload(&query, pack.clone()).await.status, 204);

    let borrowed = Project { api: &bob, id: mine.id };
    borrowed.missing(&[&blob]).await.problem("not_found");
    borrowed.upload(&query, pack).await.problem("not_found");
    borrowed.scaffold(&tree, &commit).await.problem("not_found");
    assert_eq!(create(&bob).await.missing(&[&blob]).await.ok()["objects"], json!([blob]));
}
