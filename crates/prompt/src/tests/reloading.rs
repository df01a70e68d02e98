use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::sync::Arc;

use pantheon_protocol::{CommandKind, EditRequest};
use tempfile::TempDir;

use super::{PRIVATE, assert_keeps_secret, command_file, edit, flow, service, strings, write};
use crate::{Catalog, FlowInput, Prompts};

const TIDY: &str = "edit/tidy.md";
const MK: &str = "flow/mk.md";
const NOTE: &str = "templates/mk/note.txt.j2";
const KEPT: &str = "Its last good version stays in use.";

fn tidy(body: &str) -> String {
    command_file("tidy", "edit", "").replace(PRIVATE, body)
}

fn following(files: &[(&str, &str)]) -> (TempDir, Prompts) {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(path, contents)| write(folder.path(), path, contents));
    let prompts = Prompts::load(Some(folder.path().to_owned()));
    (folder, prompts)
}

#[track_caller]
fn settled(prompts: &Prompts) -> Arc<Catalog> {
    assert!(prompts.poll().is_none());
    let catalog = prompts.poll().unwrap();
    assert!(prompts.poll().is_none() && Arc::ptr_eq(&catalog, &prompts.current()));
    catalog
}

fn system(catalog: &Catalog) -> String {
    catalog.edit_prompt(edit(catalog, "tidy"), &EditRequest::default(), &[], None).unwrap().system
}

fn mk(argument: &str, folder: &str) -> String {
    let args = format!("args:\n  - name: {argument}\n    kind: name\n    description: A name.\n");
    command_file("mk", "flow", &format!("{args}templates:\n  - lang: text\n    folder: {folder}\n"))
}

fn note(catalog: &Catalog) -> String {
    let input = FlowInput { args: &strings(&["ada"]), lang: Some("text"), ..FlowInput::default() };
    catalog.scaffold(flow(catalog, "mk"), &input).unwrap()[0].contents.trim().to_owned()
}

#[track_caller]
fn assert_holds_back(catalog: &Catalog, cause: &str, broken: &str) {
    let [problem] = catalog.problems() else { panic!("{:?}", catalog.problems()) };
    let end = format!("{KEPT} Until then, the change to {cause} is not used.");
    assert!(problem.starts_with(&format!("{broken}:")) && problem.ends_with(&end), "{problem}");
    assert_keeps_secret(problem);
}

#[test]
fn a_change_makes_a_new_catalog_and_leaves_the_old_one_whole() {
    let (folder, prompts) = following(&[(TIDY, &tidy("One."))]);
    let first = prompts.current();
    write(folder.path(), TIDY, tidy("Two."));
    let second = settled(&prompts);
    assert!(system(&first).ends_with("One.") && system(&second).ends_with("Two."));
    assert_ne!(first.prompt_version(edit(&first, "tidy")), second.prompt_version(edit(&second, "tidy")));

    fs::remove_file(folder.path().join(TIDY)).unwrap();
    let third = settled(&prompts);
    assert!(third.find("tidy", CommandKind::Edit).is_err());
    assert_eq!(third.problems(), [""; 0]);
}

#[test]
fn a_save_that_is_under_way_is_never_loaded() {
    let (folder, prompts) = following(&[(TIDY, &tidy("One."))]);
    fs::remove_file(folder.path().join(TIDY)).unwrap();
    assert!(prompts.poll().is_none());
    for so_far in [String::new(), tidy("Never"), tidy("Never delete")] {
        write(folder.path(), TIDY, so_far);
        assert!(prompts.poll().is_none());
    }
    write(folder.path(), TIDY, tidy("Never delete a test."));
    assert!(system(&settled(&prompts)).ends_with("Never delete a test."));
}

#[test]
fn a_broken_file_keeps_its_last_good_version_while_others_change() {
    let (folder, prompts) = following(&[(TIDY, &tidy("One."))]);
    let unclosed = command_file("tidy", "edit", "").replace("Tidies.\n---", "Tidies.");
    for (round, broken) in [unclosed.as_bytes(), b"", b"caf\xe9"].into_iter().enumerate() {
        write(folder.path(), TIDY, broken);
        write(folder.path(), "shared/edit-rules.md", format!("Rules {round}."));
        let catalog = settled(&prompts);
        assert_eq!(system(&catalog), format!("Rules {round}.\n\nOne."));
        let [problem] = catalog.problems() else { panic!("{:?}", catalog.problems()) };
        assert!(problem.starts_with("edit/tidy.md:1: ") && problem.ends_with(KEPT), "{problem}");
        assert_keeps_secret(problem);
    }
    write(folder.path(), TIDY, tidy("Two."));
    let mended = settled(&prompts);
    assert!(system(&mended).ends_with("Two.") && mended.problems().is_empty());
}

