//! Keeps the mirrors compact, and says which of them may be removed.

use std::fs;
use std::path::Path;
use std::sync::{Arc, PoisonError};

use pantheon_protocol::Failure;

use crate::git::{TRANSFER_TIMEOUT, words};
use crate::{Remotes, short_hash};

/// Each fetch adds a pack, or some loose objects.
const MOST_PACKS: usize = 20;
/// In the 256th of them that is counted.
const MOST_LOOSE: usize = 4;
/// It joins the small packs and drops no object, since a kept commit may build on one that the remote has lost.
const REPACK: [&str; 7] = ["repack", "-d", "-n", "-q", "--geometric=2", "--threads=1", "--window-memory=64m"];

impl Remotes {
    /// It has a folder for each mirror, whose time of change is that of its last use.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Calls `remove` while nobody can begin to use the mirror, unless somebody does or it is of a `pinned` address.
    pub fn unless_in_use(&self, mirror: &Path, pinned: &[String], remove: impl FnOnce() -> bool) -> bool {
        let name = mirror.file_stem().unwrap_or_default().to_string_lossy();
        let mirrors = self.mirrors.lock().unwrap_or_else(PoisonError::into_inner);
        let is_held = mirrors.get(&*name).is_some_and(|mirror| Arc::strong_count(mirror) > 1);
        !is_held && !pinned.iter().any(|address| short_hash(address) == name) && remove()
    }

    /// Takes out of memory the mirrors that nobody is using.
    pub fn forget_idle(&self) {
        let mut mirrors = self.mirrors.lock().unwrap_or_else(PoisonError::into_inner);
        mirrors.retain(|_, mirror| Arc::strong_count(mirror) > 1);
    }

    /// Clears up after many fetches, and after those that were killed. The mirror may be in use.
    pub async fn compact(&self, mirror: &Path) -> Result<(), Failure> {
        let files = |folder| fs::read_dir(mirror.join(folder)).into_iter().flatten().flatten();
        let mut packs = 0;
        for file in files("objects/pack") {
            let name = file.file_name().to_string_lossy().into_owned();
            packs += usize::from(name.ends_with(".pack"));
            let age =
                file.metadata().and_then(|facts| facts.modified()).ok().and_then(|at| at.elapsed().ok());
            if name.trim_start_matches('.').starts_with("tmp") && age > Some(2 * TRANSFER_TIMEOUT) {
                fs::remove_file(file.path()).map_err(Failure::internal)?;
            }
        }
        if packs <= MOST_PACKS && files("objects/17").count() <= MOST_LOOSE {
            return Ok(());
        }
        let _no_check_meanwhile = self.git.pack_lock(mirror).lock_owned().await;
        let output = pantheon_process::run(self.git.command(mirror).args(REPACK), TRANSFER_TIMEOUT).await;
        match output.map_err(Failure::internal)? {
            output if output.status.success() => Ok(()),
            output => {
                Err(Failure::internal(format!("git cannot repack a mirror: {}", words(&output.stderr))))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use git2::{Oid, Repository};
    use pantheon_snapshot::pack;

    use super::*;
    use crate::{KnownHosts, RemoteSettings};

    fn remotes(root: &Path) -> (Remotes, String) {
        let url = format!("file://{}/app.git", root.display());
        let settings = RemoteSettings {
            allowed: url.parse().unwrap(),
            data_folder: root.join("data"),
            credentials: Vec::new(),
            known_hosts: KnownHosts { from_settings: String::new(), file: root.join("known_hosts") },
            mirrors: root.join("mirrors"),
            variables: vec![("PATH".into(), std::env::var("PATH").unwrap())],
            silence: TRANSFER_TIMEOUT,
            client: reqwest::Client::new(),
        };
        (Remotes::new(settings, root).unwrap(), url)
    }

    #[test]
    fn a_mirror_that_is_held_or_pinned_is_not_removed() {
        let root = tempfile::tempdir().unwrap();
        let (remotes, url) = remotes(root.path());
        let mirror = remotes.open(&url, None).unwrap();
        let (folder, address) = (mirror.repository().unwrap().to_owned(), mirror.address().to_string());
        remotes.forget_idle();
        assert!(!remotes.unless_in_use(&folder, &[], || true));

        drop(mirror);
        assert!(!remotes.unless_in_use(&folder, &[address], || true));
        assert!(remotes.unless_in_use(&folder, &[], || true));
        remotes.forget_idle();
        assert!(remotes.mirrors.lock().unwrap().is_empty());
    }

    #[tokio::test]
    async fn a_mirror_is_emptied_for_damage_but_not_for_faults_of_old_history() {
        let root = tempfile::tempdir().unwrap();
        let (remotes, url) = remotes(root.path());
        let mirror = remotes.open(&url, None).unwrap();
        let folder = mirror.repository().unwrap();
        let repository = Repository::open_bare(folder).unwrap();
        let (objects, tree) =
            (repository.odb().unwrap(), repository.treebuilder(None).unwrap().write().unwrap());
        // So many that only the end of git's words is kept.
        let commits = (0..1000).map(|n| {
            let author = ["A <a@example.com> 1 +12345", "A 1 +0000"][n % 2];
            let text = format!("tree {tree}\nauthor {author}\ncommitter {author}\n\n{n}\n");
            objects.write(git2::ObjectType::Commit, text.as_bytes()).unwrap().to_string()
        });
        let commits: Vec<_> = commits.collect();
        let file = folder.join("objects").join(&commits[0][..2]).join(&commits[0][2..]);
        let (began, failure) = (std::time::Instant::now(), Failure::internal("one"));
        let other = root.path().join("mirrors/other.git");
        let _another_is_repacked = remotes.git.pack_lock(&other).lock_owned().await;

        assert!(!mirror.was_to_blame(&failure, began).await && file.exists());

        commits
            .iter()
            .skip(1)
            .for_each(|id| fs::remove_file(folder.join("objects").join(&id[..2]).join(&id[2..])).unwrap());
        fs::remove_file(&file).unwrap();
        fs::write(&file, "damaged").unwrap();
        assert!(!mirror.was_to_blame(&failure, began).await, "it was just checked for this failure");
        assert!(mirror.was_to_blame(&Failure::internal("two"), began).await && !file.exists());
    }

    #[tokio::test]
    async fn many_packs_become_few_and_objects_that_no_ref_names_stay() {
        let root = tempfile::tempdir().unwrap();
        let (remotes, url) = remotes(root.path());
        let mirror = remotes.open(&url, None).unwrap();
        let folder = mirror.repository().unwrap();
        let source = Repository::init_bare(root.path().join("source")).unwrap();
        let open = || Repository::open_bare(folder).unwrap();
        let mut blobs: Vec<Oid> = (0..=MOST_PACKS).map(|n| source.blob(&n.to_be_bytes()).unwrap()).collect();
        for blob in &blobs {
            pack::import(&open(), &pack::write(&source, &[*blob]).unwrap()).unwrap();
        }
        blobs.push(open().blob(b"loose").unwrap());
        let reader = open();
        reader.find_blob(blobs[0]).unwrap();

        remotes.compact(folder).await.unwrap();

        let names = fs::read_dir(folder.join("objects/pack")).unwrap().map(|file| file.unwrap().path());
        assert_eq!(names.filter(|name| name.extension().unwrap() == "pack").count(), 1);
        assert!(blobs.iter().all(|blob| reader.find_blob(*blob).is_ok() && open().find_blob(*blob).is_ok()));
    }
}
