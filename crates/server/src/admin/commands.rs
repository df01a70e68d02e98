//! The commands that this engine has loaded, and what is wrong with their files. Never their prompts.

use axum::Extension;
use axum::extract::State;
use pantheon_prompt::Command;
use pantheon_store::Token;
use serde_json::json;

use super::Site;
use super::page::{PageResult, show};

pub async fn list(State(site): State<Site>, Extension(admin): Extension<Token>) -> PageResult {
    let catalog = site.engine.catalog();
    let describe = |command: &Command| {
        json!({
            "info": command.info(),
            "version": catalog.prompt_version(command),
            "file": catalog.is_from_folder(command).then(|| command.file()),
            "is_internal": command.is_internal(),
        })
    };
    let mut commands: Vec<_> = catalog.all().collect();
    commands.sort_by_key(|command| !catalog.is_from_folder(command));
    let commands: Vec<_> = commands.into_iter().map(describe).collect();
    show("commands.html", &admin, &json!({"commands": commands, "problems": catalog.problems()}))
}
