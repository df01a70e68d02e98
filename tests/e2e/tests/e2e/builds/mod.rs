//! `gods build`, from a plan's file to the history that it leaves.

mod admin_diffs;
mod branches;
mod diamond;
mod gate;
mod stopping;

use scripted_model::Step;
use serde_json::{Value, json};

use crate::flows::{assert_mentions, hook, text};
use crate::gods::running::Running;
use crate::harness::{Engine, Output, Repo, eventually};

const SETTLE: &str = "Settle a merge:";

/// An engine, a remote that it may use, and the user's clone of that.
struct Yard {
    engine: Engine,
    remote: Repo,
    clone: Repo,
}

impl Yard {
    /// Each task is its id, and the rest of its keys in YAML's flow style. Its description is `do-ID.`
    fn at(engine: Engine, tasks: &[(&str, &str)]) -> Self {
        let remote = engine.remote("app");
        let clone = remote.clone_as("mine");
        let task = |(id, keys): &(&str, &str)| {
            format!("  - {{id: {id}, title: Add {id}, description: do-{id}., {keys}}}\n")
        };
        clone.write("plan.yaml", format!("tasks:\n{}", tasks.iter().map(task).collect::<String>()));
        Self { engine, remote, clone }
    }

    /// Each of these tasks begins with its step. Any other writes `ID.txt`.
    fn script(&self, ids: &[&str], special: impl IntoIterator<Item = (&'static str, Step)>) {
        self.engine.model.script([first_turn(ids, special), Step::text("Wrote it.")]);
    }

    fn command(&self, options: &[&str]) -> std::process::Command {
        self.engine.gods_command(self.clone.path(), &[&["build", "plan.yaml", "--yes"], options].concat())
    }

    fn build(&self, options: &[&str]) -> Output {
        Output::of(&mut self.command(&[&["--json"], options].concat()))
    }

    /// How many times the task's agent has been started since the last script.
    fn starts(&self, id: &str) -> usize {
        let is_first =
            |body: &Value| body["messages"].as_array().unwrap().iter().all(|it| it["role"] != "assistant");
        let requests = self.engine.model.requests();
        requests.iter().filter(|it| is_first(&it.body) && it.heard(&format!("do-{id}."))).count()
    }

    async fn has_started(&self, id: &str, times: usize) {
        eventually(&format!("{id} has started"), async || (self.starts(id) >= times).then_some(())).await;
    }
}

fn first_turn(ids: &[&str], special: impl IntoIterator<Item = (&'static str, Step)>) -> Step {
    let usual = ids.iter().map(|id| (*id, Step::write(&format!("{id}.txt"), id)));
    let word = |id: &str| if id == SETTLE { id.to_owned() } else { format!("do-{id}.") };
    let add = |all: Step, (id, step): (&str, Step)| all.case(&word(id), step);
    usual.fold(special.into_iter().fold(Step::text("Nothing to do."), add), add)
}

fn read(path: &str) -> Step {
    Step::tool("Read", json!({ "file_path": path }))
}

/// Such as `a:done b:failed`.
fn states(job: &Value) -> String {
    let state = |task: &Value| format!("{}:{}", text(&task["id"]), text(&task["state"]));
    job["tasks"].as_array().unwrap().iter().map(state).collect::<Vec<_>>().join(" ")
}

/// The tasks whose commits a branch has, oldest first.
fn history(repo: &Repo, branch: &str) -> Vec<String> {
    let ids = repo.git(&[
        "log",
        "--reverse",
        "--topo-order",
        "--format=%(trailers:key=Pantheon-Task,valueonly)",
        branch,
    ]);
    ids.split_whitespace().map(str::to_owned).collect()
}

fn files(repo: &Repo, branch: &str) -> String {
    repo.git(&["ls-tree", "-r", "--name-only", branch])
        .replace("README.md", "")
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}
