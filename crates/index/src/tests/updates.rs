use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use git2::{ObjectType, Oid};
use pantheon_protocol::{ErrorCode, IndexState};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{FILE, LINK, Scene, hits, paths};

fn children(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn shards(scene: &Scene) -> Vec<PathBuf> {
    children(&children(&scene.folder())[0].join("words"))
}

#[test]
fn only_what_changed_is_read_and_earlier_views_stay() {
    let mut scene = Scene::new();
    let main = scene.tree(&[("a/one.txt", "apple"), ("b/two.txt", "pear"), ("image", "\0")]);
    let branch = scene.tree(&[("a/one.txt", "plum"), ("b/two.txt", "pear"), ("image", "\0")]);
    let (before, after) = (scene.at(main), scene.at(branch));
    assert_eq!((before.state().updated_files, after.state().updated_files), (3, 1));
    assert_eq!((paths(&before, "apple").len(), paths(&before, "plum").len()), (1, 0));
    assert_eq!((paths(&after, "apple").len(), paths(&after, "plum").len()), (0, 1));
    assert_eq!(scene.at(main).state().updated_files, 0);
    scene.restart();
    assert_eq!(scene.at(branch).state().updated_files, 0);
}

#[test]
fn many_saves_leave_few_shards() {
    let scene = Scene::new();
    let first = scene.index(&[("kept.txt", "pear"), ("saved.txt", "apple")]);
    for save in 0..20 {
        let index = scene.index(&[("kept.txt", "pear".to_owned()), ("saved.txt", format!("\nsave{save}"))]);
        assert_eq!(index.state().updated_files, 1);
        let found: Vec<_> = hits(&index, "save pear").into_iter().map(|hit| hit.snippet).collect();
        assert_eq!(found, [format!("save{save}"), "pear".into()]);
    }
    assert!(shards(&scene).len() < 10);
    assert_eq!(hits(&first, "apple")[0].snippet, "apple");
}

#[test]
fn a_change_to_the_ignore_file_applies_at_once() {
    let scene = Scene::new();
    let plan = ("private/plan.txt", FILE, "needle");
    let finds = |files: &[_]| !paths(&scene.at(scene.fixture.tree(files)), "needle").is_empty();
    assert!(finds(&[plan]));
    assert!(!finds(&[plan, (".pantheon/ignore", FILE, "private")]));
    assert!(finds(&[plan, (".pantheon/ignore", FILE, "other")]));
    assert!(finds(&[plan, (".pantheon/ignore", LINK, "../list"), ("list", FILE, "other")]));
    assert!(!finds(&[plan, (".pantheon/ignore", LINK, "../list"), ("list", FILE, "private")]));
}

#[test]
fn damage_to_any_file_is_mended() {
    let mut scene = Scene::new();
    let tree = scene.tree(&[("a.py", "def needle(): pass")]);
    let expected = hits(&scene.at(tree), "needle");
    let harms: [fn(&Path); 3] = [
        |file| fs::remove_file(file).unwrap(),
        |file| fs::write(file, "").unwrap(),
        |file| {
            let mut bytes = fs::read(file).unwrap();
            bytes[0] ^= 1;
            fs::write(file, bytes).unwrap();
        },
    ];
    for place in 0..children(&shards(&scene)[0]).len() {
        for harm in harms {
            scene.restart();
            let mut files = children(&shards(&scene)[0]);
            files.sort_by_key(|file| (file.extension().map(ToOwned::to_owned), file.clone()));
            harm(&files[place]);
            assert_eq!(hits(&scene.at(tree), "needle"), expected, "{:?}", files[place]);
        }
    }
    fs::remove_dir_all(scene.folder()).unwrap();
    assert_eq!(scene.index(&[("a.py", "def needle(): pass"), ("b.py", "")]).state().files, 2);
}

#[test]
fn an_index_is_ready_only_for_its_owner_and_tree_and_few_stay_open() {
    let scene = Scene::new();
    let (tree, objects) = (scene.tree(&[("a.txt", "apple")]), scene.fixture.repository.path());
    let absent = Oid::hash_object(ObjectType::Tree, b"absent").unwrap();
    let is_ready = |owner, tree| scene.indexes.ready(owner, "shop", tree).is_some();
    assert!(!is_ready("ada", tree));
    scene.at(tree);
    assert_eq!(scene.indexes.at("ada", "shop", objects, absent).err().unwrap().code, ErrorCode::NotUploaded);
    assert_eq!([is_ready("ada", tree), is_ready("bob", tree), is_ready("ada", absent)], [true, false, false]);
    for project in 0..16 {
        scene.indexes.at("bob", &format!("../{project}"), objects, tree).unwrap();
    }
    assert!(!is_ready("ada", tree));
    assert_eq!(scene.at(tree).state().updated_files, 0);
    assert_eq!(children(&scene.folder()).len(), 17);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 6, rng_seed: RngSeed::Fixed(6), ..ProptestConfig::default() })]

    #[test]
    fn history_changes_no_answer(
        steps in prop::collection::vec(("(a|a/b|a/b/c|a\\.b|d|d/\\.env)", "((apple|pear|plum)[ \n]){0,4}"), 10..24),
    ) {
        let (scene, mut files) = (Scene::new(), BTreeMap::<&str, &str>::new());
        for (path, text) in &steps {
            files.retain(|other, _| !Path::new(other).starts_with(path) && !Path::new(path).starts_with(other));
            files.extend((!text.is_empty()).then_some((path.as_str(), text.as_str())));
            let files: Vec<_> = files.clone().into_iter().collect();
            let (updated, fresh) = (scene.index(&files), Scene::new().index(&files));
            prop_assert_eq!(hits(&updated, "apple pear plum"), hits(&fresh, "apple pear plum"));
            prop_assert_eq!(IndexState { updated_files: 0, ..updated.state() }, IndexState { updated_files: 0, ..fresh.state() });
        }
    }
}

#[test]
fn an_index_is_removed_only_if_unused_and_is_then_made_again() {
    let scene = Scene::new();
    let tree = scene.tree(&[("a.txt", "pear")]);
    scene.at(tree);
    let crate::Use { folder, at, .. } = scene.indexes.uses().remove(0);
    let remove = || std::fs::remove_dir_all(&folder).is_ok();
    assert!(!scene.indexes.unless_used_after(at - std::time::Duration::from_secs(1), &folder, remove));

    assert!(scene.indexes.unless_used_after(at, &folder, remove));

    assert!(scene.indexes.uses().is_empty());
    assert_eq!(scene.at(tree).state().updated_files, 1);
}
