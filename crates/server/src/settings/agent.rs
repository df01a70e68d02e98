//! The settings for agents.

use std::path::Path;

use anyhow::{Result, bail};
use pantheon_agent::ClaudeSettings;
use pantheon_confine::{Confinement, Limits, Mode};

use super::Settings;

const MOST_MB: u64 = 1024 * 1024;

impl Settings {
    /// Also tries out the confinement, and fails if it is required and lacking.
    pub fn claude(&self, scratch: &Path) -> Result<ClaudeSettings> {
        Ok(ClaudeSettings {
            program: self.path("PANTHEON_CLAUDE_BIN"),
            slots: scratch.to_owned(),
            warm: self.number("PANTHEON_WARM_AGENTS", 1, 0..=16)?.try_into()?,
            limits: self.agent_limits()?,
            confinement: Confinement::establish(self.confinement()?, scratch)?,
        })
    }

    fn confinement(&self) -> Result<Mode> {
        let text = self.text("PANTHEON_CONFINEMENT").unwrap_or("auto");
        match text.to_lowercase().as_str() {
            "auto" => Ok(Mode::Auto),
            "required" => Ok(Mode::Required),
            "off" => Ok(Mode::Off),
            _ => bail!("PANTHEON_CONFINEMENT is `{text}`. Give `auto`, `required` or `off`."),
        }
    }

    fn agent_limits(&self) -> Result<Limits> {
        Ok(Limits {
            memory_mb: self.number("PANTHEON_AGENT_MEMORY_MB", 2048, 1..=MOST_MB)?,
            processes: self.number("PANTHEON_AGENT_PROCESSES", 64, 1..=4096)?,
            output_mb: self.number("PANTHEON_AGENT_OUTPUT_MB", 256, 1..=MOST_MB)?,
            disk_mb: self.number("PANTHEON_AGENT_DISK_MB", 256, 1..=MOST_MB)?,
        })
    }
}
