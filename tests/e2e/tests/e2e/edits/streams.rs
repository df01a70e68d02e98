//! Edits as server-sent events.

use super::*;

#[tokio::test]
async fn code_arrives_while_the_model_writes() {
    let engine = Engine::start().await;
    let reply = format!("Sure, here it is.\n\n{}\nI added a docstring.", fenced(NEW));
    engine.model.script([Step::text(&reply).hold_after(reply.find("two").unwrap())]);
    let mut events = stream(&engine, &request("a.py", OLD)).await;
    let mut seen = vec![events.until("delta").await];
    engine.model.release();
    seen.extend(events.rest().await);

    assert_eq!(shown(&seen), NEW);
    let last = seen.last().unwrap();
    assert_eq!((last.name.as_str(), &last.data["newCode"]), ("result", &json!(NEW)));
}

#[tokio::test]
async fn a_cut_stream_is_reset_and_begun_again() {
    let engine = Engine::start().await;
    engine.model.script([Step::text(fenced("def doomed(a, b):\n    pass\n")).hold_after(25).cut_after(25)]);
    let mut events = stream(&engine, &request("a.py", OLD)).await;
    let mut seen = vec![events.until("delta").await];
    engine.model.says(fenced(NEW));
    engine.model.release();
    seen.extend(events.rest().await);

    assert_eq!(shown(&seen), NEW);
    assert_eq!(seen.last().unwrap().data["newCode"], NEW);
}

#[tokio::test]
async fn a_failure_is_the_last_event() {
    let engine = Engine::start().await;
    engine.model.says("Which function do you mean?");
    let seen = stream(&engine, &request("a.py", OLD)).await.rest().await;

    assert_eq!(shown(&seen), "");
    let last = seen.last().unwrap();
    assert_eq!((last.name.as_str(), &last.data["code"]), ("error", &json!("unusable_reply")));
}

#[tokio::test]
async fn hanging_up_stops_the_model() {
    let engine = Engine::start().await;
    engine.model.script([Step::text(fenced(NEW)).hold_after(25)]);
    let mut events = stream(&engine, &request("a.py", OLD)).await;
    events.until("delta").await;
    let agents = agents(&engine).await;
    drop(events);

    engine.model.disconnect(0).await;
    all_end(&agents).await;
    let jobs = engine.api.get("/jobs").await.ok();
    let job = engine.api.finished_job(jobs["jobs"][0]["jobId"].as_str().unwrap()).await;
    assert_eq!(job["status"], "cancelled");
}
