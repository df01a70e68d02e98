//! What happens to one path.

use serde::{Deserialize, Serialize};

use crate::TreePath;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    pub path: TreePath,
    /// `None` if the edit adds the file.
    pub before: Option<File>,
    /// `None` if the edit deletes it.
    pub after: Option<File>,
}

/// Two files are equal if git would store them alike.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct File {
    pub kind: Kind,
    /// A link's bytes are its target.
    #[serde(with = "in_base64")]
    pub bytes: Vec<u8>,
    /// Known for a file that was read from disk.
    pub(crate) permissions: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Plain,
    Executable,
    Link,
}

impl Edit {
    #[must_use]
    pub fn reversed(&self) -> Self {
        Self { path: self.path.clone(), before: self.after.clone(), after: self.before.clone() }
    }
}

impl File {
    pub fn new(kind: Kind, bytes: impl Into<Vec<u8>>) -> Self {
        Self { kind, bytes: bytes.into(), permissions: None }
    }

    /// Whether it can be cut into lines. UTF-16 cannot.
    pub fn is_text(&self) -> bool {
        let is_utf_16 = self.bytes.starts_with(b"\xFF\xFE") || self.bytes.starts_with(b"\xFE\xFF");
        self.kind != Kind::Link && !is_utf_16 && !self.bytes.contains(&0)
    }
}

impl PartialEq for File {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind && self.bytes == other.bytes
    }
}

mod in_base64 {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(bytes: &[u8], to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&BASE64_STANDARD.encode(bytes))
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Vec<u8>, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(from)?).map_err(serde::de::Error::custom)
    }
}
