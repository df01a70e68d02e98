use clap::Args;
use serde_json::json;

use super::connect::{known_remote, relay};
use crate::engine::settings;
use crate::git::Repository;
use crate::ui::Ui;
use crate::ui::text::Text;
use crate::{Exit, Result};

/// Make this clone fetch and push directly again
#[derive(Args)]
pub struct Disconnect {
    /// The remote's name [default: all]
    remote: Option<String>,
}

impl Disconnect {
    pub fn run(self, ui: &Ui) -> Result<Exit> {
        let mut repository = Repository::discover()?;
        let named = self.remote.map(|name| known_remote(&repository, name)).transpose()?;
        let is_chosen = |name: &String| named.as_ref().is_none_or(|named| named == name);
        let (chosen, connected): (Vec<_>, Vec<_>) =
            repository.connected_remotes().into_iter().partition(is_chosen);
        if connected.is_empty() {
            repository.unroute()?;
        } else if !chosen.is_empty() {
            repository.route(&relay(&settings::url()?)?, &connected)?;
        }
        let words = match chosen.as_slice() {
            [] => format!(
                "{} through the engine.",
                named.map_or("No remote goes".into(), |name| name + " does not go")
            ),
            names => format!(
                "git now fetches and pushes {} directly, with your own credentials.",
                names.join(", ")
            ),
        };
        let document = json!({ "connected": connected, "changed": !chosen.is_empty() });
        ui.result(&document, [Text::plain(words).prose(0)]);
        Ok(Exit::Success)
    }
}
