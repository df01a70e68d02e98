//! Runs the git program with nothing of this machine's configuration, and explains its failures.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use pantheon_process::{Output, Process};
use pantheon_protocol::{ErrorCode, Failure};
use secrecy::ExposeSecret;
use tokio::process::Command;

use crate::address::Address;
use crate::credentials::Access;
use crate::stall::stalled;
use crate::{KnownHosts, SshHost};

/// For commands that move no objects.
pub(crate) const QUERY_TIMEOUT: Duration = Duration::from_secs(60);
/// A transfer that stalls ends much sooner.
pub(crate) const TRANSFER_TIMEOUT: Duration = Duration::from_secs(3600);
const QUOTED_CHARS: usize = 1500;

/// A file, because only that reaches the other end of a `file://` remote, which another user may own.
const GLOBAL_CONFIG: &str = "[safe]\ndirectory = *\n";

const CONFIG: &[&str] = &[
    "core.hooksPath=/dev/null",
    // Collection would go on in the background, and remove objects that a kept commit builds on.
    "gc.auto=0",
    "maintenance.auto=false",
    "init.defaultBranch=main",
    // A redirect could lead to a remote that is not allowed.
    "http.followRedirects=false",
    "http.lowSpeedLimit=1",
];

/// git gives this to a shell, so the paths in it come from variables.
const SSH_COMMAND: &str = "ssh -F none -i \"$KEY_FILE\" -o IdentitiesOnly=yes -o BatchMode=yes \
    -o StrictHostKeyChecking=yes -o \"UserKnownHostsFile='$HOME/known_hosts' '$TRUSTED_HOSTS_FILE'\" \
    -o GlobalKnownHostsFile=/dev/null -o UpdateHostKeys=no -o ConnectTimeout=15 -o ServerAliveInterval=20";

pub(crate) struct Git {
    trusted_hosts: PathBuf,
    variables: Vec<(String, String)>,
    silence: Duration,
    home: PathBuf,
    /// By the name of a mirror's folder, since a repack needs no `Mirror`.
    pack_locks: Mutex<HashMap<OsString, Weak<tokio::sync::Mutex<()>>>>,
}

impl Git {
    pub fn new(
        known_hosts: KnownHosts,
        variables: Vec<(String, String)>,
        silence: Duration,
        home: &Path,
    ) -> io::Result<Self> {
        std::fs::write(home.join("known_hosts"), known_hosts.fixed_lines())?;
        std::fs::write(home.join(".gitconfig"), GLOBAL_CONFIG)?;
        Ok(Self {
            trusted_hosts: known_hosts.file,
            variables,
            silence,
            home: home.to_owned(),
            pack_locks: Mutex::default(),
        })
    }

    /// Held by a mirror's check and by its repack: a check would take a pack that goes under it for damage.
    pub fn pack_lock(&self, mirror: &Path) -> Arc<tokio::sync::Mutex<()>> {
        let mut locks = self.pack_locks.lock().unwrap_or_else(PoisonError::into_inner);
        locks.retain(|_, lock| lock.strong_count() > 0);
        let known = locks.entry(mirror.file_name().unwrap_or_default().to_owned()).or_default();
        let lock = known.upgrade().unwrap_or_default();
        *known = Arc::downgrade(&lock);
        lock
    }

    pub async fn version(&self) -> Result<String, Failure> {
        let output = pantheon_process::run(self.command(&self.home).arg("--version"), QUERY_TIMEOUT).await;
        Ok(output.map_err(cannot_run)?.text().trim().to_owned())
    }

    /// Runs git in `folder`, with the credentials for one remote. A failing exit is left to the caller.
    pub async fn run(
        &self,
        access: &Access,
        folder: &Path,
        args: &[&str],
        limit: Duration,
    ) -> Result<Output, Failure> {
        let (mut command, remote) = (self.command(folder), &access.route);
        command.env("GIT_ALLOW_PROTOCOL", remote.protocol()).args(args);
        let secrets = self.authenticate(&mut command, access).await?;
        let process = Process::spawn(&mut command).map_err(cannot_run)?;
        let group = process.group().map_or(0, |group| group.as_raw_pid());
        let output = tokio::select! {
            biased;
            output = process.finish_within(limit) => output,
            () = stalled(group, self.silence) => {
                let detail = format!("The remote {remote} gave no answer in {} seconds.", self.silence.as_secs());
                let hint = "Try again later. If it is only slow, an admin can raise PANTHEON_REMOTE_SILENCE_SECS.";
                return Err(failed(detail).hint(hint));
            }
        };
        let mut output = output.map_err(|error| match error.kind() {
            io::ErrorKind::TimedOut => {
                failed(format!("The remote {remote} gave {error}.")).hint("Try again later.")
            }
            _ => cannot_run(error),
        })?;
        // A server may quote the request.
        for secret in secrets {
            output.stderr = output.stderr.replace(&secret, "[token]");
        }
        Ok(output)
    }

