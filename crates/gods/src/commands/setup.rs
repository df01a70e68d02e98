use clap::Args;
use pantheon_protocol::Author;
use serde_json::json;

use crate::engine::Engine;
use crate::git::seed_identity;
use crate::ui::Ui;
use crate::ui::text::{Text, quoted};
use crate::{Exit, Result};

/// Give git the name and email that the engine has for you
///
/// They go into your global git settings, unless you have set your own. If nothing changes, only a
/// terminal is told so.
#[derive(Args)]
pub struct Setup {}

impl Setup {
    pub async fn run(self, ui: &Ui) -> Result<Exit> {
        let status = Engine::from_environment()?.status().await?;
        let set = status.identity.as_ref().map(seed_identity).transpose()?.unwrap_or_default();
        let line = match &status.identity {
            None => {
                let user = quoted(&status.user);
                ui.note(&format!(
                    "The engine has no name and email for {user}. An admin sets them with \
                     `pantheon-engine user set {user} --name NAME --email EMAIL`."
                ));
                None
            }
            Some(identity) => seeded(identity, &set).or_else(|| {
                ui.width()
                    .map(|_| Text::plain("git already has a name and email for you. Nothing was changed."))
            }),
        };
        ui.result(&json!({ "identity": status.identity, "set": set }), line);
        Ok(Exit::Success)
    }
}

/// Tells the user which keys were set, if any.
pub fn seeded(identity: &Author, keys: &[String]) -> Option<Text> {
    let value = |key: &str| if key == "user.name" { &identity.name } else { &identity.email };
    let changes: Vec<_> = keys.iter().map(|key| format!("{key} to {}", value(key))).collect();
    (!keys.is_empty()).then(|| Text::plain(format!("Set git's {}.", changes.join(" and "))).prose(0))
}
