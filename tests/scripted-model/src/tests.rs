use reqwest::{Client, Response};
use serde_json::{Value, json};

use crate::{ScriptedModel, Step};

fn client() -> Client {
    Client::builder().no_proxy().build().unwrap()
}

async fn ask(model: &ScriptedModel, roles: &[&str], stream: bool) -> Response {
    let messages: Vec<_> =
        roles.iter().map(|role| json!({ "role": role, "content": "say \"when\"" })).collect();
    let body = json!({ "model": "m", "stream": stream, "messages": messages });
    client().post(format!("{}/v1/messages?beta=true", model.url())).json(&body).send().await.unwrap()
}

async fn content(model: &ScriptedModel, roles: &[&str]) -> Value {
    ask(model, roles, false).await.json::<Value>().await.unwrap()["content"][0].take()
}

async fn read_until(response: &mut Response, text: &str) -> String {
    let mut seen = String::new();
    while !seen.contains(text) {
        seen += str::from_utf8(&response.chunk().await.unwrap().unwrap()).unwrap();
    }
    seen
}

#[tokio::test]
async fn the_turn_picks_the_step_and_the_last_repeats() {
    let model = ScriptedModel::start();
    model.script([Step::write("a", "b"), Step::text("done")]);
    assert_eq!(content(&model, &["user"]).await["input"], json!({ "file_path": "a", "content": "b" }));
    assert_eq!(content(&model, &["user", "assistant", "user"]).await["text"], "done");
    assert_eq!(content(&model, &["user", "assistant", "user", "assistant", "user"]).await["text"], "done");
}

#[tokio::test]
async fn what_is_heard_can_pick_another_step() {
    let model = ScriptedModel::start();
    model.script([
        Step::text("no").when_heard("\"when\"", Step::text("yes").when_heard("never", Step::text("no")))
    ]);
    assert_eq!(content(&model, &["user"]).await["text"], "yes");
}

#[tokio::test]
async fn a_held_reply_goes_on_after_a_release() {
    let model = ScriptedModel::start();
    model.script([Step::text("héllo world").hold_after(5)]);
    let mut response = ask(&model, &["user"], true).await;
    assert!(!read_until(&mut response, "\"héllo\"").await.contains("world"));
    model.release();
    assert!(response.text().await.unwrap().contains("\" world\""));
    assert!(!model.request(0).await.disconnected);
}

#[tokio::test]
async fn a_client_that_hangs_up_is_noticed() {
    let model = ScriptedModel::start();
    model.script([Step::write("a", "b").hold_after(0)]);
    let mut response = ask(&model, &["user"], true).await;
    assert!(!read_until(&mut response, "message_start").await.contains("tool_use"));
    drop(response);
    model.disconnect(0).await;
}

#[tokio::test]
async fn a_cut_breaks_the_stream_after_its_text() {
    let model = ScriptedModel::start();
    model.script([Step::text("abcdef").cut_after(3)]);
    let mut response = ask(&model, &["user"], true).await;
    read_until(&mut response, "\"abc\"").await;
    assert!(response.text().await.is_err());
    assert!(!model.request(0).await.disconnected);
}

#[tokio::test]
async fn it_is_steered_over_http() {
    let model = ScriptedModel::start();
    let put = async |script: Value| {
        client().put(format!("{}/_script", model.url())).json(&script).send().await.unwrap()
    };
    assert_eq!(put(json!([{ "txet": "a typo" }])).await.status(), 400);
    assert_eq!(put(json!([{ "status": 429, "message": "slow down", "holdAfter": 0 }])).await.status(), 200);
    client().post(format!("{}/_release", model.url())).send().await.unwrap();

    let response = ask(&model, &["user"], true).await;
    assert_eq!(response.status(), 429);
    assert_eq!(response.json::<Value>().await.unwrap()["error"]["message"], "slow down");
    let requests = client().get(format!("{}/_requests", model.url())).send().await.unwrap();
    let requests: Value = requests.json().await.unwrap();
    assert_eq!(
        (&requests[0]["path"], &requests[0]["body"]["model"]),
        (&json!("/v1/messages?beta=true"), &json!("m"))
    );
}
