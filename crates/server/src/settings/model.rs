//! The settings for the model provider and the gateway.

use anyhow::{Context, Result};
use pantheon_model::{GatewaySettings, KeyFile, Provider};
use url::Url;

use super::Settings;

const DEFAULT_MODEL_URL: &str = "https://api.anthropic.com";
const DEFAULT_MODEL: &str = "claude-sonnet-5-6";

impl Settings {
    pub fn gateway(&self) -> Result<GatewaySettings> {
        Ok(GatewaySettings { provider: self.provider()? })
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
