//! A mirror's folder is a cache: whatever becomes of it, it is made again.

use std::fs;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use git2::Repository;
use pantheon_process::Output;
use pantheon_protocol::Failure;
use walkdir::WalkDir;

use crate::git::{Git, TRANSFER_TIMEOUT};

/// How long a check answers for a failure, which is looked into at each level that it passes.
const VERDICT_LASTS: Duration = Duration::from_secs(60);
/// With more lines than this, git's words may have lost their start.
const SURELY_WHOLE_LINES: usize = 20;

#[derive(Default)]
pub(crate) struct Health {
    history: Mutex<History>,
    /// A user's fetch has met damage, so the next begins with a check.
    pub is_suspect: Arc<AtomicBool>,
}

#[derive(Default)]
struct History {
    was_used: bool,
    emptied_at: Option<Instant>,
    /// When the last check for a failure ended, and that failure's words.
    checked_for: Option<(Instant, String)>,
}

impl Health {
    /// Makes the repository, unless there is one that opens.
    pub fn provide(&self, folder: &Path) -> Result<(), Failure> {
        let mut history = self.history();
        if Repository::open_bare(folder).is_err() {
            history.emptied_at = history.was_used.then(Instant::now);
            let _usually_absent = fs::remove_dir_all(folder);
            Repository::init_bare(folder).map_err(Failure::internal)?;
        }
        history.was_used = true;
        Ok(())
    }

    /// Reads every object, and empties the folder if one is damaged or missing. No fetch may run meanwhile.
    pub async fn check(&self, git: &Git, folder: &Path) {
        let _no_repack_meanwhile = git.pack_lock(folder).lock_owned().await;
        let mut fsck = git.command(folder);
        fsck.args(["fsck", "--no-dangling", "--no-progress"]);
        let output = pantheon_process::run(&mut fsck, TRANSFER_TIMEOUT).await;
        if output.is_ok_and(|output| tells_of_damage(&output)) {
            let _alone = self.history();
            let _what_is_left_does_not_open = fs::remove_dir_all(folder);
        }
        let _its_next_use_will_say = self.provide(folder);
    }

    /// Checks, unless that has just been done for this failure of work that began at that moment.
    pub async fn check_for(&self, failure: &Failure, began: Instant, git: &Git, folder: &Path) {
        let is_answered = self.history().checked_for.as_ref().is_some_and(|(at, detail)| {
            *at >= began && at.elapsed() < VERDICT_LASTS && failure.detail.starts_with(detail.as_str())
        });
        if !is_answered {
            self.check(git, folder).await;
            self.history().checked_for = Some((Instant::now(), failure.detail.clone()));
        }
    }

    pub fn was_emptied_since(&self, moment: Instant) -> bool {
        self.history().emptied_at >= Some(moment)
    }

    fn history(&self) -> MutexGuard<'_, History> {
        self.history.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// `git fsck` also fails for ill-formed history, which a new fetch would only bring again, and when it is killed or starved.
fn tells_of_damage(fsck: &Output) -> bool {
    const SHORTAGES: [&str; 3] = ["Out of memory", "Cannot allocate memory", "Too many open files"];
    if SHORTAGES.iter().any(|sign| fsck.stderr.contains(sign)) {
        return false;
    }
    let cut_lines = usize::from(fsck.stderr.lines().count() > SURELY_WHOLE_LINES);
    let mut remarks = fsck.stderr.lines().skip(cut_lines);
    // Standard output lists what is missing.
    fsck.status.code().is_some_and(|code| code != 0) && (!fsck.stdout.is_empty() || !remarks.all(is_harmless))
}

/// A warning, a notice, or `error in TYPE ID: messageId: …`, which is about an object that was read whole.
fn is_harmless(line: &str) -> bool {
    let message_id = line.strip_prefix("error in ").and_then(|rest| rest.split(": ").nth(1));
    // A broken link is worded alike, but has no id.
    message_id.is_some_and(|id| id.chars().all(|character| character.is_ascii_alphanumeric()))
        || ["warning", "notice:"].iter().any(|start| line.starts_with(start))
}

/// What a failed fetch has half written may be just what fills the disk.
pub(crate) fn remove_partial_objects(folder: &Path) {
    let files = WalkDir::new(folder.join("objects")).into_iter().flatten();
    for file in files.filter(|file| file.file_name().as_encoded_bytes().starts_with(b"tmp_")) {
        let _it_only_takes_room = fs::remove_file(file.path());
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;
    use std::process::ExitStatus;

    use super::*;

    #[test]
    fn only_a_check_that_ends_by_itself_and_names_damage_counts() {
        let (failed, killed) = (ExitStatus::from_raw(1 << 8), ExitStatus::from_raw(9));
        let old = "error in commit f79e: badTimezone: invalid author/committer line - bad time zone\n";
        for (status, stdout, stderr, is_damage) in [
            (failed, "", old, false),
            (failed, "missing blob 45b9\n", old, true),
            (failed, "", "error in tree 59a2: broken links\n", true),
            (failed, "", "error: 45b9: object corrupt or missing\n", true),
            (killed, "", "error: 45b9: obj", false),
            (failed, "", "fatal: Out of memory, malloc failed (tried to allocate 9 bytes)\n", false),
            (failed, "missing blob 45b9\n", "error: unable to open 45b9: Too many open files\n", false),
        ] {
            let output = Output { status, stdout: stdout.into(), stderr: stderr.into() };
            assert_eq!(tells_of_damage(&output), is_damage, "{stdout}{stderr}");
        }
    }
}
