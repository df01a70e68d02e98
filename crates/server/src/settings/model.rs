//! The settings for the model provider and the gateway.

use anyhow::{Context, Result, anyhow};
use pantheon_model::{GatewaySettings, KeyFile, Provider};
use pantheon_store::spending::{Caps, Dollars};
use url::Url;

use super::Settings;

const DEFAULT_MODEL_URL: &str = "https://api.anthropic.com";
const DEFAULT_MODEL: &str = "claude-sonnet-5-6";
const DEFAULT_JOB_BUDGET: &str = "10";
const NO_CAP: &str = "unlimited";

impl Settings {
    pub fn gateway(&self) -> Result<GatewaySettings> {
        let caps = Caps {
            monthly: self.cap("PANTHEON_USER_BUDGET_USD", NO_CAP)?,
            job: self.cap("PANTHEON_JOB_BUDGET_USD", DEFAULT_JOB_BUDGET)?,
        };
        Ok(GatewaySettings { provider: self.provider()?, caps })
    }

    fn cap(&self, name: &str, default: &str) -> Result<Option<Dollars>> {
        let text = self.text(name).unwrap_or(default);
        let cap = (!text.eq_ignore_ascii_case(NO_CAP)).then(|| text.parse()).transpose();
        cap.map_err(|error| anyhow!("{name} is `{text}`. {error} For no cap, give `{NO_CAP}`."))
    }

    /// The key is never taken from `ANTHROPIC_*`: a server must not spend a personal key that is lying around.
    pub fn provider(&self) -> Result<Provider> {
        let url = Url::parse(self.text("PANTHEON_MODEL_URL").unwrap_or(DEFAULT_MODEL_URL)).ok();
        Ok(Provider {
            url: url
                .filter(|url| ["http", "https"].contains(&url.scheme()))
                .with_context(|| format!("PANTHEON_MODEL_URL must be a URL like {DEFAULT_MODEL_URL}."))?,
            model: self.text("PANTHEON_MODEL").unwrap_or(DEFAULT_MODEL).to_owned(),
            key: self.secret("PANTHEON_MODEL_KEY")?,
            key_file: self.key_file()?,
        })
    }

    pub fn key_file(&self) -> Result<KeyFile> {
        Ok(KeyFile::new(
            &self
                .path("PANTHEON_AUTH_DIR")
                .map_or_else(|| self.data_folder().map(|data| data.join("auth")), Ok)?,
        ))
    }
}
