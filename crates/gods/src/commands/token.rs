use clap::Args;
use serde_json::json;

use crate::engine::settings;
use crate::ui::Ui;
use crate::{Exit, Result};

/// Give the editor's extension the token, with --json, and the address that it is for
#[derive(Args)]
pub struct Token {}

impl Token {
    pub fn run(self, ui: &Ui) -> Result<Exit> {
        let url = settings::url()?;
        ui.result(&json!({ "url": url.as_str(), "token": settings::token(&url)? }), []);
        Ok(Exit::Success)
    }
}
