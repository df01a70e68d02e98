//! The name and email that the engine gives to the user's git.

use super::{Desk, assert_says};
use crate::harness::write;

fn name_alice(desk: &Desk, name: &str, email: &str) {
    desk.engine.run(&["user", "set", "alice", "--name", name, "--email", email]).success();
}

fn global(desk: &Desk) -> [String; 2] {
    ["user.name", "user.email"]
        .map(|key| desk.clone.try_git(&["config", "--global", key]).stdout.trim().to_owned())
}

#[tokio::test]
async fn setup_fills_in_and_follows_the_engine_but_leaves_the_users_own() {
    let desk = Desk::new().await;
    assert_says(&desk.gods(&["setup"]).success().stderr, &["note: ", "user set alice"]);
    assert_eq!(global(&desk), ["", ""]);

    name_alice(&desk, "Zoë O'Hara; 数", "zoe@example.test");
    assert_says(&desk.gods(&["setup"]).success().stdout, &["user.name to Zoë"]);
    assert_eq!(global(&desk), ["Zoë O'Hara; 数", "zoe@example.test"]);
    let again = desk.gods(&["setup"]).success();
    assert_eq!(again.stdout + &again.stderr, "");

    desk.clone.git(&["config", "--global", "user.name", "Zed"]);
    name_alice(&desk, "Zoë Smith", "smith@example.test");
    desk.gods(&["setup"]).success();
    assert_eq!(global(&desk), ["Zed", "smith@example.test"]);
    assert_says(&desk.gods(&["doctor"]).success().stdout, &["flows commit as Zoë Smith"]);
}

#[tokio::test]
async fn a_clone_sets_the_identity_without_hiding_one_that_is_included() {
    let desk = Desk::new().await;
    name_alice(&desk, "Alice Ames", "ames@example.test");
    write(&desk.engine.root().join("home/work.inc"), "[user]\nemail = alice@work.test\n");
    desk.clone.git(&["config", "--global", "includeIf.gitdir:~/work/.path", "work.inc"]);

    desk.engine.gods(&desk.engine.root().join("home"), &["clone", &desk.remote.url()]).success();

    assert_eq!(global(&desk), ["Alice Ames", ""]);
}
