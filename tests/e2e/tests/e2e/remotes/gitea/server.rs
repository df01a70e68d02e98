//! A real Gitea on loopback, which shows nothing to anyone who has not signed in.

use std::fs;
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use rustix::process::{Pid, Signal, geteuid, kill_process_group};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::{Output, Reply, command, eventually, repository};

/// Gitea refuses to run as root.
const NOBODY: u32 = 65534;

/// Killed with all its children when dropped. Its log is printed if the test failed.
pub struct Gitea {
    pub url: String,
    pub ssh_port: u16,
    /// It belongs to the user `bot`, and has every scope.
    pub token: String,
    pub client: reqwest::Client,
    server: Child,
    home: TempDir,
}

impl Gitea {
    /// It has the private repository `bot/app`, with a README on `main`.
    pub async fn start() -> Self {
        let home = tempfile::Builder::new().prefix("pantheon-gitea-").tempdir().unwrap();
        let path = home.path();
        if geteuid().is_root() {
            std::os::unix::fs::chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        install(path);
        // Gitea would spend seconds on an RSA key of its own.
        Output::of(unprivileged("ssh-keygen", path).args(["-q", "-t", "ed25519", "-N", "", "-f", "host"]))
            .success();
        // The ports are held until the last moment, lest another test take them.
        let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [port, ssh_port] = listeners.each_ref().map(|listener| listener.local_addr().unwrap().port());
        let url = format!("http://127.0.0.1:{port}");
        let settings = format!(
            "RUN_USER=git\nWORK_PATH={folder}\n[database]\nDB_TYPE=sqlite3\n[security]\nINSTALL_LOCK=true\n\
             [service]\nREQUIRE_SIGNIN_VIEW=true\n[cron.update_checker]\nENABLED=false\n\
             [server]\nHTTP_ADDR=127.0.0.1\nHTTP_PORT={port}\nROOT_URL={url}/\nSTART_SSH_SERVER=true\n\
             SSH_LISTEN_HOST=127.0.0.1\nSSH_PORT={ssh_port}\nSSH_SERVER_HOST_KEYS={folder}/host\n",
            folder = path.display()
        );
        fs::write(path.join("app.ini"), settings).unwrap();
        if geteuid().is_root() {
            std::os::unix::fs::chown(path.join("app.ini"), Some(NOBODY), Some(NOBODY)).unwrap();
        }
        Output::of(&mut program(path, "migrate")).success();
        let user = "--username bot --email bot@example.test --random-password --must-change-password=false";
        Output::of(&mut program(path, &format!("admin user create {user}"))).success();
        let token = new_token(path, "all");

        let log = fs::File::create(path.join("gitea.log")).unwrap();
        let mut web = program(path, "web");
        web.process_group(0).stdout(log.try_clone().unwrap()).stderr(log);
        drop(listeners);
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        let mut gitea = Self { url, ssh_port, token, client, server: web.spawn().unwrap(), home };
        eventually("Gitea answers", async || {
            assert!(gitea.server.try_wait().unwrap().is_none(), "Gitea did not start");
            gitea.client.get(&gitea.url).send().await.ok()
        })
        .await;
        gitea.create("app").await;
        gitea
    }

    /// Makes a private repository of `bot`'s, with a README on `main`, and returns its HTTP address.
    pub async fn create(&self, name: &str) -> String {
        let fields = json!({"name": name, "private": true, "auto_init": true, "default_branch": "main"});
        self.call("POST", "user/repos", fields).await.json(201);
        format!("{}/bot/{name}.git", self.url)
    }

    /// Calls the API as `bot`.
    pub async fn call(&self, method: &str, path: &str, body: Value) -> Reply {
        let request = self.client.request(method.parse().unwrap(), format!("{}/api/v1/{path}", self.url));
        Reply::to(request.bearer_auth(&self.token).json(&body)).await
    }

    pub async fn get(&self, path: &str) -> Value {
        self.call("GET", path, Value::Null).await.ok()
    }

    /// Another token of `bot`'s.
    pub fn token_with(&self, scope: &str) -> String {
        new_token(self.home.path(), scope)
    }

    /// A private key that `bot` may use.
    pub async fn ssh_key(&self) -> String {
        let mut keygen = command("ssh-keygen", self.home.path());
        Output::of(keygen.args(["-q", "-t", "ed25519", "-N", "", "-f", "client"])).success();
        self.call("POST", "user/keys", json!({"title": "engine", "key": self.read("client.pub")}))
            .await
            .json(201);
        self.read("client")
    }

    /// Its line in a known_hosts file.
    pub fn known_host(&self) -> String {
        format!("[127.0.0.1]:{} {}", self.ssh_port, self.read("host.pub"))
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.home.path().join(name)).unwrap()
    }
}

impl Drop for Gitea {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.server), Signal::KILL);
        let _ = self.server.wait();
        if std::thread::panicking() {
            eprintln!("---- Gitea's log ----\n{}", self.read("gitea.log"));
        }
    }
}

fn new_token(home: &Path, scope: &str) -> String {
    let line = format!(
        "admin user generate-access-token --username bot --token-name {scope} --scopes {scope} --raw"
    );
    Output::of(&mut program(home, &line)).success().stdout.trim().to_owned()
}

/// The checkout may lie in a folder that the unprivileged user cannot enter.
fn install(home: &Path) {
    let prefix = std::env::var_os("PANTHEON_TEST_GITEA")
        .map_or_else(|| repository().join(".tools/gitea"), PathBuf::from);
    let (installed, own) = (prefix.join("bin/gitea"), home.join("gitea"));
    assert!(installed.is_file(), "{} is missing: `cargo xtask test` installs it", installed.display());
    // `cp`, because a file that this process had open for writing could be busy in another test's child.
    if fs::hard_link(&installed, &own).is_err() {
        Output::of(command("cp", home).args([installed, own])).success();
    }
}

fn program(home: &Path, line: &str) -> Command {
    let mut gitea = unprivileged(home.join("gitea"), home);
    // Gitea compares USER with its RUN_USER.
    gitea
        .env("USER", "git")
        .env("TMPDIR", home)
        .arg("--config")
        .arg(home.join("app.ini"))
        .args(line.split(' '));
    gitea
}

fn unprivileged(program: impl AsRef<std::ffi::OsStr>, home: &Path) -> Command {
    let mut command = command(program, home);
    if geteuid().is_root() {
        command.uid(NOBODY).gid(NOBODY);
    }
    command
}
