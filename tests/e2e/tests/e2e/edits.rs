//! `POST /execute/interactive-diff`, through the real claude. How replies are fitted is tested in `pantheon-change`.

use scripted_model::Step;
use serde_json::{Value, json};

use crate::harness::{
    Engine, Event, Events, MODEL_KEY, Output, Process, Reply, eventually, repository, write,
};

const ROUTE: &str = "/execute/interactive-diff";
const OLD: &str = "def add(a, b):\n    return a + b\n";
const NEW: &str = "def add(a, b):\n    \"\"\"Add two numbers.\"\"\"\n    return a + b\n";
/// What each attempt costs claude at most, times the engine's attempts, with room to spare.
const MOST_REQUESTS: usize = 12;

const SECRET_PROMPT: &str = "Polish the code as the violet heron would.";
const POLISH: &str = "---\nname: polish\ntitle: Polish\nkind: edit\ndescription: Polish the code.\n---\n";

fn request(path: &str, code: &str) -> Value {
    json!({ "command": "refactor", "filePath": path, "code": code })
}

/// The usual request, with these fields added or replaced.
fn request_with(fields: Value) -> Value {
    let mut request = request("a.py", OLD);
    request.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    request
}

fn fenced(code: &str) -> String {
    format!("```python\n{code}```")
}

async fn edit(engine: &Engine) -> Reply {
    engine.api.post(ROUTE, &request("a.py", OLD)).await
}

async fn stream(engine: &Engine, request: &Value) -> Events {
    Events::of(engine.api.request("POST", ROUTE).json(request)).await
}

/// What a client shows after these events.
fn shown(events: &[Event]) -> String {
    let current = events.rsplit(|event| event.name == "reset").next().unwrap();
    current
        .iter()
        .filter(|event| event.name == "delta")
        .map(|event| event.data["text"].as_str().unwrap())
        .collect()
}

#[track_caller]
fn assert_says(problem: &Value, text: &str) {
    let words =
        format!("{} {}", problem["detail"].as_str().unwrap(), problem["hint"].as_str().unwrap_or_default());
    assert!(words.contains(text), "{text:?} is not in {problem}");
}

async fn agents(engine: &Engine) -> Vec<Process> {
    eventually("claude runs", async || {
        let agents: Vec<_> =
            engine.processes().into_iter().filter(|it| it.arguments.contains("stream-json")).collect();
        (!agents.is_empty()).then_some(agents)
    })
    .await
}

async fn all_end(processes: &[Process]) {
    eventually("claude has ended", async || (!processes.iter().any(Process::is_running)).then_some(())).await;
}

mod results {
    use super::*;

    #[tokio::test]
    async fn a_proposal_has_the_old_code_the_new_code_and_hunks() {
        let engine = Engine::start().await;
        engine
            .model
            .says(format!("Here it is:\n\n{}\n\nUse it so:\n\n```python\nadd(1, 2)\n```", fenced(NEW)));
        let mut result = edit(&engine).await.ok();

        let job = engine.api.finished_job(result["jobId"].take().as_str().unwrap()).await;
        assert_eq!((&job["kind"], &job["status"]), (&json!("edit"), &json!("succeeded")));
        let added = "    \"\"\"Add two numbers.\"\"\"\n";
        let hunk = json!({ "oldStart": 1, "oldLines": 0, "newStart": 1, "newLines": 1, "oldText": "", "newText": added });
        assert_eq!(
            result,
            json!({ "jobId": null, "filePath": "a.py", "oldCode": OLD, "newCode": NEW, "hunks": [hunk] })
        );
        assert_eq!(engine.model.requests().len(), 1);
    }

