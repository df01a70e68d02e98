//! Runs the git program with nothing of this machine's configuration, and explains its failures.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use pantheon_process::Output;
use pantheon_protocol::{ErrorCode, Failure};
use secrecy::ExposeSecret;
use tokio::process::Command;

use crate::address::{Address, Endpoint, Transport};
use crate::credentials::{Credentials, KEY_FILE, KNOWN_HOSTS_FILE};

/// For commands that move no objects.
pub(crate) const QUERY_TIMEOUT: Duration = Duration::from_secs(60);
pub(crate) const TRANSFER_TIMEOUT: Duration = Duration::from_secs(600);
const QUOTED_CHARS: usize = 1500;

/// A file, because only that reaches the other end of a `file://` remote, which another user may own.
const GLOBAL_CONFIG: &str = "[safe]\ndirectory = *\n";

const CONFIG: &[&str] = &[
    "core.hooksPath=/dev/null",
    // A job's commit has no ref in the mirror, and must not be collected.
    "gc.auto=0",
    "maintenance.auto=false",
    "init.defaultBranch=main",
    // A redirect could lead to a remote that is not allowed.
    "http.followRedirects=false",
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=60",
];

pub(crate) struct Git {
    credentials: Credentials,
    variables: Vec<(String, String)>,
    home: PathBuf,
}

impl Git {
    pub fn new(credentials: Credentials, variables: Vec<(String, String)>, home: &Path) -> io::Result<Self> {
        credentials.write_ssh_files(home)?;
        std::fs::write(home.join(".gitconfig"), GLOBAL_CONFIG)?;
        Ok(Self { credentials, variables, home: home.to_owned() })
    }

    pub fn credentials(&self) -> &Credentials {
        &self.credentials
    }

    pub async fn version(&self) -> Result<String, Failure> {
        let output = pantheon_process::run(self.command(&self.home).arg("--version"), QUERY_TIMEOUT).await;
        Ok(output.map_err(cannot_run)?.stdout.trim().to_owned())
    }

    /// Runs git in `folder`, with the credentials for one remote. A failing exit is left to the caller.
    pub async fn run(
        &self,
        remote: &Address,
        folder: &Path,
        args: &[&str],
        limit: Duration,
    ) -> Result<Output, Failure> {
        let mut command = self.command(folder);
        command.env("GIT_ALLOW_PROTOCOL", remote.protocol()).args(args);
        match remote {
            // Given a path that is not there, git would try others that were not checked.
            Address::Local(path) if !path.is_dir() => {
                return Err(Failure::new(
                    ErrorCode::RemoteFailed,
                    format!("The engine finds no repository at {remote}."),
                )
                .hint("A file:// remote must be on the engine's own file system."));
            }
            Address::Local(_) => {}
            Address::Network(endpoint) => self.authenticate(&mut command, endpoint)?,
        }
        let mut output =
            pantheon_process::run(&mut command, limit).await.map_err(|error| match error.kind() {
                io::ErrorKind::TimedOut => {
                    Failure::new(ErrorCode::RemoteFailed, format!("The remote {remote} gave {error}."))
                        .hint("Try again later.")
                }
                _ => cannot_run(error),
            })?;
        output.stderr = self.credentials.redact(&output.stderr);
        Ok(output)
    }

    fn command(&self, folder: &Path) -> Command {
        let mut command = pantheon_process::command("git", folder);
        command
            .envs(self.variables.iter().map(|(name, value)| (name, value)))
            .env("HOME", &self.home)
            .env("LC_ALL", "C")
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_TERMINAL_PROMPT", "0")
            // Never a repository that happens to lie around the folder.
            .env("GIT_CEILING_DIRECTORIES", folder.parent().unwrap_or(folder))
            .args(CONFIG.iter().flat_map(|setting| ["-c", setting]));
        command
    }

