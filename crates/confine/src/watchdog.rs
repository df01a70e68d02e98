//! Looks at what a working agent uses. An agent that waits for a job has no watchdog, and so costs nothing.
//!
//! The kernel's own limits do not fit: claude reserves far more address space than it uses, the limit on
//! processes counts all of a user's, and an unprivileged container cannot make control groups.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::process::Pid;
use tokio::task::spawn_blocking;
use tokio_util::task::AbortOnDropHandle;
use walkdir::WalkDir;

use crate::{Breach, Limits};

const PAUSE: Duration = Duration::from_millis(200);
/// After a slow look, such as at a large checkout, the pause is this many times as long as the look.
const PAUSE_PER_LOOK: u32 = 20;
/// What an empty file or folder counts as, since it too takes room.
const SMALLEST_FILE: u64 = 4096;

/// It only reports: ending the agent is up to whoever holds the process. The default watches nothing.
#[derive(Default)]
pub struct Watchdog {
    disk: Option<DiskLimit>,
    watch: Option<AbortOnDropHandle<Breach>>,
}

impl Watchdog {
    /// Watches a process group and its folder. What the folder holds by now does not count.
    pub async fn start(group: Pid, folder: &Path, limits: Limits) -> Self {
        let measured = folder.to_owned();
        let at_start = spawn_blocking(move || size_of(&measured)).await.unwrap_or_default();
        Self::start_above(at_start, group, folder, limits)
    }

    /// For a folder that was given no files: all in it counts, so it need not be measured first.
    pub fn start_from_empty(group: Pid, folder: &Path, limits: Limits) -> Self {
        Self::start_above(0, group, folder, limits)
    }

    fn start_above(free_bytes: u64, group: Pid, folder: &Path, limits: Limits) -> Self {
        let disk = DiskLimit { folder: folder.to_owned(), most_bytes: free_bytes + limits.disk_bytes() };
        let watched = disk.clone();
        let watch = tokio::spawn(async move {
            tokio::select! {
                breach = keep_looking(move || look_at_group(group, &limits)) => breach,
                breach = keep_looking(move || watched.look()) => breach,
            }
        });
        Self { disk: Some(disk), watch: Some(AbortOnDropHandle::new(watch)) }
    }

    /// Resolves once, when a limit has been passed. The future can be dropped and asked for again.
    pub async fn breach(&mut self) -> Breach {
        if let Some(watch) = &mut self.watch {
            let breach = watch.await;
            self.watch = None;
            if let Ok(breach) = breach {
                return breach;
            }
        }
        std::future::pending().await
    }

    /// Finds what was written since the last look, so that a quick agent meets the same limit as a slow one.
    pub async fn look_at_folder(&self) -> Option<Breach> {
        let disk = self.disk.clone()?;
        spawn_blocking(move || disk.look()).await.ok()?
    }
}

async fn keep_looking(look: impl Fn() -> Option<Breach> + Clone + Send + 'static) -> Breach {
    let mut pause = PAUSE;
    loop {
        tokio::time::sleep(pause).await;
        let start = Instant::now();
        if let Ok(Some(breach)) = spawn_blocking(look.clone()).await {
            return breach;
        }
        pause = PAUSE.max(start.elapsed() * PAUSE_PER_LOOK);
    }
}

fn look_at_group(group: Pid, limits: &Limits) -> Option<Breach> {
    let entries = std::fs::read_dir("/proc").ok()?.flatten();
    let everyone = entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?));
    let members: Vec<_> = everyone.filter(|pid| is_in(*pid, group)).collect();
    if members.len() as u64 > limits.processes {
        return Some(Breach::Processes);
    }
    (members.into_iter().map(memory_of).sum::<u64>() > limits.memory_bytes()).then_some(Breach::Memory)
}

fn is_in(pid: Pid, group: Pid) -> bool {
    let stat = std::fs::read(format!("/proc/{pid}/stat")).unwrap_or_default();
    // The name, which can hold anything, is followed by the state, the parent and the group.
    let stat = String::from_utf8_lossy(&stat);
    let found = stat.rsplit_once(") ").and_then(|(_, fields)| fields.split(' ').nth(2)?.parse().ok());
    found == Some(group.as_raw_pid())
}

