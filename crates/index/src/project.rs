//! Moves one project's index from tree to tree.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use git2::{Oid, Repository};
use pantheon_embed::{Embedder, Vectors};
use pantheon_protocol::{ErrorCode, Failure};

use crate::Index;
use crate::listing::Listing;
use crate::meaning::Meaning;
use crate::shelf::Shelf;
use crate::view::View;

pub(crate) struct Project {
    pub folder: PathBuf,
    owner: String,
    embedder: Option<Embedder>,
    latest: Mutex<Option<Index>>,
    /// Held for the whole of an update.
    stores: Mutex<Option<Stores>>,
}

struct Stores {
    shelf: Shelf,
    vectors: Option<Vectors>,
}

impl Project {
    pub fn new(folder: PathBuf, owner: &str, embedder: Option<Embedder>) -> Self {
        Self { folder, owner: owner.into(), embedder, latest: Mutex::default(), stores: Mutex::default() }
    }

    pub fn ready(&self, tree: Oid) -> Option<Index> {
        self.latest().filter(|index| index.view.listing.tree == tree)
    }

    pub fn outdate(&self, is_gone: impl FnOnce(Oid) -> bool) {
        if self.latest().is_some_and(|index| is_gone(index.view.listing.tree)) {
            *self.latest.lock().unwrap_or_else(PoisonError::into_inner) = None;
        }
    }

    pub fn at(&self, objects: &Path, tree: Oid) -> Result<Index, Failure> {
        let mut stores = self.stores.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(index) = self.ready(tree) {
            return Ok(index);
        }
        let repository = Repository::open_bare(objects).map_err(Failure::internal)?;
        if repository.find_tree(tree).is_err() {
            return Err(Failure::new(
                ErrorCode::NotUploaded,
                format!("The tree {tree} has not been uploaded."),
            )
            .hint("Upload the snapshot, then ask again."));
        }
        let earlier = self.latest();
        let listing = Listing::read(&repository, tree, earlier.as_ref().map(|index| &index.view.listing))?;
        let Stores { shelf, vectors } = match &mut *stores {
            Some(stores) => stores,
            None => stores.insert(self.open()?),
        };
        let updated_files = shelf.stock(objects, &listing)?;
        let _dates_its_use = File::open(&self.folder).and_then(|it| it.set_modified(SystemTime::now()));
        let view = Arc::new(View::new(objects, listing, shelf.shards()));
        let meaning = vectors.clone().map(|vectors| Meaning::new(vectors, &view, earlier.as_ref()));
        let index = Index { view, meaning: meaning.transpose()?.map(Arc::new), updated_files: 0 };
        *self.latest.lock().unwrap_or_else(PoisonError::into_inner) = Some(index.clone());
        Ok(Index { updated_files, ..index })
    }

    fn latest(&self) -> Option<Index> {
        self.latest.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn open(&self) -> Result<Stores, Failure> {
        let vectors =
            self.embedder.as_ref().map(|embedder| embedder.open(&self.folder.join("vectors"), &self.owner));
        Ok(Stores { shelf: Shelf::open(self.folder.join("words")), vectors: vectors.transpose()? })
    }
}
