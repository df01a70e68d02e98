//! Help, usage errors, `doctor` and completions.

use std::process::Command;

use scripted_model::Step;
use serde_json::Value;

use super::relay::Relay;
use super::{Desk, assert_says, scaffold};
use crate::harness::{Engine, Output, program};

const NEW_FLOW: &str =
    "---\nname: tidy:up\ntitle: Tidy\nkind: flow\ndescription: Put things away.\n---\nA private prompt.\n";

/// The state of each check that `doctor` did not pass, all of which must have a remedy. These engines have no sandbox.
fn findings(doctor: &mut Command, exit: i32) -> Vec<String> {
    let checks = Output::of(doctor.arg("--json")).exits(exit).json()["checks"].take();
    let faults = checks.as_array().unwrap().iter().filter(|check| check["state"] != "ok");
    let finding = |check: &Value| {
        assert!(check["hint"].is_string(), "{check}");
        format!("{} {}", check["name"].as_str().unwrap(), check["state"].as_str().unwrap())
    };
    faults.map(finding).filter(|finding| finding != "engine sandbox warning").collect()
}

#[tokio::test]
async fn a_new_command_file_is_listed_explained_and_run() {
    let engine = Engine::builder().command_file("flow/tidy.md", NEW_FLOW).start().await;
    let repository = engine.local_repo("app");
    let gods = |args: &[&str]| engine.gods(repository.path(), args);

    assert_says(
        &gods(&["commands"]).success().stdout,
        &["tidy:up", "scaffold:service NAME", "add-docstrings"],
    );
    assert_says(&gods(&["tidy:up", "--help"]).success().stdout, &["Put things away.", "--dry-run"]);
    assert_says(&gods(&["help", "scaffold:service"]).success().stdout, &["<NAME>", "rust, python"]);
    assert_says(&gods(&["tidy:up", "--strategy", "template"]).exits(2).stderr, &["no templates"]);
    engine.model.says("All tidy.");
    gods(&["tidy:up", "--yes", "the attic", "gently, 数据"]).success();
    assert!(engine.model.request(0).await.heard("gently, 数据"));
}

#[tokio::test]
async fn usage_errors_exit_with_2_before_anything_is_sent() {
    let desk = Desk::new().await;
    let relay = Relay::to(&desk);
    let cases: [(&[&str], &str); 6] = [
        (&["scafold:service", "api"], "Did you mean `scaffold:service`?"),
        (&["add-docstrings"], "in the editor"),
        (&["scaffold:service"], "<NAME>"),
        (&["scaffold:service", "../x", "--local"], "starts with a letter"),
        (&["scaffold:service", "--upload-pack=touch x"], "--upload-pack"),
        (&["scaffold:service", "api", "--lang", "cobol"], "rust, python"),
    ];
    for (args, cause) in cases {
        let output = Output::of(relay.gods_command(&desk, args).args(["--yes", "--json"])).exits(2);
        assert_says(&output.json()["error"].to_string(), &[cause]);
        assert_says(&output.stderr, &["error: ", "hint: "]);
    }
    assert!(relay.sent().contains("GET /commands") && !relay.sent().contains("POST "));
}

#[tokio::test]
async fn without_an_engine_help_still_works_and_errors_say_why() {
    let mut desk = Desk::new().await;
    assert_says(&desk.engine.gods(desk.engine.root(), &scaffold("api", &[])).exits(1).stderr, &["git init"]);
    desk.engine.terminate().await;

    assert_says(&desk.gods(&["--help"]).success().stdout, &["doctor", "PANTHEON_URL"]);
    assert_says(&desk.gods(&["doctr"]).exits(2).stderr, &["Did you mean `doctor`?"]);
    assert_says(&desk.gods(&["__complete", "gods doc"]).success().stdout, &["doctor"]);
    let output = desk.scaffold(&["--json"]).exits(1);
    assert_eq!(output.json()["error"]["code"], "engine_unreachable");
    assert_says(&output.stderr, &[&desk.engine.api.url, "PANTHEON_URL"]);
}

