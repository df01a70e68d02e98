//! Which projects' indexes are open.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use git2::{ObjectType, Oid};
use pantheon_embed::Embedder;
use pantheon_protocol::Failure;

use crate::Index;
use crate::project::Project;

const MOST_OPEN: usize = 16;

/// All projects' indexes. They are caches: what is missing or damaged on disk is made again.
pub struct Indexes {
    folder: PathBuf,
    embedder: Option<Embedder>,
    /// The last used first.
    open: Mutex<VecDeque<Open>>,
}

struct Open {
    owner: String,
    project_id: String,
    project: Arc<Project>,
    used: SystemTime,
}

/// When an open index was last asked for.
pub struct Use {
    pub project_id: String,
    pub folder: PathBuf,
    pub at: SystemTime,
}

impl Indexes {
    pub fn new(folder: PathBuf, embedder: Option<Embedder>) -> Self {
        Self { folder, embedder, open: Mutex::default() }
    }

    /// Brings the index to `tree`, at the cost of what changed. `objects` is the project's bare repository.
    pub fn at(&self, owner: &str, project_id: &str, objects: &Path, tree: Oid) -> Result<Index, Failure> {
        self.project(owner, project_id)?.at(objects, tree)
    }

    /// The index, if it is open at that tree. Never waits for an update, and touches no disk.
    pub fn ready(&self, owner: &str, project_id: &str, tree: Oid) -> Option<Index> {
        find(&mut self.open(), owner, project_id)?.ready(tree)
    }

    /// It has a folder for each index, whose time of change is that of its last update.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn uses(&self) -> Vec<Use> {
        let of = |open: &Open| Use {
            project_id: open.project_id.clone(),
            folder: open.project.folder.clone(),
            at: open.used,
        };
        self.open().iter().map(of).collect()
    }

    /// For a project that has lost objects: its index is no longer [ready](Self::ready) at a tree that is gone.
    pub fn outdate(&self, project_id: &str, is_gone: impl FnOnce(Oid) -> bool) {
        let project = self.open().iter().find(|it| it.project_id == project_id).map(|it| it.project.clone());
        if let Some(project) = project {
            project.outdate(is_gone);
        }
    }

    /// Closes the index in `folder`, and calls `remove` while nobody can open it.
    pub fn unless_used_after(&self, time: SystemTime, folder: &Path, remove: impl FnOnce() -> bool) -> bool {
        let mut open = self.open();
        let place = open.iter().position(|open| open.project.folder == folder);
        if place.is_some_and(|place| open[place].used > time || Arc::strong_count(&open[place].project) > 1) {
            return false;
        }
        let (_freed_without_the_lock, is_removed) = (place.and_then(|place| open.remove(place)), remove());
        drop(open);
        is_removed
    }

    fn project(&self, owner: &str, project_id: &str) -> Result<Arc<Project>, Failure> {
        let mut open = self.open();
        if let Some(project) = find(&mut open, owner, project_id) {
            return Ok(project);
        }
        // Hashed, so that no name can lead out of the folder.
        let name = Oid::hash_object(ObjectType::Blob, format!("{owner}\0{project_id}").as_bytes());
        let folder = self.folder.join(name.map_err(Failure::internal)?.to_string());
        let project = Arc::new(Project::new(folder, owner, self.embedder.clone()));
        open.push_front(Open {
            owner: owner.into(),
            project_id: project_id.into(),
            project: project.clone(),
            used: SystemTime::now(),
        });

        // One that is in use stays, so that no folder ever has two writers.
        let mut closed = Vec::new();
        while open.len() > MOST_OPEN
            && let Some(idle) = open.iter().rposition(|open| Arc::strong_count(&open.project) == 1)
        {
            closed.push(open.remove(idle));
        }
        // Freeing an index takes a while, and `ready` must not wait for it.
        drop(open);
        Ok(project)
    }

    fn open(&self) -> MutexGuard<'_, VecDeque<Open>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn find(open: &mut VecDeque<Open>, owner: &str, project_id: &str) -> Option<Arc<Project>> {
    let place = open.iter().position(|open| open.owner == owner && open.project_id == project_id)?;
    let found = Open { used: SystemTime::now(), ..open.remove(place)? };
    let project = found.project.clone();
    open.push_front(found);
    Some(project)
}
