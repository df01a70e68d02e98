//! What a run may use, and how it is told that it used more.

use std::io;
use std::time::Duration;

use pantheon_protocol::Failure;

pub const MB: u64 = 1024 * 1024;

#[derive(Clone, Copy)]
pub struct Limits {
    pub cpus: f64,
    pub memory_mb: u64,
    pub disk_mb: u64,
    pub processes: u64,
    pub output_kb: u64,
    pub time: Duration,
    pub time_to_ready: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Limit {
    Memory,
    Disk,
    Processes,
    Output,
    Time,
    TimeToReady,
}

/// Why a run ends early.
pub enum Halt {
    /// The clause for `StepResult::limit`.
    Limit(String),
    Failure(Failure),
}

impl From<Failure> for Halt {
    fn from(failure: Failure) -> Self {
        Self::Failure(failure)
    }
}

impl From<io::Error> for Halt {
    fn from(error: io::Error) -> Self {
        let failure = Failure::internal(format!("The sandbox's cache cannot be used: {error}."));
        Self::Failure(failure.hint("Check the free space and the owner of its folder."))
    }
}

impl Limits {
    pub fn hit(&self, limit: Limit) -> Halt {
        Halt::Limit(self.clause("it", limit))
    }

    pub fn clause(&self, subject: &str, limit: Limit) -> String {
        let (deed, setting) = match limit {
            Limit::Memory => (format!("used over {} MB of memory", self.memory_mb), "MEMORY_MB"),
            Limit::Disk => (format!("filled its {} MB of disk", self.disk_mb), "DISK_MB"),
            Limit::Processes => {
                (format!("started over {} processes and threads", self.processes), "PROCESSES")
            }
            Limit::Output => (format!("wrote over {} KB of output", self.output_kb), "OUTPUT_KB"),
            Limit::Time => (format!("ran past the time limit of {} s", self.time.as_secs()), "TIMEOUT_SECS"),
            Limit::TimeToReady => {
                (format!("was not ready within {} s", self.time_to_ready.as_secs()), "READY_SECS")
            }
        };
        format!("{subject} {deed} (PANTHEON_SANDBOX_{setting})")
    }
}

/// Reads a line of the keeper's answer. The counters have the same names in cgroup v1 and v2.
pub fn limit_in(line: &str) -> Option<Limit> {
    match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, _, "0"] => None,
        ["memory", "oom_kill", _] => Some(Limit::Memory),
        ["pids", "max", _] => Some(Limit::Processes),
        ["disk", "full"] => Some(Limit::Disk),
        _ => None,
    }
}

/// A program that cleans up after a failed write leaves no other sign of it.
pub fn tells_of_full_disk(output: &str) -> bool {
    output.contains("No space left on device") || output.contains("no space left on device")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_kill_or_a_refused_fork_counts() {
        // In cgroup v2, `max` in memory.events counts reclaims, which are harmless.
        for calm in ["memory max 31", "memory oom_kill 0", "memory oom_kill_disable 1", "pids max 0"] {
            assert_eq!(limit_in(calm), None, "{calm}");
        }
        assert_eq!(limit_in("memory oom_kill 2"), Some(Limit::Memory));
        assert_eq!(limit_in("pids max 10"), Some(Limit::Processes));
    }
}
