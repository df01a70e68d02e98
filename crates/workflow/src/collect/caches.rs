//! The mirrors, unpacked uploads and indexes on this engine's disk. Each is a folder, dated by its last use.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use pantheon_protocol::Failure;
use pantheon_store::Retention;
use walkdir::WalkDir;

use crate::{Engine, blocking};

/// What was used more lately stays, however large: its next use is near, and a request may be reading it.
const LEAST_IDLE: Duration = Duration::from_hours(1);
/// A folder is renamed to this ending first, so that nobody finds half of one.
const REMOVED: &str = "removed";

#[derive(Clone, Copy)]
enum Kind {
    Mirror,
    Unpacked,
    Index,
}

struct Cached {
    kind: Kind,
    folder: PathBuf,
    used: SystemTime,
    bytes: u64,
}

impl Engine {
    pub(super) async fn remove_old_caches(&self) -> Result<u64, Failure> {
        let (engine, pinned) = (self.clone(), self.parts.store.remotes_in_use().await?);
        blocking(move || {
            let remove = |cached: &Cached| !engine.draining.is_cancelled() && engine.remove(cached, &pinned);
            let removed = trim(engine.list_caches(), engine.parts.settings.keep.caches, remove);
            engine.parts.remotes.forget_idle();
            engine.forget_idle_projects();
            Ok(removed)
        })
        .await
    }

    pub(super) async fn compact_mirrors(&self) {
        for mirror in folders_in(self.parts.remotes.folder()) {
            if let Err(failure) = self.parts.remotes.compact(&mirror).await {
                tracing::warn!("Cannot compact {}: {failure}", mirror.display());
            }
        }
    }

    fn list_caches(&self) -> Vec<Cached> {
        let (parts, open) = (&self.parts, self.parts.indexes.uses());
        let homes = [
            (Kind::Mirror, parts.remotes.folder()),
            (Kind::Unpacked, &*parts.settings.projects),
            (Kind::Index, parts.indexes.folder()),
        ];
        let mut all = Vec::new();
        for (kind, home) in homes {
            for folder in folders_in(home) {
                if folder.extension().is_some_and(|end| end == REMOVED) {
                    delete(&folder);
                } else if let Some(changed) = changed(&folder) {
                    // An open index answers from both folders, and dates neither.
                    let uses = open.iter().filter(|it| it.folder == folder || it.project_id == name(&folder));
                    let used = uses.map(|it| it.at).fold(changed, SystemTime::max);
                    all.push(Cached { kind, used, bytes: size(&folder), folder });
                }
            }
        }
        all
    }

    /// It stays if it is in use, or has been since it was listed.
    fn remove(&self, Cached { kind, folder, used, .. }: &Cached, pinned: &[String]) -> bool {
        let (indexes, aside) = (&self.parts.indexes, folder.with_extension(REMOVED));
        let set_aside = || changed(folder) <= Some(*used) && fs::rename(folder, &aside).is_ok();
        let is_removed = match kind {
            Kind::Mirror => self.parts.remotes.unless_in_use(folder, pinned, set_aside),
            Kind::Index => indexes.unless_used_after(*used, folder, set_aside),
            Kind::Unpacked => self.unless_project_in_use(name(folder), || {
                indexes.outdate(name(folder), |_| true);
                indexes.uses().iter().all(|it| it.project_id != name(folder) || it.at <= *used) && set_aside()
            }),
        };
        if is_removed {
            delete(&aside);
        }
        is_removed
    }
}

/// Offers `remove` those that were used longest ago, and returns how many it took.
fn trim(mut all: Vec<Cached>, keep: Retention, mut remove: impl FnMut(&Cached) -> bool) -> u64 {
    all.sort_by_key(|cached| cached.used);
    let (mut total, mut removed) = (all.iter().map(|cached| cached.bytes).sum::<u64>(), 0);
    for cached in all {
        let idle = cached.used.elapsed().unwrap_or_default();
        let is_due = keep.age.is_some_and(|age| idle > age) || keep.size.is_some_and(|size| total > size);
        if is_due && idle > LEAST_IDLE && remove(&cached) {
            (total, removed) = (total - cached.bytes, removed + 1);
        }
    }
    removed
}

fn folders_in(home: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(home).into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|it| it.path()).collect()
}

fn name(folder: &Path) -> &str {
    folder.file_stem().and_then(|name| name.to_str()).unwrap_or_default()
}

fn changed(folder: &Path) -> Option<SystemTime> {
    folder.metadata().and_then(|facts| facts.modified()).ok()
}

fn size(folder: &Path) -> u64 {
    let entries = WalkDir::new(folder).into_iter().flatten();
    entries.filter_map(|entry| Some(entry.metadata().ok()?.len().next_multiple_of(4096))).sum()
}

fn delete(folder: &Path) {
    if let Err(error) = fs::remove_dir_all(folder) {
        tracing::warn!(%error, "cannot remove {}", folder.display());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each cache has 10 bytes, and is named by the hours since its use. The one of 50 is in use.
    fn removed(hours: Option<u64>, size: Option<u64>) -> Vec<String> {
        let cached = |hours: u64| Cached {
            kind: Kind::Mirror,
            folder: hours.to_string().into(),
            used: SystemTime::now() - Duration::from_hours(hours),
            bytes: 10,
        };
        let mut taken = Vec::new();
        let keep = Retention { age: hours.map(Duration::from_hours), size };
        trim([5, 0, 50, 30, 9].map(cached).into(), keep, |cached| {
            let is_free = name(&cached.folder) != "50";
            taken.extend(is_free.then(|| name(&cached.folder).to_owned()));
            is_free
        });
        taken
    }

    #[test]
    fn the_oldest_go_until_the_rest_fit_and_what_was_just_used_stays() {
        assert!(removed(None, None).is_empty() && removed(None, Some(50)).is_empty());
        assert_eq!(removed(Some(24), Some(50)), ["30"]);
        assert_eq!(removed(None, Some(30)), ["30", "9"]);
        assert_eq!(removed(None, Some(1)), ["30", "9", "5"]);
    }
}
