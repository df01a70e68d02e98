//! The JSON log, and requests' ids.

use scripted_model::Step;
use serde_json::{Value, json};

use super::{EDIT, FLOW, NEW_CODE, direct_engine, edit};
use crate::flows::{request, text};
use crate::harness::{Output, Reply, eventually};

fn lines(log: &str) -> Vec<Value> {
    let whole = log.split_inclusive('\n').filter(|line| line.ends_with('\n'));
    whole.map(|line| serde_json::from_str(line).unwrap_or_else(|_| panic!("no JSON: {line}"))).collect()
}

fn id_of(reply: &Reply) -> &str {
    reply.headers["x-request-id"].to_str().unwrap()
}

#[tokio::test]
async fn a_json_log_leads_from_a_request_to_its_job() {
    let engine = direct_engine().env("PANTHEON_LOG_FORMAT", "json").start().await;
    let send = |id: &str, route: &str, body: &Value| {
        let request = engine.api.request("POST", route).header("x-request-id", id);
        Reply::to(request.header("prefer", "respond-async").json(body))
    };
    let find = async |field: &str, value: &str, message: &str| {
        let is_it = |line: &Value| line[field] == value && text(&line["message"]).contains(message);
        eventually(message, async || lines(&engine.log()).into_iter().find(is_it)).await
    };
    engine.model.says(NEW_CODE);

    let edited = send("edit-1", EDIT, &edit()).await;
    assert_eq!(id_of(&edited), "edit-1");
    assert_eq!(find("request", "edit-1", "Proposed").await["job"], edited.ok()["jobId"]);
    let access = find("request", "edit-1", "Answered").await;
    assert_eq!(json!([access["route"], access["status"], access["user"]]), json!([EDIT, 200, "alice"]));

    let flow = request(&engine.remote("app").url(), json!({"strategy": "template"}));
    let queued = send("flow-1", FLOW, &flow).await.json(202);
    assert_eq!(find("request", "flow-1", "Queued").await["job"], queued["jobId"]);
    assert_eq!(find("job", text(&queued["jobId"]), "Taken").await["attempt"], 1);

    engine.model.script([Step::text(NEW_CODE).hold_after(0)]);
    let leaving = tokio::spawn(send("gone-1", EDIT, &edit()));
    engine.model.request(0).await;
    leaving.abort();
    assert_eq!(find("request", "gone-1", "Answered").await["status"], 499);

    engine.api.get("/readyz").await.ok();
    assert!(lines(&engine.log()).iter().all(|line| line["route"] != "/readyz"));
    for (setting, value, words) in [
        ("PANTHEON_LISTEN", "\"nowhere", "PANTHEON_LISTEN is `\"nowhere`"),
        ("PANTHEON_LOG", "a=b=c", "PANTHEON_LOG "),
    ] {
        let failed = Output::of(engine.command(&["serve"]).env(setting, value)).exits(1);
        let last = lines(&failed.stderr).pop().unwrap();
        assert!(last["level"] == "error" && text(&last["message"]).contains(words), "{last}");
    }
}

#[tokio::test]
async fn every_response_has_an_id_and_a_text_log_has_no_access_lines() {
    let engine = direct_engine().start().await;
    let mut ids = std::collections::HashSet::new();
    for (method, path, token, given) in [
        ("GET", "/healthz", "", ""),
        ("POST", "/healthz", "", "two words"),
        ("GET", "/jobs", "", "a\"b"),
        ("GET", "/git/somewhere", "", "a}b"),
        ("GET", "/nowhere", &*engine.api.token, &*"x".repeat(129)),
    ] {
        let reply =
            Reply::to(engine.api.with_token(token).request(method, path).header("x-request-id", given)).await;
        assert!(id_of(&reply).len() == 16 && ids.insert(id_of(&reply).to_owned()), "{method} {path}");
    }
    engine.model.says(NEW_CODE);
    let edited = engine.api.post(EDIT, &edit()).await;

    let log = engine.log();
    assert!(log.contains(&format!("request{{id={}}}: Proposed", id_of(&edited))), "{log}");
    assert!(!log.contains("Answered"), "{log}");
}
