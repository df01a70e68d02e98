//! A job's commit as an admin may read it: like a model, without secrets and withheld files.

use std::path::Path;

use git2::{Delta, DiffDelta, DiffFile, DiffFindOptions, DiffOptions, Oid, Patch, Repository};
use pantheon_checkout::View;
use pantheon_protocol::{ErrorCode, Failure};
use pantheon_secret::{Vault, mask_placeholders};
use pantheon_snapshot::{Error, commit, pack};
use pantheon_store::OverseenJob;
use serde::Serialize;

use crate::Engine;
use crate::ask::{name_of, text_of};
use crate::flow::restore;
use crate::objects::{Objects, object_id};

const MOST_FILES: usize = 300;
const LINES_PER_FILE: usize = 1_000;
const LINES_IN_ALL: usize = 10_000;
const LINE_BYTES: usize = 1_000;

#[derive(Serialize)]
pub struct JobDiff {
    files: Vec<FileDiff>,
    more_files: usize,
}

#[derive(Default, Serialize)]
struct FileDiff {
    path: String,
    status: &'static str,
    renamed_from: Option<String>,
    /// What the lines do not show.
    notes: Vec<String>,
    hunks: Vec<Vec<Line>>,
}

#[derive(Serialize)]
struct Line {
    old: Option<u32>,
    new: Option<u32>,
    text: String,
}

impl Engine {
    /// It may have to fetch the commit's parent, since a mirror is only a cache.
    pub async fn job_diff(&self, overseen: &OverseenJob) -> Result<JobDiff, Failure> {
        let job = &overseen.job;
        let id = job.outcome.commit.as_deref().map(object_id).transpose()?;
        let id = id.ok_or_else(|| Failure::new(ErrorCode::NotFound, "That job has no commit."))?;
        let Some(stored) = self.parts.store.job_pack(&job.job_id).await?.filter(|_| job.kept_until.is_some())
        else {
            let gone = Failure::new(ErrorCode::Expired, "The engine no longer keeps this job's commit.");
            return Err(if job.outcome.pushed {
                gone.hint("It was pushed, so the remote has it.")
            } else {
                gone
            });
        };
        let objects = self.with_history(overseen, stored).await?;
        let key = self.parts.settings.placeholder_key;
        let compare = move |repository: &Repository| match read(repository, id, &key) {
            Err(Error::Git(error)) if error.code() == git2::ErrorCode::NotFound => {
                let detail = "The engine no longer has the files that this job started from.";
                Err(Failure::new(ErrorCode::Expired, detail).into())
            }
            result => result,
        };
        objects.with(compare).await
    }

    async fn with_history(&self, overseen: &OverseenJob, stored: Vec<u8>) -> Result<Objects, Failure> {
        let (OverseenJob { job, owner, project_id, build, .. }, store) = (overseen, &self.parts.store);
        let objects = match &job.repo_url {
            // The owner's grant may have been taken back since.
            Some(url) => restore(self, &*self.parts.remotes.open(url, None)?, &job.outcome, stored).await?,
            None => {
                let uploads = self.project(owner, project_id.as_deref().unwrap_or_default()).await?;
                let objects = uploads.overlay(&self.parts.settings.scratch).await?;
                import(&objects, stored).await?;
                objects
            }
        };
        // In a build that pushes nothing, a task's parent is only in the packs of the others.
        if let Some(build) = build.as_deref().filter(|_| !job.outcome.pushed) {
            for (_, task) in store.tasks(build).await? {
                if let Some(bytes) = store.job_pack(&task.job.job_id).await? {
                    import(&objects, bytes).await?;
                }
            }
        }
        Ok(objects)
    }
}

async fn import(objects: &Objects, bytes: Vec<u8>) -> Result<(), Failure> {
    objects.with(move |repository| Ok(pack::import(repository, &bytes)?)).await
}