    #[tokio::test]
    async fn the_reply_is_fitted_to_the_selection() {
        let engine = Engine::start().await;
        for (path, code, reply, expected) in [
            ("a.py", "a=1\r\nb=2\nc=3", "a=1\nb=5\nc=3\n", "a=1\r\nb=5\nc=3"),
            ("数据 1.py", "\u{feff}名 = 1\n", "名 = 2", "\u{feff}名 = 2\n"),
            ("a.py", "        return 1\n", "```\nx = 1\nreturn x\n```", "        x = 1\n        return x\n"),
            ("Makefile", "all:\n", "```make\nall:\n    cc a.c\n```", "all:\n\tcc a.c\n"),
            (
                "a.md",
                "```sh\nls\n```\nEnd\n",
                "```md\n```sh\nls -l\n```\nEnd\n```",
                "```sh\nls -l\n```\nEnd\n",
            ),
        ] {
            engine.model.says(reply);
            let result = engine.api.post(ROUTE, &request(path, code)).await.ok();
            assert_eq!([&result["filePath"], &result["oldCode"], &result["newCode"]], [path, code, expected]);
        }
    }

    #[tokio::test]
    async fn an_unchanged_reply_has_no_hunks() {
        let engine = Engine::start().await;
        engine.model.says(fenced(OLD));
        let result = edit(&engine).await.ok();
        assert_eq!((&result["newCode"], &result["hunks"]), (&json!(OLD), &json!([])));
    }

    #[tokio::test]
    async fn add_docstrings_warns_of_changed_code() {
        let engine = Engine::start().await;
        engine.model.says(fenced(NEW));
        let request = request_with(json!({ "command": "add-docstrings", "code": format!("async {OLD}") }));
        let result = engine.api.post(ROUTE, &request).await.ok();

        let hunks = result["hunks"].as_array().unwrap().iter();
        let hunks: Vec<_> =
            hunks.map(|hunk| (hunk["newText"].as_str().unwrap(), hunk["warning"].is_string())).collect();
        assert_eq!(hunks, [("def add(a, b):\n", true), ("    \"\"\"Add two numbers.\"\"\"\n", false)]);
    }
}

mod context {
    use super::*;

    #[tokio::test]
    async fn everything_in_the_request_reaches_the_model() {
        let engine = Engine::start().await;
        engine.model.says(fenced(NEW));
        let request = request_with(json!({
            "command": "fix-bug",
            "instruction": "mind the overflow",
            "before": "import above_it\n",
            "after": "below_it = 1\n",
            "diagnostics": [{ "line": 2, "severity": "error", "message": "b is <unbound>", "source": "pyright" }],
            "rules": [{ "path": "AGENTS.md", "text": "Prefer tuples & sets." }],
            "revision": { "previousCode": "def earlier_try(): pass\n", "feedback": "shorter, please" },
        }));
        engine.api.post(ROUTE, &request).await.ok();

        let heard = engine.model.request(0).await;
        let parts = [
            "a.py",
            OLD,
            "mind the overflow",
            "above_it",
            "below_it",
            "b is <unbound>",
            "earlier_try",
            "shorter, please",
        ];
        for part in parts.into_iter().chain(["Prefer tuples & sets."]) {
            assert!(heard.messages().contains(part), "{part:?} is not in {}", heard.messages());
        }
        assert!(!heard.system().contains("Prefer tuples"), "a project's rules are data");
    }

    #[tokio::test]
    async fn slash_commands_and_file_mentions_stay_text() {
        let engine = Engine::start().await;
        let outside = engine.root().join("outside.txt");
        write(&outside, "the content of a private file");
        engine.model.says(fenced(NEW));
        let text = format!("/cost @{} {{{{ 6 * 7 }}}}", outside.display());
        engine
            .api
            .post(ROUTE, &request_with(json!({ "command": "edit-selection", "instruction": text })))
            .await
            .ok();

        let heard = engine.model.request(0).await;
        assert!(heard.heard(&text), "{}", heard.messages());
        assert!(!heard.body.to_string().contains("a private file"));
    }
}

mod streams {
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
        engine
            .model
            .script([Step::text(fenced("def doomed(a, b):\n    pass\n")).hold_after(25).cut_after(25)]);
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
}

