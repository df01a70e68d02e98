//! Git objects on the engine's disk, used off the async threads.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use git2::{Oid, Repository};
use pantheon_process::Scratch;
use pantheon_protocol::{ErrorCode, Failure, limits};
use pantheon_snapshot::Error;

use crate::cache::{Cache, Caches};
use crate::projects::Unpacked;
use crate::{blocking, invalid};

/// A bare repository.
#[derive(Clone)]
pub(crate) struct Objects {
    folder: PathBuf,
    cache: Cache,
    _removed_with_the_last_clone: Option<Arc<Scratch>>,
    /// Whose folder this is, or lies on. It is not collected meanwhile.
    in_use: Option<Arc<Unpacked>>,
}

impl Objects {
    pub fn at(folder: &Path, caches: &Arc<Caches>) -> Self {
        Self {
            folder: folder.to_owned(),
            cache: caches.of(folder),
            _removed_with_the_last_clone: None,
            in_use: None,
        }
    }

    pub fn holding(self, project: Arc<Unpacked>) -> Self {
        Self { in_use: Some(project), ..self }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn cache(&self) -> &Cache {
        &self.cache
    }

    /// A temporary repository that sees these objects, and keeps new ones to itself.
    pub async fn overlay(&self, scratch: &Path) -> Result<Self, Failure> {
        let scratch = Arc::new(Scratch::create(scratch).map_err(Failure::internal)?);
        let overlay = Self {
            folder: scratch.path().to_owned(),
            cache: self.cache.clone(),
            _removed_with_the_last_clone: Some(scratch.clone()),
            in_use: self.in_use.clone(),
        };
        self.with(move |below| pantheon_snapshot::overlay(below.path(), scratch.path())).await?;
        Ok(overlay)
    }

    pub async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Repository) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Failure> {
        let objects = self.clone();
        blocking(move || {
            let result = objects.open().and_then(|repository| work(&repository));
            if let Err(Error::Git(_)) = result {
                objects.cache.suspect();
            }
            Ok(result?)
        })
        .await
    }

    pub async fn with_cache<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Repository, &Cache) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Failure> {
        let cache = self.cache.clone();
        self.with(move |repository| work(repository, &cache)).await
    }

    fn open(&self) -> Result<Repository, Error> {
        Ok(Repository::open_bare(&self.folder)?)
    }
}

/// git2 would pad a short id with zeros.
pub(crate) fn object_id(hex: &str) -> Result<Oid, Failure> {
    hex.parse().ok().filter(|_| hex.len() == 40).ok_or_else(|| {
        let shown: String = hex.chars().take(80).collect();
        invalid(format!("{shown:?} is not an object id.")).hint("Give all 40 hex digits of a SHA-1 id.")
    })
}

pub(crate) fn object_ids(list: &[String]) -> Result<Vec<Oid>, Failure> {
    let limit = limits::OBJECT_IDS;
    if list.len() > limit {
        let detail = format!("The request names {} objects, and the limit is {limit}.", list.len());
        return Err(Failure::new(ErrorCode::TooLarge, detail).hint("Ask in several requests."));
    }
    list.iter().map(|hex| object_id(hex)).collect()
}