    fn authenticate(&self, command: &mut Command, endpoint: &Endpoint) -> Result<(), Failure> {
        if !matches!(endpoint.transport, Transport::Ssh { .. }) {
            // In the environment: arguments are visible to every user of the machine.
            if let Some(authorization) = self.credentials.authorization(endpoint) {
                command
                    .env("GIT_CONFIG_COUNT", "1")
                    .env("GIT_CONFIG_KEY_0", "http.extraHeader")
                    .env("GIT_CONFIG_VALUE_0", format!("Authorization: {}", authorization.expose_secret()));
            }
            return Ok(());
        }
        if self.credentials.ssh_key.is_none() {
            return Err(Failure::new(
                ErrorCode::RemoteFailed,
                format!("The engine has no SSH key for {}.", endpoint.host),
            )
            .hint("An admin can set GITHUB_SSH_KEY in .env."));
        }
        command.env(
            "GIT_SSH_COMMAND",
            format!(
                "ssh -F none -i \"$HOME/{KEY_FILE}\" -o IdentitiesOnly=yes -o BatchMode=yes \
                 -o StrictHostKeyChecking=yes -o \"UserKnownHostsFile='$HOME/{KNOWN_HOSTS_FILE}'\" \
                 -o GlobalKnownHostsFile=/dev/null -o UpdateHostKeys=no -o ConnectTimeout=15 -o ServerAliveInterval=20"
            ),
        );
        Ok(())
    }
}

/// Why git could not talk to a remote, with the setting that would mend it.
pub(crate) fn explain(remote: &Address, stderr: &str) -> Failure {
    let failure = |detail| Failure::new(ErrorCode::RemoteFailed, detail);
    let in_its_words = || failure(format!("git failed for {remote}: {}", words(stderr)));
    let Address::Network(endpoint @ Endpoint { host, .. }) = remote else { return in_its_words() };
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| stderr.contains(phrase));
    let scan = format!("`ssh-keyscan -p {} {host}`", endpoint.port.unwrap_or(22));

    if says(&["REMOTE HOST IDENTIFICATION HAS CHANGED"]) {
        failure(format!(
            "The SSH host key of {host} is not the one that the engine knows, so it did not connect."
        ))
        .hint(format!(
            "If the host's owner confirms a new key, put the output of {scan} in PANTHEON_KNOWN_HOSTS."
        ))
    } else if says(&["Host key verification failed"]) {
        failure(format!("The engine does not know the SSH host key of {host}, so it did not connect.")).hint(
            format!("An admin can check the output of {scan} and put it in PANTHEON_KNOWN_HOSTS in .env."),
        )
    } else if says(&["Permission denied ("]) {
        failure(format!("{host} did not accept the engine's SSH key."))
            .hint("GITHUB_SSH_KEY must be a private key with no passphrase, whose public half may write to the repository.")
    } else if says(&["could not read Username", "Authentication failed", "returned error: 403"]) {
        failure(format!("{remote} wants a login, or did not accept the engine's: {}", words(stderr))).hint(format!(
            "GITHUB_TOKEN must be a token that may write to the repository. It is sent only if PANTHEON_GITHUB_HOST is {}.",
            endpoint.authority()
        ))
    } else {
        in_its_words().hint("Check the remote's URL, and that the engine can reach it.")
    }
}

/// What the server and git said, on one line and without git's advice to a person at a terminal.
pub(crate) fn words(stderr: &str) -> String {
    const NOISE: [&str; 5] = [
        "hint:",
        "error: failed to push",
        "Please make sure you have",
        "and the repository exists",
        "Cloning into",
    ];
    let lines = stderr.split(['\n', '\r']).map(|line| line.strip_prefix("remote:").unwrap_or(line).trim());
    let lines: Vec<_> =
        lines.filter(|line| !line.is_empty() && !NOISE.iter().any(|noise| line.starts_with(noise))).collect();
    lines.join(" ").chars().filter(|character| !character.is_control()).take(QUOTED_CHARS).collect()
}

fn cannot_run(error: io::Error) -> Failure {
    Failure::internal(format!("The engine cannot run git: {error}."))
        .hint("Install git 2.39 or newer on its PATH.")
}
