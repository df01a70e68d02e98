//! Requests that work, for each route: those of `tests/schemathesis/samples.json`, with real ids in place of their `$names`.

use scripted_model::Step;
use serde_json::{Value, json};

use super::{EDIT, FLOW, NEW_CODE, admin, direct_engine, edit};
use crate::flows::{request, text};
use crate::harness::{Api, Engine, Reply, Repo, repository};
use crate::lockdown::github_token;

/// An engine that may use no remote but those in the test's folder, and has no sandbox.
pub struct Stage {
    pub engine: Engine,
    pub admin: Api,
    pub remote: Repo,
}

/// An `operation`, such as `GET /jobs/{id}`, and perhaps its `id`, `query` and `body`.
pub struct Sample(pub Value);

impl Sample {
    pub fn operation(&self) -> &str {
        text(&self.0["operation"])
    }

    pub async fn send(&self, api: &Api) -> Reply {
        let ((method, route), parts) = (self.operation().split_once(' ').unwrap(), &self.0);
        let id = parts["id"].as_str().unwrap_or_default().bytes().map(|byte| format!("%{byte:02X}"));
        let mut request = api.request(method, &route.replace("{id}", &id.collect::<String>()));
        if !parts["query"].is_null() {
            request = request.query(&parts["query"]);
        }
        if !parts["body"].is_null() {
            request = request.json(&parts["body"]);
        }
        Reply::to(request).await
    }
}

impl Stage {
    pub async fn new(database: Option<&str>) -> Self {
        let mut builder = direct_engine()
            .env("PANTHEON_SIGNING_KEY", "a-signing-key-of-at-least-32-characters")
            .env("PANTHEON_DATABASE_URL", database.unwrap_or_default())
            .env("PANTHEON_COMPLETION_MODEL", "claude-haiku-4-5")
            .env("PANTHEON_USER_BUDGET_USD", "100000");
        for limit in ["REQUESTS_PER_MINUTE", "JOBS_PER_MINUTE", "JOBS_AT_ONCE", "LEAKS_PER_HOUR"] {
            builder = builder.env(&format!("PANTHEON_USER_{limit}"), "1000000");
        }
        let engine = builder.start().await;
        let plan = json!({"title": "Carts", "tasks": [{"id": "a", "title": "Add a", "files": ["a.txt"]}]});
        let first = Step::text(NEW_CODE)
            .case(
                "write-a-secret",
                Step::write("services/api/key.py", &format!("KEY = '{}'\n", github_token())),
            )
            .case("write-a-file", Step::write("a.txt", "a\n"))
            .case("review-the-plan", Step::text(json!({"summary": "Ready.", "findings": []}).to_string()))
            .case("write-a-plan", Step::text(plan.to_string()));
        engine.model.script([first, Step::text("Done.")]);
        Self { admin: admin(&engine), remote: engine.remote("app"), engine }
    }

    pub async fn samples(&self) -> Vec<Sample> {
        let (api, url, clone) = (&self.admin, self.remote.url(), self.remote.clone_as("mine"));
        let commit = clone.commit_file("cart.py", "def total(cart):\n    return sum(cart)\n");
        let indexed = self.engine.gods(clone.path(), &["index", "--json"]).success().json();
        let snapshot = &indexed["workingTree"]["snapshot"];
        let flow = |fields| request(&url, fields);
        let (dry_run, leak) =
            (json!({"strategy": "template", "dryRun": true}), json!({"instruction": "write-a-secret"}));
        let chat = json!({"command": "ask:chat", "message": "What is a cart?", "keep": true});
        let values = [
            ("$url", json!(url)),
            ("$commit", json!(commit)),
            ("$project", snapshot["projectId"].clone()),
            ("$tree", snapshot["tree"].clone()),
            ("$proposal", api.post(EDIT, &edit()).await.ok()["jobId"].take()),
            ("$job", api.post(FLOW, &flow(dry_run)).await.ok()["jobId"].take()),
            ("$stopped", api.post(FLOW, &flow(leak)).await.problem("secret_found")["jobId"].take()),
            ("$conversation", api.post("/execute/ask", &chat).await.ok()["conversationId"].take()),
            ("$doomed", api.post("/execute/ask", &chat).await.ok()["conversationId"].take()),
            ("$month", api.get("/usage").await.ok()["month"].take()),
        ];
        let file = std::fs::read_to_string(repository().join("tests/schemathesis/samples.json")).unwrap();
        let filled = values.iter().fold(file, |file, (name, value)| file.replace(name, text(value)));
        serde_json::from_str::<Vec<Value>>(&filled).unwrap().into_iter().map(Sample).collect()
    }
}
