//! Mirrors, unpacked uploads and indexes are made again under a running engine.

use std::fs;
use std::path::{Path, PathBuf};

use super::*;

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

/// As a new file, since the engine may have the old one mapped.
fn spoil(file: &Path) {
    fs::remove_file(file).unwrap();
    write(file, "not what it was\n");
}

#[tokio::test]
async fn a_cache_that_is_deleted_or_damaged_fails_no_request() {
    let engine = Engine::start().await;
    let (remote, cache) = (engine.remote("app"), engine.root().join("data/cache"));
    let clone = remote.clone_as("mine");
    let readme = remote.git(&["rev-parse", "main:README.md"]);
    let spoil_all = |is_hit: &dyn Fn(&str) -> bool| {
        let hit: Vec<_> =
            files_in(&cache).into_iter().filter(|file| is_hit(file.to_str().unwrap())).collect();
        assert!(!hit.is_empty());
        hit.iter().for_each(|file| spoil(file));
    };
    let harms: [&dyn Fn(); 5] = [
        &|| (),
        &|| fs::remove_dir_all(&cache).unwrap(),
        &|| spoil_all(&|_| true),
        &|| spoil_all(&|path| path.contains("/objects/")),
        &|| spoil_all(&|path| path.ends_with(&readme[2..]) || path.ends_with(".idx")),
    ];

    for (round, harm) in harms.into_iter().enumerate() {
        harm();
        assert_landed_once(
            &engine.api.post(FLOW, &template(&remote.url(), &format!("api{round}"))).await.ok(),
            &remote,
        );
        clone.write(&format!("cart{round}.py"), format!("def round_{round}_total(): pass\n"));
        let found = engine.gods(clone.path(), &["search", "--json", "total"]).success().json();
        assert_eq!(found["results"].as_array().unwrap().len(), round + 1, "{found}");
    }

    // A user's own git meets the damage in mid-stream, so only its next try can succeed.
    let through = format!(
        "{}/git/{}",
        engine.api.url.replace("://", &format!("://any:{}@", engine.api.token)),
        remote.url()
    );
    let fetch = |name| engine.local_repo(name).try_git(&["fetch", &through]);
    fetch("before").success();
    let file = files_in(&cache).into_iter().find(|file| file.ends_with(&readme[2..]));
    spoil(&file.expect("a small fetch leaves loose objects"));
    fetch("during");
    fetch("after").success();
}
