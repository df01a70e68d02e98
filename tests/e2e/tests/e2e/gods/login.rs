//! `gods login`, on a machine with no PANTHEON_* variable, to an engine behind TLS with a private CA.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use tokio::net::{TcpListener, TcpStream};

use super::relay::Relay;
use super::running::Running;
use super::{Desk, assert_says, scaffold};
use crate::harness::{Output, command, eventually, program, write};
use crate::remotes::tls::Authority;

struct Laptop {
    desk: Desk,
    home: PathBuf,
    /// Of the TLS front. Its CA is `ca.pem` in the home folder.
    url: String,
    /// The address of the user's D-Bus session, if there is one.
    bus: Option<String>,
}

impl Laptop {
    async fn new() -> Self {
        let desk = Desk::new().await;
        let home = desk.engine.root().join("home");
        let acceptor = Authority::create(&home).acceptor;
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("https://{}", listener.local_addr().unwrap());
        let engine = desk.engine.api.url.replace("http://", "");
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                let (handshake, engine) = (acceptor.accept(client), engine.clone());
                tokio::spawn(async move {
                    let mut client = handshake.await?;
                    tokio::io::copy_bidirectional(&mut client, &mut TcpStream::connect(engine).await?).await
                });
            }
        });
        Self { desk, home, url, bus: None }
    }

    fn command(&self, program: impl AsRef<Path>, folder: &Path, args: &[&str]) -> Command {
        let mut command = command(program.as_ref(), &self.home);
        command.current_dir(folder).args(args);
        command.envs(self.bus.iter().map(|bus| ("DBUS_SESSION_BUS_ADDRESS", bus)));
        command
    }

    fn gods_command(&self, args: &[&str]) -> Command {
        self.command(program("gods"), &self.home, args)
    }

    fn gods(&self, args: &[&str]) -> Output {
        Output::of(&mut self.gods_command(args))
    }

    fn log_in(&self, args: &[&str], token: &str) -> Output {
        Output::with_input(self.gods_command(&["login"]).args(args), token)
    }

    fn token(&self) -> &str {
        &self.desk.engine.api.token
    }

    fn login_file(&self) -> PathBuf {
        self.home.join(".config/pantheon/login.json")
    }

    fn files_with_the_token(&self) -> String {
        Output::of(&mut self.command("grep", &self.home, &["-rlF", "--", self.token(), "."])).stdout
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_login_with_a_private_ca_serves_flows_and_git() {
    let laptop = Laptop::new().await;
    let (desk, url, token) = (&laptop.desk, laptop.url.as_str(), laptop.token());
    let said = laptop.log_in(&[url, "--ca", "ca.pem"], &format!("\u{feff}{token}\r\n")).success().stdout;
    assert_says(&said, &["as alice", "login.json", "passed over"]);
    assert_eq!(laptop.login_file().metadata().unwrap().permissions().mode() & 0o777, 0o600);
    std::fs::remove_file(laptop.home.join("ca.pem")).unwrap();

    let gods = |folder: &Path, args: &[&str]| Output::of(&mut laptop.command(program("gods"), folder, args));
    let git = |folder: &Path, args: &[&str]| Output::of(&mut laptop.command("git", folder, args));
    let (cloned, connected) = (laptop.home.join("app"), desk.clone.path());
    laptop.gods(&["clone", &desk.remote.url()]).success();
    gods(&cloned, &scaffold("api", &[])).success();
    assert_eq!(git(&cloned, &["rev-parse", "HEAD"]).stdout.trim(), desk.remote_main());

    gods(connected, &["connect"]).success();
    desk.clone.git(&["config", "protocol.file.allow", "never"]);
    git(connected, &["pull"]).success();
    let mine = desk.clone.commit_file("mine.txt", "mine\n");
    git(connected, &["push"]).success();
    assert_eq!(desk.remote_main(), mine);
    assert_says(
        &gods(connected, &["doctor"]).success().stdout,
        &["login.json", "its CA", "through the engine"],
    );
    assert_eq!(laptop.files_with_the_token(), "./.config/pantheon/login.json\n");

    laptop.gods(&["logout"]).success();
    assert_eq!(laptop.files_with_the_token(), "");
    assert_says(&git(&cloned, &["fetch"]).exits(128).stderr, &["No token", "gods login"]);

    // The address and the CA are remembered.
    let typing = Running::on_terminal(laptop.gods_command(&["login"]));
    typing.shows("Your token for").await;
    typing.types(token);
    assert!(!typing.ends().await.success().stderr.contains(token));
    git(&cloned, &["pull"]).success();
    assert!(cloned.join("mine.txt").exists());
    gods(connected, &["disconnect"]).success();
    assert!(!desk.clone.git(&["config", "--local", "--list"]).contains(url));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_login_that_fails_says_why_and_changes_nothing() {
    let laptop = Laptop::new().await;
    let (url, token) = (laptop.url.as_str(), laptop.token());
    assert_says(&laptop.log_in(&[url], token).exits(1).stderr, &["not trusted", "--ca FILE"]);
    assert!(!laptop.login_file().exists());
    write(&laptop.login_file(), "{");
    assert_says(&laptop.gods(&["jobs"]).exits(1).stderr, &["login.json", "damaged", "gods login"]);
    laptop.log_in(&[url, "--ca", "ca.pem"], token).success();

    std::fs::create_dir(laptop.home.join("other")).unwrap();
    Authority::create(&laptop.home.join("other"));
    write(&laptop.home.join("cut.pem"), "-----BEGIN CERTIFICATE-----\nMIIA\n-----END CERTIFICATE-----\n");
    let by_name = url.replace("127.0.0.1", "localhost");
    let cases: [(&[&str], &str, i32, &str); 9] = [
        (&[url], "not.a.token", 1, "not one that this engine made"),
        (&[url], "\n", 1, "empty"),
        (&[url, token], "", 2, "never an argument"),
        (&[token], "", 2, "https://"),
        (&[url, "--ca", "other/ca.pem"], token, 1, "not trusted"),
        (&[url, "--ca", "ca.key"], token, 2, "no certificate"),
        (&[url, "--ca", "cut.pem"], token, 2, "damaged"),
        (&[url, "--ca", "absent.pem"], token, 2, "cannot be read"),
        (&[&by_name, "--ca", "ca.pem"], token, 1, "a name that the certificate has"),
    ];
    for (args, input, code, cause) in cases {
        let said = laptop.log_in(args, input).exits(code).stderr;
        assert!(said.contains(cause) && !said.contains(token), "{said}");
    }
    laptop.gods(&["jobs"]).success();
}

#[tokio::test(flavor = "multi_thread")]
async fn variables_win_and_the_kept_token_goes_to_no_other_address() {
    let laptop = Laptop::new().await;
    laptop.log_in(&[&laptop.url, "--ca", "ca.pem"], laptop.token()).success();
    let with =
        |name: &str, value: &str, command: &str| Output::of(laptop.gods_command(&[command]).env(name, value));

    let bob = laptop.desk.engine.api_for("bob").token;
    let both = [("PANTHEON_URL", &laptop.url), ("PANTHEON_TOKEN", &bob)];
    assert_says(&Output::of(laptop.gods_command(&["doctor"]).envs(both)).stdout, &["Signed in as bob"]);
    with("PANTHEON_URL", &format!("{}/", laptop.url), "jobs").success();
    let elsewhere = with("PANTHEON_URL", &format!("{}/other", laptop.url), "jobs");
    assert_says(&elsewhere.exits(1).stderr, &["your login is to"]);

    let relay = Relay::to(&laptop.desk);
    for command in ["jobs", "doctor"] {
        Output::of(relay.gods_command(&laptop.desk, &[command]).env_remove("PANTHEON_TOKEN")).exits(1);
    }
    assert!(relay.sent().contains("/healthz") && !relay.sent().contains(laptop.token()));
    let asked = "protocol=https\nhost=127.0.0.1:1\n\n";
    assert_eq!(
        Output::with_input(&mut laptop.gods_command(&["credential", "get"]), asked).exits(1).stdout,
        ""
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_token_variable_takes_no_address_from_the_login() {
    let laptop = Laptop::new().await;
    laptop.log_in(&[&laptop.url, "--ca", "ca.pem"], laptop.token()).success();
    write(&laptop.home.join("token"), "a.b.c");
    // This command sends nothing, so the default address is left alone.
    let assert_default = || {
        for (name, value) in [("PANTHEON_TOKEN", "a.b.c"), ("PANTHEON_TOKEN_FILE", "token")] {
            let told = Output::of(laptop.gods_command(&["__token", "--json"]).env(name, value));
            assert_eq!(told.success().json()["url"], "http://127.0.0.1:7420/");
        }
    };
    assert_default();

    let mut again = laptop.gods_command(&["login", &laptop.url]);
    let warned = Output::with_input(again.env("PANTHEON_TOKEN", "a.b.c"), laptop.token()).success().stderr;
    assert_says(&warned, &["PANTHEON_TOKEN is set", "127.0.0.1:7420"]);
    assert!(!warned.contains("PANTHEON_URL"), "{warned}");
    laptop.gods(&["logout"]).success();
    assert_default();

    // Not even root can read a folder as a file.
    std::fs::remove_file(laptop.login_file()).unwrap();
    std::fs::create_dir(laptop.login_file()).unwrap();
    assert_default();
    let both = [("PANTHEON_URL", laptop.desk.engine.api.url.as_str()), ("PANTHEON_TOKEN", laptop.token())];
    Output::of(laptop.gods_command(&["jobs"]).envs(both)).success();
}

/// Killed when dropped.
struct Daemon(Child);

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn with_secret_service_the_token_is_in_no_plain_file() {
    let mut laptop = Laptop::new().await;
    let socket = laptop.home.join("bus");
    let bus = format!("unix:path={}", socket.display());
    // It names no folder of services, so the bus starts nothing by itself.
    let policy = r#"<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy>"#;
    write(&laptop.home.join("bus.conf"), format!("<busconfig><listen>{bus}</listen>{policy}</busconfig>"));
    write(&laptop.home.join("password"), "for-tests-only");
    laptop.bus = Some(bus);
    let (home, url, token) = (&laptop.home, laptop.url.as_str(), laptop.token());
    let start = |name: &str, args: &[&str]| {
        let password = std::fs::File::open(home.join("password")).unwrap();
        let mut daemon = laptop.command(name, home, args);
        Daemon(daemon.stdin(password).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
    };
    let secret_tool = |args: &[&str]| Output::with_input(&mut laptop.command("secret-tool", home, args), "x");
    let _bus = start("dbus-daemon", &["--nofork", "--config-file=bus.conf"]);
    eventually("the bus listens", async || socket.exists().then_some(())).await;
    let _keyring = start("gnome-keyring-daemon", &["--foreground", "--unlock", "--components=secrets"]);
    let is_up = || secret_tool(&["store", "--label=probe", "service", "probe"]).code == Some(0);
    eventually("the keyring is open", async || is_up().then_some(())).await;
    let stored = || secret_tool(&["lookup", "service", "pantheon"]).stdout;

    assert_says(
        &laptop.log_in(&[url, "--ca", "ca.pem"], token).success().stdout,
        &["system's secret store."],
    );
    assert_eq!((stored().as_str(), laptop.files_with_the_token().as_str()), (token, ""));
    laptop.gods(&["clone", &laptop.desk.remote.url()]).success();
    assert_eq!(laptop.gods(&["__token", "--json"]).success().json()["token"], token);
    laptop.gods(&["logout"]).success();
    assert_eq!(stored(), "");

    laptop.log_in(&[], token).success();
    assert_says(&laptop.log_in(&["--no-secret-store"], token).success().stdout, &["login.json"]);
    assert_eq!(stored(), "");

    laptop.log_in(&[], token).success();
    assert_eq!(laptop.files_with_the_token(), "");
    let lock = "--session --print-reply --dest=org.freedesktop.secrets /org/freedesktop/secrets \
        org.freedesktop.Secret.Service.Lock array:objpath:/org/freedesktop/secrets/collection/login";
    Output::of(laptop.command("dbus-send", home, &[]).args(lock.split(' '))).success();
    assert_says(&laptop.gods(&["jobs"]).exits(1).stderr, &["secret store", "Unlock"]);
    assert_says(&laptop.log_in(&[], token).success().stdout, &["login.json", "passed over"]);
    laptop.gods(&["jobs"]).success();
}
