//! A checkout: a view of a tree as plain files, with no `.git`.
//!
//! What an agent does there is laid over the base tree, so whatever the view withholds stays as it is.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use git2::{AttrCheckFlags, Config, Index, Oid, Repository};
use pantheon_protocol::{ErrorCode, Failure};
use walkdir::WalkDir;

use crate::Error;
use crate::tree::{Kind, Listing, is_git_folder};

/// An agent has no tool that deletes, so it makes this a file's whole content.
const DELETION: &[u8] = b"pantheon:delete";

pub struct Checkout {
    folder: PathBuf,
    base: Listing,
    /// Submodules, and links that lead out of the tree.
    withheld: HashSet<PathBuf>,
}

/// What `git add -A` would make of a checkout.
pub struct Capture {
    pub tree: Oid,
    /// New files that the repository's ignore rules keep out.
    pub ignored: Vec<PathBuf>,
    /// Why a written file is not in the tree, for the first such file.
    pub refusal: Option<Failure>,
}

impl Checkout {
    /// Fills an empty folder with the tree's files, byte for byte.
    pub fn write(repository: &Repository, base: Listing, folder: &Path) -> Result<Self, Error> {
        let mut withheld = HashSet::new();
        for (path, entry) in base.entries() {
            let target = folder.join(path);
            match entry.kind {
                Kind::Folder => fs::create_dir(target)?,
                Kind::File | Kind::Executable => {
                    let mut file = File::create_new(target)?;
                    file.write_all(repository.find_blob(entry.id)?.content())?;
                    file.set_modified(untouched())?;
                }
                Kind::Link if base.resolve(repository, path)?.is_some() => {
                    symlink(OsStr::from_bytes(repository.find_blob(entry.id)?.content()), target)?;
                }
                Kind::Link | Kind::Submodule => {
                    withheld.insert(path.to_owned());
                }
            }
        }
        Ok(Self { folder: folder.to_owned(), base, withheld })
    }

