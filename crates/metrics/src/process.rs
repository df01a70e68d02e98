//! The engine's own process, without its agents, under the names that dashboards expect.

use std::fs;

use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::registry::Registry;

/// `USER_HZ`, which Linux keeps at this for programs.
const TICKS_PER_SECOND: f64 = 100.0;

/// What the system does not tell is left out.
pub(crate) fn register(registry: &mut Registry) {
    if let Some(kibibytes) = number_after("VmRSS:", "/proc/self/status") {
        registry.register(
            "process_resident_memory_bytes",
            "Resident memory",
            ConstGauge::new(kibibytes * 1024.0),
        );
    }
    if let Some((cpu, start)) = times() {
        registry.register("process_cpu_seconds", "User and system time", ConstCounter::new(cpu));
        registry.register("process_start_time_seconds", "Since 1970", ConstGauge::new(start));
    }
    if let Ok(files) = fs::read_dir("/proc/self/fd") {
        registry.register("process_open_fds", "Open files and sockets", ConstGauge::new(files.count()));
    }
    if let Some(most) = number_after("Max open files", "/proc/self/limits") {
        registry.register("process_max_fds", "The limit on them", ConstGauge::new(most));
    }
}

/// The CPU's seconds so far, and the time of the start.
fn times() -> Option<(f64, f64)> {
    let stat = fs::read_to_string("/proc/self/stat").ok()?;
    let after_name: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').collect();
    // By the fields' numbers in proc_pid_stat(5).
    let seconds = |field: usize| Some(after_name.get(field - 3)?.parse::<f64>().ok()? / TICKS_PER_SECOND);
    Some((seconds(14)? + seconds(15)?, number_after("btime", "/proc/stat")? + seconds(22)?))
}

fn number_after(name: &str, file: &str) -> Option<f64> {
    let text = fs::read_to_string(file).ok()?;
    text.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.parse().ok()
}
