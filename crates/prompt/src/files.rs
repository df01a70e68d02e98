//! Reads the built-in files and an admin's folder into plain text.

use std::collections::BTreeMap;
use std::path::Path;
use std::{fs, io};

use include_dir::{Dir, DirEntry, include_dir};
use walkdir::WalkDir;

use crate::problem::Problem;

static BUILT_IN: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../../prompts");

const FILE_BYTES: u64 = 256 * 1024;
const FOLDER_ENTRIES: usize = 5_000;
pub const SETTING: &str = "PANTHEON_PROMPTS_DIR";

pub const SHARED: &str = "shared/";
pub const TEMPLATES: &str = "templates/";

/// Texts with `\n` line endings, by their path within a prompts folder.
pub type Files = BTreeMap<String, String>;

pub fn built_in(problems: &mut Vec<Problem>) -> Files {
    let mut files = Files::new();
    let mut entries: Vec<_> = BUILT_IN.entries().iter().collect();
    while let Some(entry) = entries.pop() {
        let path = slashed(entry.path());
        match entry {
            _ if is_clutter(&path) => {}
            DirEntry::Dir(folder) => entries.extend(folder.entries()),
            DirEntry::File(file) => match decode(&path, file.contents()) {
                Ok(text) => drop(files.insert(path, text)),
                Err(problem) => problems.push(problem),
            },
        }
    }
    files
}

pub fn in_folder(folder: &Path, problems: &mut Vec<Problem>) -> Files {
    let mut files = Files::new();
    if let Err(error) = fs::read_dir(folder) {
        let cause = format!("the folder cannot be read ({})", error.kind());
        problems.push(Problem::new(SETTING, cause, "Name a folder that the engine may read, or unset it."));
        return files;
    }
    let relative = |path: &Path| slashed(path.strip_prefix(folder).unwrap_or(path));
    // Links are followed because Kubernetes mounts each file of a ConfigMap as one.
    let walk = WalkDir::new(folder).min_depth(1).follow_links(true).sort_by_file_name().into_iter();
    for (seen, entry) in walk.filter_entry(|entry| !is_clutter(&relative(entry.path()))).enumerate() {
        if seen == FOLDER_ENTRIES {
            let cause = format!("only the first {FOLDER_ENTRIES} entries of the folder were read");
            problems.push(Problem::new(SETTING, cause, "Name a folder that holds only prompts."));
            break;
        }
        match entry {
            Ok(entry) if entry.file_type().is_file() => {
                let path = relative(entry.path());
                match read(&path, entry.path()) {
                    Ok(text) => drop(files.insert(path, text)),
                    Err(problem) => problems.push(problem),
                }
            }
            Ok(_) => {}
            Err(error) => {
                let path = error.path().map_or_else(|| SETTING.to_owned(), relative);
                // Emacs locks a file with a dangling link, which fails before the filter sees it.
                if !is_clutter(&path) {
                    problems.push(unreadable(&path, &error.into()));
                }
            }
        }
    }
    files
}

fn slashed(path: &Path) -> String {
    path.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
}

/// What editors, file managers and version control leave behind. Only a template's name may begin with a dot.
fn is_clutter(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    (name.starts_with('.') && !path.starts_with(TEMPLATES))
        || [".git", ".DS_Store", "Thumbs.db", "desktop.ini", "__pycache__"].contains(&name)
        || ["..", "._", ".#", "#"].iter().any(|start| name.starts_with(start))
        || ["~", ".swp", ".bak", ".orig"].iter().any(|end| name.ends_with(end))
}

fn read(name: &str, path: &Path) -> Result<String, Problem> {
    if fs::metadata(path).map_err(|error| unreadable(name, &error))?.len() > FILE_BYTES {
        let cause = format!("the file is larger than {} KiB", FILE_BYTES / 1024);
        return Err(Problem::new(name, cause, "Shorten it, or move it out of the folder."));
    }
    decode(name, &fs::read(path).map_err(|error| unreadable(name, &error))?)
}

fn unreadable(name: &str, error: &io::Error) -> Problem {
    let cause = format!("it cannot be read ({})", error.kind());
    Problem::new(name, cause, "Check its permissions and, if it is a link, its target.")
}

fn decode(name: &str, bytes: &[u8]) -> Result<String, Problem> {
    let not_text = || Problem::new(name, "the file is not UTF-8 text", "Save it as UTF-8.");
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes).ok_or_else(not_text)?,
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes).ok_or_else(not_text)?,
        _ => String::from_utf8(bytes.to_vec()).map_err(|error| {
            not_text().at(bytes[..error.utf8_error().valid_up_to()].split(|&byte| byte == b'\n').count())
        })?,
    };
    if text.contains('\0') {
        return Err(not_text());
    }
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
}

/// Windows PowerShell's `>` writes UTF-16.
fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Option<String> {
    let (pairs, []) = bytes.as_chunks() else { return None };
    char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<_, _>>().ok()
}
