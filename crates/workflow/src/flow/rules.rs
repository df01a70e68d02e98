//! A repository's conventions, read from git objects: on disk, a link could name one of the engine's files.

use std::path::Path;

use git2::Repository;
use pantheon_protocol::RuleFile;
use pantheon_snapshot::Error;
use pantheon_snapshot::tree::Listing;

const NAMES: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];

pub(super) fn read(repository: &Repository, listing: &Listing) -> Result<Vec<RuleFile>, Error> {
    let mut rules = Vec::new();
    for name in NAMES {
        let contents = listing.contents(repository, Path::new(name))?;
        rules.extend(contents.map(|bytes| RuleFile { path: name.to_owned(), text: decode(&bytes) }));
    }
    // One is often a link to the other.
    rules.dedup_by(|second, first| second.text == first.text);
    Ok(rules)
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
