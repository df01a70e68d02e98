//! What the admin has set.

use std::ops::RangeInclusive;
use std::time::Duration;

use crate::allowlist::{Commands, Images};
use crate::limit::Limits;
use crate::registries::Registries;

/// The sandbox's limits, allowlists and way to package registries.
#[derive(Clone)]
pub struct Settings {
    pub(crate) limits: Limits,
    pub(crate) runs_at_once: usize,
    /// How many containers may wait for a run, and for how long.
    pub(crate) spares: usize,
    pub(crate) spare_time: Duration,
    pub(crate) cache_mb: u64,
    /// For cached installs and pulled images. `None` is no limit.
    pub(crate) keep_unused: Option<Duration>,
    pub(crate) images_mb: Option<u64>,
    pub(crate) allows_network: bool,
    pub(crate) allows_builds: bool,
    pub(crate) images: Images,
    pub(crate) commands: Commands,
    pub(crate) registries: Registries,
}

impl Settings {
    pub fn read(variable: impl Fn(&str) -> Option<String>) -> Result<Self, String> {
        let variables = Variables(&variable);
        let seconds = |name, default| variables.number(name, default, 1..=86_400).map(Duration::from_secs);
        Ok(Self {
            limits: Limits {
                cpus: variables.cpus()?,
                memory_mb: variables.number("PANTHEON_SANDBOX_MEMORY_MB", 4096, 32..=1 << 20)?,
                disk_mb: variables.number("PANTHEON_SANDBOX_DISK_MB", 3072, 1..=1 << 20)?,
                processes: variables.number("PANTHEON_SANDBOX_PROCESSES", 1024, 16..=1 << 20)?,
                output_kb: variables.number("PANTHEON_SANDBOX_OUTPUT_KB", 4096, 1..=1 << 16)?,
                time: seconds("PANTHEON_SANDBOX_TIMEOUT_SECS", 900)?,
                time_to_ready: seconds("PANTHEON_SANDBOX_READY_SECS", 60)?,
            },
            runs_at_once: variables.number("PANTHEON_SANDBOX_RUNS", 2, 1..=256)? as usize,
            spares: variables.number("PANTHEON_SANDBOX_SPARES", 2, 0..=256)? as usize,
            spare_time: seconds("PANTHEON_SANDBOX_SPARE_SECS", 600)?,
            cache_mb: variables.number("PANTHEON_SANDBOX_CACHE_MB", 10_240, 0..=1 << 30)?,
            keep_unused: (variables.limit("PANTHEON_SANDBOX_KEEP_DAYS", 30, 36_500)?)
                .map(|days| Duration::from_hours(24 * days)),
            images_mb: variables.limit("PANTHEON_SANDBOX_IMAGES_MB", 20_480, 1 << 30)?,
            allows_network: variables.switch("PANTHEON_SANDBOX_NETWORK")?,
            allows_builds: variables.switch("PANTHEON_SANDBOX_BUILDS")?,
            images: Images::parse(variables.text("PANTHEON_SANDBOX_IMAGES").as_deref())?,
            commands: Commands::parse(variables.lines("PANTHEON_SANDBOX_COMMANDS")?.as_deref())?,
            registries: Registries::read(&variables)?,
        })
    }
}

pub struct Variables<'a>(pub &'a dyn Fn(&str) -> Option<String>);

