//! The only place where `gods` changes the user's files.

use std::path::Path;

use git2::Oid;

use super::{Repository, unusable};
use crate::Result;
use crate::ui::text::some_of;

impl Repository {
    /// Moves what is checked out forward to `commit`. If that would overwrite anything
    /// uncommitted, whether tracked, untracked or ignored, nothing changes.
    pub fn fast_forward(&self, commit: Oid) -> Result<()> {
        let commit = commit.to_string();
        // On an unborn branch, git does not honour --no-overwrite-ignore.
        if self.head().commit.is_none() {
            let mut taken = self.git.list(&["ls-tree", "-r", "-z", "--full-tree", "--name-only", &commit])?;
            taken.retain(|path| self.is_taken(Path::new(path)));
            if !taken.is_empty() {
                return Err(unusable(format!("Your own files would be overwritten: {}", some_of(&taken))));
            }
        }
        self.git
            .run(&[
                // A hook could run what the model has just written, or be written by it.
                "-c",
                "core.hooksPath=/dev/null",
                "merge",
                "--quiet",
                "--ff-only",
                "--no-overwrite-ignore",
                // These two undo `merge.autoStash` and `branch.*.mergeOptions`.
                "--no-autostash",
                "--no-squash",
                &commit,
            ])
            .map(drop)
    }

    /// Something is at `path`, or a file stands where one of its folders would.
    fn is_taken(&self, path: &Path) -> bool {
        path.ancestors().filter(|part| !part.as_os_str().is_empty()).any(|part| {
            self.root.join(part).symlink_metadata().is_ok_and(|found| part == path || !found.is_dir())
        })
    }
}

#[cfg(test)]
mod tests {
    use std::fs::{Permissions, set_permissions};
    use std::os::unix::fs::PermissionsExt;

    use super::*;
    use crate::git::scratch::Scratch;

    /// A repository, and a commit ahead of it that changes `a.txt` and adds `svc/new.txt`.
    fn behind() -> (Scratch, Oid) {
        let scratch = Scratch::new();
        scratch.commit(&[("a.txt", "1\n2\n3\n4\n5\n6\n"), ("b.txt", "b\n")]);
        let ahead = scratch.commit(&[("a.txt", "1\n2\n3\n4\n5\nsix\n"), ("svc/new.txt", "theirs\n")]);
        scratch.git(&["reset", "--quiet", "--hard", "HEAD~"]);
        (scratch, ahead)
    }

    /// The same commit, with `main` unborn.
    fn unborn() -> (Scratch, Oid) {
        let (scratch, ahead) = behind();
        scratch.git(&["rm", "--quiet", "-r", "."]);
        scratch.git(&["update-ref", "-d", "HEAD"]);
        (scratch, ahead)
    }

    #[track_caller]
    fn assert_refused(scratch: &Scratch, commit: Oid, path: &str, text: &str) {
        scratch.write(path, text);
        let state = || (scratch.open().head(), scratch.git(&["status", "--porcelain", "--ignored"]));
        let before = state();
        let failure = scratch.open().fast_forward(commit).unwrap_err();
        assert!(failure.detail.contains(path), "{failure}");
        assert_eq!((state(), scratch.read(path)), (before, text.to_owned()));
    }

    #[test]
    fn unrelated_work_stays_as_it_is() {
        for (scratch, ahead) in [behind(), unborn()] {
            scratch.write("staged.txt", "staged\n");
            scratch.git(&["add", "staged.txt"]);
            scratch.write("svc/mine.txt", "untracked\n");
            scratch.open().fast_forward(ahead).unwrap();
            assert_eq!(scratch.open().head().commit, Some(ahead));
            assert_eq!(scratch.git(&["status", "--porcelain"]), "A  staged.txt\n?? svc/mine.txt");
        }
    }

    #[test]
    fn untracked_and_ignored_files_are_never_overwritten() {
        for start in [behind, unborn] {
            for (path, ignored) in [("svc/new.txt", ""), ("svc/new.txt", "svc"), ("svc", "svc")] {
                let (scratch, ahead) = start();
                scratch.write(".git/info/exclude", ignored);
                assert_refused(&scratch, ahead, path, "mine\n");
            }
        }
    }

    #[test]
    fn an_ignored_folder_is_never_replaced_by_a_file() {
        for (scratch, ahead) in [behind(), unborn()] {
            scratch.write(".git/info/exclude", "svc");
            scratch.write("svc/new.txt/inner", "mine\n");
            assert!(scratch.open().fast_forward(ahead).is_err());
            assert_eq!(scratch.read("svc/new.txt/inner"), "mine\n");
        }
    }

    #[test]
    fn edits_are_neither_stashed_nor_overlooked() {
        let set_ups: [&[&str]; 4] = [
            &["config", "merge.autoStash", "true"],
            &["config", "branch.main.mergeOptions", "--autostash --overwrite-ignore"],
            &["update-index", "--assume-unchanged", "a.txt"],
            &["update-index", "--skip-worktree", "a.txt"],
        ];
        for set_up in set_ups {
            let (scratch, ahead) = behind();
            scratch.git(set_up);
            assert_refused(&scratch, ahead, "a.txt", "one\n2\n3\n4\n5\n6\n");
        }
    }

    #[test]
    fn merge_settings_do_not_change_the_result() {
        for options in ["--squash", "--no-ff"] {
            let (scratch, ahead) = behind();
            scratch.git(&["config", "branch.main.mergeOptions", options]);
            scratch.open().fast_forward(ahead).unwrap();
            assert_eq!(scratch.open().head().commit, Some(ahead));
        }
    }

    #[test]
    fn filters_run_and_hooks_do_not() {
        let (scratch, ahead) = behind();
        scratch.write(".git/info/attributes", "svc/* filter=shout");
        scratch.git(&["config", "filter.shout.smudge", "tr a-z A-Z"]);
        scratch.write(".git/hooks/post-merge", "#!/bin/sh\ntouch hook-ran\n");
        set_permissions(scratch.path().join(".git/hooks/post-merge"), Permissions::from_mode(0o755)).unwrap();
        scratch.open().fast_forward(ahead).unwrap();
        assert_eq!(scratch.read("svc/new.txt"), "THEIRS\n");
        assert!(!scratch.path().join("hook-ran").exists());
    }

    #[test]
    fn a_sparse_checkout_stays_sparse() {
        let (scratch, ahead) = behind();
        scratch.git(&["sparse-checkout", "set", "--cone", "docs"]);
        scratch.open().fast_forward(ahead).unwrap();
        assert!(scratch.read("a.txt").ends_with("six\n") && !scratch.path().join("svc").exists());
    }
}
