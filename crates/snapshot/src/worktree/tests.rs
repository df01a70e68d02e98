use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use tempfile::TempDir;

use super::*;
use crate::tree::Listing;

struct Project {
    root: PathBuf,
    _folder: Option<TempDir>,
}

impl Project {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let project = Self { root: folder.path().join("app"), _folder: Some(folder) };
        fs::create_dir(&project.root).unwrap();
        project.git("init --initial-branch=main");
        for setting in ["user.name Test", "user.email test@example.com", "core.autocrlf false"] {
            project.git(&format!("config {setting}"));
        }
        project
    }

    fn with(files: &[(&str, &str)]) -> Self {
        let project = Self::new();
        files.iter().for_each(|(path, text)| project.write(path, text));
        project.git("add --all --force");
        project.git("commit --message=Start");
        project
    }

    fn try_git(&self, line: &str) -> std::process::Output {
        let mut git = Command::new("git");
        git.args(line.split(' ')).current_dir(&self.root).env_clear().env("GIT_CONFIG_NOSYSTEM", "1");
        git.env("PATH", std::env::var_os("PATH").unwrap()).output().unwrap()
    }

    fn git(&self, line: &str) -> String {
        let output = self.try_git(line);
        assert!(output.status.success(), "git {line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
    }

    fn write(&self, path: impl AsRef<Path>, text: &str) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn script(&self, path: &str, text: &str) {
        self.write(path, &format!("#!/bin/sh\n{text}\n"));
        fs::set_permissions(self.root.join(path), fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn worktree(&self) -> Worktree {
        let path = |which| PathBuf::from(self.git(&format!("rev-parse --path-format=absolute {which}")));
        Worktree::new(&self.root, &path("--git-dir"), &path("--git-common-dir"))
    }

    /// The paths of a capture, every object of which is there.
    fn captured(&self) -> Vec<String> {
        let worktree = self.worktree();
        let tree = worktree.capture().unwrap().tree;
        Listing::read(&worktree.objects().unwrap(), tree).unwrap().file_paths()
    }

    #[track_caller]
    fn assert_captures_what_git_adds(&self) {
        self.captured();
        let tree = self.worktree().capture().unwrap().tree;
        self.git("-c core.safecrlf=false add --all");
        assert_eq!(tree.to_string(), self.git("write-tree"));
    }
}

fn files_below(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let read = |path: PathBuf| match fs::read(&path) {
        Ok(bytes) => BTreeMap::from([(path, bytes)]),
        Err(_) => files_below(&path),
    };
    entries.flat_map(read).collect()
}

#[test]
fn the_tree_is_that_of_git_add_all() {
    let project = Project::with(&[("kept.log", "1"), ("gone", "1"), ("staged", "1"), ("was-a-file", "1")]);
    project.git("config core.safecrlf true");
    project.captured();
    project.write(".gitignore", "*.log\n");
    project.write(".gitattributes", "*.txt text\n");
    project.write("staged", "2");
    project.git("add staged");
    for file in ["gone", "was-a-file"] {
        fs::remove_file(project.root.join(file)).unwrap();
    }
    for path in ["staged", "kept.log", "new.log", "数据 1.txt", ":(odd)\nname", "was-a-file/inner"] {
        project.write(path, "a\r\nb\n");
    }
    project.write(std::ffi::OsStr::from_bytes(b"caf\xe9"), "");
    project.script("run.sh", "true");
    std::os::unix::fs::symlink("nowhere", project.root.join("link")).unwrap();
    project.assert_captures_what_git_adds();
}

#[test]
fn nothing_of_the_users_changes_and_no_hook_runs() {
    let project = Project::with(&[("a", "1")]);
    project.git("config core.splitIndex true");
    project.git("update-index --split-index");
    project.script(".git/hooks/post-index-change", "touch hooked");
    project.git("config core.fsmonitor .git/hooks/post-index-change");
    project.write("a", "2");
    project.write("b/c", "3");
    let before = files_below(&project.root);

    assert_eq!(project.captured(), ["a", "b/c"]);

    let mut after = files_below(&project.root);
    after.retain(|path, _| !path.starts_with(project.root.join(".git/pantheon")));
    assert_eq!(after, before);
}

#[test]
fn the_same_files_give_the_same_commit_and_only_changes_are_stored() {
    let project = Project::with(&[("a/one", "1"), ("b/two", "2")]);
    let worktree = project.worktree();
    let stored = || files_below(&worktree.store.join("objects")).len();
    let (first, at_first) = (worktree.capture().unwrap(), stored());
    assert_eq!(worktree.objects().unwrap().find_commit(first.commit).unwrap().parent_count(), 0);

    project.write("a/one", "9");
    assert_ne!(worktree.capture().unwrap(), first);
    // The file, two folders and the commit.
    assert_eq!(stored(), at_first + 4);

    project.write("a/one", "1");
    assert_eq!((worktree.capture().unwrap(), stored()), (first, at_first + 4));
    assert_eq!(Project::with(&[("a/one", "1"), ("b/two", "2")]).worktree().capture().unwrap(), first);
}

#[test]
fn an_earlier_capture_does_not_bend_the_ignore_rules() {
    let project = Project::with(&[(".gitignore", "*.log\n"), ("forced.log", "1")]);
    project.write(".env", "1");
    project.write("venv/lib", "1");
    assert_eq!(project.captured(), [".env", ".gitignore", "forced.log", "venv/lib"]);
    project.write(".git/info/exclude", ".env\n");
    assert_eq!(project.captured(), [".gitignore", "forced.log", "venv/lib"]);
    project.write("venv/.gitignore", "*\n");
    fs::remove_file(project.root.join("forced.log")).unwrap();
    assert_eq!(project.captured(), [".gitignore"]);
    project.write("forced.log", "2");
    assert_eq!(project.captured(), [".gitignore", "forced.log"]);
    project.git("rm --cached --force forced.log");
    assert_eq!(project.captured(), [".gitignore"]);
}

#[test]
fn a_repository_needs_no_commit_and_no_file() {
    let project = Project::new();
    assert_eq!(project.captured(), [""; 0]);
    project.write("a", "1");
    project.assert_captures_what_git_adds();
}

#[test]
fn a_merge_in_progress_is_captured_and_left_in_progress() {
    let project = Project::with(&[("a", "1\n")]);
    for (switch, text) in [("--create other", "2\n"), ("main", "3\n")] {
        project.git(&format!("switch {switch}"));
        project.write("a", text);
        project.git("commit --all --message=Change");
    }
    assert!(!project.try_git("merge other").status.success());
    project.captured();
    assert_eq!(project.git("status --short"), "UU a");
    project.assert_captures_what_git_adds();
}

#[test]
fn linked_and_sparse_worktrees_have_their_own_files() {
    let project = Project::with(&[("in/a", "1"), ("out/b", "2")]);
    project.git("worktree add ../linked");
    let linked = Project { root: project.root.with_file_name("linked"), _folder: None };
    linked.git("sparse-checkout set in");
    linked.write("in/new", "3");
    assert_eq!(linked.captured(), ["in/a", "in/new", "out/b"]);
    assert_eq!(project.captured(), ["in/a", "out/b"]);
}

#[test]
fn captures_at_the_same_time_agree() {
    let project = Project::with(&[("a", "1")]);
    project.write("b", "2");
    let worktree = project.worktree();
    let captures = std::thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(|| worktree.capture().unwrap())).map(|thread| thread.join().unwrap())
    });
    assert_eq!(captures, [captures[0]; 4]);
}

#[test]
fn a_crash_a_move_and_a_lost_object_are_got_over() {
    let mut project = Project::with(&[("a", "1")]);
    project.write("b", "2");
    project.git("hash-object -w b");
    project.captured();
    project.git("prune --expire=now");
    project.worktree().forget().unwrap();
    assert_eq!(project.captured(), ["a", "b"]);

    for file in ["index", "index.lock"] {
        project.write(format!(".git/pantheon/{file}"), "damaged");
    }
    let moved = project.root.with_file_name("moved");
    fs::rename(&project.root, &moved).unwrap();
    project.root = moved;
    assert_eq!(project.captured(), ["a", "b"]);
}

#[test]
fn what_git_cannot_add_is_named() {
    let project = Project::with(&[("a", "1"), (".gitattributes", "*.bin filter=broken\n")]);
    project.git("config filter.broken.clean false");
    project.git("config filter.broken.required true");
    project.write("data.bin", "1");
    let failure = pantheon_protocol::Failure::from(project.worktree().capture().unwrap_err());
    assert!(failure.code == ErrorCode::LocalRepository && failure.detail.contains("data.bin"), "{failure}");
}
