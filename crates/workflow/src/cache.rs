//! What the engine remembers of each repository from one job to the next.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use git2::{Oid, Repository};
use pantheon_checkout::{Bounds, Checkout, Kept, Recent, View};
use pantheon_snapshot::Error;

use crate::Settings;

/// Weighed in bytes of memory.
const ARCHIVES: Bounds = Bounds { each: 1, all: 16, weight: 64 << 20 };

pub(crate) struct Caches {
    kept: Kept,
    archives: Recent<Archived>,
    /// The repositories in which git has failed since they were last made whole.
    suspects: Mutex<HashSet<Arc<Path>>>,
}

/// The files in the last archive for the sandbox, as slices of it.
pub(crate) type Archived = Arc<HashMap<Oid, Bytes>>;

/// The share of one mirror or one uploaded project, and of the jobs' repositories on top of it.
#[derive(Clone)]
pub(crate) struct Cache {
    all: Arc<Caches>,
    origin: Arc<Path>,
}

impl Caches {
    pub fn new(settings: &Settings) -> Self {
        let kept = Kept::new(&settings.scratch, settings.placeholder_key, settings.kept_checkout_bytes);
        Self { kept, archives: Recent::new(ARCHIVES), suspects: Mutex::default() }
    }

    pub fn of(self: &Arc<Self>, origin: &Path) -> Cache {
        Cache { all: self.clone(), origin: origin.into() }
    }
}

impl Cache {
    pub fn view(&self, repository: &Repository, tree: Oid) -> Result<Arc<View>, Error> {
        self.all.kept.view(&self.origin, repository, tree)
    }

    pub fn check_out(&self, repository: &Repository, tree: Oid) -> Result<Checkout, Error> {
        self.all.kept.check_out(&self.origin, repository, self.view(repository, tree)?)
    }

    /// See [`Kept::keep`].
    pub fn keep(&self, checkout: Checkout) -> impl FnOnce(&Repository) + Send + use<> {
        self.all.kept.keep(&self.origin, checkout)
    }

    pub fn suspect(&self) {
        self.all.suspects.lock().unwrap_or_else(PoisonError::into_inner).insert(self.origin.clone());
    }

    pub fn take_suspicion(&self) -> bool {
        self.all.suspects.lock().unwrap_or_else(PoisonError::into_inner).remove(&self.origin)
    }

    pub fn last_archive(&self) -> Archived {
        self.all.archives.get(&self.origin, |_| true).unwrap_or_default()
    }

    pub fn keep_archive(&self, files: Archived, bytes: usize) {
        self.all.archives.put(&self.origin, bytes, files);
    }
}