    /// git for local work, without credentials.
    pub fn command(&self, folder: &Path) -> Command {
        let mut command = pantheon_process::command("git", folder);
        command
            .envs(self.variables.iter().map(|(name, value)| (name, value)))
            .env("HOME", &self.home)
            .env("LC_ALL", "C")
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_TERMINAL_PROMPT", "0")
            // For a kernel on which the engine cannot see a stall for itself.
            .env("GIT_HTTP_LOW_SPEED_TIME", (2 * self.silence.as_secs()).to_string())
            // Never a repository that happens to lie around the folder.
            .env("GIT_CEILING_DIRECTORIES", folder.parent().unwrap_or(folder))
            .args(CONFIG.iter().flat_map(|setting| ["-c", setting]));
        command
    }

    /// Returns the secrets that the command was given.
    async fn authenticate(&self, command: &mut Command, access: &Access) -> Result<Vec<String>, Failure> {
        match (&access.route, access.git_account()) {
            // Given a path that is not there, git would try others that were not checked.
            (Address::Local(path), _) if !path.is_dir() => {
                Err(failed(format!("The engine finds no repository at {}.", access.route))
                    .hint("A file:// remote must be on the engine's own file system."))
            }
            (Address::Network(endpoint), _) if endpoint.is_ssh() => {
                let no_key = || {
                    failed(format!("The engine has no SSH key for {}.", access.route))
                        .hint(access.lines_to_add("SSH_KEY"))
                };
                let key = access.ssh_key.as_ref().ok_or_else(no_key)?.file()?;
                command
                    .env("GIT_SSH_COMMAND", SSH_COMMAND)
                    .env("KEY_FILE", key)
                    .env("TRUSTED_HOSTS_FILE", &self.trusted_hosts);
                Ok(Vec::new())
            }
            (_, Some(account)) => {
                let (user, token) = account.sign_in().await?;
                let pair = BASE64_STANDARD.encode(format!("{user}:{}", token.expose_secret()));
                // In the environment: arguments are visible to every user of the machine.
                command
                    .env("GIT_CONFIG_COUNT", "1")
                    .env("GIT_CONFIG_KEY_0", "http.extraHeader")
                    .env("GIT_CONFIG_VALUE_0", format!("Authorization: Basic {pair}"));
                Ok(vec![pair, token.expose_secret().to_owned()])
            }
            (_, None) => Ok(Vec::new()),
        }
    }
}

/// One of OpenSSH's helpers, from the system's usual places.
pub(crate) fn ssh_tool(name: &str) -> Command {
    let mut command = pantheon_process::command(name, Path::new("/"));
    command.env("PATH", "/usr/local/bin:/usr/bin:/bin");
    command
}

/// What `git push --porcelain` says of each ref: done, or the reason why not.
pub(crate) fn verdicts(stdout: &[u8]) -> HashMap<&str, Result<(), &str>> {
    fn parse(line: &[u8]) -> Option<(&str, Result<(), &str>)> {
        let [flag, refspec, summary] =
            str::from_utf8(line).ok()?.splitn(3, '\t').collect::<Vec<_>>().try_into().ok()?;
        let reason =
            summary.split_once('(').and_then(|(_, reason)| reason.strip_suffix(')')).unwrap_or(summary);
        Some((refspec.split_once(':')?.1, if flag == "!" { Err(reason) } else { Ok(()) }))
    }
    stdout.split(|byte| *byte == b'\n').filter_map(parse).collect()
}

/// The failures that have a remedy of their own.
pub(crate) enum Trouble {
    ChangedHostKey,
    UnknownHostKey,
    KeyRefused,
    LoginRefused,
    Certificate,
    Unreachable,
    Other,
}

impl Trouble {
    pub fn of(stderr: &str) -> Self {
        let signs: [(&[&str], Self); 6] = [
            (&["REMOTE HOST IDENTIFICATION HAS CHANGED"], Self::ChangedHostKey),
            (&["Host key verification failed"], Self::UnknownHostKey),
            (&["Permission denied ("], Self::KeyRefused),
            (
                &["could not read Username", "Authentication failed", "returned error: 403"],
                Self::LoginRefused,
            ),
            // With a space, since a repository's name can have the word.
            (&[" certificate"], Self::Certificate),
            (
                &[
                    "ssh: ",
                    "kex_exchange",
                    "Connection closed",
                    "Could not resolve",
                    "Failed to connect",
                    "CONNECT",
                ],
                Self::Unreachable,
            ),
        ];
        let found =
            signs.into_iter().find(|(phrases, _)| phrases.iter().any(|phrase| stderr.contains(phrase)));
        found.map_or(Self::Other, |(_, trouble)| trouble)
    }
}

