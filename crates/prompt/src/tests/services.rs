//! Runs what the service templates produce, with the real python3, cargo, go and npm.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::{self, Child, Stdio};

use pantheon_protocol::RuleFile;
use rustix::process::{Pid, Signal, kill_process};
use walkdir::WalkDir;

use super::*;

/// Scaffolds into a repository as the engine does, and returns the service's folder.
fn scaffold_in(root: &Path, path: Option<&str>, name: &str, lang: &str) -> PathBuf {
    let files =
        WalkDir::new(root).into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file());
    let paths: Vec<_> =
        files.map(|entry| entry.path().strip_prefix(root).unwrap().to_str().unwrap().to_owned()).collect();
    let catalog = Catalog::load(None);
    let command = flow(&catalog, "scaffold:service");
    let input =
        FlowInput { args: &strings(&[name]), lang: Some(lang), path, paths: &paths, ..FlowInput::default() };
    let read = |path: String| RuleFile { text: fs::read_to_string(root.join(&path)).unwrap(), path };
    let manifests: Vec<_> = catalog.manifest_paths(command, &input).unwrap().into_iter().map(read).collect();
    for file in catalog.scaffold(command, &FlowInput { manifests: &manifests, ..input }).unwrap() {
        write(root, &file.path, file.contents);
    }
    root.join(path.unwrap_or("services")).join(name)
}

fn scaffold(root: &Path, name: &str, lang: &str) -> PathBuf {
    scaffold_in(root, None, name, lang)
}

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

fn target_folder() -> PathBuf {
    std::env::current_exe().unwrap().ancestors().nth(3).unwrap().to_owned()
}

/// Cannot reach the network, and keeps the compiled standard library between runs.
fn go_tool(folder: &Path, line: &str) -> process::Command {
    let prefix = repository().join(std::env::var_os("PANTHEON_TEST_GO").unwrap_or(".tools/go".into()));
    let mut words = line.split(' ');
    let program = prefix.join("bin").join(words.next().unwrap());
    assert!(program.exists(), "{program:?} is missing. Set PANTHEON_TEST_GO, or pass `--skip with_go`.");
    let mut go = process::Command::new(program);
    go.args(words).current_dir(folder).env_clear();
    go.envs([("GOPROXY", "off"), ("GOTOOLCHAIN", "local"), ("GOENV", "off"), ("CGO_ENABLED", "0")]);
    go.env("GOCACHE", target_folder().join("go/cache")).env("GOPATH", target_folder().join("go/path"));
    go
}

fn node_tool(folder: &Path, line: &str) -> process::Command {
    let mut words = line.split(' ');
    let mut node = process::Command::new(words.next().unwrap());
    node.args(words).current_dir(folder).env("npm_config_update_notifier", "false");
    node
}

/// Without site packages, so that only the standard library is there.
fn python(folder: &Path, module: &str) -> process::Command {
    let mut python = process::Command::new("python3");
    python.args(["-S", "-W", "error", "-m", module]).current_dir(folder);
    python
}

/// Shares the workspace's target folder, so that dependencies are built once.
fn cargo(folder: &Path, args: &str) -> process::Command {
    let mut cargo = process::Command::new(env!("CARGO"));
    cargo.args(args.split(' ')).current_dir(folder);
    cargo.env("CARGO_TARGET_DIR", target_folder()).env("CARGO_PROFILE_DEV_DEBUG", "false");
    cargo
}

#[track_caller]
fn succeed(mut command: process::Command) -> String {
    let output = command.output().unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{:?} {:?}\n{printed}", command.get_current_dir(), command.get_args());
    printed
}

/// Stops the service if its test fails.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Starts a service, calls its health route and stops it as Docker would.
fn assert_serves(mut command: process::Command, name: &str) {
    let refused = command.env("HOST", "127.0.0.1").env("PORT", "http").output().unwrap();
    assert!(!refused.status.success() && String::from_utf8_lossy(&refused.stderr).contains("PORT must be"));

    let mut service = Running(command.env("PORT", "0").stderr(Stdio::piped()).spawn().unwrap());
    let mut log = BufReader::new(service.0.stderr.take().unwrap()).lines().map(Result::unwrap);
    let address =
        log.find_map(|line| Some(line.split_once(" is listening on http://")?.1.to_owned())).unwrap();
    let mut connection = TcpStream::connect(address).unwrap();
    connection.write_all(b"GET /health HTTP/1.0\r\n\r\n").unwrap();
    let mut reply = String::new();
    connection.read_to_string(&mut reply).unwrap();
    let reply = reply.replace(' ', "");
    for part in ["200OK\r\n", "application/json", r#""status":"ok""#, &format!(r#""service":"{name}""#)] {
        assert!(reply.contains(part), "{reply}");
    }

    kill_process(Pid::from_child(&service.0), Signal::TERM).unwrap();
    assert!(service.0.wait().unwrap().success());
}

#[test]
fn the_python_service_passes_its_tests_and_serves() {
    let root = tempfile::tempdir().unwrap();
    for name in ["User_Auth-", "class"] {
        let folder = scaffold(root.path(), name, "python");
        assert!(succeed(python(&folder, "unittest")).contains("Ran 3 tests"));
        assert_serves(python(&folder, "app"), name);
    }
}

