use std::io::{self, Write};
use std::path::{Path, PathBuf};

use pantheon_protocol::{ErrorCode, Failure};
use secrecy::{ExposeSecret, SecretString};
use url::Url;

/// Where model calls go, and with which key.
pub struct Provider {
    pub url: Url,
    /// The default model.
    pub model: String,
    /// The key from the settings. It wins over the stored one.
    pub key: Option<SecretString>,
    pub key_file: KeyFile,
}

impl Provider {
    /// Looks for the stored key anew each time, so that a login needs no restart.
    pub fn key(&self) -> Result<SecretString, Failure> {
        if let Some(key) = &self.key {
            return Ok(key.clone());
        }
        self.key_file.read()?.ok_or_else(|| {
            Failure::new(ErrorCode::ModelNotConfigured, "The engine has no model key.").hint(
                "Add the line PANTHEON_MODEL_KEY=<your API key> to .env and run `docker compose up -d`, \
                 or run `docker compose exec pantheon-engine pantheon-engine login`.",
            )
        })
    }

    pub(crate) fn endpoint(&self, path_and_query: &str) -> String {
        // People paste base URLs with and without the version.
        let base = self.url.as_str().trim_end_matches('/');
        format!("{}{path_and_query}", base.strip_suffix("/v1").unwrap_or(base))
    }
}

/// The key that `pantheon-engine login` stores.
pub struct KeyFile {
    folder: PathBuf,
}

impl KeyFile {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned() }
    }

    pub fn path(&self) -> PathBuf {
        self.folder.join("model-key")
    }

    /// Replaces the key in one step, in a file that only its owner can read.
    pub fn write(&self, key: &SecretString) -> io::Result<()> {
        std::fs::create_dir_all(&self.folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(key.expose_secret().as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(self.path())?;
        Ok(())
    }

    pub(crate) fn read(&self) -> Result<Option<SecretString>, Failure> {
        match std::fs::read_to_string(self.path()) {
            Ok(text) => Ok(Some(text.trim()).filter(|key| !key.is_empty()).map(SecretString::from)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(Failure::new(
                ErrorCode::ModelNotConfigured,
                format!("The engine cannot read its stored model key: {error}."),
            )
            .hint("Run `pantheon-engine login` again, as the user that runs the engine.")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn provider(url: &str, folder: &Path) -> Provider {
        Provider { url: url.parse().unwrap(), model: "m".into(), key: None, key_file: KeyFile::new(folder) }
    }

    #[test]
    fn a_base_url_may_end_in_a_slash_or_the_version() {
        for base in
            ["https://a.test/llm", "https://a.test/llm/", "https://a.test/llm/v1", "https://a.test/llm/v1/"]
        {
            let endpoint = provider(base, Path::new("")).endpoint("/v1/messages");
            assert_eq!(endpoint, "https://a.test/llm/v1/messages");
        }
    }

    #[test]
    fn the_setting_wins_over_the_stored_key() {
        let folder = tempfile::tempdir().unwrap();
        let mut provider = provider("https://a.test", folder.path());
        assert_eq!(provider.key().unwrap_err().code, ErrorCode::ModelNotConfigured);
        provider.key_file.write(&"stored".into()).unwrap();
        assert_eq!(provider.key().unwrap().expose_secret(), "stored");
        provider.key = Some("set".into());
        assert_eq!(provider.key().unwrap().expose_secret(), "set");
    }
}
