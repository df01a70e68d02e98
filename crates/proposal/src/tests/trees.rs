use std::process::Command;

use git2::Oid;
use pantheon_snapshot::fixture::Fixture;

use super::{Desk, assorted, edit, text};
use crate::{Edit, Kind, trees};

/// The trees before and after.
fn trees_of(fixture: &Fixture, edits: &[Edit]) -> [Oid; 2] {
    [edits.to_vec(), edits.iter().map(Edit::reversed).collect()].map(|edits| {
        let files = edits.iter().filter_map(|edit| {
            let file = edit.before.as_ref()?;
            let mode = match file.kind {
                Kind::Plain => 0o100_644,
                Kind::Executable => 0o100_755,
                Kind::Link => 0o120_000,
            };
            Some((edit.path.as_path().to_str().unwrap(), mode, &file.bytes))
        });
        fixture.tree(&files.collect::<Vec<_>>())
    })
}

#[test]
fn two_trees_give_their_edits() {
    let (fixture, mut expected) = (Fixture::new(), assorted());
    let [old, new] = trees_of(&fixture, &expected);
    let mut edits = trees::edits(&fixture.repository, old, new).unwrap();
    [&mut edits, &mut expected].into_iter().for_each(|edits| edits.sort_by_key(|edit| edit.path.clone()));
    assert_eq!(edits, expected);
    assert_eq!(trees::restyled(&fixture.repository, old, new).unwrap(), new);
}

#[test]
fn git_applies_the_patch_to_the_same_effect() {
    let mut edits = assorted();
    edits.push(edit("old style.txt", text(b"caf\xE9\r\nb"), text("caf\u{FFFD}\nc\n")));
    edits.push(edit("empty", None, text("")));
    let fixture = Fixture::new();
    let [old, new] = trees_of(&fixture, &edits);
    let new = trees::restyled(&fixture.repository, old, new).unwrap();
    let (ours, gits) = (Desk::before(&edits), Desk::before(&edits));
    let patch = gits.home.path().join("patch");
    std::fs::write(&patch, trees::patch(&fixture.repository, old, new).unwrap()).unwrap();

    let mut git = Command::new("git");
    git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).current_dir(&gits.disk.root);
    let output = git.arg("apply").arg(patch).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    ours.apply(&trees::edits(&fixture.repository, old, new).unwrap());

    assert_eq!(ours.contents(), gits.contents());
    assert_eq!(std::fs::read(ours.place("old style.txt")).unwrap(), b"caf\xE9\r\nc");
}
