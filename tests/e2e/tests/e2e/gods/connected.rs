//! Clones whose git goes through the engine.

use std::net::TcpListener;
use std::process::Command;

use super::relay::Relay;
use super::running::Running;
use super::{Desk, assert_says, scaffold};
use crate::harness::{Engine, Output, command, program};
use crate::remotes::gitea::Gitea;

impl Desk {
    /// Its clone is from `gods clone`, and cannot reach the remote by itself.
    async fn connected() -> Self {
        let engine = Engine::start().await;
        let remote = engine.remote("app");
        engine.gods(&engine.root().join("clones"), &["clone", &remote.url()]).success();
        let clone = engine.local_repo("app");
        clone.git(&["config", "protocol.file.allow", "never"]);
        Self { engine, remote, clone }
    }

    /// Its clone is of a remote named `app` on a server. Its own `remote` is not used.
    pub(super) fn cloned(engine: Engine, url: &str) -> Self {
        engine.gods(&engine.root().join("clones"), &["clone", url]).success();
        Self { remote: engine.empty_remote("unused", "main"), clone: engine.local_repo("app"), engine }
    }

    /// git, in the environment that `gods` gets.
    fn git_command(&self, args: &[&str]) -> Command {
        let mut git = command("git", &self.engine.root().join("home"));
        git.env("PANTHEON_URL", &self.engine.api.url).env("PANTHEON_TOKEN", &self.engine.api.token);
        git.current_dir(self.clone.path()).args(args);
        git
    }

    fn git(&self, args: &[&str]) -> Output {
        Output::of(&mut self.git_command(args))
    }

    fn settings(&self) -> String {
        std::fs::read_to_string(self.clone.path().join(".git/config")).unwrap()
    }

    #[track_caller]
    fn assert_token_is_nowhere(&self) {
        let mut search = command("grep", self.engine.root());
        Output::of(search.args(["-rlF", "--", &self.engine.api.token, "home", "clones"])).exits(1);
    }
}

#[tokio::test]
async fn plain_git_works_in_a_clone_and_the_token_is_never_stored() {
    let desk = Desk::connected().await;
    desk.clone.git(&["config", "--global", "credential.helper", "store"]);
    assert_eq!(desk.clone.git(&["config", "remote.origin.url"]), desk.remote.url());

    let theirs = desk.colleague_pushes("theirs.txt");
    desk.git(&["pull"]).success();
    assert_eq!(desk.head(), theirs);
    let mine = desk.clone.commit_file("mine.txt", "mine\n");
    desk.git(&["push"]).success();
    assert_eq!((desk.remote_main(), desk.status().as_str()), (mine, "## main...origin/main"));
    desk.assert_token_is_nowhere();

    // git would offer the token to a helper that is added after the engine's.
    desk.clone.git(&["config", "credential.helper", "store"]);
    assert_says(&desk.git(&["fetch"]).exits(128).stderr, &["could store your token", "gods connect"]);
    desk.gods(&["connect"]).success();
    desk.git(&["fetch"]).success();
    desk.assert_token_is_nowhere();
}

#[tokio::test]
async fn a_clone_takes_a_folder_a_branch_and_a_depth_or_starts_an_empty_remote() {
    let desk = Desk::new().await;
    desk.colleague_pushes("theirs.txt");
    desk.remote.git(&["branch", "release", "main"]);
    let clone =
        |args: &[&str]| desk.engine.gods(&desk.engine.root().join("clones"), &[&["clone"], args].concat());

    clone(&[&desk.remote.url(), "my 副本", "--branch", "release", "--depth", "1"]).success();
    let shallow = desk.engine.local_repo("my 副本");
    assert_eq!(shallow.git(&["status", "--short", "--branch"]), "## release...origin/release");
    assert_eq!(shallow.git(&["rev-list", "HEAD"]), desk.remote_main());

    let empty = desk.engine.empty_remote("new 项目", "trunk");
    assert_says(&clone(&[&empty.url()]).success().stdout, &["It is empty", "trunk"]);
    let unborn = desk.engine.local_repo("new 项目");
    let first = unborn.commit_file("first.txt", "first\n");
    Output::of(desk.git_command(&["push"]).current_dir(unborn.path())).success();
    assert_eq!(empty.git(&["rev-parse", "trunk"]), first);
}