    /// Stores the changed files and returns the resulting tree. `repository` is the bare one that it came from.
    pub fn capture(&self, repository: &Repository) -> Result<Capture, Error> {
        let staging = Repository::open_bare(repository.path())?;
        // Only the checkout's own attributes and ignore rules count, not this machine's.
        staging.set_config(&Config::new()?)?;
        staging.set_workdir(&self.folder, false)?;
        let mut index = Index::new()?;
        staging.set_index(&mut index)?;
        index.read_tree(&staging.find_tree(self.base.tree())?)?;

        let (present, written) = self.survey()?;
        for (path, entry) in self.base.entries() {
            if entry.kind != Kind::Folder && !present.contains(path) && !self.withheld.contains(path) {
                index.remove_path(path)?;
            }
        }
        let (mut ignored, mut refusal) = (Vec::new(), None);
        for path in written {
            let contents = fs::read(self.folder.join(&path))?;
            let staged = self.check_writable(&path).map_err(Error::from).and_then(|()| {
                if contents.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&contents).trim_ascii() == DELETION
                {
                    Ok(index.remove_path(&path)?)
                } else if self.base.get(&path).is_none() && staging.is_path_ignored(&path)? {
                    ignored.push(path.clone());
                    Ok(())
                } else {
                    self.stage(&staging, &mut index, &path, &contents)
                }
            });
            match staged {
                Err(Error::Refused(failure)) => refusal = refusal.or(Some(failure)),
                staged => staged?,
            }
        }
        Ok(Capture { tree: index.write_tree_to(&staging)?, ignored, refusal })
    }

    /// Every path that is not a folder, and the files among them that were written to.
    fn survey(&self) -> Result<(HashSet<PathBuf>, Vec<PathBuf>), std::io::Error> {
        let (mut present, mut written) = (HashSet::new(), Vec::new());
        for entry in WalkDir::new(&self.folder).sort_by_file_name() {
            let entry = entry?;
            let path = entry.path().strip_prefix(&self.folder).unwrap_or(entry.path());
            if entry.file_type().is_file() && entry.metadata()?.modified()? != untouched() {
                written.push(path.to_owned());
            }
            if !entry.file_type().is_dir() {
                present.insert(path.to_owned());
            }
        }
        Ok((present, written))
    }

    fn check_writable(&self, path: &Path) -> Result<(), Failure> {
        if path.iter().any(is_git_folder) {
            return Err(refused(path, "git keeps that name for itself"));
        }
        let Some(withheld) = path.ancestors().find(|ancestor| self.withheld.contains(*ancestor)) else {
            return Ok(());
        };
        let what = match self.base.get(withheld).map(|entry| entry.kind) {
            Some(Kind::Submodule) => "a submodule",
            _ => "a link to something outside the repository",
        };
        Err(refused(path, &format!("{} is {what}", withheld.display())))
    }

    fn stage(
        &self,
        staging: &Repository,
        index: &mut Index,
        path: &Path,
        contents: &[u8],
    ) -> Result<(), Error> {
        let executable = match self.base.get(path) {
            Some(entry) if matches!(entry.kind, Kind::File | Kind::Executable) => {
                let before = staging.find_blob(entry.id)?;
                if before.content() == contents {
                    return Ok(());
                }
                if lost_its_encoding(before.content(), contents) {
                    return Err(refused(
                        path,
                        "the file is not UTF-8, and the edit destroyed some of its characters",
                    )
                    .into());
                }
                entry.kind == Kind::Executable
            }
            // `#![` begins a Rust attribute, not a script.
            _ => contents.starts_with(b"#!") && !contents.starts_with(b"#!["),
        };
        fs::set_permissions(
            self.folder.join(path),
            Permissions::from_mode(if executable { 0o755 } else { 0o644 }),
        )?;
        // libgit2 runs no LFS filter, so the content would be committed where a pointer belongs.
        if staging.get_attr(path, "filter", AttrCheckFlags::FILE_THEN_INDEX)? == Some("lfs") {
            return Err(refused(path, "it is kept in Git LFS, which the engine does not use").into());
        }
        Ok(index.add_path(path)?)
    }
}

/// The time that every checked-out file is given, so that any write shows, however soon it comes.
fn untouched() -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000)
}

/// Agents read files as UTF-8, and write a replacement character for each byte that is not.
fn lost_its_encoding(before: &[u8], after: &[u8]) -> bool {
    str::from_utf8(before).is_err()
        && str::from_utf8(after).is_ok_and(|text| text.contains(char::REPLACEMENT_CHARACTER))
}

