//! Searches an uploaded tree.

use pantheon_index::Index;
use pantheon_protocol::{ErrorCode, Failure, IndexState, SearchRequest, SearchResults, SnapshotRef, limits};

use crate::objects::object_id;
use crate::{Engine, PATH_BYTES, blocking, check_size, invalid};

const DEFAULT_HITS: usize = 10;

impl Engine {
    pub async fn search(&self, user: &str, request: SearchRequest) -> Result<SearchResults, Failure> {
        let SearchRequest { snapshot, query, mode, top, path } = request;
        check_size("query", &query, limits::QUESTION_BYTES, "Search for the part that names the problem.")?;
        check_size("path", path.as_deref().unwrap_or_default(), PATH_BYTES, "Name a file or a folder.")?;
        if query.trim().is_empty() {
            return Err(invalid("The query is empty.").hint("Give words, a symbol or an error message."));
        }
        let top = top.unwrap_or(DEFAULT_HITS);
        if !(1..=limits::SEARCH_HITS).contains(&top) {
            return Err(invalid(format!("A search cannot give {top} hits."))
                .hint(format!("Ask for 1 to {}.", limits::SEARCH_HITS)));
        }
        let index = self.index(user, &snapshot).await?;
        blocking(move || index.search(&query, mode.unwrap_or_default(), top, path.as_deref())).await
    }

    pub async fn index_state(&self, user: &str, snapshot: &SnapshotRef) -> Result<IndexState, Failure> {
        let index = self.index(user, snapshot).await?;
        blocking(move || Ok(index.state())).await
    }

    /// The index of an uploaded tree. If it is at that tree already, neither the database nor the disk is asked.
    pub async fn index(&self, user: &str, snapshot: &SnapshotRef) -> Result<Index, Failure> {
        let tree = object_id(&snapshot.tree)?;
        if let Some(index) = self.parts.indexes.ready(user, &snapshot.project_id, tree) {
            return Ok(index);
        }
        let objects = self.project(user, &snapshot.project_id).await?;
        let (indexes, user, project_id) =
            (self.parts.indexes.clone(), user.to_owned(), snapshot.project_id.clone());
        let suspect = objects.cache().clone();
        let index = blocking(move || indexes.at(&user, &project_id, objects.folder(), tree)).await;
        if index.as_ref().is_err_and(|failure| failure.code == ErrorCode::Internal) {
            suspect.suspect();
        }
        index
    }
}