#[tokio::test]
async fn doctor_names_each_fault() {
    let mut desk = Desk::new().await;
    let doctor = |desk: &Desk| desk.engine.gods_command(desk.clone.path(), &["doctor"]);
    let token_file = desk.engine.root().join("token");
    std::fs::write(&token_file, format!("{}\r\n", desk.engine.api.token)).unwrap();

    let healthy = Output::of(doctor(&desk).env("PANTHEON_TOKEN", "").env("PANTHEON_TOKEN_FILE", token_file));
    assert_says(
        &healthy.success().stdout,
        &["Signed in as alice", "engine model", "Alice <", "can fetch origin", "COMPOSE_PROFILES=drydock"],
    );
    assert_eq!(findings(doctor(&desk).env("PANTHEON_TOKEN", "wrong"), 1), ["token failed"]);
    assert_eq!(findings(doctor(&desk).env_remove("PANTHEON_TOKEN"), 1), ["token failed"]);
    assert_eq!(findings(doctor(&desk).env("PANTHEON_URL", "nonsense"), 1), ["engine failed"]);
    assert_eq!(findings(doctor(&desk).env("PATH", desk.engine.root()), 1), ["git failed"]);
    assert_eq!(findings(doctor(&desk).current_dir(desk.engine.root()), 0), ["repository warning"]);

    desk.clone.git(&["config", "--unset", "user.email"]);
    std::fs::remove_dir_all(desk.remote.path()).unwrap();
    assert_eq!(findings(&mut doctor(&desk), 1), ["identity warning", "remote failed"]);
    desk.engine.terminate().await;
    assert_eq!(findings(&mut doctor(&desk), 1), ["engine failed", "identity warning"]);
}

#[tokio::test]
async fn settings_work_as_they_are_pasted_or_their_fault_is_named() {
    let engine = Engine::start().await;
    let (url, token) = (&engine.api.url, &engine.api.token);
    let jobs = |url: &str, token: &str| {
        let mut gods = engine.gods_command(engine.root(), &["jobs"]);
        Output::of(gods.env("PANTHEON_URL", url).env("PANTHEON_TOKEN", token))
    };

    jobs(&format!("\"{url}/\"\r"), &format!("'{token}'\r\n")).success();
    jobs(&format!(" '{url}//' "), &format!(" \"{token} \"")).success();
    assert_says(&jobs(&format!("\"{url}"), token).exits(1).stderr, &["PANTHEON_URL", "quote"]);
    assert_says(&jobs(&format!("{url}/v1"), token).exits(1).stderr, &["PANTHEON_URL", "path"]);
    let refused = jobs(url, &format!("Bearer {token}")).exits(1).stderr;
    assert!(
        refused.contains("PANTHEON_TOKEN holds more than a token") && !refused.contains(token),
        "{refused}"
    );
}

#[tokio::test]
async fn doctor_has_the_engine_try_its_model_key() {
    let desk = Desk::new().await;
    desk.engine.model.script([Step::error(401, "bad key")]);
    assert_eq!(
        findings(&mut desk.engine.gods_command(desk.clone.path(), &["doctor"]), 1),
        ["engine model failed"]
    );
}

#[tokio::test]
async fn bash_completes_a_flow_on_either_side_of_its_colon() {
    let engine = Engine::start().await;
    let gods = engine.gods_command(engine.root(), &[]);
    // The second argument is the part of the word that bash will replace.
    let complete = |line: &str, replaced: &str| {
        let script = r#"source <(gods completions bash); COMP_LINE=$1 COMP_POINT=${#1}
                        _gods gods "$2"; echo -n "${COMPREPLY[*]}""#;
        let mut bash = Command::new("bash");
        bash.env_clear().envs(gods.get_envs().filter_map(|(name, value)| Some((name, value?))));
        bash.env("PATH", format!("{}:/usr/bin:/bin", program("gods").parent().unwrap().display()));
        Output::of(bash.args(["-c", script, "bash", line, replaced])).success().stdout
    };

    assert_eq!(complete("gods sca", "sca"), "scaffold:feature scaffold:service");
    assert_eq!(complete("gods scaffold:s", "s"), "service");
    assert_eq!(complete("gods scaffold:service api --lang=p", "p"), "python");
}

#[tokio::test]
async fn a_closed_pipe_stops_no_work() {
    let desk = Desk::new().await;
    for args in [vec!["--help"], vec!["commands"], scaffold("api", &[]), vec!["logs", "--events"]] {
        let (_, closed) = std::io::pipe().unwrap();
        let mut gods = desk.engine.gods_command(desk.clone.path(), &args);
        Output::of(gods.stdout(closed.try_clone().unwrap()).stderr(closed)).success();
    }
    assert_eq!(desk.clone.git(&["rev-list", "--count", "HEAD"]), "2");
}