/// Without the pages of its program, which all agents share.
fn memory_of(pid: Pid) -> u64 {
    let status = std::fs::read(format!("/proc/{pid}/status")).unwrap_or_default();
    let kilobytes = |line: &str| {
        let (name, value) = line.split_once(':')?;
        let counts = matches!(name, "RssAnon" | "RssShmem" | "VmSwap");
        value.trim().strip_suffix(" kB").filter(|_| counts)?.parse::<u64>().ok()
    };
    String::from_utf8_lossy(&status).lines().filter_map(kilobytes).sum::<u64>() * 1024
}

#[derive(Clone)]
struct DiskLimit {
    folder: PathBuf,
    most_bytes: u64,
}

impl DiskLimit {
    fn look(&self) -> Option<Breach> {
        (size_of(&self.folder) > self.most_bytes).then_some(Breach::Disk)
    }
}

/// A sparse file counts in full, as the engine would have to read it all.
fn size_of(folder: &Path) -> u64 {
    let files = WalkDir::new(folder).into_iter().filter_map(|entry| entry.ok()?.metadata().ok());
    files.map(|file| file.size().max(SMALLEST_FILE)).fold(0, u64::saturating_add)
}

#[cfg(test)]
mod tests {
    use pantheon_process::Process;
    use tokio::io::AsyncReadExt;

    use super::*;

    const ROOMY: Limits = Limits { memory_mb: 1000, processes: 100, output_mb: 1, disk_mb: 1 };

    /// Returns when the script has printed that many bytes.
    async fn shell(script: &str, bytes: usize) -> (Process, Pid) {
        let mut command = pantheon_process::command("/bin/sh", Path::new("/"));
        let mut process = Process::spawn(command.args(["-c", script]).env("PATH", "/usr/bin:/bin")).unwrap();
        process.stdout().unwrap().read_exact(&mut vec![0; bytes]).await.unwrap();
        let group = process.group().unwrap();
        (process, group)
    }

    #[tokio::test]
    async fn the_processes_of_the_group_are_counted_and_no_others() {
        let (_process, group) = shell("sleep 600 & sleep 600 & echo; wait", 1).await;
        assert_eq!(look_at_group(group, &Limits { processes: 3, ..ROOMY }), None);
        assert_eq!(look_at_group(group, &Limits { processes: 2, ..ROOMY }), Some(Breach::Processes));
    }

    #[tokio::test]
    async fn the_memory_of_children_is_added_up() {
        let hold = "(held=$(head -c 8000000 /dev/zero | tr '\\0' x); echo; sleep 600; :) &";
        let (_process, group) = shell(&format!("{hold} {hold} {hold} {hold} wait"), 4).await;
        assert_eq!(look_at_group(group, &ROOMY), None);
        assert_eq!(look_at_group(group, &Limits { memory_mb: 30, ..ROOMY }), Some(Breach::Memory));
    }

    #[tokio::test]
    async fn only_the_growth_of_the_folder_counts_and_links_are_not_followed() {
        let (folder, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let sized = |path: PathBuf, bytes| std::fs::File::create(path).unwrap().set_len(bytes).unwrap();
        sized(folder.path().join("was-there"), 5_000_000);
        sized(outside.path().join("large"), 5_000_000);
        let (_process, group) = shell("echo; sleep 600", 1).await;
        let mut watchdog = Watchdog::start(group, folder.path(), ROOMY).await;

        std::os::unix::fs::symlink(outside.path(), folder.path().join("link")).unwrap();
        sized(folder.path().join("first"), 600_000);
        assert_eq!(watchdog.look_at_folder().await, None);
        sized(folder.path().join("second"), 600_000);
        assert_eq!(watchdog.breach().await, Breach::Disk);
    }

    #[tokio::test]
    async fn in_a_folder_that_was_given_no_files_all_count() {
        let (folder, (_process, group)) = (tempfile::tempdir().unwrap(), shell("echo; sleep 600", 1).await);
        std::fs::write(folder.path().join("early"), vec![0; 600_000]).unwrap();
        let mut watchdog = Watchdog::start_from_empty(group, folder.path(), ROOMY);

        assert_eq!(watchdog.look_at_folder().await, None);
        std::fs::write(folder.path().join("late"), vec![0; 600_000]).unwrap();
        assert_eq!(watchdog.breach().await, Breach::Disk);
    }
}