fn read(repository: &Repository, id: Oid, key: &[u8; 32]) -> Result<JobDiff, Error> {
    let made = repository.find_commit(id)?;
    let base = match made.parent_ids().next() {
        Some(parent) => repository.find_commit(parent)?.tree()?,
        None => repository.find_tree(commit::empty_tree(repository)?)?,
    };
    let views = [View::read(repository, base.id())?, View::read(repository, made.tree_id())?];
    let is_withheld = |path: &Path| views.iter().any(|view| view.is_withheld(path));
    let mut changes = repository.diff_tree_to_tree(
        Some(&base),
        Some(&made.tree()?),
        Some(DiffOptions::new().include_typechange(true)),
    )?;
    changes.find_similar(Some(DiffFindOptions::new().renames(true)))?;

    let (mut files, mut room) = (Vec::new(), LINES_IN_ALL);
    for delta in changes.deltas().take(MOST_FILES) {
        let mut file = FileDiff::heading(&delta);
        let (old, new) = (delta.old_file(), delta.new_file());
        if [&old, &new].into_iter().filter_map(DiffFile::path).any(is_withheld) {
            file.notes.push("Not shown: it is withheld from models, and so from this page.".to_owned());
        } else if let Some((before, after)) = text_of(repository, &old)?.zip(text_of(repository, &new)?) {
            // As one text, since either side may be the one that shows a value to be a secret.
            let [before, _, after] = Vault::new(key).hide_parts([&before, "\n", &after]);
            room -= file.compare(&before, &after, room.min(LINES_PER_FILE))?;
        } else {
            file.notes.push("Not shown: it is binary, over 1 MiB or a submodule.".to_owned());
        }
        files.push(file);
    }
    Ok(JobDiff { more_files: changes.deltas().len() - files.len(), files })
}

impl FileDiff {
    fn heading(delta: &DiffDelta<'_>) -> Self {
        let (old, new) = (delta.old_file(), delta.new_file());
        let (status, renamed_from) = match delta.status() {
            Delta::Added => ("added", None),
            Delta::Deleted => ("deleted", None),
            Delta::Renamed => ("renamed", Some(name_of(&old))),
            _ => ("modified", None),
        };
        let mode = (old.exists() && new.exists() && old.mode() != new.mode()).then(|| {
            format!("Its mode changes from {:o} to {:o}.", u32::from(old.mode()), u32::from(new.mode()))
        });
        Self {
            path: name_of(&new),
            status,
            renamed_from,
            notes: mode.into_iter().collect(),
            ..Self::default()
        }
    }

    /// Returns how many lines it has taken.
    fn compare(&mut self, before: &str, after: &str, room: usize) -> Result<usize, Error> {
        if !before.is_empty() && !after.is_empty() && before.contains("\r\n") != after.contains("\r\n") {
            self.notes.push("Its line endings change.".to_owned());
        }
        let mut options = DiffOptions::new();
        options.force_text(true).indent_heuristic(true);
        let patch = Patch::from_buffers(before.as_bytes(), None, after.as_bytes(), None, Some(&mut options))?;
        let mut count = 0;
        for hunk in 0..patch.num_hunks() {
            let mut lines = Vec::new();
            for number in 0..patch.num_lines_in_hunk(hunk)? {
                let line = patch.line_in_hunk(hunk, number)?;
                let is_text = matches!(line.origin(), ' ' | '+' | '-');
                if is_text && count < room {
                    lines.push(Line {
                        old: line.old_lineno(),
                        new: line.new_lineno(),
                        text: shown(line.content()),
                    });
                }
                count += usize::from(is_text);
            }
            self.hunks.extend((!lines.is_empty()).then_some(lines));
        }
        if count > room {
            self.notes.push(format!("Only the first {room} of its {count} lines are shown."));
        }
        Ok(count.min(room))
    }
}

fn shown(line: &[u8]) -> String {
    let whole = mask_placeholders(String::from_utf8_lossy(line).trim_end_matches(['\r', '\n']));
    if whole.len() <= LINE_BYTES {
        whole
    } else {
        format!("{}…", &whole[..whole.floor_char_boundary(LINE_BYTES)])
    }
}
