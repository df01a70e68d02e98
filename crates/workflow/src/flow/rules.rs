//! A repository's conventions, read from git objects: on disk, a link could name one of the engine's files.

use std::path::Path;

use git2::Repository;
use pantheon_protocol::RuleFile;
use pantheon_snapshot::Error;
use pantheon_snapshot::tree::Listing;

const NAMES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];

/// The root's rules, then the nearest ones at or above `folder`.
pub(super) fn read(
    repository: &Repository,
    listing: &Listing,
    folder: &Path,
) -> Result<Vec<RuleFile>, Error> {
    let mut rules = read_in(repository, listing, Path::new(""))?;
    for ancestor in folder.ancestors().filter(|ancestor| *ancestor != Path::new("")) {
        let nearest = read_in(repository, listing, ancestor)?;
        if !nearest.is_empty() {
            rules.extend(nearest);
            break;
        }
    }
    // One is often a link to another.
    rules.dedup_by(|second, first| second.text == first.text);
    Ok(rules)
}

fn read_in(repository: &Repository, listing: &Listing, folder: &Path) -> Result<Vec<RuleFile>, Error> {
    read_files(repository, listing, NAMES.map(|name| folder.join(name).to_string_lossy().into_owned()))
}

/// The text of those of the files that are there.
pub(super) fn read_files(
    repository: &Repository,
    listing: &Listing,
    paths: impl IntoIterator<Item = String>,
) -> Result<Vec<RuleFile>, Error> {
    let mut files = Vec::new();
    for path in paths {
        let contents = listing.contents(repository, Path::new(&path))?;
        files.extend(contents.map(|bytes| RuleFile { path, text: decode(&bytes) }));
    }
    Ok(files)
}

/// Windows tools save text with a byte order mark, and some as UTF-16.
fn decode(bytes: &[u8]) -> String {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&rest.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    match bytes {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => String::from_utf8_lossy(rest).into_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rules_read_the_same_however_they_were_saved() {
        let marked = || "\u{FEFF}规则 é".encode_utf16();
        let little: Vec<u8> = marked().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = marked().flat_map(u16::to_be_bytes).collect();
        for bytes in ["规则 é".as_bytes(), "\u{FEFF}规则 é".as_bytes(), &little, &big] {
            assert_eq!(decode(bytes), "规则 é");
        }
    }
}