#[test]
fn a_file_that_was_never_good_is_reported_once_and_nothing_is_said_to_stay() {
    let (folder, prompts) = following(&[(TIDY, "No front matter.")]);
    write(folder.path(), TIDY, command_file("tidy", "edit", "colour: red\n"));
    write(folder.path(), "edit/new.md", "None here either.");
    let catalog = settled(&prompts);
    let places: Vec<_> = catalog.problems().iter().filter_map(|it| it.split(": ").next()).collect();
    assert_eq!(places, ["edit/new.md:1", "edit/tidy.md:6"]);
    assert!(!catalog.problems().concat().contains(KEPT));
}

#[test]
fn broken_templates_and_shared_files_change_nothing() {
    let (own, new) = ("templates/service/go/README.md.j2", "templates/service/go/main.go.j2");
    let (folder, prompts) =
        following(&[(own, "Ours."), ("shared/edit-rules.md", "House rules."), (TIDY, &tidy("One."))]);
    let before = service(&prompts.current(), "api", Some("go"), &[]).unwrap();
    write(folder.path(), own, "{{ missing }}");
    write(folder.path(), new, "{% if %}");
    write(folder.path(), "shared/edit-rules.md", "<!-- public -->\nNever closed.");
    let catalog = settled(&prompts);
    assert_eq!(catalog.problems().len(), 3, "{:?}", catalog.problems());
    assert_eq!(service(&catalog, "api", Some("go"), &[]).unwrap(), before);
    assert_eq!(system(&catalog), "House rules.\n\nOne.");
}

#[test]
fn a_copy_that_sorts_first_does_not_take_a_command_over() {
    for copy in ["edit/tidy-v2.md", "edit/tidy copy.md"] {
        let (folder, prompts) = following(&[(TIDY, &tidy("One."))]);
        write(folder.path(), copy, tidy("Draft."));
        write(folder.path(), "shared/edit-rules.md", "Rules.");
        let catalog = settled(&prompts);
        assert_eq!(system(&catalog), "Rules.\n\nOne.");
        assert_holds_back(&catalog, copy, TIDY);

        fs::remove_file(folder.path().join(TIDY)).unwrap();
        let mended = settled(&prompts);
        assert!(system(&mended).ends_with("Draft.") && mended.problems().is_empty());
    }
}

#[test]
fn a_renamed_argument_waits_for_its_template() {
    let (folder, prompts) =
        following(&[(MK, &mk("who", "mk")), (NOTE, "Hi {{ args.who }}"), (TIDY, &tidy("One."))]);
    write(folder.path(), MK, mk("whom", "mk"));
    write(folder.path(), TIDY, tidy("Two."));
    let catalog = settled(&prompts);
    assert_eq!(note(&catalog), "Hi ada");
    assert!(system(&catalog).ends_with("Two."));
    assert_holds_back(&catalog, MK, NOTE);

    write(folder.path(), NOTE, "Bye {{ args.whom }}");
    let mended = settled(&prompts);
    assert!(note(&mended) == "Bye ada" && mended.problems().is_empty());
}

#[test]
fn a_command_outlasts_the_move_of_its_templates() {
    let (folder, prompts) = following(&[(MK, &mk("who", "mk")), (NOTE, "Hi {{ args.who }}")]);
    fs::rename(folder.path().join("templates/mk"), folder.path().join("templates/moved")).unwrap();
    let catalog = settled(&prompts);
    assert_eq!(note(&catalog), "Hi ada");
    assert_holds_back(&catalog, NOTE, MK);

    write(folder.path(), MK, mk("who", "moved"));
    let mended = settled(&prompts);
    assert!(note(&mended) == "Hi ada" && mended.problems().is_empty());
}

#[test]
fn a_problem_from_the_start_holds_no_change_back() {
    let (folder, prompts) = following(&[("edit/old.md", "No front matter."), (TIDY, &tidy("One."))]);
    let first = prompts.current();
    write(folder.path(), TIDY, tidy("Two."));
    let catalog = settled(&prompts);
    assert!(system(&catalog).ends_with("Two."));
    assert_eq!((catalog.problems().len(), catalog.problems()), (1, first.problems()));
}

#[test]
fn a_swapped_link_is_followed_and_a_lost_folder_loses_nothing() {
    let parent = tempfile::tempdir().unwrap();
    let root = parent.path().join("prompts");
    // As Kubernetes updates a ConfigMap.
    let publish = |root: &Path, version: &str, body: &str| {
        write(root, &format!("{version}/tidy.md"), tidy(body));
        symlink(version, root.join("..data_tmp")).unwrap();
        fs::rename(root.join("..data_tmp"), root.join("..data")).unwrap();
    };
    publish(&root, "..1", "One.");
    symlink("..data/tidy.md", root.join("tidy.md")).unwrap();
    let prompts = Prompts::load(Some(root.clone()));
    publish(&root, "..2", "Two.");
    assert!(system(&settled(&prompts)).ends_with("Two."));

    fs::rename(&root, parent.path().join("elsewhere")).unwrap();
    let catalog = settled(&prompts);
    assert!(system(&catalog).ends_with("Two."));
    assert!(catalog.problems()[0].starts_with("PANTHEON_PROMPTS_DIR: the folder cannot be read"));
}