mod bad_replies {
    use super::*;

    const THREE: &str = "def f():\n    return 1\n\ndef g():\n    return 2\n\ndef h():\n    return 3\n";
    const ELIDED: &str = "def f():\n    return 10\n\n# g and h are as before\n";

    #[tokio::test]
    async fn the_model_is_told_the_cause_and_its_retry_is_used() {
        let engine = Engine::start().await;
        let whole = THREE.replace('1', "10");
        let cause = "left out code and put a placeholder comment in its place";
        engine.model.script([Step::text(fenced(ELIDED)).when_heard(cause, Step::text(fenced(&whole)))]);
        let seen = stream(&engine, &request("a.py", THREE)).await.rest().await;

        assert_eq!(shown(&seen), whole);
        assert_eq!(seen.last().unwrap().data["newCode"], whole);
        assert_eq!(engine.model.requests().len(), 2);
    }

    #[tokio::test]
    async fn retries_are_bounded_and_the_error_names_the_cause() {
        let engine = Engine::start().await;
        for (step, cause) in [
            (Step::text(fenced(ELIDED)), "left out code"),
            (Step::text(""), "empty"),
            (Step::text("I'm sorry, I can't help with that."), "instead of code"),
            (Step::text("def f():\n    retu").stop_reason("max_tokens"), "limit"),
        ] {
            engine.model.script([step]);
            assert_says(
                &engine.api.post(ROUTE, &request("a.py", THREE)).await.problem("unusable_reply"),
                cause,
            );
            let requests = engine.model.requests().len();
            assert!((1..=MOST_REQUESTS).contains(&requests), "{cause}: {requests} requests");
        }
    }

    /// Left to itself, claude asks the model to go on, and reports the last piece as the whole reply.
    #[tokio::test]
    async fn the_tail_of_a_reply_that_hit_the_token_limit_is_not_offered() {
        let engine = Engine::start().await;
        let (head, tail) = THREE.split_at(THREE.find("def h").unwrap());
        engine.model.script([Step::text(head).stop_reason("max_tokens"), Step::text(tail)]);
        assert_says(
            &engine.api.post(ROUTE, &request("a.py", THREE)).await.problem("unusable_reply"),
            "limit",
        );
    }

    #[tokio::test]
    async fn code_that_ends_in_a_refusal_is_not_offered() {
        let engine = Engine::start().await;
        engine.model.script([Step::text("def add(a, b):\n").stop_reason("refusal")]);
        assert_says(&edit(&engine).await.problem("unusable_reply"), "declined");
        assert!(engine.model.requests().len() <= MOST_REQUESTS);
    }
}

mod provider_faults {
    use super::*;

    /// claude reports this as a result of the subtype `success`.
    #[tokio::test]
    async fn an_api_error_is_a_failure_in_the_providers_words() {
        let engine = Engine::start().await;
        engine.model.script([Step::error(400, "Your credit balance is too low")]);
        assert_says(&edit(&engine).await.problem("model_failed"), "redit balance is too low");
    }

    #[tokio::test]
    async fn a_refused_key_is_reported_without_retries() {
        let engine = Engine::start().await;
        engine.model.script([Step::error(401, "invalid x-api-key")]);
        let problem = edit(&engine).await.problem("model_key_refused");

        assert_says(&problem, "PANTHEON_MODEL_KEY");
        assert_ne!(problem["status"], 401, "a client would take it for its own token");
        assert!(engine.model.requests().len() <= 3);
        assert!(!format!("{problem}{}", engine.log()).contains(MODEL_KEY));
    }

    #[tokio::test]
    async fn silence_ends_at_the_deadline_with_no_process_left() {
        let engine = Engine::builder().env("PANTHEON_EDIT_TIMEOUT_SECS", "4").start().await;
        engine.model.script([Step::text(NEW).hold_after(0)]);
        let (reply, agents) = tokio::join!(edit(&engine), agents(&engine));

        reply.problem("timed_out");
        all_end(&agents).await;
        assert!(engine.processes().is_empty());
    }
}