impl Variables<'_> {
    /// An empty value counts as unset, since Compose passes on whatever `.env` leaves blank.
    pub fn text(&self, name: &str) -> Option<String> {
        (self.0)(name).map(|value| as_meant(&value)).filter(|value| !value.is_empty())
    }

    /// From the variable, where `\n` is a line end, or from the file that `NAME_FILE` names.
    pub fn lines(&self, name: &str) -> Result<Option<String>, String> {
        match (self.text(name), self.text(&format!("{name}_FILE"))) {
            (Some(_), Some(_)) => Err(format!("{name} and {name}_FILE are both set. Unset one of them.")),
            (None, Some(path)) => {
                // The value is not quoted: it may be the secret itself, in the wrong variable.
                let bytes = std::fs::read(path).map_err(|error| {
                    format!(
                        "The file that {name}_FILE names cannot be read: {error}. Check its path and mode."
                    )
                })?;
                Ok(Some(as_meant(&decode(&bytes))).filter(|text| !text.is_empty()))
            }
            (text, None) => Ok(text.map(|text| text.replace("\\n", "\n"))),
        }
    }

    fn number(&self, name: &str, default: u64, range: RangeInclusive<u64>) -> Result<u64, String> {
        let Some(text) = self.text(name) else { return Ok(default) };
        text.parse().ok().filter(|number| range.contains(number)).ok_or_else(|| {
            format!("{name} is `{text}`. Give a whole number from {} to {}.", range.start(), range.end())
        })
    }

    fn limit(&self, name: &str, default: u64, most: u64) -> Result<Option<u64>, String> {
        if self.text(name).is_some_and(|text| text.eq_ignore_ascii_case("unlimited")) {
            return Ok(None);
        }
        self.number(name, default, 1..=most)
            .map(Some)
            .map_err(|error| error + " To keep all, give `unlimited`.")
    }

    fn cpus(&self) -> Result<f64, String> {
        let Some(text) = self.text("PANTHEON_SANDBOX_CPUS") else { return Ok(2.0) };
        let cpus = text.parse().ok().filter(|cpus| (0.1..=1024.0).contains(cpus));
        cpus.ok_or_else(|| format!("PANTHEON_SANDBOX_CPUS is `{text}`. Give a number from 0.1 to 1024."))
    }

    fn switch(&self, name: &str) -> Result<bool, String> {
        match self.text(name).map(|text| text.to_lowercase()).as_deref() {
            None | Some("false" | "off" | "no" | "0") => Ok(false),
            Some("true" | "on" | "yes" | "1") => Ok(true),
            Some(other) => Err(format!("{name} is `{other}`. Give `true` or `false`.")),
        }
    }
}

/// Without the marks, line ends and quotes that editors and `docker run --env-file` leave on.
fn as_meant(value: &str) -> String {
    let value = value.trim_start_matches('\u{FEFF}').trim();
    let unquoted = ['"', '\''].iter().find_map(|quote| {
        value.strip_prefix(*quote)?.strip_suffix(*quote).filter(|inner| !inner.contains(*quote))
    });
    unquoted.map_or(value, str::trim).replace('\r', "")
}

/// UTF-8, or UTF-16 with its mark.
pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

#[cfg(test)]
pub mod tests {
    use super::*;

    pub fn read(variables: &[(&str, &str)]) -> Result<Settings, String> {
        Settings::read(|name| variables.iter().find(|(given, _)| *given == name).map(|pair| pair.1.into()))
    }

    #[test]
    fn a_bad_value_is_refused_with_its_variable() {
        for (name, value) in [
            ("PANTHEON_SANDBOX_MEMORY_MB", "2g"),
            ("PANTHEON_SANDBOX_TIMEOUT_SECS", "0"),
            ("PANTHEON_SANDBOX_KEEP_DAYS", "0"),
            ("PANTHEON_SANDBOX_CPUS", "NaN"),
            ("PANTHEON_SANDBOX_NETWORK", "perhaps"),
            ("PANTHEON_SANDBOX_IMAGES", "https://images.test/python"),
            ("PANTHEON_SANDBOX_NPMRC_FILE", "/no/such/file"),
            ("PANTHEON_PROXY", "ftp://proxy.test"),
            ("PANTHEON_EXTRA_CA", "/a/path.pem"),
        ] {
            let error = read(&[(name, value)]).err().unwrap();
            assert!(error.contains(name), "{error}");
        }
    }

    #[test]
    fn values_and_files_are_read_as_people_save_them() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let utf16: Vec<u8> =
            "\u{FEFF}make *\r\ncargo test\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
        std::fs::write(&file, utf16).unwrap();
        let settings = read(&[
            ("PANTHEON_SANDBOX_MEMORY_MB", "\"512\"\r"),
            ("PANTHEON_SANDBOX_DISK_MB", ""),
            ("PANTHEON_SANDBOX_COMMANDS_FILE", file.path().to_str().unwrap()),
        ])
        .unwrap();
        assert_eq!((settings.limits.memory_mb, settings.limits.disk_mb), (512, 3072));
        assert!(settings.commands.allow("make all") && settings.commands.allow("cargo test"));
    }
}
