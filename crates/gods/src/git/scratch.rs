//! A throwaway repository for tests.

use std::path::Path;
use std::process::Command;

use git2::Oid;
use tempfile::TempDir;

use super::Repository;

pub struct Scratch(TempDir);

impl Scratch {
    /// On the unborn branch `main`.
    pub fn new() -> Self {
        let scratch = Self(tempfile::tempdir().unwrap());
        scratch.git(&["init", "--quiet", "--initial-branch=main"]);
        // The code under test also reads the settings of whoever runs the tests.
        for (key, value) in [
            ("user.name", "Test"),
            ("user.email", "test@example.com"),
            ("core.autocrlf", "false"),
            ("merge.verifySignatures", "false"),
        ] {
            scratch.git(&["config", key, value]);
        }
        scratch
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn open(&self) -> Repository {
        Repository::discover_from(self.path()).unwrap()
    }

    pub fn git(&self, args: &[&str]) -> String {
        let output = Command::new("git")
            .args(args)
            .current_dir(self.path())
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .output()
            .unwrap();
        assert!(output.status.success(), "git {args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.path().join(path)).unwrap()
    }

    pub fn commit(&self, files: &[(&str, &str)]) -> Oid {
        for (path, text) in files {
            self.write(path, text);
            self.git(&["add", "--force", path]);
        }
        self.git(&["commit", "--quiet", "--message=Work"]);
        self.git(&["rev-parse", "HEAD"]).parse().unwrap()
    }
}