#[tokio::test]
async fn an_ssh_address_is_cloned_and_pushed_to_without_a_key_with_gitea() {
    let gitea = Gitea::start().await;
    let engine = Engine::builder()
        .env("PANTHEON_REPOS", format!("127.0.0.1:{}/bot/*", gitea.ssh_port))
        .env("PANTHEON_KNOWN_HOSTS", gitea.known_host())
        .env("GITHUB_SSH_KEY", gitea.ssh_key().await);
    let desk =
        Desk::cloned(engine.start().await, &format!("ssh://git@127.0.0.1:{}/bot/app.git", gitea.ssh_port));

    let mine = desk.clone.commit_file("mine.txt", "mine\n");
    desk.git(&["push"]).success();

    assert_eq!(gitea.get("repos/bot/app/branches/main").await["commit"]["id"], mine);
}

#[tokio::test]
async fn a_refused_clone_says_why_and_leaves_nothing() {
    let desk = Desk::new().await;
    let (folder, url) = (desk.engine.root().join("home"), desk.remote.url());
    let refused = |args: &[&str], exit, phrases: &[&str]| {
        let output = desk.engine.gods(&folder, &[&["clone"], args, &["new/app"]].concat()).exits(exit);
        assert_says(&output.stderr, phrases);
        assert!(!folder.join("new").exists());
    };

    refused(&[&desk.clone.url()], 1, &["error: ", "hint: ", "PANTHEON_REPOS"]);
    refused(&[&url.replace("app.git", "absent.git")], 1, &["error: ", "absent.git"]);
    refused(&[&url, "--branch", "relaese"], 1, &["relaese not found"]);
    refused(&["host.test/acme/app"], 2, &["https://github.com/acme/app.git"]);
    assert_says(&desk.gods(&["clone", &url, "."]).exits(2).stderr, &["not an empty folder", "gods connect"]);
    desk.engine.run(&["token", "revoke", "alice"]).success();
    refused(&[&url], 1, &["revoked"]);
}

#[tokio::test]
async fn git_is_told_what_is_wrong_and_never_asks_for_a_password() {
    let desk = Desk::connected().await;
    let refused = |fetch: &mut Command, cause: &str| {
        let output = Output::of(fetch.env("GIT_ASKPASS", "/nowhere/askpass")).exits(128);
        assert_says(&output.stderr, &[cause]);
        assert!(!output.stderr.contains("askpass") && !output.stderr.contains("Username"), "{output:?}");
    };
    let fetch = || desk.git_command(&["fetch"]);

    refused(fetch().env_remove("PANTHEON_TOKEN"), "No token is set");
    refused(fetch().env("PANTHEON_TOKEN", "wrong"), "not one that this engine made");
    refused(fetch().env("PANTHEON_URL", desk.engine.model.url()), "your token is for");

    let moving = desk.engine.root().join("it's here/gods");
    std::fs::create_dir(moving.parent().unwrap()).unwrap();
    Output::of(command("cp", desk.engine.root()).arg(program("gods")).arg(&moving)).success();
    let mut connect = command(&moving, desk.clone.path());
    connect.envs(fetch().get_envs().filter_map(|(name, value)| Some((name, value?))));
    Output::of(connect.arg("connect")).success();
    desk.git(&["fetch"]).success();
    std::fs::remove_file(moving).unwrap();
    refused(&mut fetch(), "gods has moved");
    assert_says(&desk.gods(&["doctor"]).exits(1).stdout, &["another gods", "gods connect"]);
    desk.gods(&["connect"]).success();
    desk.git(&["fetch"]).success();
}

#[tokio::test]
async fn the_helper_answers_only_the_engine_and_reads_the_token_each_time() {
    let desk = Desk::connected().await;
    let ask = |origin: &str| {
        let request = format!("protocol={}\n\n", origin.replace("://", "\nhost="));
        Output::with_input(&mut desk.engine.gods_command(desk.clone.path(), &["credential", "get"]), &request)
    };
    let url = &desk.engine.api.url;
    assert_says(&ask(url).success().stdout, &[&desk.engine.api.token]);
    for other in [&url.replace("http", "https"), desk.engine.model.url(), "http://host.test"] {
        assert_eq!(ask(other).exits(1).stdout, "");
    }

    let file = desk.engine.root().join("token");
    let fetch_with = |token: &str| {
        std::fs::write(&file, token).unwrap();
        Output::of(
            desk.git_command(&["fetch"]).env_remove("PANTHEON_TOKEN").env("PANTHEON_TOKEN_FILE", &file),
        )
    };
    desk.engine.run(&["token", "revoke", "alice"]).success();
    assert_says(&fetch_with(&desk.engine.api.token).exits(128).stderr, &["revoked"]);
    fetch_with(&desk.engine.api_for("alice").token).success();
}