fn refused(path: &Path, why: &str) -> Failure {
    Failure::new(
        ErrorCode::ChangeRefused,
        format!("The change to {} cannot be committed: {why}.", path.display()),
    )
    .hint("Run it again with an instruction to leave that path alone.")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixture::{FILE, Fixture, LINK, SCRIPT, SUBMODULE};

    type Files<'a> = &'a [(&'a str, u32, &'a str)];

    fn change(fixture: &Fixture, base: Oid, writes: &[(&str, &str)]) -> Result<Capture, Failure> {
        let folder = tempfile::tempdir_in(fixture.folder.path()).unwrap();
        let listing = Listing::read(&fixture.repository, base).unwrap();
        let checkout = Checkout::write(&fixture.repository, listing, folder.path()).unwrap();
        for (path, contents) in writes {
            let target = folder.path().join(path);
            fs::create_dir_all(target.parent().unwrap()).unwrap();
            fs::write(target, contents).unwrap();
        }
        Ok(checkout.capture(&fixture.repository)?)
    }

    #[track_caller]
    fn check(base: Files, writes: &[(&str, &str)], expected: Files) -> Capture {
        let fixture = Fixture::new();
        let capture = change(&fixture, fixture.tree(base), writes).unwrap();
        assert_eq!(capture.tree, fixture.tree(expected));
        capture
    }

    #[test]
    fn what_is_withheld_or_untouched_stays() {
        let base = [
            (".gitattributes", FILE, "* text eol=lf\n"),
            ("crlf.txt", FILE, "a\r\n"),
            ("inside", LINK, "crlf.txt"),
            ("outside", LINK, "/etc/hostname"),
            ("vendor/lib", SUBMODULE, "any id"),
        ];
        check(&base, &[("crlf.txt", "a\r\n")], &base);
    }

    #[test]
    fn a_link_out_of_the_tree_is_not_written() {
        let fixture = Fixture::new();
        let tree = fixture.tree(&[("a", FILE, "a"), ("in", LINK, "a"), ("out", LINK, "/etc/hostname")]);
        let folder = tempfile::tempdir().unwrap();
        Checkout::write(
            &fixture.repository,
            Listing::read(&fixture.repository, tree).unwrap(),
            folder.path(),
        )
        .unwrap();
        assert_eq!(fs::read_to_string(folder.path().join("in")).unwrap(), "a");
        assert!(folder.path().join("out").symlink_metadata().is_err());
    }

    #[test]
    fn scripts_are_executable_and_other_modes_are_kept() {
        check(
            &[("old.sh", SCRIPT, "echo 1"), ("sourced.sh", FILE, "#!/bin/sh\n1")],
            &[
                ("old.sh", "echo 2"),
                ("sourced.sh", "#!/bin/sh\n2"),
                ("new.sh", "#!/bin/sh"),
                ("lib.rs", "#![no_std]"),
            ],
            &[
                ("old.sh", SCRIPT, "echo 2"),
                ("sourced.sh", FILE, "#!/bin/sh\n2"),
                ("new.sh", SCRIPT, "#!/bin/sh"),
                ("lib.rs", FILE, "#![no_std]"),
            ],
        );
    }

    #[test]
    fn a_file_that_holds_only_the_marker_is_deleted() {
        let mention = "Write pantheon:delete to delete.";
        check(
            &[("old/a", FILE, "a"), ("b", FILE, "b")],
            &[("old/a", "pantheon:delete\r\n"), ("never", "pantheon:delete"), ("b", mention)],
            &[("b", FILE, mention)],
        );
    }

    #[test]
    fn ignore_rules_and_attributes_apply_as_in_git() {
        let (ignore, attributes) =
            ((".gitignore", FILE, "*.log\nout/\n"), (".gitattributes", FILE, "*.txt text\n"));
        let capture = check(
            &[ignore, attributes, ("tracked.log", FILE, "1")],
            &[
                ("new.log", "x"),
                ("out/a", "x"),
                ("tracked.log", "2"),
                ("数据 1.txt", "a\r\n"),
                ("a.bat", "a\r\n"),
            ],
            &[
                ignore,
                attributes,
                ("tracked.log", FILE, "2"),
                ("数据 1.txt", FILE, "a\n"),
                ("a.bat", FILE, "a\r\n"),
            ],
        );
        assert_eq!(capture.ignored, [Path::new("new.log"), Path::new("out/a")]);
    }

    #[test]
    fn a_write_that_would_destroy_something_is_refused_by_name() {
        let fixture = Fixture::new();
        let base = fixture.tree(&[
            ("latin1.py", FILE, b"# caf\xE9".as_slice()),
            (".gitattributes", FILE, b"*.psd filter=lfs -text"),
            ("outside", LINK, b"/etc"),
            ("vendor", SUBMODULE, b"any id"),
        ]);
        for (path, why) in [
            ("latin1.py", "not UTF-8"),
            ("logo.psd", "Git LFS"),
            ("outside/a", "outside is a link"),
            ("vendor/a", "vendor is a submodule"),
            ("a/.git/config", "git keeps that name"),
        ] {
            let capture = change(&fixture, base, &[(path, "# caf\u{FFFD}"), ("z.txt", "fine")]).unwrap();
            assert_eq!(capture.tree, change(&fixture, base, &[("z.txt", "fine")]).unwrap().tree);
            let failure = capture.refusal.unwrap();
            assert!(failure.detail.contains(path) && failure.detail.contains(why), "{failure}");
        }
    }
}
