//! The settings for what users may do, and what is recorded of it.

use std::num::NonZeroU32;

use anyhow::{Context, Result, anyhow, bail};
use pantheon_secret::Protected;
use pantheon_store::JobLimits;

use super::Settings;

const MOST: u64 = 1_000_000;

impl Settings {
    pub fn job_limits(&self) -> Result<JobLimits> {
        Ok(JobLimits {
            at_once: self.limit("PANTHEON_USER_JOBS_AT_ONCE", 16)?.get(),
            per_minute: self.limit("PANTHEON_USER_JOBS_PER_MINUTE", 60)?.get(),
            leaks_per_hour: self.limit("PANTHEON_USER_LEAKS_PER_HOUR", 3)?.get(),
        })
    }

    pub fn requests_per_minute(&self) -> Result<NonZeroU32> {
        self.limit("PANTHEON_USER_REQUESTS_PER_MINUTE", 1200)
    }

    pub fn protected_paths(&self) -> Result<String> {
        let patterns = self.text("PANTHEON_PROTECTED_PATHS").unwrap_or_default();
        Protected::new("", patterns).map_err(|error| anyhow!("In PANTHEON_PROTECTED_PATHS: {error}"))?;
        Ok(patterns.to_owned())
    }

    pub fn flag(&self, name: &str) -> Result<bool> {
        match self.text(name).map(str::to_ascii_lowercase).as_deref() {
            Some("true" | "1" | "yes" | "on") => Ok(true),
            Some("false" | "0" | "no" | "off") | None => Ok(false),
            Some(other) => bail!("{name} is `{other}`. Give true or false."),
        }
    }

    fn limit(&self, name: &str, default: u64) -> Result<NonZeroU32> {
        NonZeroU32::new(self.number(name, default, 1..=MOST)?.try_into()?).context("a limit is at least 1")
    }
}
