//! Running programs, and looking at the ones that the engine runs.

use std::ffi::OsStr;
use std::fs;
use std::io::{Seek, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

/// A command that inherits nothing from the machine: no variable, no git setting, no input.
pub fn command(program: impl AsRef<OsStr>, home: &Path) -> Command {
    let mut command = Command::new(program);
    command.env_clear().current_dir(home).stdin(Stdio::null());
    command.env("PATH", "/usr/local/bin:/usr/bin:/bin").env("HOME", home).env("GIT_CONFIG_NOSYSTEM", "1");
    command
}

/// How a program ended.
#[derive(Debug)]
pub struct Output {
    /// Absent after a signal.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// Runs the command to its end.
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    pub fn with_input(command: &mut Command, input: &str) -> Self {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(input.as_bytes()).unwrap();
        file.rewind().unwrap();
        Self::of(command.stdin(file))
    }

    #[track_caller]
    pub fn success(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }
}

/// A process as it was when it was listed.
#[derive(Debug)]
pub struct Process {
    pub pid: u32,
    /// Separated by spaces.
    pub arguments: String,
    /// A `NAME=value` per line.
    pub environment: String,
    started: String,
}

impl Process {
    /// The living children of `ancestor`, their children, and so on.
    pub(super) fn descendants(ancestor: u32) -> Vec<Self> {
        let pids =
            fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
        let living: Vec<(u32, Stat)> = pids.filter_map(|pid| Some((pid, Stat::of(pid)?))).collect();
        let (mut found, mut parents) = (Vec::new(), vec![ancestor]);
        while let Some(parent) = parents.pop() {
            for (pid, stat) in living.iter().filter(|(_, stat)| stat.parent == parent) {
                let read = |file: &str, separator: &str| {
                    let bytes = fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
                    String::from_utf8_lossy(&bytes).replace('\0', separator)
                };
                let (arguments, environment) = (read("cmdline", " "), read("environ", "\n"));
                found.push(Self { pid: *pid, arguments, environment, started: stat.started.clone() });
                parents.push(*pid);
            }
        }
        found
    }

    /// Unlike a new listing, this also finds a process that has lost its parent.
    pub fn is_running(&self) -> bool {
        Stat::of(self.pid).is_some_and(|stat| stat.started == self.started)
    }

    pub(super) fn kill(&self) {
        if self.is_running() {
            signal(self.pid, Signal::KILL);
        }
    }
}

pub(super) fn signal(pid: u32, signal: Signal) {
    // It may have ended by itself just now.
    let _ = kill_process(Pid::from_raw(pid.cast_signed()).unwrap(), signal);
}

struct Stat {
    parent: u32,
    /// Tells a process from a later one with the same id.
    started: String,
}

impl Stat {
    /// Nothing for a process that has ended, reaped or not.
    fn of(pid: u32) -> Option<Self> {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
        let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
        (fields[0] != "Z")
            .then(|| Self { parent: fields[1].parse().unwrap(), started: fields[19].to_owned() })
    }
}
