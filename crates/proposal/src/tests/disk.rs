use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use super::{Desk, application, assorted, edit, text};
use crate::journal::{Entry, FINISHED, WRITING};
use crate::transaction::Transaction;
use crate::{Clash, Edit, Error, TreePath, plan};

/// Leaves things as a program does that is killed after so many steps.
fn crash(desk: &Desk, edits: &[Edit], steps: usize) {
    let writes = plan(edits, &desk.disk).unwrap().writes;
    let transaction = Transaction::new(&desk.disk, &writes).unwrap();
    let entry = Entry { transaction, number: 1, application: Some(application(writes)) };
    desk.journal().begin(&entry).unwrap();
    entry.transaction.steps(&desk.disk).take(steps).for_each(Result::unwrap);
}

fn applied() -> Desk {
    Desk::before(&assorted().iter().map(Edit::reversed).collect::<Vec<_>>())
}

#[test]
fn every_kind_of_edit_is_made_and_taken_back() {
    let desk = Desk::before(&assorted());
    let before = desk.contents();
    assert_eq!(desk.apply(&assorted()), []);
    assert_eq!(desk.contents(), applied().contents());
    desk.undo();
    assert_eq!(desk.contents(), before);
    assert!(desk.journal().last().unwrap().is_none());
}

#[test]
fn a_crash_at_any_step_is_rolled_back() {
    for steps in 0..=assorted().len() {
        let desk = Desk::before(&assorted());
        let before = desk.contents();
        crash(&desk, &assorted(), steps);
        assert!(desk.journal().last().unwrap().is_none());
        assert_eq!(desk.contents(), before, "after {steps} steps");
    }
}

#[test]
fn a_crash_after_the_last_file_leaves_a_change_that_can_be_undone() {
    let desk = Desk::before(&assorted());
    let before = desk.contents();
    crash(&desk, &assorted(), usize::MAX);
    let journal = desk.home.path().join("journal");
    fs::rename(journal.join(WRITING), journal.join(FINISHED)).unwrap();
    drop(desk.journal());
    assert_eq!(desk.contents(), applied().contents());
    desk.undo();
    assert_eq!(desk.contents(), before);
}

#[test]
fn typing_after_a_crash_survives_the_rollback() {
    let edits = ["a", "b", "c"].map(|path| edit(path, text("1\n2\n"), text("one\n2\n")));
    let desk = Desk::before(&edits);
    crash(&desk, &edits, 2);
    let typed = [("a", "one\n2\nmine\n"), ("b", "mine\n2\n"), ("c", "one\n2\nmine\n")];
    typed.iter().for_each(|(path, text)| desk.write(path, text));
    drop(desk.journal());
    assert_eq!(["a", "b", "c"].map(|path| desk.read(path)), ["1\n2\nmine\n", "mine\n2\n", "one\n2\nmine\n"]);
}

#[test]
fn a_file_saved_at_the_last_moment_stops_everything() {
    let edits = ["a", "b"].map(|path| edit(path, text("1\n"), text("2\n")));
    let desk = Desk::before(&edits);
    let writes = plan(&edits, &desk.disk).unwrap().writes;
    desk.write("b", "mine\n");
    let before = desk.contents();
    assert!(matches!(desk.journal().apply(application(writes)), Err(Error::Moved(_))));
    assert_eq!(desk.contents(), before);
}

#[test]
fn a_write_that_fails_leaves_nothing_behind() {
    let edits =
        [edit("a", text("1\n"), text("2\n")), edit(&format!("new/{}", "n".repeat(300)), None, text(""))];
    let desk = Desk::before(&edits);
    let before = desk.contents();
    assert!(matches!(desk.journal().apply(application(edits.into())), Err(Error::Io { .. })));
    assert_eq!(desk.contents(), before);
}

#[test]
fn a_full_disk_changes_no_file() {
    let desk = Desk::before(&assorted());
    let (before, journal) = (desk.contents(), desk.journal());
    symlink("/dev/full", desk.home.path().join("journal/partial")).unwrap();
    let error = journal.apply(application(assorted())).unwrap_err();
    assert!(error.to_string().contains("No space left"), "{error}");
    assert_eq!(desk.contents(), before);
}

