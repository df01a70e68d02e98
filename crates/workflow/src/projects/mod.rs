//! Uploaded trees: snapshots of working trees, and projects whose remote the engine cannot use.
//!
//! The packs in the database are the record. A project's repository on disk holds those packs and nothing
//! else, so what it answers stays true when it has to be built again.

mod unpacked;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use git2::{Oid, Repository};
use pantheon_protocol::{ErrorCode, Failure, ObjectIds, Project, SnapshotRef};
use pantheon_snapshot::{Error, pack};

pub(crate) use self::unpacked::Unpacked;
use crate::objects::{Objects, object_id, object_ids};
use crate::storage::check_room;
use crate::{Engine, invalid};

/// Those that this process has used lately, by id.
pub(crate) type Projects = Mutex<HashMap<String, Arc<Unpacked>>>;

/// A snapshot whose ids are well formed.
#[derive(Clone, Copy)]
pub(crate) struct Snapshot {
    pub tree: Oid,
    pub parent: Option<Oid>,
}

impl Engine {
    pub async fn create_project(&self, user: &str) -> Result<Project, Failure> {
        Ok(Project { project_id: self.parts.store.create_project(user).await? })
    }

    /// Answers from this user's own uploads, so that nobody learns what others have.
    pub async fn missing_objects(
        &self,
        user: &str,
        project_id: &str,
        asked: ObjectIds,
    ) -> Result<ObjectIds, Failure> {
        let asked = object_ids(&asked.objects)?;
        let find = move |repository: &Repository| {
            let objects = repository.odb()?;
            Ok(asked.into_iter().filter(|id| !objects.exists(*id)).map(|id| id.to_string()).collect())
        };
        Ok(ObjectIds { objects: self.project(user, project_id).await?.with(find).await? })
    }

    /// Keeps a pack, if it completes a snapshot that is safe to check out.
    pub async fn upload(&self, user: &str, reference: &SnapshotRef, upload: Vec<u8>) -> Result<(), Failure> {
        let snapshot = Snapshot::parse(reference)?;
        check_room(&self.parts.settings.scratch, upload.len())?;
        let trial =
            self.project(user, &reference.project_id).await?.overlay(&self.parts.settings.scratch).await?;
        let unpacked = self.unpacked(&reference.project_id);
        let known = unpacked.clone();
        let check = move |repository: &Repository| {
            let refuse = |cause: &str| {
                invalid(format!("The pack cannot be read: {cause}."))
                    .hint("Send a whole pack, not a thin one.")
            };
            pack::import(repository, &upload).map_err(|error| refuse(error.message()))?;
            if !pack::is_imported(repository, &upload) {
                return Err(refuse("it builds on objects that it does not hold").into());
            }
            snapshot.check_ids(repository)?;
            Ok((upload, known.vetted.blocking_read().check(repository, snapshot.tree)?))
        };
        let (upload, vetted) = trial.with(check).await?;
        self.parts.store.add_upload(&reference.project_id, upload).await?;
        unpacked.vetted.write().await.add(vetted);
        unpacked.take_packs_of(&trial).await;
        self.tasks.spawn(self.clone().merge_uploads(reference.project_id.clone()));
        Ok(())
    }

    /// The project's objects, brought up to date with the database.
    pub(crate) async fn project(&self, user: &str, project_id: &str) -> Result<Objects, Failure> {
        if !self.parts.store.use_project(user, project_id).await? {
            return Err(Failure::new(ErrorCode::NotFound, "You have no project with that id.")
                .hint("Create one with POST /projects."));
        }
        let (unpacked, store) = (self.unpacked(project_id), self.parts.store.clone());
        // In a task, so that the repository stays locked until it is done, even if the client leaves.
        tokio::spawn(async move { Ok(unpacked.catch_up(&store).await?.holding(unpacked)) })
            .await
            .map_err(Failure::internal)?
    }

    /// Calls `remove` while nobody can begin to use the project's repository, unless somebody does.
    pub(crate) fn unless_project_in_use(&self, project_id: &str, remove: impl FnOnce() -> bool) -> bool {
        let mut all = self.projects.lock().unwrap_or_else(PoisonError::into_inner);
        if all.get(project_id).is_some_and(|unpacked| Arc::strong_count(unpacked) > 1) {
            return false;
        }
        all.remove(project_id);
        remove()
    }

    pub(crate) fn forget_idle_projects(&self) {
        let mut all = self.projects.lock().unwrap_or_else(PoisonError::into_inner);
        all.retain(|_, unpacked| Arc::strong_count(unpacked) > 1 || unpacked.was_used_today());
    }

    fn unpacked(&self, project_id: &str) -> Arc<Unpacked> {
        let mut all = self.projects.lock().unwrap_or_else(PoisonError::into_inner);
        let new = || Arc::new(Unpacked::new(self, project_id));
        all.entry(project_id.to_owned()).or_insert_with(new).clone()
    }

    async fn merge_uploads(self, project_id: String) {
        let unpacked = self.unpacked(&project_id);
        if let Err(failure) = unpacked.merge(&self.parts.store, &self.parts.settings.scratch).await {
            tracing::warn!(project_id, "cannot merge uploads: {failure}");
        }
    }
}

impl Snapshot {
    pub fn parse(reference: &SnapshotRef) -> Result<Self, Failure> {
        Ok(Self {
            tree: object_id(&reference.tree)?,
            parent: reference.parent.as_deref().map(object_id).transpose()?,
        })
    }

    /// The tree must be there, and be the parent's own: else the result would hold more than the job's change.
    pub fn check_ids(self, repository: &Repository) -> Result<(), Error> {
        let absent = |id| {
            invalid(format!("The object {id} has not been uploaded.")).hint("Upload the snapshot first.")
        };
        let tree = repository.find_tree(self.tree).map_err(|_| absent(self.tree))?;
        let Some(parent) = self.parent else {
            return Ok(());
        };
        if repository.find_commit(parent).map_err(|_| absent(parent))?.tree_id() != tree.id() {
            return Err(invalid("The snapshot's tree is not the tree of its parent commit.").into());
        }
        Ok(())
    }
}
