//! The engine's settings. This is the only place that reads the environment.

mod agent;
mod embedding;
mod git;
mod keep;
mod mcp;
mod model;
mod network;
mod plugins;
mod policy;
mod providers;
mod sandbox;

use std::collections::BTreeMap;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use secrecy::{ExposeSecret, SecretString};

const DEFAULT_LISTEN: &str = "127.0.0.1:7420";
pub const SHORTEST_KEY: usize = 32;
const DAY_SECONDS: u64 = 24 * 60 * 60;

/// The settings whose absence would otherwise be the only sign of a typing mistake.
const KNOWN: &[&str] = &[
    "GITHUB_SSH_KEY",
    "GITHUB_TOKEN",
    "PANTHEON_ADMIN_LISTEN",
    "PANTHEON_AGENT",
    "PANTHEON_AUDIT_KEY",
    "PANTHEON_AUDIT_TEXT",
    "PANTHEON_COMMIT_SIGNING_KEY",
    "PANTHEON_COMPLETION_MODEL",
    "PANTHEON_CONFINEMENT",
    "PANTHEON_DATABASE_URL",
    "PANTHEON_DRAIN_SECS",
    "PANTHEON_EDIT_BACKEND",
    "PANTHEON_EMBEDDING_MODEL",
    "PANTHEON_EMBEDDING_THREADS",
    "PANTHEON_EXTRA_CA",
    "PANTHEON_FALLBACK_MODEL",
    "PANTHEON_HEAVY_MODEL",
    "PANTHEON_HUB_TOKEN",
    "PANTHEON_HUB_URL",
    "PANTHEON_JOB_BUDGET_USD",
    "PANTHEON_KEEP_CACHES_DAYS",
    "PANTHEON_KEEP_CACHES_MB",
    "PANTHEON_KEEP_JOBS_COUNT",
    "PANTHEON_KEEP_JOBS_DAYS",
    "PANTHEON_KEEP_SNAPSHOTS_DAYS",
    "PANTHEON_KEEP_SNAPSHOTS_MB",
    "PANTHEON_LEASE_SECS",
    "PANTHEON_LOCAL_MODEL",
    "PANTHEON_LOG_FORMAT",
    "PANTHEON_METRICS_LISTEN",
    "PANTHEON_MODEL",
    "PANTHEON_MODEL_KEY",
    "PANTHEON_MODEL_URL",
    "PANTHEON_NO_PROXY",
    "PANTHEON_OFFLINE",
    "PANTHEON_OPENCODE_BIN",
    "PANTHEON_PRICES",
    "PANTHEON_PROTECTED_PATHS",
    "PANTHEON_PROXY",
    "PANTHEON_REMOTE_SILENCE_SECS",
    "PANTHEON_REPOS",
    "PANTHEON_REQUIRE_VERIFICATION",
    "PANTHEON_SANDBOX",
    "PANTHEON_SIGNING_KEY",
    "PANTHEON_USER_BUDGET_USD",
];

pub struct Settings {
    variables: BTreeMap<String, String>,
}

impl Settings {
    pub fn from_environment() -> Self {
        Self::new(
            std::env::vars_os()
                .map(|(name, value)| (name.to_string_lossy().into(), value.to_string_lossy().into())),
        )
    }

    /// An empty value counts as unset, since Compose passes on whatever `.env` leaves blank.
    fn new(variables: impl Iterator<Item = (String, String)>) -> Self {
        let trimmed = variables.map(|(name, value)| (name, as_meant(&value).to_owned()));
        Self { variables: trimmed.filter(|(_, value)| !value.is_empty()).collect() }
    }

    pub fn listen(&self) -> Result<SocketAddr> {
        self.address("PANTHEON_LISTEN")?.map_or_else(|| Ok(DEFAULT_LISTEN.parse()?), Ok)
    }

    /// Where to listen.
    pub fn address(&self, name: &str) -> Result<Option<SocketAddr>> {
        let Some(text) = self.text(name) else { return Ok(None) };
        let address = text.to_socket_addrs().ok().and_then(|mut addresses| addresses.next());
        address
            .map(Some)
            .with_context(|| format!("{name} is `{text}`. Give a host and a port, such as {DEFAULT_LISTEN}."))
    }

    pub fn data_folder(&self) -> Result<PathBuf> {
        let shared = self.path("XDG_DATA_HOME").or_else(|| Some(self.path("HOME")?.join(".local/share")));
        let folder = self.path("PANTHEON_DATA_DIR").or_else(|| Some(shared?.join("pantheon")));
        folder.context("Set PANTHEON_DATA_DIR to a folder for the engine's state.")
    }

