//! A project's repository on disk, kept in step with its uploads.
//!
//! Each save is an upload, so small ones are merged: their number, and so the cost of every request, stays low.
//! `imported/` has a file for each upload that the repository holds, with the name of its pack.

use std::collections::HashMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use git2::Repository;
use pantheon_index::Indexes;
use pantheon_process::Scratch;
use pantheon_protocol::Failure;
use pantheon_snapshot::tree::Vetted;
use pantheon_snapshot::{Error, commit, pack};
use pantheon_store::{Store, Upload};
use tokio::sync::{Mutex, RwLock};

use crate::cache::Caches;
use crate::objects::{Objects, object_id};
use crate::storage::check_room;
use crate::{Engine, blocking};

const MOST_UPLOADS: usize = 24;
const LEAST_MERGED: usize = 8;
const MOST_MERGED_BYTES: usize = 16 << 20;
const PACKS: &str = "objects/pack";
const EMPTY_INDEX_BYTES: u64 = 1072;

pub struct Unpacked {
    project_id: String,
    folder: PathBuf,
    caches: Arc<Caches>,
    indexes: Arc<Indexes>,
    pub vetted: RwLock<Vetted>,
    /// Held while packs come or go, and while uploads go.
    changing: Mutex<()>,
    merging: Mutex<()>,
}

impl Unpacked {
    pub fn new(engine: &Engine, project_id: &str) -> Self {
        Self {
            project_id: project_id.to_owned(),
            folder: engine.parts.settings.projects.join(format!("{project_id}.git")),
            caches: engine.caches.clone(),
            indexes: engine.parts.indexes.clone(),
            vetted: RwLock::default(),
            changing: Mutex::default(),
            merging: Mutex::default(),
        }
    }

    pub fn was_used_today(&self) -> bool {
        let used = self.folder.metadata().and_then(|facts| facts.modified());
        used.is_ok_and(|used| used.elapsed().unwrap_or_default() < Duration::from_hours(24))
    }

    pub async fn catch_up(&self, store: &Store) -> Result<Objects, Failure> {
        let _alone = self.changing.lock().await;
        let objects = Objects::at(&self.folder, &self.caches);
        while !self.import_uploads(store, &objects).await? {}
        Ok(objects)
    }

    /// Imports those that are missing or damaged. Returns false if another engine has merged some meanwhile.
    async fn import_uploads(&self, store: &Store, objects: &Objects) -> Result<bool, Failure> {
        let (folder, is_suspect) = (self.folder.clone(), objects.cache().take_suspicion());
        let mut markers = blocking(move || Ok(markers_of(&folder)?)).await?;
        let uploads = store.uploads(&self.project_id).await?;
        // They may all have been collected, by any engine. What is known of their objects then no longer holds.
        if !markers.is_empty() && uploads.iter().all(|upload| !markers.contains_key(&upload.id)) {
            *self.vetted.write().await = Vetted::default();
        }
        for Upload { id, bytes } in uploads {
            if markers.remove(&id).flatten() == Some(bytes as u64) && !is_suspect {
                continue;
            }
            let Some(upload) = self.read(store, &id).await? else { return Ok(false) };
            let folder = self.folder.clone();
            let import = move |repository: &Repository| {
                let name = pack::name(&upload);
                if is_suspect || size_of_pack(&folder, &name) != Some(bytes as u64) {
                    check_room(&folder, bytes)?;
                    pack::import(repository, &upload)?;
                }
                Ok(fs::write(folder.join("imported").join(id), name)?)
            };
            objects.with(import).await?;
        }
        if !markers.is_empty() {
            let (folder, merged) = (self.folder.clone(), markers.into_keys().collect::<Vec<_>>());
            blocking(move || remove_merged(&folder, &merged).map_err(Failure::internal)).await?;
            let (indexes, project_id) = (self.indexes.clone(), self.project_id.clone());
            let outdate = move |repository: &Repository| {
                indexes.outdate(&project_id, |tree| repository.find_tree(tree).is_err());
                Ok(())
            };
            objects.with(outdate).await?;
        }
        Ok(true)
    }

    /// Nothing if another engine has merged it since it was listed.
    async fn read(&self, store: &Store, id: &str) -> Result<Option<Vec<u8>>, Failure> {
        let read = store.upload(id).await;
        if read.is_err() && store.uploads(&self.project_id).await?.iter().all(|upload| upload.id != id) {
            return Ok(None);
        }
        Ok(Some(read?))
    }

    /// Spares `catch_up` the work of indexing an upload again. If this fails, it does that work.
    pub async fn take_packs_of(&self, trial: &Objects) {
        let _alone = self.changing.lock().await;
        let (from, to) = (trial.folder().join(PACKS), self.folder.join(PACKS));
        let indexes = fs::read_dir(from).into_iter().flatten().flatten().map(|file| file.path());
        for index in indexes.filter(|file| file.extension().is_some_and(|end| end == "idx")) {
            let take = |file: &Path| fs::rename(file, to.join(file.file_name().unwrap_or_default()));
            // A reader finds a pack by its index, so that comes last.
            let _on_another_file_system = take(&index.with_extension("pack")).and_then(|()| take(&index));
        }
    }