/// Whether git was not let in, or did not get through. No mirror is the cause of that.
pub(crate) fn tells_of_no_access(stderr: &str) -> bool {
    const SIGNS: [&str; 3] = ["unable to access 'http", "Operation too slow", "Connection reset"];
    !matches!(Trouble::of(stderr), Trouble::Other) || SIGNS.iter().any(|sign| stderr.contains(sign))
}

/// Whether a transfer had begun and got no answer. A status of 4xx is one.
pub(crate) fn tells_of_break(stderr: &str) -> bool {
    const SIGNS: [&str; 3] = ["RPC failed", "unexpected disconnect", "hung up unexpectedly"];
    SIGNS.iter().any(|sign| stderr.contains(sign)) && !stderr.contains("RPC failed; HTTP 4")
}

/// Why git could not talk to a remote, with the setting or the command that would mend it.
pub(crate) async fn explain(access: &Access, stderr: &str) -> Failure {
    let remote = &access.route;
    let in_its_words = failed(format!("git failed for {remote}: {}", words(stderr)));
    let Address::Network(endpoint) = remote else { return in_its_words };
    let host = SshHost::of(endpoint);
    match Trouble::of(stderr) {
        Trouble::ChangedHostKey => {
            // No command to paste here: a changed key is what an interception looks like.
            failed(format!("The SSH host key of {host} is not the one that the engine knows, so it did not connect."))
                .hint(format!("Ask the host's owner why. If they confirm a new key, an admin can run `pantheon-engine host trust {host}`."))
        }
        Trouble::UnknownHostKey => match host.scan().await.as_deref() {
            Ok([key, ..]) => failed(format!("The engine does not know the SSH host {host}, whose key is {}.", key.fingerprint())).hint(format!(
                "If the host's owner confirms that, an admin can run `pantheon-engine host trust {host} --fingerprint {}`.",
                key.fingerprint()
            )),
            _ => in_its_words.hint(format!("An admin can run `pantheon-engine host trust {host}`.")),
        },
        Trouble::KeyRefused => failed(format!("{host} did not accept the engine's SSH key.")).hint(format!(
            "Add the public half of {} to an account or a repository there, with the right to write.",
            access.ssh_key.as_ref().map_or("the key", |key| key.setting())
        )),
        Trouble::LoginRefused => match access.git_account() {
            Some(account) => failed(format!("{remote} did not accept the engine's login: {}", words(stderr)))
                .hint(format!("{} in .env must be valid, and may need the right to write to the repository.", account.setting())),
            None => failed(format!("{remote} wants a login, and the engine has none for it.")).hint(access.lines_to_add("TOKEN")),
        },
        Trouble::Certificate => in_its_words.hint("If your company has its own certificate authority, set PANTHEON_EXTRA_CA in .env."),
        Trouble::Unreachable if endpoint.is_ssh() => in_its_words.hint("Check the host and the port. SSH does not go through a proxy; a token does."),
        Trouble::Unreachable => in_its_words.hint("Check the remote's URL. If the engine needs a proxy, set PANTHEON_PROXY in .env."),
        Trouble::Other => in_its_words.hint("Check the remote's URL, and that the engine's credential may see the repository."),
    }
}

/// In the words of the system, or of git. A server's own disk does not count.
pub fn tells_of_full_disk(text: &str) -> bool {
    const SIGNS: [&str; 3] = ["No space left on device", "Disk quota exceeded", "Out of diskspace"];
    text.lines().any(|line| !line.starts_with("remote:") && SIGNS.iter().any(|sign| line.contains(sign)))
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

fn failed(detail: String) -> Failure {
    Failure::new(ErrorCode::RemoteFailed, detail)
}

fn cannot_run(error: io::Error) -> Failure {
    Failure::internal(format!("The engine cannot run git: {error}."))
        .hint("Install git 2.39 or newer on its PATH.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repositorys_name_is_no_sign_of_trouble() {
        assert!(!tells_of_no_access(
            "error: https://h/o/certificates.git did not send all necessary objects"
        ));
        assert!(matches!(Trouble::of("SSL certificate problem: self-signed"), Trouble::Certificate));
    }

    #[test]
    fn a_push_is_in_doubt_only_if_it_was_sent_and_not_answered() {
        let end = "fatal: the remote end hung up unexpectedly";
        assert!(tells_of_break(&format!("error: RPC failed; HTTP 504 curl 22\n{end}")));
        assert!(!tells_of_break(&format!("error: RPC failed; HTTP 413 curl 22\n{end}")));
        assert!(!tells_of_break(
            "ERROR: The key is read only.\nfatal: Could not read from remote repository."
        ));
    }
}
