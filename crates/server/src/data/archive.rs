//! A backup's file: a tar archive of a manifest, and then the files that it lists.

use std::collections::BTreeMap;
use std::fs::{DirBuilder, File};
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Component, Path};

use anyhow::{Context, Result, anyhow, ensure};
use jiff::Timestamp;
use pantheon_store::FORMAT;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tar::{Archive, Builder, Entry, EntryType, Header};
use walkdir::WalkDir;

pub const SIGNING_KEYS: [&str; 2] = ["signing-key", "signing-key.previous"];
pub const AUDIT_KEY: &str = "audit-key";
pub const KNOWN_HOSTS: &str = "known_hosts";
pub const MODEL_KEY: &str = "model-key";
pub const PLUGINS: &str = "plugins";

const MANIFEST: &str = "pantheon-backup.json";
const MANIFEST_BYTES: u64 = 64 << 20;

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    /// The database's.
    pub format: i64,
    pub engine: String,
    pub created: String,
    /// By path: the SHA-256, and then `x` if the file can be run.
    files: BTreeMap<String, String>,
}

/// Packs all files in a folder.
pub fn write(folder: &Path, format: i64, output: impl Write) -> Result<()> {
    let mut members = Vec::new();
    let mut files = BTreeMap::new();
    for entry in WalkDir::new(folder).sort_by_file_name() {
        let entry = entry?;
        if entry.file_type().is_file() {
            let (path, facts) = (entry.path().strip_prefix(folder)?.to_owned(), entry.metadata()?);
            let mode = private(facts.permissions().mode());
            files.insert(key(&path), fingerprint(entry.path(), mode)?);
            members.push((path, mode, facts.len()));
        }
    }
    let now = Timestamp::now();
    let (engine, created) = (env!("CARGO_PKG_VERSION").to_owned(), format!("{now:.0}"));
    let manifest = serde_json::to_vec_pretty(&Manifest { format, engine, created, files })?;
    let header = |mode, bytes| {
        let mut header = Header::new_gnu();
        header.set_entry_type(EntryType::Regular);
        header.set_mode(mode);
        header.set_size(bytes);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(now.as_second().unsigned_abs());
        header
    };
    let mut archive = Builder::new(BufWriter::with_capacity(1 << 20, output));
    archive.append_data(&mut header(0o600, manifest.len() as u64), MANIFEST, &*manifest)?;
    for (path, mode, bytes) in members {
        archive.append_data(&mut header(mode, bytes), &path, File::open(folder.join(&path))?)?;
    }
    Ok(archive.into_inner()?.flush()?)
}

/// Unpacks into an empty folder, and succeeds only if every file is there and unchanged.
pub fn read(input: impl Read, folder: &Path) -> Result<Manifest> {
    let mut archive = Archive::new(input);
    let mut entries = archive.entries()?;
    let first = entries.next().and_then(Result::ok).filter(|it| *it.path_bytes() == *MANIFEST.as_bytes());
    let first = first.context(
        "This is not what `pantheon-engine backup` writes. If it is compressed or encrypted, undo that first.",
    )?;
    let mut manifest: Manifest = serde_json::from_reader(first.take(MANIFEST_BYTES))
        .map_err(|_| damaged("its manifest cannot be read"))?;
    ensure!(
        manifest.format <= FORMAT,
        "The backup has format {}, and this engine reads up to {FORMAT}. Restore it with the version that made it, {}.",
        manifest.format,
        manifest.engine.escape_debug()
    );
    for entry in entries {
        let mut entry = entry.map_err(|_| damaged("a file's header cannot be read"))?;
        let (path, mode) = (entry.path()?.into_owned(), private(entry.header().mode()?));
        let name = key(&path);
        let stays_inside = path.components().all(|part| matches!(part, Component::Normal(_)));
        if !stays_inside || entry.header().entry_type() != EntryType::Regular {
            return Err(damaged(&format!("{name} is a link, or leads out of the folder")));
        }
        let expected = manifest.files.remove(&name);
        let expected = expected.ok_or_else(|| damaged(&format!("{name} does not belong in it")))?;
        let file = folder.join(path);
        unpack(&mut entry, &file, mode).with_context(|| format!("{name} cannot be unpacked"))?;
        if fingerprint(&file, mode)? != expected {
            return Err(damaged(&format!("{name} is cut short, or changed")));
        }
    }
    match manifest.files.keys().next() {
        Some(name) => Err(damaged(&format!("it ends before {}", name.escape_debug()))),
        None => Ok(manifest),
    }
}

