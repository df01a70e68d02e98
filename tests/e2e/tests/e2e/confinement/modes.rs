//! `PANTHEON_CONFINEMENT`, and what an admin is told.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::Path;
use std::process::{Child, Command};

use serde_json::json;

use super::launcher::Cell;
use super::{check, compile, edit, utf8};
use crate::flows::assert_mentions;
use crate::harness::{Engine, Output, command, eventually, program};

/// The stopped engine's `serve`, by another program or through one.
fn serve_by(engine: &Engine, program: &Path, arguments: &[&str]) -> Command {
    let usual = engine.command(&[]);
    let mut serve = command(program, engine.root());
    serve
        .envs(usual.get_envs().filter_map(|(name, value)| Some((name, value?))))
        .args(arguments)
        .arg("serve");
    serve
}

/// Killed when dropped, and its agents die with it.
struct Server(Child);

impl Server {
    async fn start(engine: &Engine, serve: &mut Command) -> Self {
        let server =
            Self(serve.stderr(File::create(engine.root().join("engine.log")).unwrap()).spawn().unwrap());
        eventually("the engine logs its checks", async || {
            engine.log().contains("confinement: ").then_some(())
        })
        .await;
        server
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

async fn stopped_engine() -> Engine {
    let mut engine = Engine::start().await;
    engine.terminate().await;
    engine.model.says("x = 2\n");
    engine
}

#[tokio::test]
async fn the_log_and_the_doctor_say_what_is_enforced() {
    let engine = Engine::start().await;
    let enforced = "enforced for files, network, system calls";

    assert_eq!(check(&engine, "confinement").await["state"], "ok");
    eventually("it is logged", async || engine.log().contains(enforced).then_some(())).await;
    assert!(engine.gods(engine.root(), &["doctor"]).stdout.contains(enforced));
}

#[tokio::test]
async fn turning_it_off_is_a_warning_and_a_bad_value_stops_the_start() {
    let mut engine = Engine::builder().env("PANTHEON_CONFINEMENT", "Off").start().await;
    let off = check(&engine, "confinement").await;
    assert_eq!(off["state"], "warning");
    assert_mentions(&off["detail"], "PANTHEON_CONFINEMENT is `off`");

    engine.terminate().await;
    for (name, value) in [("PANTHEON_CONFINEMENT", "yes"), ("PANTHEON_AGENT_MEMORY_MB", "2G")] {
        let refusal = Output::of(engine.command(&["serve"]).env(name, value)).exits(1).stderr;
        assert_mentions(&json!(refusal), &format!("{name} is `{value}`. Give"));
    }
}

#[tokio::test]
async fn a_lacking_kernel_is_a_warning_unless_confinement_is_required() {
    let (engine, usual) = (stopped_engine().await, program("pantheon-engine"));
    let lacking = compile(engine.root(), "lacking", include_str!("lacking.c"));

    for (layer, cause, left) in [
        ("landlock", "lacks Landlock", "enforced for network, system calls; not for files"),
        ("seccomp", "lacks seccomp", "not for network, system calls"),
    ] {
        let serve = || serve_by(&engine, &lacking, &[layer, utf8(&usual)]);
        let refusal = Output::of(serve().env("PANTHEON_CONFINEMENT", "required")).exits(1).stderr;
        for words in [cause, "Linux 5.13 or later", "set it to `auto`"] {
            assert_mentions(&json!(refusal), words);
        }

        let _server = Server::start(&engine, &mut serve()).await;
        let warning = engine.log().lines().find(|line| line.contains("WARN confinement")).map(str::to_owned);
        for said in [json!(warning), json!(engine.gods(engine.root(), &["doctor"]).stdout)] {
            assert_mentions(&said, cause);
            assert_mentions(&said, left);
        }
        edit(&engine).await.ok();
    }
}

#[test]
fn the_launcher_runs_nothing_without_a_layer_that_it_was_told_to_apply() {
    let cell = Cell::new();
    let lacking = compile(&cell.path(""), "lacking", include_str!("lacking.c"));
    for layer in ["landlock", "seccomp"] {
        let launcher = cell.command(&[&format!("--{layer}")], Path::new("/bin/true"));
        let mut command = command(&lacking, &cell.path("work"));
        command.args([OsStr::new(layer), launcher.get_program()]).args(launcher.get_args());
        assert_mentions(&json!(Output::of(&mut command).exits(125).stderr.to_lowercase()), layer);
    }
}

#[tokio::test]
async fn agents_still_start_after_the_engines_file_is_replaced() {
    let engine = stopped_engine().await;
    let copy = engine.root().join("engine");
    Output::of(command("cp", engine.root()).arg(program("pantheon-engine")).arg(&copy)).success();
    let _server = Server::start(&engine, &mut serve_by(&engine, &copy, &[])).await;

    fs::remove_file(&copy).unwrap();
    fs::write(&copy, "not a program").unwrap();

    edit(&engine).await.ok();
}

#[tokio::test]
async fn a_claude_that_cannot_run_is_blamed_on_its_setting() {
    let engine = Engine::builder().env("PANTHEON_CLAUDE_BIN", "/no/such/claude").start().await;

    for failure in [check(&engine, "claude").await, edit(&engine).await.problem("agent_failed")] {
        assert_mentions(&failure["detail"], "No such file");
        assert_mentions(&failure["hint"], "PANTHEON_CLAUDE_BIN");
    }
}