    pub async fn merge(&self, store: &Store, scratch: &Path) -> Result<(), Failure> {
        let Ok(_alone) = self.merging.try_lock() else { return Ok(()) };
        let mut uploads = store.uploads(&self.project_id).await?;
        uploads.sort_by_key(|upload| upload.bytes);
        let sizes: Vec<_> = uploads.iter().map(|upload| upload.bytes).collect();
        let ids: Vec<_> = uploads.into_iter().take(to_merge(&sizes)).map(|upload| upload.id).collect();
        if ids.len() < 2 {
            return Ok(());
        }
        let mut packs = Vec::new();
        for id in &ids {
            let Some(pack) = self.read(store, id).await? else { return Ok(()) };
            packs.push(pack);
        }
        let scratch = Scratch::create(scratch).map_err(Failure::internal)?;
        let merged = blocking(move || Ok(pack::merge(&packs, scratch.path()).map_err(Error::from)?)).await?;
        {
            let _alone = self.changing.lock().await;
            store.replace_uploads(&self.project_id, &ids, merged).await?;
        }
        self.catch_up(store).await.map(drop)
    }
}

/// How many of the smallest become one. A larger one joins only those that outweigh it, so that no byte is
/// rewritten often.
fn to_merge(ascending_sizes: &[usize]) -> usize {
    if ascending_sizes.len() <= MOST_UPLOADS {
        return 0;
    }
    let mut sum = 0;
    let joins = |&(place, &size): &(usize, &usize)| {
        let is_due = place < LEAST_MERGED || size <= sum;
        sum += size;
        is_due && sum <= MOST_MERGED_BYTES
    };
    ascending_sizes.iter().enumerate().take_while(joins).count()
}

/// By upload, the size of the pack that stands for it. Makes the repository, unless there is one that opens.
fn markers_of(folder: &Path) -> Result<HashMap<String, Option<u64>>, Error> {
    let imported = folder.join("imported");
    if !imported.exists() || Repository::open_bare(folder).is_err() {
        let _usually_absent = fs::remove_dir_all(folder);
        commit::empty_tree(&Repository::init_bare(folder)?)?;
        fs::create_dir_all(&imported)?;
    }
    let describe = |marker: io::Result<fs::DirEntry>| -> Result<_, Error> {
        let marker = marker?;
        Ok((
            marker.file_name().to_string_lossy().into_owned(),
            size_of_pack(folder, &pack_in(&marker.path())),
        ))
    };
    let _dates_its_use = fs::File::open(folder).and_then(|it| it.set_modified(SystemTime::now()));
    fs::read_dir(imported)?.map(describe).collect()
}

/// Empty if the marker is damaged.
fn pack_in(marker: &Path) -> String {
    let is_name = |name: &String| name.strip_prefix("pack-").is_some_and(|hex| object_id(hex).is_ok());
    fs::read_to_string(marker).ok().filter(is_name).unwrap_or_default()
}

/// Nothing unless it has its index too.
fn size_of_pack(folder: &Path, name: &str) -> Option<u64> {
    let size =
        |end| fs::metadata(folder.join(PACKS).join(format!("{name}.{end}"))).ok().map(|file| file.len());
    size("idx").filter(|bytes| *bytes >= EMPTY_INDEX_BYTES).and_then(|_| size("pack"))
}

/// Their objects are in another pack by now, which a reader that misses one looks for.
fn remove_merged(folder: &Path, uploads: &[String]) -> io::Result<()> {
    let imported = folder.join("imported");
    let mut names = Vec::new();
    for marker in uploads.iter().map(|id| imported.join(id)) {
        names.push(pack_in(&marker));
        fs::remove_file(marker)?;
    }
    // Two uploads may be the same pack.
    for marker in fs::read_dir(&imported)? {
        let in_use = pack_in(&marker?.path());
        names.retain(|name| *name != in_use);
    }
    for file in names.iter().flat_map(|name| [format!("{name}.idx"), format!("{name}.pack")]) {
        match fs::remove_file(folder.join(PACKS).join(file)) {
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            _ => {}
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn years_of_saves_stay_few_packs_and_are_seldom_rewritten() {
        let (mut sizes, mut saved, mut rewritten) = (vec![50 << 20], 0, 0);
        for save in 0..20_000 {
            sizes.push(500 + save % 7 * 900);
            saved += sizes[sizes.len() - 1];
            sizes.sort_unstable();
            let merged: usize = sizes.drain(..to_merge(&sizes)).sum();
            sizes.extend((merged > 0).then_some(merged));
            rewritten += merged;
            assert!(sizes.len() <= MOST_UPLOADS);
        }
        assert!(rewritten < 12 * saved, "{rewritten} of {saved}");
    }
}
