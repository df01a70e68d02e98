//! Runs what the service templates produce, with the real python3 and cargo.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{self, Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use walkdir::WalkDir;

use super::*;

/// Scaffolds into a repository, and returns the service's folder.
fn scaffold(root: &Path, name: &str, lang: &str) -> PathBuf {
    let files =
        WalkDir::new(root).into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file());
    let paths: Vec<_> = files.map(|entry| entry.path().strip_prefix(root).unwrap().to_owned()).collect();
    let paths: Vec<_> = paths.iter().map(|path| path.to_str().unwrap()).collect();
    for file in service(&Catalog::load(None), name, Some(lang), &paths).unwrap() {
        write(root, &file.path, file.contents);
    }
    root.join("services").join(name)
}

/// Without site packages, so that only the standard library is there.
fn python(folder: &Path, module: &str) -> process::Command {
    let mut python = process::Command::new("python3");
    python.args(["-S", "-W", "error", "-m", module]).current_dir(folder);
    python
}

/// Shares the workspace's target folder, so that dependencies are built once.
fn cargo(folder: &Path, args: &str) -> process::Command {
    let this_test = std::env::current_exe().unwrap();
    let target = this_test.ancestors().nth(3).unwrap();
    let mut cargo = process::Command::new(env!("CARGO"));
    cargo.args(args.split(' ')).current_dir(folder);
    cargo.env("CARGO_TARGET_DIR", target).env("CARGO_PROFILE_DEV_DEBUG", "false");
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
    for part in ["HTTP/1.0200OK", "application/json", r#""status":"ok""#, &format!(r#""service":"{name}""#)] {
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
    for (sibling, members, joins) in [("crates/old", "crates/*", false), ("services/old", "services/*", true)]
    {
        let root = tempfile::tempdir().unwrap();
        let root = root.path();
        write(root, "Cargo.toml", format!("[workspace]\nresolver = \"3\"\nmembers = [\"{members}\"]\n"));
        write(root, &format!("{sibling}/Cargo.toml"), "[package]\nname = \"old\"\nedition = \"2024\"\n");
        write(root, &format!("{sibling}/src/lib.rs"), "");
        for name in ["first-api", "second-api"] {
            assert!(manifests(&scaffold(root, name, "rust")).contains(name));
            assert_eq!(manifests(root).contains(name), joins, "{members}");
        }
    }
}
