use std::io;
use std::path::{Path, PathBuf};

/// A temporary folder for a child to work in. It may grow large, so its removal holds up no task.
pub struct Scratch(PathBuf);

impl Scratch {
    pub fn create(parent: &Path) -> io::Result<Self> {
        Ok(Self(tempfile::Builder::new().prefix("job-").tempdir_in(parent)?.keep()))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let path = std::mem::take(&mut self.0);
        let remove = move || drop(std::fs::remove_dir_all(path));
        match tokio::runtime::Handle::try_current() {
            Ok(runtime) => drop(runtime.spawn_blocking(remove)),
            Err(_) => remove(),
        }
    }
}
