//! Work that was paid for and not pushed: listing it, seeing it and taking it.

use scripted_model::Step;

use super::running::Running;
use super::{Desk, WRITTEN, assert_says, scaffold};
use crate::harness::Engine;

/// A dry run in which the agent writes [`WRITTEN`]. Its commit is only on the engine.
async fn dry_run(desk: &Desk) -> String {
    desk.engine.model.script([Step::write(WRITTEN, "print('up') # \x1b[2J\n"), Step::text("It is small.")]);
    let args = ["scaffold:service", "api", "--yes", "--dry-run", "--detach", "--json"];
    let id = desk.gods(&args).success().json()["jobId"].as_str().unwrap().to_owned();
    desk.engine.api.finished_job(&id).await;
    id
}

fn state(desk: &Desk) -> [String; 3] {
    [desk.head(), desk.status(), desk.clone.git(&["branch", "--all", "--verbose"])]
}

#[tokio::test]
async fn only_unpushed_work_is_listed_with_its_last_day() {
    let desk = Desk::new().await;
    desk.gods(&scaffold("pushed", &[])).success();
    assert_says(&desk.gods(&["jobs", "--kept"]).success().stdout, &["no unpushed work"]);
    let tried = desk.gods(&scaffold("tried", &["--dry-run", "--json"])).success().json();
    desk.remote_hook("exit 1");
    desk.gods(&scaffold("refused", &[])).exits(1);

    let mut jobs = desk.engine.gods_command(desk.clone.path(), &["jobs", "--kept"]);
    let listing = crate::harness::Output::of(jobs.env("TZ", "UTC0")).success().stdout;

    let rows: Vec<_> = listing.lines().collect();
    let until = tried["keptUntil"].as_str().unwrap()[..16].replace('T', " ");
    assert_says(rows[0], &["not pushed", "scaffold:service refused"]);
    assert_says(rows[1], &["dry run", &format!("until {until}"), "scaffold:service tried"]);
    assert_says(rows[2], &["gods show JOB"]);
}

#[tokio::test]
async fn show_gives_the_rationale_and_the_diff_and_moves_nothing() {
    let desk = Desk::new().await;
    desk.colleague_pushes("theirs.txt");
    let id = dry_run(&desk).await;
    let before = (state(&desk), desk.clone.git(&["for-each-ref"]));

    let shown = desk.gods(&["show", &id[..6]]).success().stdout;

    let diff = [&format!("+++ b/{WRITTEN}"), r"+print('up') # \u{1b}[2J"];
    assert_says(
        &shown,
        &["scaffold:service api", "It is small.", "1 file changed", "gods apply", diff[0], diff[1]],
    );
    assert!(!shown.contains("theirs.txt"));
    assert_says(desk.gods(&["show", "--json"]).success().json()["diff"].as_str().unwrap(), &["# \x1b[2J"]);
    assert_eq!((state(&desk), desk.clone.git(&["for-each-ref"])), before);

    let elsewhere = desk.engine.gods(desk.engine.local_repo("other").path(), &["show"]).exits(1);
    assert_says(&(elsewhere.stdout + &elsewhere.stderr), &["It is small.", "not run on this repository"]);
}

#[tokio::test]
async fn work_goes_on_top_of_a_branch_that_has_moved_on_once_that_is_safe() {
    let desk = Desk::new().await;
    let id = dry_run(&desk).await;
    let mine = desk.clone.commit_file("mine.txt", "mine\n");
    desk.clone.write("mine.txt", "a draft\n");
    desk.clone.write(WRITTEN, "in the way\n");
    let before = state(&desk);

    assert_says(
        &desk.gods(&["apply", &id]).exits(1).stdout,
        &["keep your work safe", &format!("gods apply {id}")],
    );
    assert_eq!(state(&desk), before);
    std::fs::remove_file(desk.clone.path().join(WRITTEN)).unwrap();
    assert_says(&desk.gods(&["apply", &id]).success().stdout, &["had moved on"]);
    assert_says(&desk.gods(&["apply", &id]).success().stdout, &["already has this change"]);

    assert_eq!(desk.clone.git(&["rev-parse", "HEAD~"]), mine);
    assert_eq!(desk.clone.git(&["diff", "--name-only", "HEAD~", "HEAD"]), WRITTEN);
    assert_eq!(desk.status(), "## main...origin/main [ahead 2]\n M mine.txt");
}

#[tokio::test]
async fn a_conflict_changes_nothing_and_gives_the_command() {
    let desk = Desk::new().await;
    let id = dry_run(&desk).await;
    desk.clone.commit_file(WRITTEN, "mine\n");
    let before = state(&desk);

    let local = desk.gods(&["apply", &id, "--json"]).exits(1).json()["local"].take();

    assert_says(local["detail"].as_str().unwrap(), &["conflicts", WRITTEN]);
    assert_eq!(state(&desk), before);
    let advice: Vec<_> = local["hint"].as_str().unwrap().split(' ').collect();
    desk.clone.try_git(&advice[1..]).exits(1);
    assert_says(&desk.status(), &[&format!("AA {WRITTEN}")]);
}

#[tokio::test]
async fn unfinished_work_is_labelled_and_applied_only_when_asked_for() {
    let desk = Desk::new().await;
    desk.engine.model.script([Step::write(WRITTEN, "half\n"), Step::error(401, "bad key")]);
    let before = state(&desk);

    let flow = desk.gods(&["scaffold:service", "api", "--yes"]).exits(1);
    assert_says(&flow.stdout, &["Unfinished: ", "--partial"]);
    assert_says(&desk.gods(&["jobs", "--kept"]).success().stdout, &["unfinished"]);
    assert_says(&desk.gods(&["show"]).success().stdout, &["Unfinished: ", "+half"]);
    let unasked = desk.gods(&["apply", "latest", "--yes", "--json"]).exits(1).json();
    let asking = Running::on_terminal(desk.engine.gods_command(desk.clone.path(), &["apply", "latest"]));
    asking.shows("Apply it all the same?").await;
    asking.types("");
    asking.ends().await.exits(1);
    assert_eq!(state(&desk), before);

    desk.follow_advice(&unasked);
    assert_eq!(desk.clone.git(&["show", &format!("HEAD:{WRITTEN}")]), "half");
}

#[tokio::test]
async fn expired_work_is_explained() {
    let desk = Desk::at(Engine::builder().on_sqlite().start().await);
    let id = dry_run(&desk).await;
    let database = rusqlite::Connection::open(desk.engine.root().join("data/pantheon.db")).unwrap();
    database.execute_batch("UPDATE jobs SET kept_until = 1").unwrap();

    assert_says(&desk.gods(&["jobs", "--kept"]).success().stdout, &["no unpushed work"]);
    for command in ["show", "apply"] {
        let error = desk.gods(&[command, &id]).exits(1).stderr;
        assert_says(&error, &["no longer keeps", "PANTHEON_KEEP_DAYS", "Run the command again"]);
    }
}
