//! Writes several files so that, wherever it stops, what it did can be told and put back.
//!
//! Every new content is first written in full as a draft beside its place, so a full disk shows before any file is
//! touched. From then on there are only deletions and renames, and a draft that is gone is a file that was written.

use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Disk, Edit, Result, TreePath, plan};

#[derive(Serialize, Deserialize)]
pub(crate) struct Transaction {
    /// Deletions come first, since they may make room for the rest.
    steps: Vec<Step>,
}

#[derive(Serialize, Deserialize)]
struct Step {
    edit: Edit,
    draft: TreePath,
}

impl Transaction {
    pub fn new(disk: &Disk, writes: &[Edit]) -> Result<Self> {
        let mut writes = writes.to_vec();
        writes.sort_by_key(|edit| edit.after.is_some());
        let steps = writes.into_iter().enumerate().map(|(index, edit)| {
            let folder = disk.nearest_folder(&edit.path).map(|folder| PathBuf::from(folder.as_path()));
            let name = format!(".gods-{}-{index}.tmp", std::process::id());
            Ok(Step { draft: TreePath::new(folder.unwrap_or_default().join(name))?, edit })
        });
        Ok(Self { steps: steps.collect::<Result<_>>()? })
    }

    pub fn draft(&self, disk: &Disk) -> Result<()> {
        self.steps.iter().try_for_each(|step| disk.draft(&step.edit, &disk.place(&step.draft)))
    }

    /// Makes one step for each item that is taken.
    pub fn steps(&self, disk: &Disk) -> impl Iterator<Item = Result<()>> {
        self.steps.iter().map(|step| disk.make(&step.edit, &disk.place(&step.draft)))
    }

    /// Takes back the steps that were made, keeping what the user has typed since. Gives the files where both cannot be had.
    pub fn roll_back(&self, disk: &Disk) -> Result<Vec<TreePath>> {
        let mut left = Vec::new();
        for step in self.steps.iter().rev() {
            if disk.place(&step.draft).symlink_metadata().is_ok() {
                continue;
            }
            let back = plan(&[step.edit.reversed()], disk)?;
            left.extend(back.conflicts.into_iter().map(|conflict| conflict.path));
            for edit in back.writes {
                let folder = disk.nearest_folder(&edit.path).map_or(disk.root.clone(), |it| disk.place(&it));
                let draft = folder.join(".gods-back.tmp");
                let _ = fs::remove_file(&draft);
                let made = disk.draft(&edit, &draft).and_then(|()| disk.make(&edit, &draft));
                let _ = fs::remove_file(&draft);
                made?;
            }
        }
        Ok(left)
    }

    /// Removes the drafts, and the folders that were made for or emptied of a file that is not there.
    pub fn tidy(&self, disk: &Disk) {
        for step in &self.steps {
            let _ = fs::remove_file(disk.place(&step.draft));
        }
        self.steps.iter().for_each(|step| disk.prune(&step.edit.path));
    }
}
