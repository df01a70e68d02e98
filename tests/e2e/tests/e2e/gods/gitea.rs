//! A real Gitea, with one private repository.

use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use reqwest::Client;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::{Output, Reply, command, eventually, repository, write};

/// Gitea refuses to run as root.
const NOBODY: u32 = 65534;

/// Killed when dropped.
pub struct Gitea {
    pub url: String,
    pub token: String,
    server: Child,
    _folder: TempDir,
}

impl Gitea {
    /// It has `bot/app`, with a README on `main`.
    pub async fn start() -> Self {
        let folder = tempfile::Builder::new().prefix("pantheon-gitea-").tempdir().unwrap();
        let home = folder.path();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let url = format!("http://127.0.0.1:{port}");
        let settings = format!(
            "WORK_PATH={}\n[database]\nDB_TYPE=sqlite3\n[security]\nINSTALL_LOCK=true\n[cron.update_checker]\n\
             ENABLED=false\n[server]\nHTTP_ADDR=127.0.0.1\nHTTP_PORT={port}\nROOT_URL={url}/\nDISABLE_SSH=true\n",
            home.display()
        );
        write(&home.join("app.ini"), settings);
        if rustix::process::geteuid().is_root() {
            for path in [home, &home.join("app.ini")] {
                std::os::unix::fs::chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
            }
        }
        let run = |line| Output::of(&mut program(home, line)).success().stdout;
        run("migrate");
        run(
            "admin user create --username bot --random-password --email bot@example.test --must-change-password=false",
        );
        let token =
            run("admin user generate-access-token --username bot --scopes all --raw").trim().to_owned();
        let server = program(home, "web").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let gitea = Self { url, token, server, _folder: folder };

        eventually("Gitea answers", async || client().get(&gitea.url).send().await.ok()).await;
        let app = json!({"name": "app", "private": true, "auto_init": true, "default_branch": "main"});
        gitea.call("POST", "user/repos", app).await.json(201);
        gitea
    }

    pub async fn call(&self, method: &str, path: &str, body: Value) -> Reply {
        let request = client().request(method.parse().unwrap(), format!("{}/api/v1/{path}", self.url));
        Reply::to(request.bearer_auth(&self.token).json(&body)).await
    }
}

impl Drop for Gitea {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

fn client() -> Client {
    Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}

fn program(home: &Path, line: &str) -> Command {
    let installed = || repository().join(".tools/gitea/bin/gitea");
    let path = std::env::var_os("PANTHEON_TEST_GITEA").map_or_else(installed, PathBuf::from);
    assert!(path.is_file(), "{} is missing: `cargo xtask test` installs it", path.display());
    let mut gitea = command(path, home);
    // With its lock on, Gitea insists that USER is the account in its settings, which is `git` by default.
    gitea
        .env("USER", "git")
        .env("TMPDIR", home)
        .arg("--config")
        .arg(home.join("app.ini"))
        .args(line.split(' '));
    if rustix::process::geteuid().is_root() {
        gitea.uid(NOBODY).gid(NOBODY);
    }
    gitea
}