#[test]
fn permissions_survive_a_change_and_a_deletion() {
    let edits = [edit("changed", text("1\n"), text("2\n")), edit("deleted", text("1\n"), None)];
    let desk = Desk::before(&edits);
    for (path, mode) in [("changed", 0o770), ("deleted", 0o600)] {
        fs::set_permissions(desk.place(path), Permissions::from_mode(mode)).unwrap();
    }
    let before = desk.contents();
    assert_eq!(desk.apply(&edits), []);
    assert_eq!(desk.place("changed").metadata().unwrap().mode() & 0o777, 0o770);
    desk.undo();
    assert_eq!(desk.contents(), before);
}

#[test]
fn nothing_is_written_through_a_link_or_over_an_unknown_file() {
    let desk = Desk::before(&[]);
    let outside = desk.home.path().join("outside");
    fs::create_dir(&outside).unwrap();
    fs::write(outside.join("f"), "1\n").unwrap();
    symlink(&outside, desk.place("out")).unwrap();
    symlink(outside.join("f"), desk.place("f")).unwrap();
    desk.write(".env", "mine\n");
    desk.write("build/ignored.o", "mine\n");
    let in_the_way = |path| Clash::InTheWay(TreePath::new(path).unwrap());
    for (edit, clash) in [
        (edit("out/new", None, text("x\n")), in_the_way("out")),
        (edit("out/f", text("1\n"), text("2\n")), in_the_way("out")),
        (edit("f", text("1\n"), text("2\n")), Clash::Changed),
        (edit(".env", None, text("x\n")), Clash::Exists),
        (edit(".env/x", None, text("x\n")), in_the_way(".env")),
        (edit("build", None, text("x\n")), in_the_way("build")),
    ] {
        assert_eq!(desk.apply(std::slice::from_ref(&edit))[0].clash, clash);
        assert!(desk.journal().apply(application(vec![edit])).is_err());
    }
    assert_eq!(desk.apply(&[edit("out/f", text("1\n"), None)]), []);
    assert_eq!(fs::read_dir(&outside).unwrap().count(), 1);
    assert_eq!(["f", ".env", "build/ignored.o"].map(|path| desk.read(path)), ["1\n", "mine\n", "mine\n"]);
}

#[test]
fn a_path_stays_in_the_tree_and_out_of_git() {
    for path in
        ["", "/etc/x", "../x", "a/../../x", "./x", "a//b", ".git/config", "a/.GIT/x", "git~1/x", ".git./x"]
    {
        assert!(TreePath::new(path).is_err(), "{path}");
    }
    assert!(TreePath::new(".github/..x").is_ok());
}

#[test]
fn undo_goes_back_one_application_at_a_time_and_keeps_later_work() {
    let first = [edit("a", text("1\n2\n3\n"), text("one\n2\n3\n"))];
    let desk = Desk::before(&first);
    desk.apply(&first);
    desk.apply(&[edit("new/b", None, text("b\n"))]);
    let formatted = [edit("new/b", text("b\n"), text("B\n"))];
    desk.write("new/b", "B\n");
    desk.journal().amend(&formatted, &[]).unwrap();
    desk.write("a", "one\n2\n3\nmine\n");
    desk.write("new/mine", "mine\n");

    desk.undo();
    assert!(!desk.place("new/b").exists());
    assert_eq!(desk.read("a"), "one\n2\n3\nmine\n");
    desk.undo();
    assert_eq!([desk.read("a"), desk.read("new/mine")], ["1\n2\n3\nmine\n", "mine\n"]);
}

#[test]
fn one_program_writes_at_a_time() {
    let desk = Desk::before(&[]);
    let first = desk.journal();
    let _a_childs_copy = first.lock.try_clone().unwrap();
    assert!(matches!(desk.open(), Err(Error::Busy)));

    drop(first);
    assert!(desk.open().is_ok());
}
