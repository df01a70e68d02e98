//! Where the model key comes from, and where it never goes.

use super::*;

const SECRET_PROMPT: &str = "Polish the code as the violet heron would.";
const POLISH: &str = "---\nname: polish\ntitle: Polish\nkind: edit\ndescription: Polish the code.\n---\n";

#[tokio::test]
async fn without_a_key_an_edit_names_the_line_to_add() {
    let builder =
        Engine::builder().without("PANTHEON_MODEL_KEY").env("ANTHROPIC_API_KEY", "dummy-ambient-key");
    let engine = builder.start().await;
    engine.model.says(NEW);
    let problem = edit(&engine).await.problem("model_not_configured");

    assert_eq!(problem["status"], 503);
    assert_says(&problem, "PANTHEON_MODEL_KEY=");
    assert_says(&problem, ".env");
    assert!(engine.model.requests().is_empty());
}

#[tokio::test]
async fn a_running_engine_picks_up_a_login() {
    let engine = Engine::builder().without("PANTHEON_MODEL_KEY").start().await;
    edit(&engine).await.problem("model_not_configured");
    let login = Output::with_input(&mut engine.command(&["login"]), "dummy-stored-key\r\n").success();
    engine.model.says(NEW);

    assert_eq!(edit(&engine).await.ok()["newCode"], NEW);
    assert_eq!(engine.model.request(0).await.headers["x-api-key"], "dummy-stored-key");
    assert!(!format!("{login:?}{}", engine.log()).contains("dummy-stored-key"));
}

#[tokio::test]
async fn claude_holds_neither_a_key_nor_the_prompt_where_others_can_read_them() {
    let builder = Engine::builder().command_file("edit/polish.md", &format!("{POLISH}{SECRET_PROMPT}\n"));
    let engine = builder.env("ANTHROPIC_API_KEY", "dummy-ambient-key").start().await;
    engine.model.script([Step::text(NEW).hold_after(0)]);
    let events = stream(&engine, &request_with(json!({ "command": "polish" }))).await;
    let heard = engine.model.request(0).await;
    let agents: String =
        agents(&engine).await.into_iter().map(|agent| agent.arguments + &agent.environment).collect();
    engine.model.release();
    let events = format!("{:?}", events.rest().await);

    assert!(heard.system().contains(SECRET_PROMPT));
    assert_eq!(heard.headers["x-api-key"], MODEL_KEY);
    assert!(!format!("{:?}", heard.headers).contains("dummy-ambient-key"));
    assert!(agents.contains("HOME="), "the environment could not be read");
    let commands = engine.api.get("/commands").await.text();
    for visible in [agents, events, commands, engine.log()] {
        for secret in [MODEL_KEY, "dummy-ambient-key", "violet heron", &engine.api.token] {
            assert!(!visible.contains(secret), "{secret} is in {visible}");
        }
    }
}
