//! `gods init`.

use super::assert_says;
use crate::harness::{Engine, Output, Repo};

const FILE: &str = ".pantheon/config.yaml";

/// Without a token or an engine's address.
fn init(engine: &Engine, repository: &Repo, options: &[&str]) -> Output {
    let mut gods = engine.gods_command(repository.path(), &[&["init"], options].concat());
    Output::of(gods.env_remove("PANTHEON_URL").env_remove("PANTHEON_TOKEN"))
}

#[tokio::test]
async fn what_is_found_is_written_once_and_said() {
    let engine = Engine::start().await;
    let repository = engine.local_repo("new");
    let (file, init) = (repository.path().join(FILE), |options| init(&engine, &repository, options));
    assert_says(&init(&[]).exits(1).stderr, &["nothing was written"]);
    assert!(!file.exists());

    repository.write("api/go.mod", "module example.test/api\n");
    repository.write("api/main_test.go", "package main\n");
    let manifest = "\u{feff}{\"scripts\": {\"test\": \"node --test\"}}\r\n".encode_utf16();
    repository.write("web/package.json", manifest.flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    repository.write("built/Cargo.toml", "[package]\nname = \"built\"\n");
    repository.write(".gitignore", "built/\n");
    assert_says(&init(&[]).success().stdout, &["in api", "go test", "in web", "npm", FILE]);
    let written = std::fs::read_to_string(&file).unwrap();
    assert!(written.contains("go test") && !written.contains("cargo"), "{written}");

    repository.write(FILE, "mine: [");
    assert_says(&init(&[]).exits(1).stderr, &["exists already", "--force"]);
    assert_eq!(std::fs::read_to_string(&file).unwrap(), "mine: [");
    repository.write(".gitignore", "built/\n.pantheon/\n");
    assert_says(&init(&["--force"]).success().stderr, &["git ignores"]);
    assert_eq!(std::fs::read_to_string(&file).unwrap(), written);
}

#[tokio::test]
async fn nothing_is_written_through_a_link() {
    let engine = Engine::start().await;
    let repository = engine.local_repo("new");
    repository.write("Makefile", "test:\n\ttrue\n");
    repository.write("notes/config.yaml", "mine");
    let folder = repository.path().join(".pantheon");

    std::os::unix::fs::symlink("notes", &folder).unwrap();
    assert_says(&init(&engine, &repository, &["--force"]).exits(1).stderr, &["symbolic link"]);
    std::fs::remove_file(&folder).and_then(|()| std::fs::create_dir(&folder)).unwrap();
    std::os::unix::fs::symlink("../notes/config.yaml", repository.path().join(FILE)).unwrap();
    init(&engine, &repository, &["--force"]).success();

    assert_eq!(std::fs::read_to_string(repository.path().join("notes/config.yaml")).unwrap(), "mine");
}