/// The compiler and Node's types are this repository's, so nothing is downloaded.
#[test]
fn the_typescript_service_passes_its_tests_and_serves() {
    let (root, packages) = (tempfile::tempdir().unwrap(), repository().join("node_modules"));
    assert!(packages.join("typescript").exists(), "Run `npm ci` in the repository's root.");
    symlink(packages, root.path().join("node_modules")).unwrap();
    let folder = scaffold(root.path(), "User_Auth-", "typescript");
    let printed = succeed(node_tool(&folder, "npm test"));
    assert!(printed.contains("pass 3") && printed.contains("fail 0"), "{printed}");
    assert_serves(node_tool(&folder, "node dist/src/main.js"), "User_Auth-");

    write(&folder, "src/loose.ts", "export const same = (value) => value;\n");
    let loose = node_tool(&folder, "npm test").output().unwrap();
    assert!(!loose.status.success() && String::from_utf8_lossy(&loose.stdout).contains("error TS7006"));
}

#[test]
fn the_service_passes_its_tests_and_serves_with_go() {
    let root = tempfile::tempdir().unwrap();
    let folder = scaffold(root.path(), "User_Auth-", "go");
    assert_eq!(succeed(go_tool(&folder, "go test -v ./...")).matches("--- PASS").count(), 3);
    assert_eq!(succeed(go_tool(&folder, "gofmt -l .")), "");
    succeed(go_tool(&folder, "go vet ./..."));
    succeed(go_tool(&folder, "go build"));
    assert_serves(process::Command::new(folder.join("user-auth")), "User_Auth-");
}

#[test]
fn any_name_builds_and_joins_a_workspace_with_go() {
    let root = tempfile::tempdir().unwrap();
    write(root.path(), "apps/go.work", "go 1.22\n");
    for name in
        ["a", "go", "all", "fmt", "main", "vendor", "testdata", "HTTPServer2", "a__b-", &"x".repeat(64)]
    {
        let folder = scaffold_in(root.path(), Some("apps/shop"), name, "go");
        assert!(fs::read_to_string(folder.join("README.md")).unwrap().contains("\ngo work use . "));
        succeed(go_tool(&folder, "go work use ."));
        assert_eq!(succeed(go_tool(&folder, "go vet ./...")), "", "{name}");
    }
}

#[test]
#[ignore = "slow: run with --full"]
fn the_rust_service_passes_its_tests_and_serves() {
    let root = tempfile::tempdir().unwrap();
    write(root.path(), "Cargo.toml", "[workspace]\n");
    for name in ["User_Auth-", "test", "fn", "serde_json", "proc-macro"] {
        let folder = scaffold(root.path(), name, "rust");
        assert!(succeed(cargo(&folder, "test")).contains("2 passed"));
        assert!(!succeed(cargo(&folder, "build")).contains("warning"));
        succeed(cargo(&folder, "fmt --check"));
        assert_serves(cargo(&folder, "run --quiet"), name);
    }
}

/// Cargo reads the manifests, and says what it would build.
fn manifests(folder: &Path) -> String {
    succeed(cargo(folder, "metadata --no-deps --offline --format-version 1"))
}

#[test]
fn cargo_takes_any_name_and_builds_what_the_dockerfile_copies() {
    let root = tempfile::tempdir().unwrap();
    for name in ["a", "fn", "test", "build", "deps", "Self", "HTTPServer2", "a__b-", &"x".repeat(64)] {
        let folder = scaffold(root.path(), name, "rust");
        let dockerfile = fs::read_to_string(folder.join("Dockerfile")).unwrap();
        let program = dockerfile.split_once("target/release/").unwrap().1.split(' ').next().unwrap();
        assert!(manifests(&folder).contains(&format!(r#"["bin"],"name":"{program}""#)), "{name}");
    }
}

#[test]
fn a_rust_service_suits_the_workspace_around_it() {
    let cases = [
        ("", "members = ['crates/*']", None, false),
        ("", "members = ['services/*']", None, true),
        ("", "members = [\r\n  './services/*-api/', # All of them.\r\n]", None, true),
        ("", "members = ['services/old']", None, false),
        ("", "members = ['services/*']\nexclude = ['services']", None, false),
        ("", "members = ['services/*']", Some("apps/shop"), false),
        ("", "members = ['crates/*']", Some("crates"), true),
        ("", "members = ['apps/*/[fs]*']", Some("apps/my shop"), true),
        ("backend", "members = ['services/*']", Some("backend/services"), true),
        ("backend", "members = ['services/*']", Some("backend"), false),
    ];
    for (home, keys, path, joins) in cases {
        let root = tempfile::tempdir().unwrap();
        let (root, workspace) = (root.path(), root.path().join(home));
        write(&workspace, "Cargo.toml", format!("\u{feff}[workspace]\nresolver = '3'\n{keys}\n"));
        for old in ["crates/older", "services/old"] {
            let package = format!("[package]\nname = '{}'\nedition = '2024'\n", old.replace('/', "-"));
            write(&workspace, &format!("{old}/Cargo.toml"), package);
            write(&workspace, &format!("{old}/src/lib.rs"), "");
        }
        for name in ["first-api", "second-api"] {
            assert!(manifests(&scaffold_in(root, path, name, "rust")).contains(name));
            assert_eq!(manifests(&workspace).contains(name), joins, "{keys} {path:?}");
        }
    }
}
