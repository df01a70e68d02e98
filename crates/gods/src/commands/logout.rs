use clap::Args;
use pantheon_protocol::Failure;
use serde_json::json;

use crate::engine::settings;
use crate::login::Login;
use crate::ui::Ui;
use crate::ui::text::Text;
use crate::{Exit, Result};

/// Remove the token that `gods login` kept
///
/// The engine's address and its CA stay, for the next `gods login`. The token itself works until it
/// expires or an admin revokes it.
#[derive(Args)]
pub struct SignOut {}

impl SignOut {
    pub fn run(self, ui: &Ui) -> Result<Exit> {
        let kept = Login::read()?.and_then(|login| Some((login.place()?, login)));
        let mut words = "No token was kept.".to_owned();
        if let Some((place, login)) = &kept {
            let signed_out = login.without_token();
            signed_out.save()?;
            login.give_way_to(&signed_out).map_err(|failure| Failure {
                detail: format!("You are signed out. {}", failure.detail),
                ..failure
            })?;
            words = format!("Signed out of {}, and removed the token from {place}.", login.url()?);
        }
        if let Some(name) = settings::token_variable() {
            ui.warn(&format!("{name} is set, and gods goes on using it."));
        }
        ui.result(&json!({ "changed": kept.is_some() }), [Text::plain(words).prose(0)]);
        Ok(Exit::Success)
    }
}
