//! The git program, made to write only to the snapshots' own index and objects.

use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Stdio};

use pantheon_protocol::{ErrorCode, Failure};

use super::Worktree;
use crate::Error;

const SIGINT: i32 = 2;
const SETTINGS: [&str; 6] = [
    "core.hooksPath=/dev/null",
    // A hook too, by another name.
    "core.fsmonitor=",
    // Its shared half would go beside the user's index.
    "core.splitIndex=false",
    "core.ignoreStat=false",
    // It guards against losing line endings in a commit, and a snapshot replaces no file.
    "core.safecrlf=false",
    "advice.addEmbeddedRepo=false",
];

impl Worktree {
    pub(super) fn git(&self, index: &Path, args: &[&str]) -> Result<Vec<u8>, Error> {
        let output = self.command(index, args).stdin(Stdio::null()).output()?;
        if output.status.signal() == Some(SIGINT) {
            return Err(Failure::new(ErrorCode::Cancelled, "Interrupted.").into());
        }
        if !output.status.success() {
            let words = String::from_utf8_lossy(&output.stderr);
            let detail = format!("git cannot take a snapshot of the working tree.\n{}", words.trim());
            let hint = "`git add --all` would fail too. Mend what git names, or list it in .gitignore.";
            return Err(Failure::new(ErrorCode::LocalRepository, detail).hint(hint).into());
        }
        Ok(output.stdout)
    }

    /// Whether it is certain that no ignore rule matches any of these paths.
    pub(super) fn ignores_none<'a>(&self, paths: impl Iterator<Item = &'a OsStr>) -> bool {
        // With `./`, a name that starts with a colon is no pathspec magic.
        let list: Vec<u8> = paths.flat_map(|path| [b"./", path.as_bytes(), b"\0"].concat()).collect();
        if list.is_empty() {
            return true;
        }
        let mut command = self.command(&self.index(), &["check-ignore", "--no-index", "--stdin", "-z"]);
        let Ok(mut git) = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
        else {
            return false;
        };
        let is_sent = git.stdin.take().is_some_and(|mut input| input.write_all(&list).is_ok());
        git.wait().is_ok_and(|status| status.code() == Some(1)) && is_sent
    }

    fn command(&self, index: &Path, args: &[&str]) -> Command {
        let mut command = Command::new("git");
        command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting])).args(args).current_dir(&self.root);
        command.env("GIT_INDEX_FILE", index).env("GIT_OBJECT_DIRECTORY", self.store.join("objects"));
        // A filter has no business with the user's token, nor a look at a submodule with its index.
        command.env_remove("PANTHEON_TOKEN").env("GIT_OPTIONAL_LOCKS", "0");
        command
    }
}
