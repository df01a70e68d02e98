use std::collections::HashMap;

use clap::Args;
use url::Url;

use crate::engine::settings;
use crate::git::{Settings, unusable};
use crate::ui::Ui;
use crate::{Exit, Result};

/// Give git the token, as a credential helper
#[derive(Args)]
pub struct Credential {
    /// `get`, `store` or `erase`
    operation: String,
}

impl Credential {
    pub fn run(self, ui: &Ui) -> Result<Exit> {
        let lines = std::io::stdin().lines().map_while(std::result::Result::ok);
        let lines: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        if self.operation != "get" {
            return Ok(Exit::Success);
        }
        let request: HashMap<_, _> = lines.iter().filter_map(|line| line.split_once('=')).collect();
        let [protocol, host] =
            ["protocol", "host"].map(|name| request.get(name).copied().unwrap_or_default());
        let (asking, engine) = (format!("{protocol}://{host}"), settings::url()?);
        if !Url::parse(&asking).is_ok_and(|asking| asking.origin() == engine.origin()) {
            return Err(unusable(format!(
                "git asks for a login to {asking}, but your token is for {engine}."
            ))
            .hint("Sign in there with `gods login`, or check PANTHEON_URL. If the engine has moved, run `gods connect`."));
        }
        Settings::here()?.check_token_stays_unstored()?;
        ui.verbatim(&format!("username=pantheon\npassword={}\n", settings::token(&engine)?));
        Ok(Exit::Success)
    }
}
