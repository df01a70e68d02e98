//! Finds code in a tree, and chooses what a model should see of it. Every call but `Indexes::ready` may block.

mod contents;
mod context;
mod indexes;
mod listing;
mod meaning;
mod outline;
mod project;
mod role;
mod rules;
mod search;
mod shard;
mod shelf;
mod view;
mod words;

#[cfg(test)]
mod tests;

use std::sync::Arc;

use pantheon_protocol::{Failure, IndexState, SearchMode, SearchResults};

pub use context::{Selected, Wish, tokens};
pub use indexes::{Indexes, Use};

/// One tree, as it can be searched. It stays valid while the project's index moves on.
#[derive(Clone)]
pub struct Index {
    view: Arc<view::View>,
    meaning: Option<Arc<meaning::Meaning>>,
    updated_files: usize,
}

impl Index {
    pub fn state(&self) -> IndexState {
        IndexState {
            files: self.view.files.len(),
            skipped: self.view.skipped(),
            chunks: self.view.files.iter().map(|file| file.record.outline.chunks.len()).sum(),
            updated_files: self.updated_files,
            embeddings: self.meaning.as_ref().map(|meaning| meaning.progress()),
        }
    }

    /// `path` is a file or a folder to search alone.
    pub fn search(
        &self,
        query: &str,
        mode: SearchMode,
        top: usize,
        path: Option<&str>,
    ) -> Result<SearchResults, Failure> {
        search::search(self, query, mode, top, path)
    }

    pub fn context(&self, wish: &Wish<'_>) -> Result<Selected, Failure> {
        context::select(self, wish)
    }
}

/// Gives the terms of texts that are in no tree, as the index would have them.
pub fn term_reader() -> impl FnMut(&str) -> Vec<String> {
    let mut terms = words::Terms::new();
    move |text| words::words(text).flat_map(|(_, word)| terms.of(word).to_vec()).collect()
}

/// The terms that a query asks for, each with its weight.
pub fn query_terms(query: &str) -> Vec<(String, f32)> {
    search::Query::read(query).terms
}
