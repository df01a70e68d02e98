//! Which SSH hosts the engine believes. It never trusts one on first use.

use std::fmt;
use std::io::{self, Write};
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};
use pantheon_protocol::{ErrorCode, Failure};
use sha2::{Digest, Sha256};

use crate::address::{Address, Endpoint};
use crate::ssh_key::as_lines;

/// The keys that the big hosts publish.
const PINNED: &str = include_str!("known_hosts.txt");
const SCAN_TIMEOUT: Duration = Duration::from_secs(20);
const USUAL_PORT: u16 = 22;

pub struct KnownHosts {
    /// Lines in the format of `known_hosts`.
    pub from_settings: String,
    /// The hosts that an admin has trusted since. ssh reads it at each connection.
    pub file: PathBuf,
}

impl KnownHosts {
    pub(crate) fn fixed_lines(&self) -> String {
        format!("{PINNED}{}", as_lines(&self.from_settings))
    }

    /// Makes this the host's only key in the file.
    pub fn trust(&self, host: &SshHost, key: &HostKey) -> io::Result<()> {
        let before = match std::fs::read_to_string(&self.file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
            read => read?,
        };
        let (name, mut file) =
            (host.name_in_file(), tempfile::NamedTempFile::new_in(self.file.parent().unwrap_or(&self.file))?);
        for line in before.lines().filter(|line| line.split(' ').next() != Some(&name)) {
            writeln!(file, "{line}")?;
        }
        writeln!(file, "{name} {} {}", key.algorithm, BASE64_STANDARD.encode(&key.bytes))?;
        file.persist(&self.file)?;
        Ok(())
    }
}

/// `host` or `host:port`
#[derive(Clone, Debug)]
pub struct SshHost {
    host: String,
    port: u16,
}

pub struct HostKey {
    pub algorithm: String,
    bytes: Vec<u8>,
}

impl HostKey {
    /// As `ssh-keygen -l` prints it.
    pub fn fingerprint(&self) -> String {
        format!("SHA256:{}", BASE64_STANDARD_NO_PAD.encode(Sha256::digest(&self.bytes)))
    }

    fn parse(line: &str) -> Option<Self> {
        let mut words = line.split(' ').skip(1);
        Some(Self { algorithm: words.next()?.to_owned(), bytes: BASE64_STANDARD.decode(words.next()?).ok()? })
    }
}

impl SshHost {
    pub(crate) fn of(endpoint: &Endpoint) -> Self {
        Self { host: endpoint.host.clone(), port: endpoint.port.unwrap_or(USUAL_PORT) }
    }

    /// The keys that the host offers, Ed25519 first. There is at least one. Nothing vouches for them.
    pub async fn scan(&self) -> Result<Vec<HostKey>, Failure> {
        let mut command = crate::git::ssh_tool("ssh-keyscan");
        command.args(["-t", "ed25519,ecdsa,rsa", "-p", &self.port.to_string(), "--", self.bare_host()]);
        let output = pantheon_process::run(&mut command, SCAN_TIMEOUT).await.map_err(Failure::internal)?;
        let mut keys: Vec<_> =
            output.text().lines().filter(|line| !line.starts_with('#')).filter_map(HostKey::parse).collect();
        keys.sort_by_key(|key| (key.algorithm != "ssh-ed25519", key.algorithm.clone()));
        if keys.is_empty() {
            return Err(Failure::new(ErrorCode::RemoteFailed, format!("No SSH server answers at {self}."))
                .hint("Check the host and the port. SSH does not go through the proxy."));
        }
        Ok(keys)
    }

    fn bare_host(&self) -> &str {
        self.host.trim_matches(['[', ']'])
    }

    fn name_in_file(&self) -> String {
        if self.port == USUAL_PORT {
            self.bare_host().to_owned()
        } else {
            format!("[{}]:{}", self.bare_host(), self.port)
        }
    }
}

impl fmt::Display for SshHost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.port == USUAL_PORT {
            f.write_str(&self.host)
        } else {
            write!(f, "{}:{}", self.host, self.port)
        }
    }
}

impl FromStr for SshHost {
    type Err = String;

    /// A remote's whole SSH URL does too.
    fn from_str(text: &str) -> Result<Self, String> {
        let url = if text.contains('/') { text.to_owned() } else { format!("ssh://{text}/any") };
        match url.parse() {
            Ok(Address::Network(endpoint)) if endpoint.is_ssh() => Ok(Self::of(&endpoint)),
            _ => Err("give a host, with its port if that is not 22, such as git.example.com:2222".to_owned()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pinned_keys_have_the_fingerprints_that_their_hosts_publish() {
        let fingerprints: Vec<_> =
            PINNED.lines().map(|line| HostKey::parse(line).unwrap().fingerprint()).collect();
        assert_eq!(
            fingerprints,
            [
                "SHA256:+DiY3wvvV6TuJJhbpZisF/zLDA0zPMSvHdkr4UvCOqU",
                "SHA256:eUXGGm1YGsMAS7vkcx6JOJdOGHPem5gQp4taiCfCLB8",
                "SHA256:ybgmFkzwOSotHTHLJgHO0QN8L0xErw6vd0VhFA9m3SM",
                "SHA256:mIlxA9k46MmM6qdJOdMnAQpzGxF4WIVVL+fj+wZbw0g",
            ]
        );
    }

    #[test]
    fn trusting_a_host_again_replaces_its_key_alone() {
        let folder = tempfile::tempdir().unwrap();
        let known = KnownHosts { from_settings: String::new(), file: folder.path().join("known_hosts") };
        for (host, key) in
            [("a.test", "AAAA"), ("ssh://git@a.test:2222/app.git", "BBBB"), ("git@A.test:team/app", "CCCC")]
        {
            known
                .trust(&host.parse().unwrap(), &HostKey::parse(&format!("host kind {key}")).unwrap())
                .unwrap();
        }
        assert_eq!(
            std::fs::read_to_string(&known.file).unwrap(),
            "[a.test]:2222 kind BBBB\na.test kind CCCC\n"
        );
    }
}
