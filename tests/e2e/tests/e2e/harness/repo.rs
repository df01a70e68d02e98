//! Repositories made with the real git.

use std::path::{Path, PathBuf};

use super::process::command;
use super::{Output, write};

/// A bare repository or a working tree, inside the test's folder.
pub struct Repo {
    root: PathBuf,
    path: PathBuf,
}

impl Repo {
    pub(super) fn init(root: &Path, path: &str, options: &[&str]) -> Self {
        let repo = Self { root: root.to_owned(), path: root.join(path) };
        std::fs::create_dir_all(&repo.path).unwrap();
        repo.git(&[&["init"], options].concat());
        repo.with_identity()
    }

    pub fn clone_as(&self, name: &str) -> Self {
        let path = self.root.join("clones").join(name);
        self.git(&["clone", &self.url(), path.to_str().unwrap()]);
        Self { root: self.root.clone(), path }.with_identity()
    }

    /// In the repository's own settings, where `gods` finds it too.
    fn with_identity(self) -> Self {
        self.git(&["config", "user.name", "Alice"]);
        self.git(&["config", "user.email", "alice@example.test"]);
        self
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn url(&self) -> String {
        format!("file://{}", self.path.display())
    }

    /// What git prints, without the final newline. Panics if it fails.
    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        self.try_git(args).success().stdout.trim_end_matches('\n').to_owned()
    }

    pub fn try_git(&self, args: &[&str]) -> Output {
        Output::of(command("git", &self.root.join("home")).current_dir(&self.path).args(args))
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        write(&self.path.join(path), content);
    }

    /// Commits everything in the working tree, and returns the commit's id.
    pub fn commit(&self, message: &str) -> String {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--message", message]);
        self.git(&["rev-parse", "HEAD"])
    }

    pub fn commit_file(&self, path: &str, content: impl AsRef<[u8]>) -> String {
        self.write(path, content);
        self.commit(&format!("Write {path}"))
    }
}
