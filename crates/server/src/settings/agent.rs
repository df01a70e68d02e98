//! The settings for agents.

use std::path::Path;

use anyhow::Result;
use pantheon_agent::ClaudeSettings;

use super::Settings;

impl Settings {
    pub fn claude(&self, scratch: &Path) -> Result<ClaudeSettings> {
        Ok(ClaudeSettings {
            program: self.path("PANTHEON_CLAUDE_BIN"),
            slots: scratch.to_owned(),
            warm: self.number("PANTHEON_WARM_AGENTS", 1, 0..=16)?.try_into()?,
        })
    }
}
