//! A real `pantheon-engine`, with a folder and a scripted model of its own.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::sync::Arc;

use rustix::process::Signal;
use scripted_model::ScriptedModel;
use tempfile::TempDir;
use test_postgres::Postgres;

use super::process::{command, signal};
use super::{Api, Output, Process, Repo, claude, eventually, program, write};

pub const MODEL_KEY: &str = "dummy-model-key-7f3a";

/// Killed with all its children when dropped. Its log is printed if the test failed.
pub struct Engine {
    pub model: ScriptedModel,
    /// Calls as the user `alice`.
    pub api: Api,
    variables: BTreeMap<String, OsString>,
    server: Option<Child>,
    /// What was running when the engine was last stopped.
    orphans: Vec<Process>,
    root: TempDir,
    /// With `PANTHEON_TEST_DATABASE=postgres`, the server that has its database.
    _postgres: Option<Arc<Postgres>>,
}

/// An engine that has not been started.
#[must_use]
pub struct Builder(Engine);

impl Builder {
    pub fn env(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.0.set_env(name, value);
        self
    }

    pub fn without(mut self, name: &str) -> Self {
        assert!(self.0.variables.remove(name).is_some(), "{name} is not set");
        self
    }

    /// For a test of what only SQLite does, whatever `PANTHEON_TEST_DATABASE` says.
    pub fn on_sqlite(mut self) -> Self {
        self.0.variables.remove("PANTHEON_DATABASE_URL");
        self
    }

    /// Adds a pattern to `PANTHEON_REPOS`.
    pub fn also_allowing(self, pattern: &str) -> Self {
        let patterns = format!("{},{pattern}", self.0.variables["PANTHEON_REPOS"].display());
        self.env("PANTHEON_REPOS", patterns)
    }

    /// Adds a file, such as `edit/shout.md`, to `PANTHEON_PROMPTS_DIR`.
    pub fn command_file(self, path: &str, text: &str) -> Self {
        let prompts = self.0.root().join("prompts");
        write(&prompts.join(path), text);
        self.env("PANTHEON_PROMPTS_DIR", prompts)
    }

    /// With no data and no token yet. [`Engine::serve`] needs one in its `api`.
    pub fn unstarted(self) -> Engine {
        self.0
    }

    pub async fn start(mut self) -> Engine {
        self.0.api = self.0.api_for("alice");
        self.0.serve().await;
        self.0
    }
}

impl Engine {
    pub async fn start() -> Self {
        Self::builder().start().await
    }

    /// For tests with `with_docker` in their names.
    pub fn with_sandbox() -> Builder {
        let socket =
            std::env::var("PANTHEON_TEST_DOCKER").expect("`cargo xtask test` starts a Docker engine");
        Self::builder().env("PANTHEON_SANDBOX", socket)
    }

    pub fn builder() -> Builder {
        let root = tempfile::Builder::new().prefix("pantheon-e2e-").tempdir().unwrap();
        for folder in ["home", "tmp", "remotes", "clones"] {
            fs::create_dir(root.path().join(folder)).unwrap();
        }
        let model = ScriptedModel::start();
        let address = free_address();
        let variables: [(&str, OsString); 9] = [
            ("TMPDIR", root.path().join("tmp").into()),
            ("PANTHEON_DATA_DIR", root.path().join("data").into()),
            ("PANTHEON_LISTEN", address.clone().into()),
            ("PANTHEON_CLAUDE_BIN", claude().into()),
            ("PANTHEON_MODEL_URL", model.url().into()),
            ("PANTHEON_MODEL_KEY", MODEL_KEY.into()),
            ("PANTHEON_WARM_AGENTS", "0".into()),
            // Tests poll much faster than a client does.
            ("PANTHEON_USER_REQUESTS_PER_MINUTE", "100000".into()),
            ("PANTHEON_REPOS", format!("file://{}/remotes/*", root.path().display()).into()),
        ];
        let mut variables: BTreeMap<_, _> =
            variables.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        let postgres = match std::env::var("PANTHEON_TEST_DATABASE").unwrap_or_default().as_str() {
            "" | "sqlite" => None,
            "postgres" => Some(Postgres::shared()),
            other => panic!("PANTHEON_TEST_DATABASE is `{other}`: give sqlite or postgres"),
        };
        variables.extend(
            postgres.iter().map(|server| ("PANTHEON_DATABASE_URL".to_owned(), server.new_database().into())),
        );
        let api = Api::new(&format!("http://{address}"), "");
        Builder(Self { model, api, variables, server: None, orphans: Vec::new(), root, _postgres: postgres })
    }

    /// An engine with this one's settings, model and remotes, and a data folder and a port of its own.
    pub fn replica(&self) -> Builder {
        let Builder(mut replica) = Self::builder();
        let is_shared = |name: &str| !["TMPDIR", "PANTHEON_DATA_DIR", "PANTHEON_LISTEN"].contains(&name);
        replica.variables.extend(self.variables.clone().into_iter().filter(|(name, _)| is_shared(name)));
        Builder(replica)
    }

    pub fn data_folder(&self) -> &Path {
        Path::new(&self.variables["PANTHEON_DATA_DIR"])
    }