/// Makes a file that only its owner can read, and the folders above it.
pub fn create(path: &Path, mode: u32) -> io::Result<File> {
    DirBuilder::new().recursive(true).mode(0o700).create(path.parent().unwrap_or(path))?;
    File::options().write(true).create_new(true).mode(private(mode)).open(path)
}

fn unpack(entry: &mut Entry<'_, impl Read>, path: &Path, mode: u32) -> io::Result<()> {
    let mut file = create(path, mode)?;
    io::copy(entry, &mut file)?;
    file.sync_all()
}

fn private(mode: u32) -> u32 {
    0o600 | (mode & 0o100)
}

/// A plugin's file may have any bytes in its name.
fn key(path: &Path) -> String {
    path.as_os_str().as_encoded_bytes().escape_ascii().to_string()
}

fn fingerprint(file: &Path, mode: u32) -> io::Result<String> {
    let mut hash = Sha256::new();
    io::copy(&mut File::open(file)?, &mut hash)?;
    Ok(hex::encode(hash.finalize()) + if mode & 0o100 == 0 { "" } else { "x" })
}

fn damaged(how: &str) -> anyhow::Error {
    anyhow!("The backup is damaged: {how}. Copy it again, or take another.")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn archive(format: i64) -> Vec<u8> {
        let (folder, mut bytes) = (tempfile::tempdir().unwrap(), Vec::new());
        create(&folder.path().join("a"), 0o644).unwrap().write_all(b"first").unwrap();
        create(&folder.path().join(long_name()), 0o755).unwrap().write_all(b"last").unwrap();
        write(folder.path(), format, &mut bytes).unwrap();
        bytes
    }

    fn long_name() -> String {
        format!("plugins/{0}/{0}", "数据".repeat(20))
    }

    fn refusal(bytes: &[u8]) -> String {
        let folder = tempfile::tempdir().unwrap();
        let error = read(bytes, &folder.path().join("inside")).err().expect("it was accepted");
        assert!(!folder.path().join("outside").exists());
        format!("{error:#}")
    }

    fn place(bytes: &[u8], text: &[u8]) -> usize {
        bytes.windows(text.len()).rposition(|window| window == text).unwrap()
    }

    #[test]
    fn names_contents_and_the_right_to_run_come_back() {
        let folder = tempfile::tempdir().unwrap();
        read(&*archive(1), folder.path()).unwrap();
        for (name, text, mode) in [("a", "first", 0o600), (&long_name(), "last", 0o700)] {
            let file = folder.path().join(name);
            assert_eq!(std::fs::read_to_string(&file).unwrap(), text);
            assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, mode);
        }
    }

    #[test]
    fn what_is_cut_changed_foreign_or_newer_is_refused() {
        let whole = archive(FORMAT);
        let end = place(&whole, b"last") + 3;
        for length in (512..end).step_by(128).chain([end]) {
            assert!(refusal(&whole[..length]).contains("is damaged"), "at {length}");
        }
        let mut changed = whole.clone();
        changed[place(&whole, b"first")] ^= 1;
        assert!(refusal(&changed).contains("a is cut short, or changed"));
        for foreign in [&b""[..], b"SQLite format 3\0", &[0x1f; 2000]] {
            assert!(refusal(foreign).contains("This is not what"));
        }
        assert!(refusal(&archive(FORMAT + 1)).contains("the version that made it"));
    }

    #[test]
    fn nothing_is_written_outside_the_folder_even_if_the_manifest_lists_it() {
        let empty = hex::encode(Sha256::digest(""));
        for (name, kind) in [("../outside", EntryType::Regular), ("link", EntryType::Symlink)] {
            let files = [(name.to_owned(), empty.clone())].into();
            let manifest = Manifest { format: 1, engine: String::new(), created: String::new(), files };
            let (manifest, mut archive) = (serde_json::to_vec(&manifest).unwrap(), Builder::new(Vec::new()));
            for (name, kind, content) in [(MANIFEST, EntryType::Regular, &*manifest), (name, kind, &[][..])] {
                let mut header = Header::new_gnu();
                header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
                header.set_entry_type(kind);
                header.set_mode(0o600);
                header.set_size(content.len() as u64);
                header.set_cksum();
                archive.append(&header, content).unwrap();
            }
            assert!(refusal(&archive.into_inner().unwrap()).contains("leads out of the folder"));
        }
    }
}
