//! git's settings, as it reads them in some folder.

use std::path::PathBuf;

use super::program::Git;
use crate::Result;

/// In the order in which git reads them.
pub struct Settings(pub(super) Vec<Setting>);

pub(super) struct Setting {
    /// Such as `global` or `local`.
    pub scope: String,
    pub file: PathBuf,
    /// Its section and its last part are in lower case.
    pub key: String,
    pub value: String,
}

impl Settings {
    /// Those that apply in the current folder, whether or not it is in a repository.
    pub fn here() -> Result<Self> {
        Self::read(&Git::here())
    }

    pub(super) fn read(git: &Git) -> Result<Self> {
        let fields = git.list(&["config", "--list", "--show-scope", "--show-origin", "-z"])?;
        let settings = fields.as_chunks().0.iter().filter_map(|[scope, origin, entry]| {
            let (key, value) = entry.split_once('\n')?;
            let file = origin.strip_prefix("file:").unwrap_or_default().into();
            Some(Setting { scope: scope.clone(), file, key: key.into(), value: value.into() })
        });
        Ok(Self(settings.collect()))
    }

    pub(super) fn get(&self, key: &str) -> Option<&str> {
        self.all(key).next_back()
    }

    pub(super) fn all(&self, key: &str) -> std::vec::IntoIter<&str> {
        let matching = self.0.iter().filter(|setting| setting.key == key);
        matching.map(|setting| setting.value.as_str()).collect::<Vec<_>>().into_iter()
    }
}

impl Setting {
    /// The `x` of `section.x.name`.
    pub fn subsection(&self, section: &str, name: &str) -> Option<&str> {
        self.key.strip_prefix(section)?.strip_prefix('.')?.strip_suffix(name)?.strip_suffix('.')
    }
}
