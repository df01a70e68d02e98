//! Uploaded trees, for projects whose remote the engine cannot use.
//!
//! The packs in the database are the record. A project's repository on disk holds those packs and nothing
//! else, so what it answers stays true when it has to be built again.

use std::sync::{Mutex, PoisonError};

use git2::{Oid, Repository};
use pantheon_protocol::{ErrorCode, Failure, ObjectIds, Project, SnapshotRef};
use pantheon_snapshot::tree::Listing;
use pantheon_snapshot::{Error, commit, pack};

use crate::objects::{Objects, object_id, object_ids};
use crate::{Engine, blocking, invalid};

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
        let trial =
            self.project(user, &reference.project_id).await?.overlay(&self.parts.settings.scratch).await?;
        let check = move |repository: &Repository| {
            pack::import(repository, &upload).map_err(|error| {
                invalid(format!("The pack cannot be read: {}.", error.message()))
                    .hint("Send a whole pack, not a thin one.")
            })?;
            snapshot.check_ids(repository)?;
            Listing::read(repository, snapshot.tree)?;
            Ok(upload)
        };
        Ok(self.parts.store.add_upload(&reference.project_id, trial.with(check).await?).await?)
    }

    /// The project's objects, brought up to date with the database.
    pub(crate) async fn project(&self, user: &str, project_id: &str) -> Result<Objects, Failure> {
        let store = &self.parts.store;
        if !store.owns_project(user, project_id).await? {
            return Err(Failure::new(ErrorCode::NotFound, "You have no project with that id.")
                .hint("Create one with POST /projects."));
        }
        let folder = self.parts.settings.projects.join(format!("{project_id}.git"));
        let (objects, imported) = (Objects::at(&folder), folder.join("imported"));
        if !imported.exists() {
            let imported = imported.clone();
            blocking(move || {
                static CREATING: Mutex<()> = Mutex::new(());
                let _alone = CREATING.lock().unwrap_or_else(PoisonError::into_inner);
                Repository::init_bare(&folder)
                    .and_then(|repository| commit::empty_tree(&repository))
                    .map_err(Error::from)?;
                std::fs::create_dir_all(imported).map_err(Failure::internal)
            })
            .await?;
        }
        for upload_id in store.uploads(project_id).await? {
            let marker = imported.join(&upload_id);
            if !marker.exists() {
                let upload = store.upload(&upload_id).await?;
                let import = move |repository: &Repository| {
                    pack::import(repository, &upload)?;
                    Ok(std::fs::write(marker, "")?)
                };
                objects.with(import).await?;
            }
        }
        Ok(objects)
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
