//! A lost database and a full disk: faults that pass without a restart.

use std::path::Path;

use pantheon_protocol::{ErrorCode, Failure};

/// With less than this free, a disk counts as full.
const LEAST_ROOM_BYTES: u64 = 1 << 20;

/// Whether the database did not answer. Unlike a full disk, that mends itself.
pub(crate) fn is_outage(failure: &Failure) -> bool {
    failure.code == ErrorCode::StorageUnavailable && failure.retry_after_secs.is_some()
}

/// Fails unless the folder's disk can take this much more. Agents and libgit2 do not say why a write has failed.
pub(crate) fn check_room(folder: &Path, bytes: usize) -> Result<(), Failure> {
    let needed = LEAST_ROOM_BYTES + bytes as u64;
    // Some file systems count neither blocks nor files.
    let is_full = rustix::fs::statvfs(folder).is_ok_and(|disk| {
        (disk.f_blocks > 0 && disk.f_bavail.saturating_mul(disk.f_frsize) < needed)
            || (disk.f_files > 0 && disk.f_favail == 0)
    });
    if is_full { Err(disk_full()) } else { Ok(()) }
}

/// Gives a failure that comes from a full disk its own code, whichever library or program has reported it.
pub fn name_full_disk(failure: Failure) -> Failure {
    if failure.code == ErrorCode::Internal && pantheon_remote::tells_of_full_disk(&failure.detail) {
        in_place_of(&failure)
    } else {
        failure
    }
}

/// The same for a job, whose agent may die of a full disk without a word.
pub(crate) fn name_full_disk_of_job(failure: Failure, scratch: &Path) -> Failure {
    if matches!(failure.code, ErrorCode::Internal | ErrorCode::AgentFailed) && check_room(scratch, 0).is_err()
    {
        in_place_of(&failure)
    } else {
        name_full_disk(failure)
    }
}

fn in_place_of(cause: &Failure) -> Failure {
    tracing::error!("The disk is full. {}", cause.detail);
    disk_full()
}

fn disk_full() -> Failure {
    Failure::new(ErrorCode::StorageUnavailable, "The disk that holds the engine's data folder is full.")
        .hint("An admin must free some space. The engine then needs no restart.")
}
