//! What installs have added to the home folder and the tree: one tar archive for each key.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::os::unix::fs::{DirBuilderExt, FileExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use sha2::{Digest, Sha256};
use tar::{Archive, EntryType};
use tempfile::NamedTempFile;

use crate::limit::MB;
use crate::mask::Mask;
use crate::registries::HomeFile;
use crate::tree::{HOME, TREE, Tree, archived, normal};
use crate::{Order, Settings};

pub const END_OF_ARCHIVE: [u8; 1024] = [0; 1024];
const UNFINISHED: &str = "unfinished-";

#[derive(Clone)]
pub struct Cache {
    folder: PathBuf,
    most_bytes: u64,
    age: Option<Duration>,
}

/// An entry of an archive, by its place there.
#[derive(PartialEq)]
pub struct Member {
    pub path: PathBuf,
    /// From its first header to the end of its padding.
    pub whole: Range<u64>,
    content_start: u64,
    /// Whether it is another name for a file of the tree.
    pub is_trees: bool,
}

impl Cache {
    pub fn open(folder: &Path, settings: &Settings) -> io::Result<Self> {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        for entry in fs::read_dir(folder)?.flatten() {
            if entry.file_name().to_string_lossy().starts_with(UNFINISHED) {
                fs::remove_file(entry.path())?;
            }
        }
        let cache =
            Self { folder: folder.to_owned(), most_bytes: settings.cache_mb * MB, age: settings.keep_unused };
        cache.trim()?;
        Ok(cache)
    }

    pub fn key(order: &Order, image_id: &str, tree: &Tree, mirrors: &[HomeFile]) -> String {
        let recipe = &order.recipe;
        let digest = |content: &[u8]| hex::encode(Sha256::digest(content));
        let manifests: Vec<_> = recipe
            .manifests
            .iter()
            .map(|path| (path, tree.content(path.as_ref()).map(|text| digest(text))))
            .collect();
        let parts =
            (&order.scope, image_id, &recipe.folder, &recipe.install, &recipe.env, manifests, mirrors);
        digest(format!("{parts:?}").as_bytes())
    }

    /// An open file outlives its eviction. One that is damaged counts as absent.
    pub fn get(&self, key: &str, tree: &Tree) -> Option<(File, Vec<Member>)> {
        let file = File::open(self.path(key)).ok()?;
        let members = additions(&file, tree).ok()?;
        file.set_modified(SystemTime::now()).ok();
        Some((file, members))
    }

    /// A file with no name, for an archive that may still hold credentials.
    pub fn scratch(&self) -> io::Result<File> {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        tempfile::tempfile_in(&self.folder)
    }

    /// Keeps `members` of `raw`, without secrets. An entry over the cache's size serves only this run.
    pub fn put(&self, key: &str, mut raw: &File, members: &[Member], mut mask: Mask) -> io::Result<File> {
        let file = NamedTempFile::with_prefix_in(UNFINISHED, &self.folder)?;
        let mut writer = io::BufWriter::new(file.as_file());
        let mut buffer = vec![0; 64 * 1024];
        for member in members {
            let mut headers = Vec::new();
            raw.seek(SeekFrom::Start(member.whole.start))?;
            raw.take(member.content_start - member.whole.start).read_to_end(&mut headers)?;
            if mask.whole(&headers) != headers {
                continue;
            }
            writer.write_all(&headers)?;
            let mut content = raw.take(member.whole.end - member.content_start);
            while let length @ 1.. = content.read(&mut buffer)? {
                writer.write_all(&mask.feed(&buffer[..length]))?;
            }
            writer.write_all(&mask.finish())?;
        }
        writer.write_all(&END_OF_ARCHIVE)?;
        if writer.into_inner()?.metadata()?.len() > self.most_bytes {
            return Ok(file.into_file());
        }
        let file = file.persist(self.path(key))?;
        self.trim()?;
        Ok(file)
    }

    fn path(&self, key: &str) -> PathBuf {
        self.folder.join(format!("{key}.tar"))
    }

    /// Removes those that were used longest ago.
    pub fn trim(&self) -> io::Result<()> {
        let described = |entry: fs::DirEntry| {
            let (path, facts) = (entry.path(), entry.metadata().ok()?);
            (path.extension()? == "tar").then_some((facts.modified().ok()?, facts.len(), path))
        };
        let mut entries: Vec<_> = fs::read_dir(&self.folder)?.flatten().filter_map(described).collect();
        entries.sort();
        let mut total = 0;
        for (used, size, path) in entries.iter().rev() {
            total += size;
            if total > self.most_bytes
                || self.age.is_some_and(|age| used.elapsed().is_ok_and(|idle| idle > age))
            {
                // Another run may have been first.
                fs::remove_file(path).ok();
            }
        }
        Ok(())
    }
}

/// The members that can be unpacked beside `tree` without changing it.
pub fn additions(mut file: &File, tree: &Tree) -> io::Result<Vec<Member>> {
    file.rewind()?;
    let (mut members, mut kinds, mut end) = (Vec::new(), HashMap::new(), 0);
    for entry in Archive::new(file).entries_with_seek()? {
        let entry = entry?;
        let (start, content_start, kind) = (end, entry.raw_file_position(), entry.header().entry_type());
        end = content_start + entry.size().next_multiple_of(512);
        let Some(path) = normal(&entry.path()?) else { continue };
        let has_room = match path.strip_prefix(archived(TREE)) {
            Ok(inside) => !tree.occupies(inside),
            Err(_) => path.starts_with(archived(HOME)),
        };
        let is_behind_link =
            path.ancestors().any(|above| kinds.get(above).is_some_and(|kind| *kind != EntryType::Directory));
        let target = entry.link_name()?.filter(|_| kind == EntryType::Link);
        let is_trees = target.as_ref().is_some_and(|target| {
            target.strip_prefix(archived(TREE)).is_ok_and(|inside| tree.content(inside).is_some())
        });
        let is_usable = match kind {
            EntryType::Link => is_trees || target.is_some_and(|target| kinds.contains_key(&*target)),
            other => matches!(other, EntryType::Regular | EntryType::Directory | EntryType::Symlink),
        };
        if has_room && is_usable && !is_behind_link {
            kinds.insert(path.clone(), kind);
            members.push(Member { path, whole: start..end, content_start, is_trees });
        }
    }
    // An archive that was cut off has no end mark.
    file.read_exact_at(&mut [0; END_OF_ARCHIVE.len()], end)?;
    Ok(members)
}
