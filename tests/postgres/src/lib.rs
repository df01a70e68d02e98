//! A real PostgreSQL server in a temporary folder, on loopback. Whatever goes wrong panics.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, geteuid, kill_process};
use tempfile::TempDir;

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;
const PATIENCE: Duration = Duration::from_secs(60);
/// Long enough for the engine to keep it out of its log.
pub const PASSWORD: &str = "dummy-database-password";

/// The folder that holds `postgres`, `initdb` and `psql`.
pub fn programs() -> Option<PathBuf> {
    let named = std::env::var_os("PANTHEON_TEST_POSTGRES").filter(|folder| !folder.is_empty());
    let debians = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let path = std::env::var_os("PATH").unwrap_or_default();
    (named.map(PathBuf::from).into_iter())
        .chain(debians.map(|version| version.path().join("bin")))
        .chain(std::env::split_paths(&path))
        .find(|folder| folder.join("initdb").is_file())
}

/// Stopped and deleted when dropped.
pub struct Postgres {
    server: Option<Child>,
    port: u16,
    settings: Vec<String>,
    databases: AtomicUsize,
    folder: TempDir,
}

impl Postgres {
    /// One server for all the tests that run at the same time.
    pub fn shared() -> Arc<Self> {
        static SHARED: Mutex<Weak<Postgres>> = Mutex::new(Weak::new());
        let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
        let server = shared.upgrade().unwrap_or_else(|| Arc::new(Self::start()));
        *shared = Arc::downgrade(&server);
        server
    }

    /// It never waits for the disk.
    pub fn start() -> Self {
        Self::start_with(&["fsync=off"])
    }

    /// Each setting is `name=value`.
    pub fn start_with(settings: &[&str]) -> Self {
        let folder = tempfile::Builder::new().prefix("pantheon-postgres-").tempdir().expect("a folder");
        fs::write(folder.path().join("password"), PASSWORD).expect("a password file");
        if geteuid().is_root() {
            std::os::unix::fs::chown(folder.path(), Some(NOBODY), Some(NOBODY)).expect("a folder for nobody");
        }
        let settings = settings.iter().map(|setting| format!("--{setting}")).collect();
        let mut postgres = Self { server: None, port: 0, settings, databases: AtomicUsize::new(0), folder };
        let options = "-D data -U pantheon -A scram-sha-256 --pwfile=password -E UTF8 --no-locale --no-sync";
        output(postgres.program("initdb").args(options.split(' ')));
        // Another test may take the port in between.
        let is_up = (0..5).any(|_| {
            let free = TcpListener::bind("127.0.0.1:0").and_then(|listener| listener.local_addr());
            postgres.port = free.expect("a free port").port();
            postgres.try_to_serve()
        });
        assert!(is_up, "PostgreSQL did not start:\n{}", postgres.log());
        postgres
    }

    /// Returns its URL.
    pub fn new_database(&self) -> String {
        let name = format!("test{}", self.databases.fetch_add(1, Ordering::Relaxed));
        self.query(&self.url("postgres"), &format!("CREATE DATABASE {name}"));
        self.url(&name)
    }

    /// What `psql` prints: a line for each row, with `|` between the columns.
    pub fn query(&self, url: &str, statement: &str) -> String {
        output(self.program("psql").args(["-XAtq", "-c", statement, url])).trim_end().to_owned()
    }

    /// Ends the server as a crash would.
    pub fn crash(&mut self) {
        if let Some(mut server) = self.server.take() {
            let _it_has_ended_already = kill_process(Pid::from_child(&server), Signal::QUIT);
            let _ = server.wait();
        }
    }

    /// Starts it again after [`Self::crash`], on the same port.
    pub fn serve(&mut self) {
        // An outgoing connection may have that port for a moment.
        let deadline = Instant::now() + PATIENCE;
        while !self.try_to_serve() {
            assert!(Instant::now() < deadline, "PostgreSQL did not start again:\n{}", self.log());
            std::thread::sleep(Duration::from_millis(200));
        }
    }

    /// The server's own, where it looks for `data/server.crt` and the like.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.folder().join("log")).unwrap_or_default()
    }

    fn url(&self, database: &str) -> String {
        format!("postgres://pantheon:{PASSWORD}@127.0.0.1:{}/{database}", self.port)
    }

    fn try_to_serve(&mut self) -> bool {
        let earlier = self.log().len();
        let log = File::options().create(true).append(true).open(self.folder().join("log")).expect("a log");
        let mut command = self.program("postgres");
        command.args(["-D", "data", "-h", "127.0.0.1", "-k", "", "-p", &self.port.to_string()]);
        let mut server = command.args(&self.settings).stderr(log).spawn().expect("postgres can be started");
        let deadline = Instant::now() + PATIENCE;
        while Instant::now() < deadline && server.try_wait().is_ok_and(|status| status.is_none()) {
            if self.log()[earlier..].contains("ready to accept connections") {
                self.server = Some(server);
                return true;
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        let _ = server.kill();
        let _ = server.wait();
        false
    }

    fn program(&self, name: impl AsRef<OsStr>) -> Command {
        let programs = programs().expect("PostgreSQL is missing: install it, or set PANTHEON_TEST_POSTGRES");
        let mut command = Command::new(programs.join(name.as_ref()));
        command.env_clear().current_dir(self.folder()).stdin(Stdio::null());
        if geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.crash();
    }
}

fn output(command: &mut Command) -> String {
    let output = command.output().expect("PostgreSQL's programs can be started");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}