#[tokio::test]
async fn connecting_is_repeatable_follows_the_engine_and_is_undone() {
    let desk = Desk::new().await;
    let fork = desk.engine.empty_remote("fork", "main");
    desk.clone.git(&["config", "remote.origin.pushurl", &fork.url()]);
    desk.clone.git(&["remote", "add", "barred", &desk.clone.url()]);
    desk.clone.git(&["config", "protocol.file.allow", "never"]);
    let before = desk.settings();
    assert_says(&desk.gods(&["connect", "barred"]).exits(1).stderr, &["PANTHEON_REPOS"]);
    assert_says(&desk.gods(&["connect", "orign"]).exits(2).stderr, &["barred, origin"]);
    assert_eq!(desk.settings(), before);

    let earlier_address = Relay::to(&desk);
    Output::of(&mut earlier_address.gods_command(&desk, &["connect"])).success();
    assert_says(&desk.gods(&["doctor"]).exits(1).stdout, &["which is not the engine in use", "gods connect"]);
    assert_eq!(desk.gods(&["connect", "--json"]).success().json()["changed"], true);
    let connected = desk.settings();
    assert_says(&desk.gods(&["connect", "origin"]).success().stdout, &["already"]);
    assert_eq!(desk.settings(), connected);
    desk.git(&["fetch", "origin"]).success();
    desk.git(&["push"]).success();
    assert_eq!(fork.git(&["rev-parse", "main"]), desk.head());

    desk.gods(&["disconnect"]).success();
    assert_eq!(desk.settings(), before);
    assert_says(&desk.gods(&["disconnect"]).success().stdout, &["No remote goes through"]);
}

#[tokio::test]
async fn remotes_are_connected_and_disconnected_one_by_one() {
    let desk = Desk::connected().await;
    desk.clone.git(&["remote", "add", "other", &desk.engine.remote("other").url()]);
    let fetches = || ["origin", "other"].map(|name| desk.git(&["fetch", name]).code == Some(0));

    assert_eq!(fetches(), [true, false]);
    desk.gods(&["connect", "other"]).success();
    assert_eq!(fetches(), [true, true]);
    desk.gods(&["disconnect", "origin"]).success();
    desk.gods(&["connect"]).success();
    assert_eq!(fetches(), [false, true]);
}

#[tokio::test]
async fn flows_doctor_and_pushing_first_work_in_a_connected_clone() {
    let desk = Desk::connected().await;
    let doctor = desk.gods(&["doctor"]).success().stdout;
    assert_says(&doctor, &[&format!("fetch origin ({})", desk.remote.url()), "origin through the engine"]);

    assert_eq!(desk.gods(&scaffold("one", &["--json"])).success().json()["repoUrl"], desk.remote.url());
    let mine = desk.clone.commit_file("mine.txt", "mine\n");
    let asking = ["scaffold:service", "two", "--strategy", "template"];
    let gods = Running::on_terminal(desk.engine.gods_command(desk.clone.path(), &asking));
    gods.shows("push first or cancel?").await;
    gods.types("p");
    gods.ends().await.success();

    assert_eq!(desk.remote.git(&["rev-parse", "main~"]), mine);
    assert_eq!((desk.head(), desk.status().as_str()), (desk.remote_main(), "## main...origin/main"));
}

#[tokio::test]
async fn a_proxy_sees_nothing_of_an_engine_that_is_excluded() {
    let desk = Desk::new().await;
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let proxy_url = format!("http://{}", proxy.local_addr().unwrap());
    let (visit, visits) = std::sync::mpsc::channel();
    std::thread::spawn(move || proxy.incoming().try_for_each(|_| visit.send(())));
    // On Linux this reaches the engine, without being an address that gods takes for loopback.
    let elsewhere = desk.engine.api.url.replace("127.0.0.1", "0.0.0.0");
    let run = |mut command: Command, engine: &str, no_proxy: &str| {
        let variables =
            ["http_proxy", "HTTP_PROXY", "https_proxy", "ALL_PROXY"].map(|name| (name, &proxy_url));
        // git would read only the lower-case list.
        command.envs(variables).env("NO_PROXY", no_proxy).env("no_proxy", "other.test");
        Output::of(command.env("PANTHEON_URL", engine))
    };
    let clone = |folder| desk.engine.gods_command(desk.clone.path(), &["clone", &desk.remote.url(), folder]);

    for (folder, engine, no_proxy) in
        [("near", &desk.engine.api.url, ""), ("far", &elsewhere, "a.test, 0.0.0.0")]
    {
        run(clone(folder), engine, no_proxy).success();
        run(desk.git_command(&["-C", folder, "fetch"]), engine, no_proxy).success();
    }
    assert_eq!(visits.try_iter().count(), 0);

    run(clone("proxied"), &elsewhere, "").exits(1);
    assert!(visits.try_iter().count() > 0);
}
