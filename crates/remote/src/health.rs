//! A mirror's folder is a cache: whatever becomes of it, it is made again.

use std::fs;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use git2::Repository;
use pantheon_protocol::Failure;
use walkdir::WalkDir;

use crate::git::{Git, TRANSFER_TIMEOUT};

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
        let _no_repack_meanwhile = git.repacking.read().await;
        let mut fsck = git.command(folder);
        fsck.args(["fsck", "--no-dangling", "--no-progress"]);
        let output = pantheon_process::run(&mut fsck, TRANSFER_TIMEOUT).await;
        if output.is_ok_and(|output| !output.status.success()) {
            let _alone = self.history();
            let _what_is_left_does_not_open = fs::remove_dir_all(folder);
        }
        let _its_next_use_will_say = self.provide(folder);
    }

    pub fn was_emptied_since(&self, moment: Instant) -> bool {
        self.history().emptied_at >= Some(moment)
    }

    fn history(&self) -> MutexGuard<'_, History> {
        self.history.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// What a failed fetch has half written may be just what fills the disk.
pub(crate) fn remove_partial_objects(folder: &Path) {
    let files = WalkDir::new(folder.join("objects")).into_iter().flatten();
    for file in files.filter(|file| file.file_name().as_encoded_bytes().starts_with(b"tmp_")) {
        let _it_only_takes_room = fs::remove_file(file.path());
    }
}
