use pantheon_protocol::{ErrorCode, Failure};
use secrecy::SecretString;
use url::Url;

use crate::KeyFile;

/// The most that the pinned claude asks for, and that any call may.
pub const MOST_OUTPUT_TOKENS: u32 = 64_000;

/// A model, where its calls go, and with which key.
#[derive(Clone)]
pub struct Provider {
    pub purpose: Purpose,
    pub model: String,
    /// Whose settings give the URL. A model that has none of its own is at another's provider.
    pub host: Purpose,
    pub url: Url,
    pub dialect: Dialect,
    /// The key from the settings. It wins over the stored one.
    pub key: Option<SecretString>,
    /// Only at the default provider.
    pub key_file: Option<KeyFile>,
    /// The admin's own server: it needs no key, costs nothing, and may be called offline.
    pub is_local: bool,
    pub engine_is_offline: bool,
    pub window: Window,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Purpose {
    Heavy,
    Default,
    Local,
    Completion,
    Embedding,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// The Messages API.
    Anthropic,
    /// Chat Completions.
    OpenAi,
}

/// What the admin has said of a model's limits.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Window {
    pub context_tokens: Option<u32>,
    pub output_tokens: Option<u32>,
}

impl Provider {
    /// The key for a call, or why none can be made. Looks for the stored key anew each time, so that a login
    /// needs no restart.
    pub fn key(&self) -> Result<Option<SecretString>, Failure> {
        if self.engine_is_offline && !self.is_local {
            return Err(self.barred());
        }
        let key = match (&self.key, &self.key_file) {
            (None, Some(file)) => file.read()?,
            (key, _) => key.clone(),
        };
        if key.is_some() || self.is_local { Ok(key) } else { Err(self.keyless()) }
    }

    pub fn context_tokens(&self) -> u32 {
        self.window.context_tokens.unwrap_or(match self.dialect {
            _ if self.is_local => 8192,
            Dialect::Anthropic => 200_000,
            Dialect::OpenAi => 128_000,
        })
    }

    /// Servers refuse a limit that, with the prompt, does not fit the window.
    pub fn output_tokens(&self) -> u32 {
        let usual = match self.dialect {
            Dialect::Anthropic => MOST_OUTPUT_TOKENS,
            Dialect::OpenAi => 16_384,
        };
        self.window.output_tokens.unwrap_or(usual.min(self.context_tokens() / 3))
    }

    /// For `gods doctor`.
    pub fn summary(&self) -> String {
        format!("{}, {}", self.model, if self.is_local { "on a local server" } else { "with a key" })
    }

    /// Such as `PANTHEON_HEAVY_URL`.
    pub(crate) fn variable(&self, suffix: &str) -> String {
        self.host.variable(suffix)
    }

    pub(crate) fn endpoint(&self, path_and_query: &str) -> String {
        // People paste base URLs with and without the version.
        let base = self.url.as_str().trim_end_matches('/');
        let is_version = |part: &str| {
            part.strip_prefix('v').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
        };
        // OpenAI's clients add no version, so a compatible server may have any, such as `/v1beta/openai`.
        match path_and_query.strip_prefix("/v1") {
            Some(rest) if self.dialect == Dialect::OpenAi && self.url.path().split('/').any(is_version) => {
                format!("{base}{rest}")
            }
            _ => format!("{}{path_and_query}", base.strip_suffix("/v1").unwrap_or(base)),
        }
    }

    fn barred(&self) -> Failure {
        let detail = format!("The engine is offline, and {} is not marked as local.", self.model);
        Failure::new(ErrorCode::ModelNotConfigured, detail).hint(format!(
            "An admin can set {}=true if the server is their own, or unset PANTHEON_OFFLINE.",
            self.variable("IS_LOCAL")
        ))
    }

    fn keyless(&self) -> Failure {
        let add = format!(
            "Add the line {}=<your API key> to .env and run `docker compose up -d`",
            self.variable("KEY")
        );
        let (detail, mut hint) = match self.host {
            Purpose::Default => (
                "The engine has no model key.".to_owned(),
                format!("{add}, or run `docker compose exec pantheon-engine pantheon-engine login`."),
            ),
            _ => (format!("The engine has no key for {}.", self.model), format!("{add}.")),
        };
        hint += " Without Compose, set it in the engine's environment.";
        if self.dialect == Dialect::OpenAi {
            hint += &format!(" A server of your own needs none: set {}=true.", self.variable("IS_LOCAL"));
        }
        Failure::new(ErrorCode::ModelNotConfigured, detail).hint(hint)
    }
}

impl Purpose {
    /// The dearest first.
    pub const TIERS: [Self; 3] = [Self::Heavy, Self::Default, Self::Local];

    pub fn name(self) -> &'static str {
        match self {
            Self::Heavy => "heavy",
            Self::Default => "default",
            Self::Local => "local",
            Self::Completion => "completion",
            Self::Embedding => "embedding",
        }
    }

    /// The name of one of its settings.
    pub fn variable(self, suffix: &str) -> String {
        match (self, suffix) {
            (Self::Default, "MODEL") => "PANTHEON_MODEL".to_owned(),
            (Self::Default, _) => format!("PANTHEON_MODEL_{suffix}"),
            _ => format!("PANTHEON_{}_{suffix}", self.name().to_uppercase()),
        }
    }
}

#[cfg(test)]
mod tests {
    use secrecy::ExposeSecret;

    use super::*;
    use crate::tests::provider;

    #[test]
    fn a_base_url_may_end_in_a_slash_or_the_version() {
        for dialect in [Dialect::Anthropic, Dialect::OpenAi] {
            for end in ["", "/", "/v1", "/v1/"] {
                let provider = Provider { dialect, ..provider(&format!("https://a.test/llm{end}")) };
                assert_eq!(provider.endpoint("/v1/models"), "https://a.test/llm/v1/models");
                assert_eq!(provider.endpoint("/infill"), "https://a.test/llm/infill");
            }
        }
        let other = Provider { dialect: Dialect::OpenAi, ..provider("https://v2.test/v1beta/openai/") };
        assert_eq!(other.endpoint("/v1/models"), "https://v2.test/v1beta/openai/models");
    }

    #[test]
    fn the_setting_wins_over_the_stored_key() {
        let folder = tempfile::tempdir().unwrap();
        let file = KeyFile::new(folder.path());
        let mut provider = Provider { key: None, key_file: Some(file.clone()), ..provider("https://a.test") };
        assert_eq!(provider.key().unwrap_err().code, ErrorCode::ModelNotConfigured);
        file.write(&"stored".into()).unwrap();
        assert_eq!(provider.key().unwrap().unwrap().expose_secret(), "stored");
        provider.key = Some("set".into());
        assert_eq!(provider.key().unwrap().unwrap().expose_secret(), "set");
    }
}