    pub fn database_url(&self) -> Result<Option<SecretString>> {
        let url = self.secret("PANTHEON_DATABASE_URL")?;
        ensure!(
            url.as_ref().is_none_or(|url| pantheon_store::Dialect::of(url.expose_secret()).is_some()),
            "PANTHEON_DATABASE_URL begins with neither postgres:// nor sqlite:. Correct it, or unset it to use the data folder."
        );
        Ok(url)
    }

    /// A key that is generated unless it is set.
    pub fn key(&self, name: &str) -> Result<Option<SecretString>> {
        let key = self.secret(name)?;
        ensure!(
            key.as_ref().is_none_or(|key| key.expose_secret().chars().count() >= SHORTEST_KEY),
            "{name} has fewer than {SHORTEST_KEY} characters. Unset it to have one generated."
        );
        Ok(key)
    }

    /// Variables that look like the engine's but are none, each with the one that was probably meant.
    pub fn misspelt(&self) -> impl Iterator<Item = (&str, &'static str)> {
        self.variables.keys().filter_map(|name| {
            let plain = name.strip_suffix("_FILE").unwrap_or(name);
            let (distance, nearest) =
                KNOWN.iter().map(|known| (strsim::damerau_levenshtein(plain, known), *known)).min()?;
            (1..=2).contains(&distance).then_some((name.as_str(), nearest))
        })
    }

    pub fn seconds(&self, name: &str, default: u64) -> Result<Duration> {
        Ok(Duration::from_secs(self.number(name, default, 1..=DAY_SECONDS)?))
    }

    pub fn number(&self, name: &str, default: u64, range: std::ops::RangeInclusive<u64>) -> Result<u64> {
        let Some(text) = self.text(name) else { return Ok(default) };
        let number = text.parse().ok().filter(|number| range.contains(number));
        number.with_context(|| {
            format!("{name} is `{text}`. Give a whole number from {} to {}.", range.start(), range.end())
        })
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str)
    }

    /// Absolute, because children run in other folders.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.text(name).and_then(|path| std::path::absolute(path).ok())
    }

    pub fn secret(&self, name: &str) -> Result<Option<SecretString>> {
        Ok(self.text_or_file(name)?.map(SecretString::from))
    }

    /// Every credential that the settings hold, so that none is logged or sent to a model.
    pub fn own_secrets(&self) -> Vec<SecretString> {
        let names = self.variables.keys().map(|name| name.strip_suffix("_FILE").unwrap_or(name));
        let is_ours = |name: &&str| name.starts_with("PANTHEON_") || name.starts_with("GITHUB_");
        let is_secret = |name: &&str| {
            (name.ends_with("_KEY")
                || name.ends_with("_TOKEN")
                || name.ends_with("_PASSWORD")
                || name.ends_with("_SECRET"))
                && *name != "PANTHEON_IDE_TOKEN"
        };
        let named = names.filter(is_ours).filter(is_secret).filter_map(|name| self.secret(name).ok()?);
        named.chain(self.database_passwords().into_iter().map(SecretString::from)).collect()
    }

    /// As the URL spells it and as the server gets it. Of a URL that cannot be read, any part may be one.
    fn database_passwords(&self) -> Vec<String> {
        let Ok(Some(text)) = self.text_or_file("PANTHEON_DATABASE_URL") else { return Vec::new() };
        let Ok(url) = url::Url::parse(&text) else { return vec![text] };
        let in_query = url.query().into_iter().flat_map(|query| query.split('&'));
        let in_query = in_query.filter_map(|pair| pair.strip_prefix("password="));
        let spelt = url.password().into_iter().chain(in_query).chain(self.text("PGPASSWORD"));
        let decoded = |spelt| percent_encoding::percent_decode_str(spelt).decode_utf8_lossy().into_owned();
        spelt.flat_map(|spelt| [spelt.to_owned(), decoded(spelt)]).collect()
    }

    fn text_or_file(&self, name: &str) -> Result<Option<String>> {
        match (self.text(name), self.text(&format!("{name}_FILE"))) {
            (Some(_), Some(_)) => bail!("{name} and {name}_FILE are both set. Unset one of them."),
            (None, Some(path)) => {
                // The value is not quoted: it may be the secret itself, in the wrong variable.
                let text = std::fs::read_to_string(path)
                    .with_context(|| format!("The file that {name}_FILE names cannot be read"))?;
                Ok(Some(as_meant(&text).to_owned()).filter(|text| !text.is_empty()))
            }
            (text, None) => Ok(text.map(str::to_owned)),
        }
    }
}

