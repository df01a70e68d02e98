use std::io::{self, Write};

use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

/// A shorter value, such as a local model's `none`, would be found in ordinary words.
const SHORTEST_SECRET: usize = 8;

/// Takes out the engine's own secrets, and whatever looks like one.
pub struct Scrubber(Vec<SecretString>);

impl Scrubber {
    pub fn new(secrets: &[SecretString]) -> Self {
        let secrets = secrets.iter().map(ExposeSecret::expose_secret);
        Self(secrets.filter(|secret| secret.len() >= SHORTEST_SECRET).flat_map(spellings).collect())
    }

    pub fn scrub(&self, mut text: String) -> String {
        for secret in self.0.iter().map(ExposeSecret::expose_secret) {
            if text.contains(secret) {
                text = text.replace(secret, "[secret]");
            }
        }
        pantheon_secret::mask(&text).into_owned()
    }
}

/// Standard error. Each event comes as one write, so no secret is split.
impl Write for &Scrubber {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        io::stderr().write_all(self.scrub(String::from_utf8_lossy(event).into_owned()).as_bytes())?;
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stderr().flush()
    }
}

/// As Rust quotes it, as JSON does, and as it is.
fn spellings(secret: &str) -> impl Iterator<Item = SecretString> {
    let inside = |quoted: String| quoted[1..quoted.len() - 1].to_owned();
    let mut spellings =
        vec![inside(format!("{secret:?}")), inside(Value::from(secret).to_string()), secret.to_owned()];
    spellings.dedup();
    spellings.into_iter().map(SecretString::from)
}
