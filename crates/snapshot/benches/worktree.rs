//! Times a snapshot of a 20,000-file working tree against `git status`: `cargo bench -p pantheon-snapshot`.

use std::error::Error;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use pantheon_snapshot::worktree::Worktree;

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const FILES: usize = 20_000;
const ROUNDS: usize = 31;

fn main() -> Result {
    let folder = tempfile::tempdir()?;
    let root = folder.path();
    let write = |number: usize, text: &str| {
        let folder = root.join(format!("package{}/module{}", number / 400, number / 20));
        fs::create_dir_all(&folder)?;
        fs::write(folder.join(format!("file{number}.py")), format!("# {number} {text}\n").repeat(40))
    };
    (0..FILES).try_for_each(|number| write(number, "committed"))?;
    fs::write(root.join(".gitignore"), "*.log\ntarget/\n")?;
    git(root, "init")?;
    git(root, "add --all")?;
    git(root, "-c gc.auto=0 -c user.name=Bench -c user.email=bench@example.com commit --message=Start")?;
    let worktree = Worktree::new(root, &root.join(".git"), &root.join(".git"));

    let clean = compare("unchanged, all committed", root, &worktree, |_| Ok(()))?;
    (0..FILES + 2000).step_by(200).try_for_each(|number| write(number, "uncommitted"))?;
    let dirty = compare("unchanged, 100 modified and 10 new files", root, &worktree, |_| Ok(()))?;
    compare("one file saved before each", root, &worktree, |round| Ok(write(1, &round.to_string())?))?;
    if clean.max(dirty) > 2.0 {
        return Err("a snapshot of an unchanged tree took over twice as long as `git status`".into());
    }
    Ok(())
}

/// Prints the medians of alternating rounds, and returns their ratio.
fn compare(case: &str, root: &Path, worktree: &Worktree, before: impl Fn(usize) -> Result) -> Result<f64> {
    // git reads again any file that was written in the same second as its index.
    std::thread::sleep(Duration::from_millis(1100));
    let (mut statuses, mut snapshots) = (Vec::new(), Vec::new());
    for round in 0..ROUNDS {
        before(round)?;
        let start = Instant::now();
        git(root, "status")?;
        statuses.push(start.elapsed());
        let start = Instant::now();
        worktree.capture()?;
        snapshots.push(start.elapsed());
    }
    let [status, snapshot] = [statuses, snapshots].map(|mut times| {
        times.sort();
        times[ROUNDS / 2]
    });
    let ratio = snapshot.div_duration_f64(status);
    println!("{case}: git status {status:.0?}, snapshot {snapshot:.0?}, ratio {ratio:.2}");
    Ok(ratio)
}

fn git(root: &Path, line: &str) -> Result {
    let mut git = Command::new("git");
    let output = git.args(line.split(' ')).current_dir(root).stdout(Stdio::null()).output()?;
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into()) }
}