/// A value without the spaces, line end and quotes that pasting it, or `docker run --env-file`, leaves on.
fn as_meant(value: &str) -> &str {
    let value = value.trim_start_matches('\u{FEFF}').trim();
    let unquoted = [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’')]
        .iter()
        .find_map(|(open, close)| value.strip_prefix(*open)?.strip_suffix(*close));
    unquoted.map_or(value, str::trim)
}

#[cfg(test)]
mod tests {
    use super::*;

    pub fn settings(variables: &[(&str, &str)]) -> Settings {
        let all = [("PANTHEON_DATA_DIR", "/data")].iter().chain(variables);
        Settings::new(all.map(|(name, value)| (name.to_string(), value.to_string())))
    }

    fn model_key(variables: &[(&str, &str)]) -> Option<String> {
        settings(variables).provider().unwrap().key.map(|key| key.expose_secret().to_owned())
    }

    #[test]
    fn a_secret_comes_from_its_variable_or_its_file() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "\u{FEFF}from-file\r\n").unwrap();
        let path = file.path().to_str().unwrap();
        for pasted in ["key", " key\r", "\"key\"\r", "' key '", "“key”"] {
            assert_eq!(model_key(&[("PANTHEON_MODEL_KEY", pasted)]).as_deref(), Some("key"));
        }
        assert_eq!(
            model_key(&[("PANTHEON_MODEL_KEY", ""), ("PANTHEON_MODEL_KEY_FILE", path)]).as_deref(),
            Some("from-file")
        );
        assert_eq!(model_key(&[("ANTHROPIC_API_KEY", "ambient")]), None);
    }

    #[test]
    fn the_databases_password_is_a_secret_however_it_is_given() {
        for url in ["postgres://app:p%40ss-word@db/app", "postgres://db/app?user=app&password=p%40ss-word"] {
            let secrets = settings(&[("PANTHEON_DATABASE_URL", url)]).own_secrets();
            let secrets: Vec<_> = secrets.iter().map(ExposeSecret::expose_secret).collect();
            assert_eq!(secrets, ["p%40ss-word", "p@ss-word"]);
        }
    }

    #[test]
    fn a_misspelt_name_is_noticed() {
        let settings =
            settings(&[("PANTHEON_REPO", "x"), ("PANTHEON_MODEL_KEY_FILE", "x"), ("PANTHEON_IDE_PORT", "1")]);
        assert_eq!(settings.misspelt().collect::<Vec<_>>(), [("PANTHEON_REPO", "PANTHEON_REPOS")]);
    }

    #[test]
    fn a_bad_value_is_refused_by_the_name_of_its_variable() {
        for (name, value) in [
            ("PANTHEON_LISTEN", "7420"),
            ("PANTHEON_MODEL_URL", "localhost:8080"),
            ("PANTHEON_MODEL_KEY_FILE", "/no/such/file"),
            ("PANTHEON_SIGNING_KEY", "short"),
            ("PANTHEON_DATABASE_URL", "mysql://db"),
            ("PANTHEON_REPOS", "github.com"),
            ("PANTHEON_GIT_WORK_TOKEN", "without patterns"),
            ("PANTHEON_GIT_WORK_REPOS", "git.test/without/a/credential"),
            ("PANTHEON_GIT_WORK_TOKNE", "mistyped"),
            ("PANTHEON_COMMITTER_EMAIL", "<a@example.test>"),
            ("PANTHEON_PROXY", "ftp://proxy.test"),
            ("PANTHEON_EXTRA_CA", "/a/path/in/place/of/the/text.pem"),
            ("PANTHEON_EDIT_BACKEND", "other"),
            ("PANTHEON_SANDBOX", "docker"),
            ("PANTHEON_SANDBOX", "http://drydock.test"),
            ("PANTHEON_REQUIRE_VERIFICATION", "true"),
            ("PANTHEON_EDIT_TIMEOUT_SECS", "0"),
            ("PANTHEON_USER_JOBS_AT_ONCE", "many"),
            ("PANTHEON_PROTECTED_PATHS", "[z-a]"),
            ("PANTHEON_AUDIT_TEXT", "perhaps"),
        ] {
            let read_all = |settings: Settings| {
                let _all = (
                    settings.listen()?,
                    settings.provider()?,
                    settings.key("PANTHEON_SIGNING_KEY")?,
                    settings.database_url()?,
                );
                let private = tempfile::tempdir()?;
                let _git = (
                    settings.allowed_remotes()?,
                    settings.credentials(private.path())?,
                    settings.committer(private.path())?,
                );
                settings.network()?;
                let _policy = (
                    settings.job_limits()?,
                    settings.protected_paths()?,
                    settings.flag("PANTHEON_AUDIT_TEXT")?,
                );
                let _sandbox = (settings.sandbox("id", private.path())?, settings.require_verification()?);
                settings.seconds("PANTHEON_EDIT_TIMEOUT_SECS", 1)
            };
            read_all(settings(&[])).unwrap();
            let error = read_all(settings(&[(name, value)])).unwrap_err().to_string();
            assert!(error.contains(name), "{error}");
        }
    }
}
