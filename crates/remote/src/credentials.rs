use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use secrecy::{ExposeSecret, SecretString};

use crate::address::{Address, Endpoint, Transport};

/// From "GitHub's SSH key fingerprints" in GitHub's documentation.
const GITHUB_HOST_KEY: &str =
    "github.com ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl";

pub(crate) const KEY_FILE: &str = "ssh-key";
pub(crate) const KNOWN_HOSTS_FILE: &str = "known-hosts";

/// How the engine proves itself to remotes, and they to it.
pub struct Credentials {
    /// Offered to any allowed host: a host learns nothing from a key that it could use elsewhere.
    pub ssh_key: Option<SecretString>,
    /// Sent to `token_host` alone.
    pub token: Option<SecretString>,
    /// A host in lower case, with its port if that is not the usual one.
    pub token_host: String,
    /// Lines in the format of `known_hosts`.
    pub known_hosts: String,
}

impl Credentials {
    /// A developer's clone may use SSH while the engine has only a token, or the other way round.
    pub(crate) fn reachable_form(&self, address: Address) -> Address {
        let Address::Network(endpoint) = address else { return address };
        let path = endpoint.path.trim_start_matches('/');
        let (transport, path) = match (&endpoint.transport, &self.ssh_key, &self.token) {
            _ if endpoint.authority() != self.token_host || endpoint.port.is_some() => {
                return Address::Network(endpoint);
            }
            (Transport::Https, Some(_), None) => (Transport::Ssh { user: "git".to_owned() }, path.to_owned()),
            (Transport::Ssh { .. }, None, Some(_)) => (Transport::Https, format!("/{path}")),
            _ => return Address::Network(endpoint),
        };
        Address::Network(Endpoint { transport, path, ..endpoint })
    }

    /// The `Authorization` value for this host, if the token is meant for it.
    pub(crate) fn authorization(&self, endpoint: &Endpoint) -> Option<SecretString> {
        let token = self.token.as_ref().filter(|_| endpoint.authority() == self.token_host)?;
        let pair = BASE64_STANDARD.encode(format!("x-access-token:{}", token.expose_secret()));
        Some(format!("Basic {pair}").into())
    }

    /// Takes the token out of what a server said, in case it quotes the request.
    pub(crate) fn redact(&self, text: &str) -> String {
        let Some(token) = self.token.as_ref().map(ExposeSecret::expose_secret) else {
            return text.to_owned();
        };
        text.replace(&BASE64_STANDARD.encode(format!("x-access-token:{token}")), "[token]")
            .replace(token, "[token]")
    }

    /// ssh reads keys only from files.
    pub(crate) fn write_ssh_files(&self, folder: &Path) -> io::Result<()> {
        fs::write(
            folder.join(KNOWN_HOSTS_FILE),
            format!("{GITHUB_HOST_KEY}\n{}", as_lines(&self.known_hosts)),
        )?;
        let Some(key) = &self.ssh_key else { return Ok(()) };
        let mut file =
            OpenOptions::new().write(true).create_new(true).mode(0o600).open(folder.join(KEY_FILE))?;
        file.write_all(as_lines(key.expose_secret()).as_bytes())
    }
}

/// ssh wants plain line ends and a final one. Values from `.env` may have CRLF, or `\n` as two characters.
fn as_lines(text: &str) -> String {
    let text = text.replace("\\r", "").replace("\\n", "\n");
    text.trim().lines().flat_map(|line| [line.trim(), "\n"]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn credentials(ssh_key: Option<&str>, token: Option<&str>) -> Credentials {
        let (ssh_key, token) = (ssh_key.map(Into::into), token.map(Into::into));
        Credentials { ssh_key, token, token_host: "github.com".into(), known_hosts: String::new() }
    }

    #[test]
    fn the_form_follows_the_credential_that_there_is() {
        let (https, ssh) = ("https://github.com/acme/app.git", "git@github.com:acme/app.git");
        for (key, token, given, used) in [
            (Some("key"), None, https, ssh),
            (None, Some("token"), ssh, https),
            (Some("key"), Some("token"), ssh, ssh),
            (Some("key"), Some("token"), https, https),
            (Some("key"), None, "https://git.test/app", "https://git.test/app"),
        ] {
            assert_eq!(credentials(key, token).reachable_form(given.parse().unwrap()).to_string(), used);
        }
    }

    #[test]
    fn the_token_goes_to_its_own_host_only() {
        let is_sent = |url: &str| {
            let Ok(Address::Network(endpoint)) = url.parse() else { panic!("{url}") };
            credentials(None, Some("token")).authorization(&endpoint).is_some()
        };
        assert!(is_sent("https://GitHub.com/a/b"));
        assert!(!is_sent("https://github.com:8443/a/b") && !is_sent("https://github.com.other.test/a/b"));
    }

    #[test]
    fn a_pasted_key_gets_its_line_ends_back() {
        for pasted in ["A\nB\n", "A\nB", "A\r\nB\r\n", "A\\nB", "A\\r\\nB\\r\\n", "\n  A\n  B\n\n"] {
            assert_eq!(as_lines(pasted), "A\nB\n");
        }
    }
}
