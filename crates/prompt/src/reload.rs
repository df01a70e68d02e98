//! Follows an admin's folder while the engine runs.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use crate::Catalog;
use crate::files::{self, Files};
use crate::problem::Problem;

const KEPT: &str = "Its last good version stays in use.";

/// The catalog of the moment. Whoever holds one keeps it whole, whatever becomes of the files.
pub struct Prompts {
    current: RwLock<Arc<Catalog>>,
    folder: Option<Mutex<Folder>>,
}

struct Folder {
    path: PathBuf,
    /// What the current catalog was made of.
    used: Files,
    /// The digest of the reading that led to it.
    loaded: u64,
    /// The digest of the latest reading.
    seen: u64,
}

impl Prompts {
    pub fn load(folder: Option<PathBuf>) -> Self {
        let Some(path) = folder else {
            return Self { current: RwLock::new(Arc::new(Catalog::load(None))), folder: None };
        };
        let mut problems = Vec::new();
        let used = files::in_folder(&path, &mut problems);
        let loaded = digest(&used, &problems);
        let catalog = Catalog::build(used.clone(), &mut problems).reporting(&problems);
        let folder = Folder { path, used, loaded, seen: loaded };
        Self { current: RwLock::new(Arc::new(catalog)), folder: Some(Mutex::new(folder)) }
    }

    pub fn current(&self) -> Arc<Catalog> {
        self.current.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub fn has_folder(&self) -> bool {
        self.folder.is_some()
    }

    /// Reads the folder, and returns the new catalog if there is one.
    ///
    /// A change counts once two calls in a row have seen the same, since half of a file can be a valid file.
    /// Contents are compared, as neither times nor notifications can be relied on through a mount.
    pub fn poll(&self) -> Option<Arc<Catalog>> {
        let mut folder = self.folder.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner);
        let mut unreadable = Vec::new();
        let read = files::in_folder(&folder.path, &mut unreadable);
        let now = digest(&read, &unreadable);
        if std::mem::replace(&mut folder.seen, now) != now || folder.loaded == now {
            return None;
        }
        let (catalog, used) = with_last_good(read, unreadable, &folder.used);
        (folder.used, folder.loaded) = (used, now);
        let catalog = Arc::new(catalog);
        *self.current.write().unwrap_or_else(PoisonError::into_inner) = catalog.clone();
        Some(catalog)
    }
}

fn digest(files: &Files, problems: &[Problem]) -> u64 {
    let mut hasher = DefaultHasher::new();
    files.hash(&mut hasher);
    problems.iter().for_each(|problem| problem.to_string().hash(&mut hasher));
    hasher.finish()
}

/// Puts each file that has a problem back as it was `before`. Returns the catalog, and what it is made of.
fn with_last_good(mut files: Files, unreadable: Vec<Problem>, before: &Files) -> (Catalog, Files) {
    for (file, text) in before {
        if unreadable.iter().any(|problem| problem.hides(file)) {
            files.entry(file.clone()).or_insert_with(|| text.clone());
        }
    }
    let mut averted = unreadable;
    // One problem can hide the next. Each round puts a file back, so they end.
    loop {
        let mut problems = Vec::new();
        let catalog = Catalog::build(files.clone(), &mut problems);
        let is_changed = |file: &str| files.get(file).is_some_and(|text| before.get(file) != Some(text));
        let (new, standing): (Vec<_>, Vec<_>) = problems.into_iter().partition(|it| is_changed(it.file()));
        if new.is_empty() {
            let is_good = |file: &String| !standing.iter().any(|problem| problem.file() == file);
            let averted = averted.iter().map(|problem| {
                let is_kept = files.keys().any(|file| problem.hides(file) && is_good(file));
                if is_kept { format!("{problem} {KEPT}") } else { problem.to_string() }
            });
            // What is wrong with a text that is no longer in the folder would only mislead.
            let mut reported: Vec<_> = averted.collect();
            let is_reported = |file: &str| reported.iter().any(|line| line.starts_with(&format!("{file}:")));
            let others: Vec<_> =
                standing.iter().filter(|it| !is_reported(it.file())).map(Problem::to_string).collect();
            reported.extend(others);
            return (catalog.reporting(&reported), files);
        }
        for problem in &new {
            match before.get(problem.file()) {
                Some(text) => files.insert(problem.file().to_owned(), text.clone()),
                None => files.remove(problem.file()),
            };
        }
        averted.extend(new);
    }
}
