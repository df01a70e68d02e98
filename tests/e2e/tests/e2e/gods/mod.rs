//! `gods` against a real engine.

mod arrival;
mod chat;
mod commands;
mod commit;
mod connected;
mod context;
mod editor;
mod identity;
mod init;
mod jobs;
mod kept;
mod limits;
mod local;
mod login;
mod options;
mod proposals;
mod pull_requests;
mod questions;
mod relay;
mod review;
mod run;
pub mod running;
mod secrets;
mod usage;
mod versions;
mod watch;
mod withholding;

use scripted_model::Step;

use crate::harness::{Engine, Output, Repo};

/// The file that the scripted agent writes.
const WRITTEN: &str = "services/api/main.py";

/// An engine, a remote that it may use, and the user's clone of that.
struct Desk {
    engine: Engine,
    remote: Repo,
    clone: Repo,
}

impl Desk {
    async fn new() -> Self {
        Self::at(Engine::start().await)
    }

    fn at(engine: Engine) -> Self {
        let remote = engine.remote("app");
        let clone = remote.clone_as("mine");
        Self { engine, remote, clone }
    }

    fn gods(&self, args: &[&str]) -> Output {
        self.engine.gods(self.clone.path(), args)
    }

    /// Scaffolds `api` from a template, without asking.
    fn scaffold(&self, options: &[&str]) -> Output {
        self.gods(&scaffold("api", options))
    }

    /// Has the agent write [`WRITTEN`], once the model is released.
    fn hold_the_agent(&self) {
        self.engine.model.script([Step::write(WRITTEN, "print('up')\n").hold_after(0), Step::text("Done.")]);
    }

    fn head(&self) -> String {
        self.clone.git(&["rev-parse", "HEAD"])
    }

    fn remote_main(&self) -> String {
        self.remote.git(&["rev-parse", "main"])
    }

    /// The branch's standing, then any changed files.
    fn status(&self) -> String {
        self.clone.git(&["status", "--short", "--branch"])
    }

    /// Someone else's commit reaches the remote.
    fn colleague_pushes(&self, path: &str) -> String {
        let theirs = self.remote.clone_as("theirs");
        let commit = theirs.commit_file(path, "theirs\n");
        theirs.git(&["push"]);
        commit
    }

    fn remote_hook(&self, script: &str) {
        use std::os::unix::fs::PermissionsExt;

        self.remote.write("hooks/pre-receive", format!("#!/bin/sh\n{script}\n"));
        let executable = std::fs::Permissions::from_mode(0o755);
        std::fs::set_permissions(self.remote.path().join("hooks/pre-receive"), executable).unwrap();
    }

    /// One of the user's own hooks, or another script in that folder.
    fn hook(&self, name: &str, script: &str) -> std::path::PathBuf {
        use std::os::unix::fs::PermissionsExt;

        let path = self.clone.path().join(".git/hooks").join(name);
        crate::harness::write(&path, format!("#!/bin/sh\n{script}\n"));
        std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    /// All that the model was last told, less its system prompt.
    fn told(&self) -> String {
        self.engine.model.requests().last().expect("the model was asked").messages()
    }

    async fn job_count(&self) -> usize {
        self.engine.api.get("/jobs").await.ok()["jobs"].as_array().unwrap().len()
    }

    /// Runs the command that `gods` gave for bringing a commit in, as the user would.
    #[track_caller]
    fn follow_advice(&self, report: &serde_json::Value) {
        for command in report["local"]["hint"].as_str().unwrap().split(" && ") {
            match command.split(' ').collect::<Vec<_>>().as_slice() {
                ["git", args @ ..] => self.clone.try_git(args).success(),
                ["gods", args @ ..] => self.gods(args).success(),
                _ => panic!("not a command: {command}"),
            };
        }
    }
}

fn scaffold<'a>(name: &'a str, options: &[&'a str]) -> Vec<&'a str> {
    [&["scaffold:service", name, "--strategy", "template", "--yes"], options].concat()
}

#[track_caller]
fn assert_says(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "`{phrase}` is missing from:\n{text}");
    }
}