mod keys {
    use super::*;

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
        let agents = format!("{:?}", agents(&engine).await);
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
}

#[tokio::test]
async fn a_warm_agent_serves_one_job_and_is_replaced() {
    let engine = Engine::builder().env("PANTHEON_WARM_AGENTS", "1").start().await;
    engine.model.says(fenced(NEW));
    // One waits for edits, and one for flows.
    let full_pool = async || {
        eventually("two agents wait", async || Some(agents(&engine).await).filter(|agents| agents.len() == 2))
            .await
    };
    for instruction in ["the first wish", "the second wish"] {
        let waiting = full_pool().await;
        engine.api.post(ROUTE, &request_with(json!({ "instruction": instruction }))).await.ok();
        let one_ended =
            async || (waiting.iter().filter(|agent| agent.is_running()).count() == 1).then_some(());
        eventually("the agent that waited has ended", one_ended).await;
    }
    let second = engine.model.request(1).await;
    assert!(second.heard("the second wish") && !second.heard("the first wish"));
}

mod bad_requests {
    use pantheon_protocol::limits::SELECTION_BYTES;

    use super::*;

    #[tokio::test]
    async fn are_refused_by_name_before_the_model_is_asked() {
        let engine = Engine::start().await;
        for (fields, status, code, cause) in [
            (json!({ "command": "refacter" }), 404, "unknown_command", "refacter"),
            (json!({ "command": "../flow/scaffold-service" }), 404, "unknown_command", "../flow"),
            (json!({ "command": "scaffold:service" }), 400, "invalid_request", "flow"),
            (json!({ "command": "edit-selection" }), 400, "invalid_request", "instruction"),
            (json!({ "code": 7 }), 400, "invalid_request", "code"),
            (json!({ "code": "x".repeat(SELECTION_BYTES + 1) }), 413, "too_large", "1 MiB"),
        ] {
            let problem = engine.api.post(ROUTE, &request_with(fields)).await.problem(code);
            assert_eq!(problem["status"], status, "{problem}");
            assert_says(&problem, cause);
        }
        for body in
            [&b"{"[..], b"", b"[]", b"{\"command\":\"refactor\",\"filePath\":\"a\",\"code\":\"caf\xE9\"}"]
        {
            let request =
                engine.api.request("POST", ROUTE).header("content-type", "application/json").body(body);
            assert_eq!(Reply::to(request).await.problem("invalid_request")["status"], 400);
        }
        assert!(engine.model.requests().is_empty());
    }

    #[tokio::test]
    async fn every_route_but_health_needs_a_token() {
        let engine = Engine::start().await;
        let foreign = Engine::start().await.api.token.clone();
        let openapi: Value =
            serde_json::from_slice(&std::fs::read(repository().join("docs/openapi.json")).unwrap()).unwrap();
        let paths = openapi["paths"].as_object().unwrap();
        assert!(paths.contains_key(ROUTE));

        for (path, methods) in paths.iter().filter(|(path, _)| *path != "/healthz") {
            let path = path.replace("{id}", "0123456789abcdef");
            for method in methods.as_object().unwrap().keys() {
                for token in ["", "not.a.token", &foreign] {
                    let reply =
                        Reply::to(engine.api.with_token(token).request(&method.to_uppercase(), &path)).await;
                    assert_eq!(reply.status, 401, "{method} {path} with {token:?}");
                    reply.problem("unauthorized");
                }
            }
        }
        engine.api.with_token("").get("/healthz").await.ok();
    }

    #[tokio::test]
    async fn a_revoked_token_stops_working_at_once() {
        let engine = Engine::start().await;
        let bob = engine.api_for("bob");
        engine.run(&["token", "revoke", "alice"]).success();

        edit(&engine).await.problem("unauthorized");
        bob.get("/commands").await.ok();
        engine.api_for("alice").get("/commands").await.ok();
    }
}
