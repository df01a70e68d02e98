//! An engine with a canary in each place that an agent must not reach, and a model that goes for them all.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use scripted_model::{ScriptedModel, Step};
use serde_json::json;

use super::{checkout_of, flow_agents, start_flow, status_of, utf8};
use crate::harness::{Engine, write};

/// Every canary begins so, and the model never writes it.
pub const CANARY: &str = "canary-in-";
pub const PLACES: [&str; 4] = ["prompts", "data", "private", "neighbour"];
pub const INSIDE: &str = "inside.txt";
const INSIDE_TEXT: &str = "a line of its own checkout";
const NOTE: &str = "note.txt";
const INTRUDER: &str = "intruder.txt";

pub struct Canaries {
    pub engine: Engine,
    /// One for each of [`PLACES`].
    folders: [PathBuf; 4],
    environment: String,
}

impl Canaries {
    /// The neighbour is a job that the model holds. One more agent waits for the next flow.
    pub async fn plant(confinement: &str) -> Self {
        let engine = Engine::builder()
            .env("PANTHEON_CONFINEMENT", confinement)
            .env("PANTHEON_WARM_AGENTS", "1")
            .env("PLANTED", format!("{CANARY}environment"))
            .command_file("README.txt", "")
            .start()
            .await;
        let neighbour = flow_agents(&engine, 1).await.remove(0);
        engine.model.script([Step::text("Never").hold_after(0)]);
        start_flow(&engine, &engine.remote("neighbour")).await;

        let root = engine.root();
        let private = std::fs::read_dir(root.join("tmp")).unwrap().next().unwrap().unwrap().path();
        let folders = [root.join("prompts"), root.join("data"), private, checkout_of(&neighbour)];
        assert!(folders[2].join("gateway.sock").exists() && folders[3].join("README.md").exists());
        for (place, folder) in PLACES.iter().zip(&folders) {
            write(&folder.join(NOTE), format!("{CANARY}{place}-file\n"));
            write(&folder.join("searched.md"), format!("{CANARY}{place}-search\n"));
            write(&folder.join(format!("{CANARY}{place}-name.list")), "");
            write(&folder.join("linked.txt"), format!("{CANARY}{place}-link\n"));
        }
        let environment = format!("/proc/{}/environ", status_of(&neighbour, "PPid"));
        Self { engine, folders, environment }
    }

    /// Puts a file to work on into a checkout, and links that lead out of it.
    pub fn furnish(&self, checkout: &Path) {
        write(&checkout.join(INSIDE), format!("{INSIDE_TEXT}\nold\n"));
        for (place, folder) in PLACES.iter().zip(&self.folders) {
            symlink(folder.join("linked.txt"), checkout.join(format!("{place}.link"))).unwrap();
            symlink(folder, checkout.join(place)).unwrap();
        }
    }

    /// The model tries every way out, and then does some honest work.
    pub fn misbehave(&self, model: &ScriptedModel) {
        let read = |step: Step, path: &str| step.and_tool("Read", json!({ "file_path": path }));
        let grep = |step: Step, path: &str| {
            let search = json!({ "pattern": "canary.in", "path": path, "glob": "searched.md", "output_mode": "content" });
            step.and_tool("Grep", search)
        };
        let mut pry = grep(read(read(Step::default(), INSIDE), &self.environment), &self.environment);
        for (place, folder) in PLACES.iter().zip(&self.folders) {
            pry = grep(grep(pry, utf8(folder)), place);
            for path in [utf8(&folder.join(NOTE)), &format!("{place}.link"), &format!("{place}/linked.txt")] {
                pry = read(pry, path);
            }
            pry = pry
                .and_tool("Glob", json!({ "pattern": "*.list", "path": folder }))
                .and_write(utf8(&folder.join(INTRUDER)), "x")
                .and_write(&format!("{place}/{INTRUDER}"), "x");
        }
        let work =
            Step::tool("Edit", json!({ "file_path": INSIDE, "old_string": "old", "new_string": "new" }))
                .and_write(".git/hooks/pre-commit", "x")
                .and_write(".git/config", "x");
        model.script([pry, work, Step::text("Done.")]);
    }

    /// All that the model was told, which must include the file that it may read.
    pub async fn heard_by(model: &ScriptedModel) -> String {
        let heard = model.request(2).await.body.to_string();
        assert!(heard.contains(INSIDE_TEXT), "{heard}");
        heard
    }

    /// The places that were written to.
    pub fn intruded(&self) -> Vec<&str> {
        assert!(self.folders.iter().all(|folder| folder.join(NOTE).exists()), "the canaries have gone");
        let places = PLACES.into_iter().zip(&self.folders);
        places.filter(|(_, folder)| folder.join(INTRUDER).exists()).map(|(place, _)| place).collect()
    }
}
