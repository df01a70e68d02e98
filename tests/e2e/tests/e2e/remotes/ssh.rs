use std::fs;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use tokio::net::TcpListener;

use super::{assert_not_recorded, diagnosis, restart_with, scaffold};
use crate::flows::{assert_mentions, hook, text};
use crate::harness::{Engine, Output, Repo, command};

/// Runs `sshd` once per connection, as inetd would, so that nothing outlives the test.
struct Server {
    port: u16,
    folder: TempDir,
}

impl Server {
    async fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().to_owned();
        for (name, passphrase) in [("host", ""), ("client", ""), ("stranger", ""), ("locked", "passphrase")] {
            Output::of(
                command("ssh-keygen", &home).args(["-q", "-t", "ed25519", "-N", passphrase, "-f", name]),
            )
            .success();
        }
        let path = home.display();
        let config = format!(
            "HostKey {path}/host\nAuthorizedKeysFile {path}/client.pub {path}/locked.pub\nStrictModes no\n\
             AuthenticationMethods publickey\nPermitUserRC no\nAcceptEnv GIT_PROTOCOL\nSetEnv HOME={path}\n"
        );
        fs::write(home.join("config"), config).unwrap();
        // As root, sshd needs this folder. For other users it is neither needed nor possible.
        let _ = fs::create_dir_all("/run/sshd");

        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        tokio::spawn(async move {
            while let Ok((connection, _)) = listener.accept().await {
                serve(connection.into_std().unwrap(), &home);
            }
        });
        Self { port, folder }
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.folder.path().join(name)).unwrap()
    }

    fn known_as(&self, key: &str) -> String {
        format!("[127.0.0.1]:{} {}", self.port, self.read(&format!("{key}.pub")))
    }

    fn url(&self, remote: &Repo) -> String {
        let user = Output::of(command("id", self.folder.path()).arg("-un")).success().stdout;
        format!("ssh://{}@127.0.0.1:{}{}", user.trim(), self.port, remote.path().display())
    }
}

fn serve(connection: std::net::TcpStream, home: &Path) {
    connection.set_nonblocking(false).unwrap();
    let program =
        std::env::var_os("PANTHEON_TEST_SSHD").map_or_else(|| PathBuf::from("/usr/sbin/sshd"), PathBuf::from);
    let mut sshd = command(program, home);
    sshd.args(["-i", "-f", "config", "-E", "log"]);
    sshd.stdin(OwnedFd::from(connection.try_clone().unwrap())).stdout(OwnedFd::from(connection));
    let mut child = sshd.spawn().unwrap();
    std::thread::spawn(move || child.wait());
}

async fn engine_for(server: &Server) -> Engine {
    let builder = Engine::builder().env("PANTHEON_REPOS", format!("127.0.0.1:{}/*", server.port));
    builder
        .env("GITHUB_SSH_KEY", server.read("client"))
        .env("PANTHEON_KNOWN_HOSTS", server.known_as("host"))
        .start()
        .await
}

#[tokio::test]
async fn a_commit_is_pushed_over_ssh_however_the_key_was_pasted() {
    let server = Server::start().await;
    let mut engine = engine_for(&server).await;
    let remote = engine.empty_remote("app", "trunk");
    let key = server.read("client");

    for (name, pasted) in [
        ("bare", key.trim().to_owned()),
        ("crlf", key.replace('\n', "\r\n")),
        ("escaped", key.replace('\n', "\\n")),
    ] {
        restart_with(&mut engine, &[("GITHUB_SSH_KEY", &pasted)]).await;
        let job = scaffold(&engine, &server.url(&remote), name).await.ok();
        assert_eq!(remote.git(&["rev-parse", "trunk"]), job["commit"]);
    }
    assert_not_recorded(&engine, key.lines().nth(2).unwrap());
}

