//! Notices a git that only waits. A transfer may rightly take an hour, and only over HTTP does git watch its speed.

use std::fs;
use std::time::Duration;

use tokio::time::Instant;

const LOOKS_PER_LIMIT: u32 = 8;
/// More than the keep-alives of git and ssh, which a server goes on sending while its hook hangs.
const IDLE_BYTES_PER_SECOND: u64 = 100;
/// Hundredths of a second. More than polling a silent socket takes.
const IDLE_TICKS_PER_SECOND: u64 = 5;

#[derive(Clone, Copy, Default)]
struct Effort {
    bytes: u64,
    ticks: u64,
}

/// Returns once the processes of that group have moved no data, and done no work, for this long.
pub(crate) async fn stalled(group: i32, limit: Duration) {
    let (mut since, mut before) = (Instant::now(), Effort::default());
    let is_idle = |now: Effort, before: Effort| {
        now.bytes.abs_diff(before.bytes) < IDLE_BYTES_PER_SECOND * limit.as_secs()
            && now.ticks.abs_diff(before.ticks) < IDLE_TICKS_PER_SECOND * limit.as_secs()
    };
    while since.elapsed() < limit {
        tokio::time::sleep(limit / LOOKS_PER_LIMIT).await;
        match tokio::task::spawn_blocking(move || effort_of(group)).await.ok().flatten() {
            Some(now) if is_idle(now, before) => {}
            now => (since, before) = (Instant::now(), now.unwrap_or_default()),
        }
    }
}

/// Nothing on a kernel that keeps no such counts.
fn effort_of(group: i32) -> Option<Effort> {
    let members = fs::read_dir("/proc").ok()?.flatten().filter_map(|process| {
        let stat = fs::read_to_string(process.path().join("stat")).ok()?;
        // The fields after the program's name, where proc(5) counts from 3.
        let fields: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').collect();
        fields.get(2).filter(|field| field.parse() == Ok(group))?;
        let io = fs::read_to_string(process.path().join("io")).ok()?;
        let moved =
            io.lines().filter_map(|line| line.strip_prefix("rchar: ").or(line.strip_prefix("wchar: ")));
        Some(Effort { bytes: sum(moved), ticks: sum(fields.get(11..13)?.iter().copied()) })
    });
    members.reduce(|one, other| Effort { bytes: one.bytes + other.bytes, ticks: one.ticks + other.ticks })
}

fn sum<'a>(numbers: impl Iterator<Item = &'a str>) -> u64 {
    numbers.filter_map(|number| number.parse::<u64>().ok()).sum()
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use pantheon_process::Process;

    use super::*;

    #[tokio::test]
    async fn a_slow_transfer_is_left_alone_and_keep_alives_are_no_progress() {
        let start = |script| {
            let mut command = pantheon_process::command("/bin/bash", Path::new("/"));
            let mut process =
                Process::spawn(command.args(["-c", script]).stdin(std::process::Stdio::piped())).unwrap();
            let stall = stalled(process.group().unwrap().as_raw_pid(), Duration::from_secs(1));
            (process.stdin().unwrap(), process, stall)
        };
        let (_input, _busy, busy) = start("while :; do printf '%2000s' >/dev/null; read -t 0.05; done");
        let (_input, _idle, idle) = start("while :; do printf 0005 >/dev/null; read -t 0.2; done");
        let long_enough = async { tokio::join!(idle, tokio::time::sleep(Duration::from_secs(2))) };
        tokio::select! {
            () = busy => panic!("a transfer was taken for a stall"),
            ended = tokio::time::timeout(Duration::from_secs(60), long_enough) => assert!(ended.is_ok()),
        }
    }
}
