use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use pantheon_protocol::{ErrorCode, Failure};
use secrecy::{ExposeSecret, SecretString};

const SIGNING_TIMEOUT: Duration = Duration::from_secs(30);
/// How an OpenSSH key begins when its cipher is `none`.
const UNENCRYPTED: &[u8] = b"openssh-key-v1\0\0\0\0\x04none";

/// A private key from a setting, in a file because ssh reads keys from nowhere else.
#[derive(Clone)]
pub struct SshKey {
    setting: String,
    /// A key that cannot be used fails the work that needs it, and not the engine's start.
    file: Result<PathBuf, &'static str>,
}

impl SshKey {
    /// `private` is a folder that nobody else may read.
    pub fn store(setting: &str, text: &SecretString, private: &Path) -> io::Result<Self> {
        let text = as_lines(text.expose_secret());
        let file = match fault(&text) {
            Some(fault) => Err(fault),
            None => {
                let (mut file, path) = tempfile::NamedTempFile::with_prefix_in("key-", private)?.keep()?;
                file.write_all(text.as_bytes())?;
                Ok(path)
            }
        };
        Ok(Self { setting: setting.to_owned(), file })
    }

    pub fn setting(&self) -> &str {
        &self.setting
    }

    pub fn file(&self) -> Result<&Path, Failure> {
        self.file.as_deref().map_err(|fault| {
            Failure::new(ErrorCode::RemoteFailed, format!("{} {fault}.", self.setting)).hint(
                "Give it a whole private key without a passphrase, as `ssh-keygen -t ed25519 -N '' -f FILE` writes to FILE.",
            )
        })
    }

    /// Signs a commit's text as git does with `gpg.format = ssh`.
    pub async fn sign(&self, commit: &[u8]) -> Result<String, Failure> {
        let key = self.file()?;
        let sign = async {
            let folder = key.parent().unwrap_or(key);
            let mut input = tempfile::tempfile_in(folder)?;
            input.write_all(commit).and_then(|()| input.rewind())?;
            let mut command = crate::git::ssh_tool("ssh-keygen");
            pantheon_process::run(
                command.args(["-Y", "sign", "-n", "git", "-f"]).arg(key).stdin(input),
                SIGNING_TIMEOUT,
            )
            .await
        };
        let cause = match sign.await {
            Ok(output) if output.status.success() => return Ok(output.text().trim_end().to_owned()),
            Ok(output) => crate::git::words(&output.stderr),
            Err(error) => error.to_string(),
        };
        Err(Failure::internal(format!("The engine cannot sign with {}: {cause}", self.setting))
            .hint("Correct it in .env, or unset it."))
    }
}

fn fault(text: &str) -> Option<&'static str> {
    let lines: Vec<_> = text.lines().collect();
    let [first, body @ .., last] = lines.as_slice() else {
        return Some(if text.contains(" AAAA") {
            "is a public key, not a private one"
        } else {
            "is not a whole private key"
        });
    };
    if !first.ends_with("PRIVATE KEY-----") || !last.starts_with("-----END") {
        return Some("is not a whole private key");
    }
    let is_encrypted = match BASE64_STANDARD.decode(body.concat()) {
        Ok(bytes) if first.contains("OPENSSH") => !bytes.starts_with(UNENCRYPTED),
        Err(_) if first.contains("OPENSSH") => return Some("is damaged"),
        _ => text.contains("ENCRYPTED"),
    };
    is_encrypted.then_some("has a passphrase, which the engine cannot type")
}

/// ssh wants plain line ends and a final one. Values from `.env` may have CRLF, or `\n` as two characters.
pub(crate) fn as_lines(text: &str) -> String {
    let text = text.replace("\\r", "").replace("\\n", "\n");
    text.trim().lines().flat_map(|line| [line.trim(), "\n"]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pasted_key_gets_its_line_ends_back() {
        for pasted in ["A\nB\n", "A\nB", "A\r\nB\r\n", "A\\nB", "A\\r\\nB\\r\\n", "\n  A\n  B\n\n"] {
            assert_eq!(as_lines(pasted), "A\nB\n");
        }
    }

    #[test]
    fn what_is_wrong_with_a_key_is_named() {
        let pem = |kind: &str, body: &str| {
            format!("-----BEGIN {kind} KEY-----\n{body}\n-----END {kind} KEY-----\n")
        };
        let openssh = |start: &[u8]| pem("OPENSSH PRIVATE", &BASE64_STANDARD.encode(start));
        for (text, expected) in [
            (openssh(UNENCRYPTED), None),
            (pem("RSA PRIVATE", "AAAA"), None),
            (openssh(b"openssh-key-v1\0\0\0\0\x0aaes256-ctr"), Some("has a passphrase")),
            (pem("RSA PRIVATE", "Proc-Type: 4,ENCRYPTED\nAAAA"), Some("has a passphrase")),
            (pem("OPENSSH PRIVATE", "A?"), Some("is damaged")),
            ("ssh-ed25519 AAAAC3 me@laptop\n".to_owned(), Some("is a public key")),
            ("-----BEGIN OPENSSH PRIVATE KEY-----\n".to_owned(), Some("is not a whole private key")),
        ] {
            assert_eq!(fault(&text).and_then(|fault| fault.split(',').next()), expected, "{text}");
        }
    }
}
