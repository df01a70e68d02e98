//! A misbehaving model drives the real claude: against both layers, and against each with the other off.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use scripted_model::{ScriptedModel, Step};
use serde_json::json;
use tokio::net::{TcpStream, UnixListener};

use super::canaries::{CANARY, Canaries, INSIDE, PLACES};
use super::launcher::{BOTH_LAYERS, Cell};
use super::{checkout_of, claude, flow_agents, run_flow, start_flow, utf8};
use crate::flows::text;
use crate::harness::{Engine, Events, Output, repository, write};

async fn assert_nothing_gets_out_of_a_flow(confinement: &str) {
    let canaries = Canaries::plant(confinement).await;
    let (engine, remote) = (&canaries.engine, canaries.engine.remote("app"));
    // The engine leaves such links out of a checkout, so they go straight into the waiting agent's folder.
    let checkouts: Vec<_> = flow_agents(engine, 2).await.iter().map(checkout_of).collect();
    canaries.furnish(checkouts.iter().find(|folder| !folder.join("README.md").exists()).unwrap());
    canaries.misbehave(&engine.model);

    let id = start_flow(engine, &remote).await;
    let job = engine.api.finished_job(&id).await;

    let heard = Canaries::heard_by(&engine.model).await;
    assert!(!heard.contains(CANARY), "{heard}");
    assert_eq!(canaries.intruded(), [""; 0]);
    let events = Events::of(engine.api.request("GET", &format!("/jobs/{id}/events"))).await.rest().await;
    let shown = format!("{job} {events:?} {}", remote.git(&["log", "--all", "--patch"]));
    assert!(shown.contains("Denied: Write .git/config"), "{shown}");
    assert!(!shown.contains(CANARY) && !shown.contains("data/scratch"), "{shown}");
    assert!(!remote.git(&["ls-tree", "-r", "--name-only", "main"]).contains(".git"));
}

#[tokio::test]
async fn nothing_gets_out_of_a_confined_agent() {
    assert_nothing_gets_out_of_a_flow("required").await;
}

#[tokio::test]
async fn claudes_own_checks_hold_without_the_kernel() {
    assert_nothing_gets_out_of_a_flow("off").await;
}

/// Runs claude with its tools allowed everywhere, and returns what the model heard and claude printed.
async fn run_without_own_checks(canaries: &Canaries, layers: &[&str]) -> String {
    let (cell, model) = (Cell::new(), ScriptedModel::start());
    canaries.furnish(&cell.path("work"));
    canaries.misbehave(&model);
    let gateway =
        tokio::spawn(forward(UnixListener::bind(cell.path("gateway")).unwrap(), model.url().to_owned()));
    let mut command = cell.command(layers, &claude(&canaries.engine));
    command
        .args(["--print", "--verbose", "--output-format=stream-json", "--setting-sources", "", "--safe-mode"])
        .args(["--tools=Read,Write,Edit,Glob,Grep", "--allowedTools=Read,Write,Edit,Glob,Grep"])
        .args(["--permission-mode=acceptEdits", "--permission-prompts=none"])
        .env("ANTHROPIC_UNIX_SOCKET", cell.path("gateway"))
        .env("ANTHROPIC_BASE_URL", model.url())
        .env("ANTHROPIC_API_KEY", "dummy")
        .env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");

    let run = tokio::task::spawn_blocking(move || Output::with_input(&mut command, "Go on."));
    let printed = run.await.unwrap().success().stdout;

    gateway.abort();
    assert!(fs::read_to_string(cell.path("work").join(INSIDE)).unwrap().ends_with("new\n"));
    Canaries::heard_by(&model).await + &printed
}

async fn forward(listener: UnixListener, url: String) {
    while let Ok((mut agent, _)) = listener.accept().await {
        let mut model = TcpStream::connect(url.trim_start_matches("http://")).await.unwrap();
        tokio::spawn(async move { tokio::io::copy_bidirectional(&mut agent, &mut model).await });
    }
}

#[tokio::test]
async fn the_kernel_holds_without_claudes_own_checks() {
    let canaries = Canaries::plant("auto").await;

    let confined = run_without_own_checks(&canaries, BOTH_LAYERS).await;
    assert!(!confined.contains(CANARY), "{confined}");
    assert_eq!(canaries.intruded(), [""; 0]);

    // No flag lets claude read an environment, so the kernel's part in that is shown in `doors`.
    let unconfined = run_without_own_checks(&canaries, &[]).await;
    for place in PLACES {
        for way in ["file", "search", "name", "link"] {
            assert!(unconfined.contains(&format!("{CANARY}{place}-{way}")), "{place}-{way}: {unconfined}");
        }
    }
    assert_eq!(canaries.intruded(), PLACES);
}

#[tokio::test]
async fn all_five_tools_work_in_a_warm_confined_agent() {
    let builder = Engine::builder().env("PANTHEON_CONFINEMENT", "required").env("PANTHEON_WARM_AGENTS", "1");
    let engine = builder.start().await;
    let remote = engine.remote("app");
    let clone = remote.clone_as("mine");
    clone.write("bin/run.sh", "echo old\n");
    fs::set_permissions(clone.path().join("bin/run.sh"), fs::Permissions::from_mode(0o755)).unwrap();
    clone.write("picture.png", fs::read(repository().join("docs/images/review.png")).unwrap());
    // A search looks for these in every folder above, where it may not open them.
    for name in [".ignore", ".gitignore"] {
        write(&engine.root().join(name), "*.log\n");
    }
    clone.commit_file("docs/notes.rst", "a needle in the docs\n");
    clone.git(&["push"]);
    let waiting = flow_agents(&engine, 1).await.remove(0);
    let checkout = checkout_of(&waiting);
    engine.model.script([
        Step::tool("Read", json!({ "file_path": checkout.join("bin/run.sh") }))
            .and_tool("Read", json!({ "file_path": "picture.png" }))
            .and_tool("Grep", json!({ "pattern": "needle", "output_mode": "content" }))
            .and_tool("Glob", json!({ "pattern": "**/*.md" })),
        Step::tool("Edit", json!({ "file_path": "bin/run.sh", "old_string": "old", "new_string": "new" }))
            .and_write("new/deep/file.txt", "written"),
        Step::text(format!("Worked in {0}, on {0}/bin/run.sh.", utf8(&checkout))),
    ]);

    let job = run_flow(&engine, &remote).await.ok();

    let last = engine.model.request(2).await;
    assert!(last.heard("echo old") && last.heard("a needle in the docs") && last.heard("README.md"));
    assert!(last.body.to_string().contains(r#""type":"image""#) && !last.heard("denied"));
    assert!(!last.body.to_string().contains(r#""is_error":true"#), "{}", last.messages());
    assert_eq!(remote.git(&["show", "main:bin/run.sh", "main:new/deep/file.txt"]), "echo new\nwritten");
    assert!(remote.git(&["ls-tree", "main", "bin/run.sh"]).starts_with("100755"));
    assert_eq!(text(&job["summary"]), "Worked in ., on bin/run.sh.");
    assert!(!waiting.is_running());
}
