//! Follows an admin's folder while the engine runs.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use crate::files::{self, Files, TEMPLATES};
use crate::problem::Problem;
use crate::{Catalog, quote};

const KEPT: &str = "Its last good version stays in use.";

/// The files whose changes are held back, by the file that they would break.
type Held = BTreeMap<String, BTreeSet<String>>;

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

/// Puts each file that has a problem, or gives another one, back as it was `before`. Returns the catalog, and
/// what it is made of.
fn with_last_good(mut files: Files, unreadable: Vec<Problem>, before: &Files) -> (Catalog, Files) {
    for (file, text) in before {
        if unreadable.iter().any(|problem| problem.hides(file)) {
            files.entry(file.clone()).or_insert_with(|| text.clone());
        }
    }
    let mut known = Vec::new();
    Catalog::build(before.clone(), &mut known);
    let known: BTreeSet<_> = known.iter().map(Problem::to_string).collect();
    let (mut averted, mut held) = (unreadable, Held::new());
    // One problem can hide the next. Each round puts a file back, so they end.
    loop {
        let mut problems = Vec::new();
        let catalog = Catalog::build(files.clone(), &mut problems);
        let is_changed = |file: &str| files.get(file).is_some_and(|text| before.get(file) != Some(text));
        let (own, mut others): (Vec<_>, Vec<_>) = problems.into_iter().partition(|it| is_changed(it.file()));
        let undone = if !own.is_empty() {
            let broken = own.iter().map(|problem| problem.file().to_owned()).collect();
            averted.extend(own);
            broken
        } else if let Some(new) = others.iter().position(|it| !known.contains(&it.to_string()))
            && let Some(causes) = causes_of(&others[new], &files, before)
        {
            let problem = others.swap_remove(new);
            held.entry(problem.file().to_owned()).or_default().extend(causes.clone());
            if !averted.iter().any(|it| it.file() == problem.file()) {
                averted.push(problem);
            }
            causes
        } else {
            return (catalog.reporting(&report(&averted, &held, &others, &files)), files);
        };
        for file in undone {
            match before.get(&file) {
                Some(text) => files.insert(file, text.clone()),
                None => files.remove(&file),
            };
        }
    }
}

/// The changes to undo for a new problem in an unchanged file: its suspects, else the templates, else all.
fn causes_of(problem: &Problem, files: &Files, before: &Files) -> Option<BTreeSet<String>> {
    let changed = files.keys().chain(before.keys()).filter(|&file| files.get(file) != before.get(file));
    let starts = problem.suspects().into_iter().chain([TEMPLATES, ""]);
    starts
        .map(|start| changed.clone().filter(|file| file.starts_with(start)).cloned().collect::<BTreeSet<_>>())
        .find(|causes| !causes.is_empty())
}

fn report(averted: &[Problem], held: &Held, standing: &[Problem], files: &Files) -> Vec<String> {
    let is_good = |file: &String| !standing.iter().any(|problem| problem.file() == file);
    let mut lines = Vec::new();
    for problem in averted {
        let mut line = problem.to_string();
        if files.keys().any(|file| problem.hides(file) && is_good(file)) {
            line = format!("{line} {KEPT}");
        }
        if let Some(causes) = held.get(problem.file())
            && let Some(first) = causes.first()
        {
            let more =
                if causes.len() > 1 { format!(" and {} more", causes.len() - 1) } else { String::new() };
            line = format!(
                "{line} Until then, the change to {}{more} is not used.",
                quote::escape_controls(first)
            );
        }
        lines.push(line);
    }
    // What is wrong with a text that is no longer in the folder would only mislead.
    let is_undone =
        |file: &str| averted.iter().any(|it| it.file() == file) || held.values().any(|it| it.contains(file));
    lines.extend(standing.iter().filter(|it| !is_undone(it.file())).map(Problem::to_string));
    lines
}