    /// The test's folder. It holds `data`, `tmp`, `remotes` and `clones`.
    pub fn root(&self) -> &Path {
        self.root.path()
    }

    /// Takes effect at the next start.
    pub fn set_env(&mut self, name: &str, value: impl Into<OsString>) {
        self.variables.insert(name.to_owned(), value.into());
    }

    /// `pantheon-engine` with these arguments and this engine's settings.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = command(program("pantheon-engine"), &self.root().join("home"));
        command.envs(&self.variables).args(args);
        command
    }

    pub fn run(&self, args: &[&str]) -> Output {
        Output::of(&mut self.command(args))
    }

    /// Calls with a new token of that user.
    pub fn api_for(&self, user: &str) -> Api {
        self.api.with_token(self.run(&["token", "create", user]).success().stdout.trim())
    }

    /// `gods` with these arguments, signed in as `alice`.
    pub fn gods_command(&self, folder: &Path, args: &[&str]) -> Command {
        let mut command = command(program("gods"), &self.root().join("home"));
        command.current_dir(folder).env("PANTHEON_URL", &self.api.url).env("PANTHEON_TOKEN", &self.api.token);
        command.args(args);
        command
    }

    pub fn gods(&self, folder: &Path, args: &[&str]) -> Output {
        Output::of(&mut self.gods_command(folder, args))
    }

    /// A bare repository that the engine may use, with a README on `main`.
    pub fn remote(&self, name: &str) -> Repo {
        let remote = self.empty_remote(name, "main");
        let seed = remote.clone_as(&format!("{name}-seed"));
        seed.commit_file("README.md", "# A project\n");
        seed.git(&["push", "origin", "HEAD:main"]);
        remote
    }

    /// A bare repository that the engine may use, without commits, whose HEAD names `branch`.
    pub fn empty_remote(&self, name: &str, branch: &str) -> Repo {
        Repo::init(self.root(), &format!("remotes/{name}.git"), &["--bare", "--initial-branch", branch])
    }

    /// A working tree on `main`, without commits or a remote.
    pub fn local_repo(&self, name: &str) -> Repo {
        Repo::init(self.root(), &format!("clones/{name}"), &["--initial-branch", "main"])
    }

    /// Everything that the running engine has started.
    pub fn processes(&self) -> Vec<Process> {
        self.server.as_ref().map_or_else(Vec::new, |server| Process::descendants(server.id()))
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.root().join("engine.log")).unwrap_or_default()).into_owned()
    }

    /// Sends SIGTERM, and does not wait.
    pub fn ask_to_stop(&self) {
        self.signal(Signal::TERM);
    }

    pub fn signal(&self, how: Signal) {
        signal(self.server.as_ref().expect("the engine is running").id(), how);
    }

    /// Sends SIGTERM, and waits for the engine's end.
    pub async fn terminate(&mut self) -> ExitStatus {
        self.stop(Signal::TERM).await
    }

    /// Ends the engine as a crash would.
    pub async fn kill(&mut self) {
        self.stop(Signal::KILL).await;
    }

    async fn stop(&mut self, how: Signal) -> ExitStatus {
        self.orphans.extend(self.processes());
        let server = self.server.as_mut().expect("the engine is running");
        signal(server.id(), how);
        let status = eventually("the engine ends", async || server.try_wait().unwrap()).await;
        self.server = None;
        status
    }

    /// Starts a stopped engine on the same data, and on the same port unless that has been taken since.
    pub async fn serve(&mut self) {
        assert!(self.server.is_none(), "the engine is running");
        for _ in 0..5 {
            if self.try_to_serve().await {
                return;
            }
            let address = free_address();
            self.api.url = format!("http://{address}");
            self.set_env("PANTHEON_LISTEN", address);
        }
        panic!("the engine finds no free port");
    }

    /// The rest of the log's line that has these words, such as the address of a listener on port 0.
    pub async fn logged_after(&self, words: &str) -> String {
        let rest = async || Some(self.log().split_once(words)?.1.split_once('\n')?.0.to_owned());
        eventually(&format!("the log says {words:?}"), rest).await
    }

    async fn try_to_serve(&mut self) -> bool {
        let earlier = self.log().len();
        let log = File::options().create(true).append(true).open(self.root().join("engine.log")).unwrap();
        let server = self.command(&["serve"]).stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
        let (server, api) = (self.server.insert(server), &self.api);
        // Only this engine accepts the token, should another test's engine have taken the port.
        let answers =
            async || api.request("GET", "/commands").send().await.is_ok_and(|it| it.status() == 200);
        let is_up = eventually("the engine answers", async || match server.try_wait().unwrap() {
            Some(_) => Some(false),
            None => answers().await.then_some(true),
        });
        let is_up = is_up.await;
        assert!(is_up || self.log()[earlier..].contains("already in use"), "the engine did not start");
        is_up
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        let children = self.processes();
        if let Some(server) = &mut self.server {
            let _ = server.kill();
            let _ = server.wait();
        }
        children.iter().chain(&self.orphans).for_each(Process::kill);
        if std::thread::panicking() {
            eprintln!("---- the engine's log ----\n{}", self.log());
        }
    }
}

fn free_address() -> String {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string()
}
