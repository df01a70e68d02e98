//! The only writer of the working tree: all files or none, and a history to undo.
//!
//! An entry is on disk before any file is touched. Its name says how far the work got: `drafting`, `writing`, and
//! `finished`. Whoever opens the journal next rolls a `writing` entry back, and completes a `finished` one.

use std::fs::{self, DirBuilder, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::disk::sync_folder;
use crate::transaction::Transaction;
use crate::{Disk, Edit, Error, Result, TreePath, at};

/// How many applications can be undone.
const KEPT: u64 = 100;
const DRAFTING: &str = "drafting";
pub(crate) const WRITING: &str = "writing";
pub(crate) const FINISHED: &str = "finished";

/// Locked against other programs for as long as it is open.
pub struct Journal {
    disk: Disk,
    folder: PathBuf,
    pub(crate) lock: fs::File,
}

impl Drop for Journal {
    /// Closing is not enough: a child that another thread is starting has a copy of the descriptor until its `exec`.
    fn drop(&mut self) {
        let _closing_follows = self.lock.unlock();
    }
}

/// A change as it was made to the disk.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Application {
    pub job_id: String,
    pub subject: String,
    pub writes: Vec<Edit>,
    #[serde(default)]
    pub staged: Vec<Staged>,
}

/// An entry of git's index, before and after the change was staged. `None` is no entry.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Staged {
    pub path: TreePath,
    pub before: Option<String>,
    pub after: Option<String>,
}

/// An interrupted change was rolled back.
#[derive(Debug)]
pub struct Recovered {
    /// Files that the user has since changed in the same lines. They stay as they are.
    pub left: Vec<TreePath>,
    /// If there are any, the entry that holds their earlier contents.
    pub kept_at: Option<PathBuf>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Entry {
    pub transaction: Transaction,
    /// The place in the history that gets `application`, or is emptied.
    pub number: u64,
    pub application: Option<Application>,
}

impl Journal {
    /// `folder` is the journal's own, outside the working tree.
    pub fn open(disk: Disk, folder: &Path) -> Result<(Self, Option<Recovered>)> {
        // It holds copies of files that may be private.
        DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(at(folder))?;
        let lock = fs::File::create(folder.join("lock")).map_err(at(folder))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => Error::Busy,
            TryLockError::Error(cause) => at(folder)(cause),
        })?;
        let journal = Self { disk, folder: folder.into(), lock };
        let recovered = journal.settle()?;
        Ok((journal, recovered))
    }

    /// The latest application that has not been undone.
    pub fn last(&self) -> Result<Option<Application>> {
        self.read(&self.last_number()?.to_string())
    }

    pub fn apply(&self, application: Application) -> Result<()> {
        let writes = application.writes.clone();
        self.complete(application, &writes)
    }

    /// Makes only `writes`, since an editor has made the rest of the application in its buffers.
    pub fn complete(&self, application: Application, writes: &[Edit]) -> Result<()> {
        self.run(writes, self.last_number()? + 1, Some(application))
    }

    /// Makes `edits` a part of the last application, so that one undo takes back both. `writes` are those edits
    /// merged with what is on disk, which may hold newer work of the user's.
    pub fn amend(&self, edits: &[Edit], writes: &[Edit]) -> Result<()> {
        let Some(mut last) = self.last()? else { return Ok(()) };
        for edit in edits {
            match last.writes.iter_mut().find(|earlier| earlier.path == edit.path) {
                // Anything else is the user's work, which an undo must not take along.
                Some(earlier) if earlier.after != edit.before => {}
                Some(earlier) => earlier.after.clone_from(&edit.after),
                None => last.writes.push(edit.clone()),
            }
        }
        self.run(writes, self.last_number()?, Some(last))
    }

    /// Notes that the last application was staged.
    pub fn note_staged(&self, staged: Vec<Staged>) -> Result<()> {
        self.run(&[], self.last_number()?, self.last()?.map(|last| Application { staged, ..last }))
    }

    /// Makes the writes that take back the last application, and forgets it.
    pub fn undo(&self, writes: &[Edit]) -> Result<()> {
        self.run(writes, self.last_number()?, None)
    }

    fn run(&self, writes: &[Edit], number: u64, application: Option<Application>) -> Result<()> {
        let entry = &Entry { transaction: Transaction::new(&self.disk, writes)?, number, application };
        let work = || {
            self.begin(entry)?;
            entry.transaction.steps(&self.disk).collect::<Result<()>>()?;
            self.rename(WRITING, FINISHED)
        };
        match (work(), self.settle()) {
            // The files are written. What is left of the bookkeeping waits for the next opening.
            (Ok(()), _) => Ok(()),
            (Err(cause), Ok(_)) => Err(cause),
            (Err(cause), Err(_)) => Err(Error::Unfinished(Box::new(cause))),
        }
    }

    /// Does all that takes room on the disk.
    pub(crate) fn begin(&self, entry: &Entry) -> Result<()> {
        if let Some(application) = &entry.application {
            self.write("next", application)?;
        }
        self.write(DRAFTING, entry)?;
        entry.transaction.draft(&self.disk)?;
        self.rename(DRAFTING, WRITING)
    }

    /// Ends whatever is under way. It can itself be interrupted and done again.
    fn settle(&self) -> Result<Option<Recovered>> {
        let mut recovered = None;
        if let Some(entry) = self.read::<Entry>(WRITING)? {
            let left = entry.transaction.roll_back(&self.disk)?;
            let kept = (!left.is_empty()).then(|| format!("interrupted-{}", std::process::id()));
            kept.iter().try_for_each(|name| self.write(name, &entry))?;
            self.rename(WRITING, DRAFTING)?;
            recovered = Some(Recovered { left, kept_at: kept.map(|name| self.folder.join(name)) });
        }
        if let Some(entry) = self.read::<Entry>(FINISHED)? {
            let place = entry.number.to_string();
            match entry.application {
                Some(_) if self.folder.join("next").exists() => self.rename("next", &place)?,
                Some(_) => {}
                None => self.remove(&place)?,
            }
            self.remove(&entry.number.saturating_sub(KEPT).to_string())?;
            self.rename(FINISHED, DRAFTING)?;
        }
        if let Some(entry) = self.read::<Entry>(DRAFTING)? {
            entry.transaction.tidy(&self.disk);
        }
        [DRAFTING, "next", "partial"].into_iter().try_for_each(|name| self.remove(name))?;
        Ok(recovered)
    }

    /// 0 if the history is empty.
    fn last_number(&self) -> Result<u64> {
        let entries = fs::read_dir(&self.folder).map_err(at(&self.folder))?;
        Ok(entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).max().unwrap_or(0))
    }

    fn read<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let path = self.folder.join(name);
        match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            json => json.and_then(|json| Ok(serde_json::from_slice(&json)?)).map(Some).map_err(at(&path)),
        }
    }

    fn write(&self, name: &str, value: &impl Serialize) -> Result<()> {
        let write = || -> io::Result<()> {
            let mut file = fs::File::create(self.folder.join("partial"))?;
            file.write_all(&serde_json::to_vec(value)?)?;
            file.sync_all()
        };
        write().map_err(at(&self.folder))?;
        self.rename("partial", name)
    }

    fn rename(&self, from: &str, to: &str) -> Result<()> {
        fs::rename(self.folder.join(from), self.folder.join(to)).map_err(at(&self.folder))?;
        sync_folder(&self.folder);
        Ok(())
    }

    fn remove(&self, name: &str) -> Result<()> {
        match fs::remove_file(self.folder.join(name)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            outcome => outcome.map_err(at(&self.folder)),
        }
    }
}
