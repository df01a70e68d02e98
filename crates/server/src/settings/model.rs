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
        let (provider, prices) = (self.provider()?, self.text("PANTHEON_PRICES").unwrap_or_default().parse());
        let fallback_model = self.text("PANTHEON_FALLBACK_MODEL").filter(|model| *model != provider.model);
        Ok(GatewaySettings {
            fallback_model: fallback_model.map(str::to_owned),
            retries: self.number("PANTHEON_MODEL_RETRIES", 3, 0..=10)?.try_into()?,
            prices: prices.map_err(|error| anyhow!("PANTHEON_PRICES cannot be read: {error}"))?,
            own_secrets: self.own_secrets(),
            provider,
            caps,
        })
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::tests::settings;

    #[test]
    fn only_a_job_has_a_cap_by_default() {
        let caps = |variables| settings(variables).gateway().unwrap().caps;
        assert_eq!(caps(&[]), Caps { monthly: None, job: "10".parse().ok() });
        assert_eq!(
            caps(&[("PANTHEON_USER_BUDGET_USD", "0"), ("PANTHEON_JOB_BUDGET_USD", "Unlimited")]),
            Caps { monthly: Some(Dollars::ZERO), job: None }
        );
    }

    #[test]
    fn a_bad_value_is_refused_by_the_name_of_its_variable() {
        for (name, value) in [
            ("PANTHEON_USER_BUDGET_USD", "12,50"),
            ("PANTHEON_JOB_BUDGET_USD", "-1"),
            ("PANTHEON_MODEL_RETRIES", "many"),
            ("PANTHEON_PRICES", "my-model=3"),
        ] {
            let error = settings(&[(name, value)]).gateway().err().unwrap().to_string();
            assert!(error.contains(name) && error.contains(value), "{error}");
        }
    }
}