#[tokio::test]
async fn a_push_that_hangs_over_ssh_is_given_up_and_the_next_one_works() {
    let server = Server::start().await;
    let mut engine = engine_for(&server).await;
    restart_with(&mut engine, &[("PANTHEON_REMOTE_SILENCE_SECS", "4")]).await;
    let remote = engine.remote("app");
    remote.git(&["config", "receive.keepAlive", "1"]);
    hook(
        &remote,
        "pre-receive",
        "[ -e go-on ] && exit; until [ -e go-on -o ! -e HEAD ]; do sleep 0.2; done; exit 1",
    );

    let problem = scaffold(&engine, &server.url(&remote), "api").await.problem("remote_failed");

    assert_mentions(&problem["detail"], "gave no answer in 4 seconds");
    assert_eq!(problem["pushInDoubt"], "main");
    remote.write("go-on", "");
    let job = scaffold(&engine, &server.url(&remote), "api").await.ok();
    assert_eq!(remote.git(&["rev-parse", "main"]), job["commit"]);
}

#[tokio::test]
async fn nothing_is_pushed_over_ssh_unless_both_ends_are_who_they_should_be() {
    let server = Server::start().await;
    let mut engine = engine_for(&server).await;
    let remote = engine.remote("app");
    let (client, host) = (server.read("client"), server.known_as("host"));

    for (key, known_hosts, words) in [
        (&*client, "", "does not know the SSH host"),
        (&client, &server.known_as("stranger"), "is not the one that the engine knows"),
        (&server.read("stranger"), &host, "did not accept the engine's SSH key"),
        (&server.read("locked"), &host, "GITHUB_SSH_KEY has a passphrase"),
        ("", &host, "PANTHEON_GIT_APP_SSH_KEY="),
    ] {
        restart_with(&mut engine, &[("GITHUB_SSH_KEY", key), ("PANTHEON_KNOWN_HOSTS", known_hosts)]).await;
        assert_mentions(
            &scaffold(&engine, &server.url(&remote), "api").await.problem("remote_failed"),
            words,
        );
    }
    assert_eq!(remote.git(&["rev-list", "--count", "--all"]), "1");
    assert_not_recorded(&engine, server.read("locked").lines().nth(2).unwrap());
}

// The server must go on accepting while the test waits for a command.
#[tokio::test(flavor = "multi_thread")]
async fn one_command_trusts_a_new_host_over_ssh() {
    let server = Server::start().await;
    let mut engine = engine_for(&server).await;
    restart_with(&mut engine, &[("PANTHEON_KNOWN_HOSTS", "")]).await;
    let (url, host) = (server.url(&engine.remote("app")), format!("127.0.0.1:{}", server.port));
    let listing =
        Output::of(command("ssh-keygen", server.folder.path()).args(["-lf", "host.pub"])).success().stdout;
    let fingerprint = listing.split(' ').nth(1).unwrap();

    assert_mentions(&diagnosis(&engine, "remote").await[0]["hint"], fingerprint);
    assert!(engine.run(&["host", "trust", &host]).exits(1).stderr.contains(fingerprint));
    engine.run(&["host", "trust", &host, "--fingerprint", "SHA256:another"]).exits(1);
    let problem = scaffold(&engine, &url, "api").await.problem("remote_failed");
    assert_mentions(&problem["detail"], fingerprint);

    let remedy: Vec<_> = text(&problem["hint"]).split('`').nth(1).unwrap().split(' ').skip(1).collect();
    engine.run(&remedy).success();
    scaffold(&engine, &url, "api").await.ok();
}

#[tokio::test]
async fn each_repository_is_reached_over_ssh_with_its_own_key() {
    let server = Server::start().await;
    let mut engine = engine_for(&server).await;
    let (team, other) = (engine.remote("team"), engine.remote("other"));
    let pattern = format!("127.0.0.1{}", team.path().display());
    let (stranger, client) = (server.read("stranger"), server.read("client"));
    let keys = [
        ("GITHUB_SSH_KEY", &*stranger),
        ("PANTHEON_GIT_TEAM_REPOS", &pattern),
        ("PANTHEON_GIT_TEAM_SSH_KEY", &client),
    ];
    restart_with(&mut engine, &keys).await;

    scaffold(&engine, &server.url(&team), "api").await.ok();
    assert_mentions(
        &scaffold(&engine, &server.url(&other), "api").await.problem("remote_failed"),
        "GITHUB_SSH_KEY",
    );
    assert_mentions(&diagnosis(&engine, "remote").await[0], "did not accept the engine's SSH key");
}
