//! The tree's archive, and where it is unpacked.

use std::collections::HashMap;
use std::io::{self, Cursor};
use std::path::{Component, Path, PathBuf};

use bytes::Bytes;
use pantheon_protocol::{ErrorCode, Failure};
use tar::{Archive, EntryType};

/// The one file system that can be written. With the tree and the home in it, one limit covers all.
pub const WRITABLE: &str = "/tmp";
/// Where the tree is in every container.
pub const TREE: &str = "/tmp/work";
/// `$HOME` in every container.
pub const HOME: &str = "/tmp/home";
const MOST_LINKS: usize = 8;

pub struct Tree {
    pub archive: Bytes,
    nodes: HashMap<PathBuf, Node>,
}

enum Node {
    Folder,
    File(Bytes),
    Link(PathBuf),
}

impl Tree {
    pub fn read(archive: Bytes) -> Result<Self, Failure> {
        let nodes = index(&archive).map_err(|error| {
            Failure::new(ErrorCode::InvalidRequest, format!("The tree is not a usable tar archive: {error}."))
        })?;
        Ok(Self { archive, nodes })
    }

    pub fn has(&self, path: &Path) -> bool {
        self.nodes.contains_key(path)
    }

    pub fn has_folder(&self, path: &Path) -> bool {
        matches!(self.nodes.get(path), Some(Node::Folder))
    }

    /// Whether something else at `path` would replace a part of the tree, or be written through one of its links.
    pub fn occupies(&self, path: &Path) -> bool {
        self.has(path) || path.ancestors().any(|above| self.has(above) && !self.has_folder(above))
    }

    pub fn content(&self, path: &Path) -> Option<&Bytes> {
        let mut path = normal(path)?;
        for _ in 0..MOST_LINKS {
            match self.nodes.get(&path)? {
                Node::File(content) => return Some(content),
                Node::Link(target) => path = normal(&path.parent()?.join(target))?,
                Node::Folder => break,
            }
        }
        None
    }
}

/// Without `.` and `..`. `None` if it leads out.
pub fn normal(path: &Path) -> Option<PathBuf> {
    path.components().try_fold(PathBuf::new(), |mut normal, part| match part {
        Component::CurDir => Some(normal),
        Component::Normal(name) => Some(normal.join(name)),
        Component::ParentDir => normal.pop().then_some(normal),
        _ => None,
    })
}

/// An archive of a few files, by their paths in the containers.
pub fn pack(files: impl IntoIterator<Item = (String, Vec<u8>)>) -> io::Result<Vec<u8>> {
    let mut builder = tar::Builder::new(Vec::new());
    let folders = [TREE, HOME].map(|path| (path.to_owned(), None));
    for (path, content) in
        folders.into_iter().chain(files.into_iter().map(|(path, content)| (path, Some(content))))
    {
        let mut header = tar::Header::new_gnu();
        header.set_entry_type(if content.is_some() { EntryType::Regular } else { EntryType::Directory });
        header.set_mode(if content.is_some() { 0o600 } else { 0o755 });
        let content = content.unwrap_or_default();
        header.set_size(content.len() as u64);
        builder.append_data(&mut header, archived(&path), content.as_slice())?;
    }
    builder.into_inner()
}

/// The name of a container's path in an archive of the writable folder.
pub fn archived(path: &str) -> &str {
    path.strip_prefix(WRITABLE).unwrap_or(path).trim_start_matches('/')
}

fn index(archive: &Bytes) -> io::Result<HashMap<PathBuf, Node>> {
    let mut nodes = HashMap::from([(PathBuf::new(), Node::Folder)]);
    for entry in Archive::new(Cursor::new(archive)).entries_with_seek()? {
        let entry = entry?;
        let path = normal(&entry.path()?).ok_or_else(|| io::Error::other("a path leads out of it"))?;
        let start = entry.raw_file_position();
        let end = start.checked_add(entry.size()).filter(|end| *end <= archive.len() as u64);
        let end = end.ok_or_else(|| io::Error::other("it is cut off"))?;
        let node = match entry.header().entry_type() {
            EntryType::Directory => Node::Folder,
            EntryType::Symlink => Node::Link(entry.link_name()?.unwrap_or_default().into_owned()),
            _ => Node::File(archive.slice(start as usize..end as usize)),
        };
        for above in path.ancestors().skip(1) {
            if nodes.contains_key(above) {
                break;
            }
            nodes.insert(above.to_owned(), Node::Folder);
        }
        nodes.insert(path, node);
    }
    Ok(nodes)
}
