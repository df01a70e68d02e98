//! The diffs on the admin page that are hard to come by. Chromium tests the rest of it.

use reqwest::redirect::Policy;

use super::*;
use crate::harness::Reply;
use crate::lockdown::flow;

struct AdminPage {
    client: reqwest::Client,
    url: String,
    cookie: String,
}

impl AdminPage {
    async fn of(engine: &Engine) -> Self {
        let url = engine.logged_after("admin page is at ").await;
        let client = reqwest::Client::builder()
            .no_proxy()
            .tls_certs_only([])
            .redirect(Policy::none())
            .build()
            .unwrap();
        let token = engine.run(&["token", "create", "root", "--admin"]).success().stdout;
        let form = client.post(format!("{url}/sign-in")).body(format!("token={}", token.trim()));
        let form = form.header("origin", &url).header("content-type", "application/x-www-form-urlencoded");
        let cookie = Reply::to(form).await.headers["set-cookie"].to_str().unwrap().to_owned();
        Self { client, url, cookie }
    }

    async fn diff(&self, job: &Value) -> String {
        let request = self.client.get(format!("{}/jobs/{}/diff", self.url, text(&job["jobId"])));
        Reply::to(request.header("cookie", &self.cookie)).await.text()
    }
}

#[track_caller]
fn assert_shows(page: &str, shown: &[&str], hidden: &[&str]) {
    shown.iter().for_each(|text| assert!(page.contains(text), "{text} is not in {page}"));
    hidden.iter().for_each(|text| assert!(!page.contains(text), "{text} is in {page}"));
}

#[tokio::test]
async fn unpushed_work_is_shown_within_bounds_until_it_expires() {
    let engine = Engine::builder().on_sqlite().env("PANTHEON_ADMIN_LISTEN", "127.0.0.1:0").start().await;
    let yard =
        Yard::at(engine, &[("one", "files: [one.txt]"), ("two", "files: [two.txt], depends_on: [one]")]);
    let page = AdminPage::of(&yard.engine).await;

    yard.script(&["one", "two"], []);
    for remote in ["origin", "none"] {
        if remote == "none" {
            yard.clone.git(&["remote", "remove", "origin"]);
        }
        let build = yard.build(&["--dry-run"]).success().json();
        assert_shows(
            &page.diff(&build).await,
            &["Each task has its own diff", text(&build["tasks"][1]["jobId"])],
            &[],
        );
        assert_shows(&page.diff(&build["tasks"][1]).await, &["two.txt", "<td>two</td>"], &["one.txt"]);
    }

    let long: String = (1..=1200).map(|number| format!("line {number}\n")).collect();
    let step = Step::write(".pantheon/ignore", "prices.txt\n").and_write("prices.txt", "confidential\n");
    yard.engine.model.script([step.and_write("long.txt", &long), Step::text("Done.")]);
    let job = flow(&yard.engine.api, &yard.remote, json!({ "dryRun": true })).await.ok();
    let shown = ["it is withheld from models", "line 1000<", "Only the first 1000 of its 1200 lines"];
    assert_shows(&page.diff(&job).await, &shown, &["confidential", "line 1001"]);

    let database = rusqlite::Connection::open(yard.engine.root().join("data/pantheon.db")).unwrap();
    database.execute_batch("UPDATE jobs SET kept_until = 1").unwrap();
    assert_shows(&page.diff(&job).await, &["The diff has expired", "long.txt"], &["line 1000"]);
}
