//! What is known of the kept index.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::{fs, io};

use git2::Oid;

pub struct Memo {
    /// The stamp of the user's index when it was copied.
    pub seed: String,
    /// The stamp of the kept index when it held `tree`.
    pub index: String,
    pub tree: Oid,
    /// From `tree` to the user's index, as `--name-status -z` prints them.
    pub differences: Vec<u8>,
}

impl Memo {
    pub fn read(file: &Path) -> Option<Self> {
        let bytes = fs::read(file).ok()?;
        let mut parts = bytes.splitn(4, |byte| *byte == b'\n');
        let mut line = || String::from_utf8(parts.next()?.to_vec()).ok();
        let (seed, index, tree) = (line()?, line()?, line()?.parse().ok()?);
        Some(Self { seed, index, tree, differences: parts.next()?.to_vec() })
    }

    pub fn write(&self, file: &Path) -> io::Result<()> {
        let (head, draft) =
            (format!("{}\n{}\n{}\n", self.seed, self.index, self.tree), file.with_extension("new"));
        fs::write(&draft, [head.as_bytes(), &self.differences].concat())?;
        fs::rename(draft, file)
    }

    /// In the tree, and not in the user's index.
    pub fn untracked(&self) -> impl Iterator<Item = &OsStr> {
        self.with_status(b"D")
    }

    /// In the user's index, and not in the tree.
    pub fn deleted(&self) -> impl Iterator<Item = &OsStr> {
        self.with_status(b"A")
    }

    fn with_status(&self, wanted: &'static [u8]) -> impl Iterator<Item = &OsStr> {
        let mut fields = self.differences.split(|byte| *byte == 0);
        let pairs = std::iter::from_fn(move || fields.next().zip(fields.next()));
        pairs.filter(move |(status, _)| *status == wanted).map(|(_, path)| OsStr::from_bytes(path))
    }
}

/// Changes whenever git replaces the file. Empty if there is none.
pub fn stamp(file: &Path) -> String {
    let describe =
        |it: fs::Metadata| format!("{} {} {}.{}", it.ino(), it.size(), it.ctime(), it.ctime_nsec());
    fs::metadata(file).map(describe).unwrap_or_default()
}
