//! A path that cannot lead out of the working tree or into git's folder.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use pantheon_snapshot::tree::is_git_folder;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "OsString", into = "OsString")]
pub struct TreePath(PathBuf);

impl TreePath {
    pub fn new(path: impl Into<PathBuf>) -> Result<Self> {
        let path = path.into();
        let is_plain = |name: &[u8]| {
            !matches!(name, b"" | b"." | b"..")
                && !name.contains(&0)
                && !is_git_folder(OsStr::from_bytes(name))
        };
        if path.as_os_str().as_bytes().split(|&byte| byte == b'/').all(is_plain) {
            Ok(Self(path))
        } else {
            Err(Error::Outside(path))
        }
    }

    pub fn as_path(&self) -> &Path {
        &self.0
    }

    /// The folders that hold it, innermost first, without the root.
    pub(crate) fn folders(&self) -> Vec<Self> {
        let folders = self.0.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
        folders.map(|folder| Self(folder.into())).collect()
    }
}

impl fmt::Display for TreePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.display().fmt(f)
    }
}

impl TryFrom<OsString> for TreePath {
    type Error = Error;

    fn try_from(path: OsString) -> Result<Self> {
        Self::new(path)
    }
}

impl From<TreePath> for OsString {
    fn from(path: TreePath) -> Self {
        path.0.into()
    }
}
