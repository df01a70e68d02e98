mod disk;
mod merge;
mod properties;
mod trees;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::{Application, Conflict, Disk, Edit, File, Journal, Kind, TreePath, plan};

fn text(bytes: impl AsRef<[u8]>) -> Option<File> {
    Some(File::new(Kind::Plain, bytes.as_ref()))
}

fn link(target: &str) -> Option<File> {
    Some(File::new(Kind::Link, target))
}

fn edit(path: &str, before: Option<File>, after: Option<File>) -> Edit {
    Edit { path: TreePath::new(path).unwrap(), before, after }
}

fn application(writes: Vec<Edit>) -> Application {
    Application { job_id: "0a".into(), subject: "Work".into(), writes, staged: Vec::new() }
}

/// A working tree and its journal.
struct Desk {
    home: TempDir,
    disk: Disk,
}

impl Desk {
    /// With the files that the edits start from.
    fn before(edits: &[Edit]) -> Self {
        let home = tempfile::tempdir().unwrap();
        let desk = Self { disk: Disk { root: home.path().join("tree") }, home };
        fs::create_dir(&desk.disk.root).unwrap();
        for edit in edits.iter().filter(|edit| edit.before.is_some()) {
            let place = desk.disk.place(&edit.path);
            fs::create_dir_all(place.parent().unwrap()).unwrap();
            desk.disk.draft(&Edit { before: None, ..edit.reversed() }, &place).unwrap();
        }
        desk
    }

    fn open(&self) -> crate::Result<(Journal, Option<crate::Recovered>)> {
        Journal::open(self.disk.clone(), &self.home.path().join("journal"))
    }

    fn journal(&self) -> Journal {
        self.open().unwrap().0
    }

    fn apply(&self, edits: &[Edit]) -> Vec<Conflict> {
        let plan = plan(edits, &self.disk).unwrap();
        if plan.conflicts.is_empty() {
            self.journal().apply(application(plan.writes)).unwrap();
        }
        plan.conflicts
    }

    fn undo(&self) {
        let journal = self.journal();
        let back: Vec<_> = journal.last().unwrap().unwrap().writes.iter().map(Edit::reversed).collect();
        let plan = plan(&back, &self.disk).unwrap();
        assert_eq!(plan.conflicts, []);
        journal.undo(&plan.writes).unwrap();
    }

    fn place(&self, path: &str) -> PathBuf {
        self.disk.root.join(path)
    }

    fn write(&self, path: &str, text: &str) {
        fs::create_dir_all(self.place(path).parent().unwrap()).unwrap();
        fs::write(self.place(path), text).unwrap();
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.place(path)).unwrap()
    }

    /// Every file, link and folder, with its mode and content.
    fn contents(&self) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
        let mut contents = BTreeMap::new();
        let mut folders = vec![self.disk.root.clone()];
        while let Some(folder) = folders.pop() {
            for place in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
                let metadata = place.symlink_metadata().unwrap();
                let bytes = match fs::read_link(&place) {
                    Ok(target) => target.into_os_string().into_encoded_bytes(),
                    Err(_) => fs::read(&place).unwrap_or_default(),
                };
                folders.extend(metadata.is_dir().then(|| place.clone()));
                let path: &Path = place.strip_prefix(&self.disk.root).unwrap();
                contents.insert(path.into(), (metadata.mode(), bytes));
            }
        }
        contents
    }
}

/// One of every kind of edit.
fn assorted() -> Vec<Edit> {
    vec![
        edit("a.txt", text("1\n2\n3\n"), text("one\n2\n3\n")),
        edit("was-file", text("f\n"), None),
        edit("was-file/inner", None, text("i\n")),
        edit("was-folder", None, text("now a file\n")),
        edit("was-folder/deep/x", text("x\n"), None),
        edit("new/数据 1.py", None, text("n\r\n")),
        edit("logo.png", text(b"\x89\0a"), text(b"\x89\0b")),
        edit("run.sh", text("go\n"), Some(File::new(Kind::Executable, "go\n"))),
        edit("latest", link("a.txt"), link("logo.png")),
        edit("was-link", link("a.txt"), text("own\n")),
    ]
}
