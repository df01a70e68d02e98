//! The launcher by itself, without an engine around it.

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::harness::{command, program};

pub const BOTH_LAYERS: &[&str] = &["--landlock", "--seccomp"];

/// An agent's two folders and its socket, in a folder that it is not given.
pub struct Cell(TempDir);

impl Cell {
    pub fn new() -> Self {
        let cell = Self(tempfile::tempdir().unwrap());
        for folder in ["home", "work"] {
            std::fs::create_dir(cell.path(folder)).unwrap();
        }
        cell
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Runs `inmate` in `work`, under these layers. It is given the socket `gateway`.
    pub fn command(&self, layers: &[&str], inmate: &Path) -> Command {
        let mut launcher = command(program("pantheon-engine"), &self.path("home"));
        launcher.current_dir(self.path("work")).env("TMPDIR", self.path("home")).env("PATH", "/nonexistent");
        launcher.arg("confine").arg(format!("--parent={}", std::process::id())).args(layers);
        launcher.arg("--folder").arg(self.path("home")).arg("--folder").arg(self.path("work"));
        launcher.arg("--socket").arg(self.path("gateway")).arg(inmate).arg("--");
        launcher
    }
}
