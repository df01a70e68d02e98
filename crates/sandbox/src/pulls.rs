//! The images that the sandbox has pulled, which are the only ones that it removes.
//!
//! Each has a file, dated by its last use.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use bollard::query_parameters::RemoveImageOptions;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tokio::sync::Mutex;

use crate::Settings;
use crate::daemon::is_absent;
use crate::limit::MB;

/// No run lasts longer.
const LEAST_IDLE: Duration = Duration::from_hours(24);

pub struct Pulls {
    folder: PathBuf,
    age: Option<Duration>,
    most_bytes: Option<u64>,
    /// So that no run gets an image that is about to go.
    removing: Mutex<()>,
}

#[derive(Serialize, Deserialize)]
pub struct Pulled {
    pub name: String,
    pub id: String,
    pub bytes: u64,
}

impl Pulls {
    pub fn new(cache: &Path, settings: &Settings) -> Self {
        let most_bytes = settings.images_mb.map(|mb| mb * MB);
        Self {
            folder: cache.join("pulled"),
            age: settings.keep_unused,
            most_bytes,
            removing: Mutex::default(),
        }
    }

    pub fn add(&self, image: &Pulled) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        fs::write(self.file(&image.name), serde_json::to_vec(image)?)
    }

    pub async fn note_use(&self, name: &str) {
        let _alone = self.removing.lock().await;
        let _not_pulled_here = File::open(self.file(name)).and_then(|it| it.set_modified(SystemTime::now()));
    }

    /// Those that are past their age or the size, the one used longest ago first.
    pub fn due(&self) -> Vec<Pulled> {
        let read = |entry: fs::DirEntry| {
            let image: Pulled = serde_json::from_slice(&fs::read(entry.path()).ok()?).ok()?;
            Some((idle(&entry.path()), image))
        };
        let mut all: Vec<_> =
            fs::read_dir(&self.folder).into_iter().flatten().flatten().filter_map(read).collect();
        all.sort_by_key(|(idle, _)| *idle);
        let mut total = 0;
        all.retain(|(idle, image)| {
            total += image.bytes;
            let is_over = self.most_bytes.is_some_and(|most| total > most);
            *idle > LEAST_IDLE && (is_over || self.age.is_some_and(|age| *idle > age))
        });
        all.into_iter().rev().map(|(_, image)| image).collect()
    }

    /// Docker refuses if a container uses it. A name that an admin has since given to another image is left alone.
    pub async fn remove(&self, api: &bollard::Docker, image: &Pulled) {
        let (_alone, file) = (self.removing.lock().await, self.file(&image.name));
        if idle(&file) <= LEAST_IDLE {
            return;
        }
        let removal = match api.inspect_image(&image.name).await {
            Ok(found) if found.id.as_ref() == Some(&image.id) => {
                api.remove_image(&image.name, None::<RemoveImageOptions>, None).await.map(drop)
            }
            other => other.map(drop),
        };
        match removal {
            Err(error) if !is_absent(&error) => {
                tracing::info!("The unused image {} stays: {error}", image.name)
            }
            _ => drop(fs::remove_file(file)),
        }
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.join(hex::encode(Sha256::digest(name)))
    }
}

fn idle(file: &Path) -> Duration {
    let used = file.metadata().and_then(|facts| facts.modified());
    used.ok().and_then(|used| used.elapsed().ok()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cache::Cache;
    use crate::settings::tests::read;

    fn backdate(file: &Path, days: u64) {
        File::open(file).unwrap().set_modified(SystemTime::now() - Duration::from_hours(24 * days)).unwrap();
    }

    #[tokio::test]
    async fn images_are_due_by_age_and_size_but_not_on_the_day_of_their_use() {
        let cache = tempfile::tempdir().unwrap();
        let with = |days, mb| {
            let variables = [("PANTHEON_SANDBOX_KEEP_DAYS", days), ("PANTHEON_SANDBOX_IMAGES_MB", mb)];
            Pulls::new(cache.path(), &read(&variables).unwrap())
        };
        let pulls = with("", "");
        for (name, days) in [("old", 31), ("used", 40), ("a", 5), ("b", 2), ("new", 0)] {
            pulls.add(&Pulled { name: name.into(), id: String::new(), bytes: MB }).unwrap();
            backdate(&pulls.file(name), days);
        }
        pulls.note_use("used").await;
        let due = |days, mb| with(days, mb).due().into_iter().map(|image| image.name).collect::<Vec<_>>();

        assert!(due("unlimited", "unlimited").is_empty());
        assert_eq!(due("", ""), ["old"]);
        assert_eq!(due("unlimited", "3"), ["old", "a"]);
        assert_eq!(due("unlimited", "1"), ["old", "a", "b"]);
    }

    #[test]
    fn dependencies_go_by_the_same_age() {
        let folder = tempfile::tempdir().unwrap();
        let files = [("old.tar", 31), ("recent.tar", 29)].map(|(name, days)| {
            let file = folder.path().join(name);
            fs::write(&file, "x").unwrap();
            backdate(&file, days);
            file
        });
        Cache::open(folder.path(), &read(&[]).unwrap()).unwrap();
        assert_eq!(files.map(|file| file.exists()), [false, true]);
    }
}
