//! Plain git through the engine.

use serde_json::json;

use crate::flows::{hook, request, text};
use crate::harness::{Engine, Output, Repo};

fn through(engine: &Engine, token: &str, remote: &Repo) -> String {
    format!("{}/git/{}", engine.api.url.replace("://", &format!("://any:{token}@")), remote.url())
}

/// A working tree whose `origin` is the remote, through the engine, as `alice`.
fn clone(engine: &Engine, remote: &Repo, name: &str, options: &[&str]) -> Repo {
    let repo = engine.local_repo(name);
    repo.git(&["remote", "add", "origin", &through(engine, &engine.api.token, remote)]);
    repo.git(&[&["fetch"], options, &["origin"]].concat());
    repo.git(&["checkout", "main"]);
    repo
}

#[track_caller]
fn assert_refused(output: Output, words: &[&str]) {
    assert_ne!(output.code, Some(0), "{output:?}");
    words.iter().for_each(|words| assert!(output.stderr.contains(words), "{words:?} is not in {output:#?}"));
}

fn refs(repo: &Repo) -> String {
    repo.git(&["for-each-ref"])
}

#[tokio::test]
async fn fetch_pull_and_push_follow_the_remote() {
    let engine = Engine::start().await;
    let remote = engine.remote("数据 1");
    let url = through(&engine, &engine.api.token, &remote).replace("数据 1", "%E6%95%B0%E6%8D%AE%201");
    let (mine, theirs) = (engine.local_repo("mine"), remote.clone_as("theirs"));
    mine.git(&["remote", "add", "origin", &url]);
    theirs.git(&["push", "origin", "HEAD:topic", "HEAD:refs/pull/7/head"]);
    mine.git(&["-c", "protocol.version=0", "pull", "origin", "main"]);
    mine.git(&["fetch"]);

    let newest = theirs.commit_file("theirs.txt", "theirs\n");
    theirs.git(&["tag", "--annotate", "--message", "One", "v1"]);
    theirs.git(&["push", "origin", ":topic"]);
    theirs.git(&["push", "origin", "main", "v1", "HEAD:topic/one"]);
    mine.git(&["fetch", "--prune", "origin"]);
    mine.git(&["pull", "origin", "main"]);
    assert_eq!(mine.git(&["rev-parse", "HEAD", "v1^{}", "origin/topic/one"]), [&*newest; 3].join("\n"));
    mine.git(&["fetch", "origin", "pull/7/head"]);
    assert_eq!(mine.git(&["rev-parse", "FETCH_HEAD"]), mine.git(&["rev-parse", "HEAD^"]));

    hook(&remote, "post-receive", "echo \"Thanks for $GIT_PUSH_OPTION_0\"");
    remote.git(&["config", "receive.advertisePushOptions", "true"]);
    let commit = mine.commit_file("mine.txt", "mine\n");
    let pushed = mine
        .try_git(&["push", "-o", "the option", "origin", "main", "HEAD:功能", "HEAD:refs/tags/v2"])
        .success();
    assert!(pushed.stderr.contains("remote: Thanks for the option"), "{pushed:?}");
    assert_eq!(remote.git(&["rev-parse", "main", "功能", "v2"]), [&*commit; 3].join("\n"));
}

#[tokio::test]
async fn a_clone_starts_on_the_remotes_default_branch_even_if_that_is_unborn() {
    let engine = Engine::start().await;
    let (remote, place) = (engine.empty_remote("app", "trunk"), engine.local_repo("place"));

    place.git(&["clone", &through(&engine, &engine.api.token, &remote), "clone"]);

    assert_eq!(place.git(&["-C", "clone", "branch", "--show-current"]), "trunk");
}

#[tokio::test]
async fn large_shallow_and_partial_transfers_work() {
    let engine = Engine::start().await;
    let remote = engine.remote("app");
    let mine = clone(&engine, &remote, "mine", &[]);
    // More than the limit for JSON, and too irregular to compress.
    let mut state = 1_u64;
    let noise = std::iter::repeat_with(|| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        state.to_be_bytes()[0]
    });
    mine.commit_file("large.bin", noise.take(20 << 20).collect::<Vec<_>>());
    // With this many refs, git compresses its request.
    (0..60)
        .for_each(|number| drop(mine.git(&["tag", "--annotate", "--message", "x", &format!("v{number}")])));
    mine.git(&["push", "--tags", "origin", "main"]);

    let partial = clone(&engine, &remote, "partial", &["--tags", "--filter=blob:none"]);
    assert_eq!(std::fs::metadata(partial.path().join("large.bin")).unwrap().len(), 20 << 20);
    let shallow = clone(&engine, &remote, "shallow", &["--depth=1"]);
    let commit = shallow.commit_file("small.txt", "x");
    shallow.git(&["push"]);
    assert_eq!(remote.git(&["rev-parse", "main"]), commit);
    remote.git(&["fsck", "--strict"]);
}

#[tokio::test]
async fn a_push_succeeds_only_as_far_as_the_remote_took_it() {
    let engine = Engine::start().await;
    let remote = engine.remote("app");
    let mine = clone(&engine, &remote, "mine", &[]);
    hook(&remote, "update", "[ $1 != refs/heads/main ] || { echo 'Open a review first.'; exit 1; }");
    let (before, commit) = (refs(&remote), mine.commit_file("a.txt", "a"));

    assert_refused(
        mine.try_git(&["push", "--atomic", "origin", "main", "HEAD:topic"]),
        &["remote: Open a review first."],
    );
    assert_eq!(refs(&remote), before);
    let other = clone(&engine, &remote, "other", &[]);
    assert_refused(other.try_git(&["fetch", "origin", &commit]), &[]);

    assert_refused(
        mine.try_git(&["push", "origin", "main", "HEAD:topic"]),
        &["main -> main (hook declined)", "[new branch]"],
    );
    assert_eq!(
        remote.git(&["rev-parse", "topic", "main"]),
        mine.git(&["rev-parse", "origin/topic", "origin/main"])
    );
    assert_ne!(mine.git(&["rev-parse", "origin/main"]), commit);
}

#[tokio::test]
async fn a_commit_that_arrives_during_a_push_is_not_overwritten() {
    let engine = Engine::start().await;
    let remote = engine.remote("app");
    let (mine, theirs) = (clone(&engine, &remote, "mine", &[]), remote.clone_as("theirs"));
    let newest = theirs.commit_file("theirs.txt", "theirs");
    mine.commit_file("mine.txt", "mine");
    // git runs this after it has read the remote's refs, and before it sends anything.
    let overtake = format!("env -u GIT_DIR git -C {} push", theirs.path().display());
    hook(&remote, "overtake", &overtake);
    std::fs::rename(remote.path().join("hooks/overtake"), mine.path().join(".git/hooks/pre-push")).unwrap();

    assert_refused(mine.try_git(&["push"]), &["stale info"]);

    assert_eq!(remote.git(&["rev-parse", "main"]), newest);
}

#[tokio::test]
async fn force_pushes_and_deletions_need_a_grant() {
    let engine = Engine::start().await;
    let remote = engine.remote("app");
    let mine = clone(&engine, &remote, "mine", &[]);
    mine.commit_file("a.txt", "a");
    mine.git(&["push", "origin", "main", "HEAD:topic", "HEAD^:refs/tags/v1"]);
    let (before, rewrites) = (refs(&remote), ["+HEAD^:main", ":topic", "+HEAD:refs/tags/v1"]);

    for refspec in rewrites {
        assert_refused(mine.try_git(&["push", "origin", refspec]), &["needs a grant", "--force-push true"]);
    }
    assert_eq!(refs(&remote), before);

    engine.run(&["user", "set", "alice", "--force-push", "true"]).success();
    mine.git(&[["push", "origin"].as_slice(), &rewrites].concat());
    assert_eq!(remote.git(&["rev-parse", "main", "v1"]), mine.git(&["rev-parse", "HEAD^", "HEAD"]));
    assert_eq!(remote.git(&["branch", "--list", "topic"]), "");
    let deletion = format!("Push of refs/heads/topic from {} to none: ", mine.git(&["rev-parse", "HEAD"]));
    for verdict in ["not done: a deletion needs a grant", "done"] {
        assert!(engine.log().contains(&format!("{deletion}{verdict} user=\"alice\"")));
    }
}

#[tokio::test]
async fn a_user_reaches_only_the_remotes_granted_to_them() {
    let engine = Engine::start().await;
    let (app, secret, place) = (engine.remote("app"), engine.remote("secret"), engine.local_repo("place"));
    let list = |token: &str, remote: &Repo| place.try_git(&["ls-remote", &through(&engine, token, remote)]);
    let bob = engine.api_for("bob");
    engine.run(&["user", "set", "bob", "--repos", &app.url()]).success();

    list(&bob.token, &app).success();
    list(&engine.api.token, &secret).success();
    assert_refused(list(&bob.token, &secret), &["remote: You may not use", "user set --repos"]);
    assert_refused(list(&engine.api.token, &place), &["PANTHEON_REPOS"]);
    assert_refused(list("not-a-token", &app), &["Authentication failed"]);
    for service in ["git-upload-pack", "git-receive-pack"] {
        assert_eq!(bob.post(&format!("/git/{}/{service}", secret.url()), &json!({})).await.status, 403);
    }
    bob.post("/execute/git-flow", &request(&secret.url(), json!({}))).await.problem("remote_not_allowed");
    bob.post("/remotes/inspect", &json!({ "repoUrl": secret.url() })).await.problem("remote_not_allowed");
}

#[tokio::test]
async fn a_job_that_was_not_pushed_cannot_be_fetched() {
    let engine = Engine::start().await;
    let remote = engine.remote("app");
    let dry_run = request(&remote.url(), json!({ "dryRun": true, "strategy": "template" }));
    let job = engine.api.post("/execute/git-flow", &dry_run).await.ok();

    let mine = clone(&engine, &remote, "mine", &[]);

    assert_refused(mine.try_git(&["fetch", "origin", text(&job["commit"])]), &[]);
    assert_eq!(mine.git(&["ls-remote", "origin"]), mine.git(&["ls-remote", &remote.url()]));
}

#[tokio::test]
async fn notes_can_be_pushed_again_and_again() {
    let engine = Engine::start().await;
    let remote = engine.remote("app");
    let mine = clone(&engine, &remote, "mine", &[]);

    for note in ["one", "two", "three"] {
        mine.git(&["notes", "append", "--message", note]);
        mine.git(&["push", "origin", "refs/notes/commits"]);
        if note == "one" {
            mine.git(&["fetch", "origin", "refs/notes/*:refs/notes/*"]);
        }
    }

    assert_eq!(remote.git(&["notes", "show", "main"]), "one\n\ntwo\n\nthree");
}

#[tokio::test]
async fn a_push_that_the_remote_files_under_another_ref_succeeds() {
    let engine = Engine::start().await;
    let remote = engine.remote("app");
    remote.git(&["config", "receive.procReceiveRefs", "refs/for"]);
    let answer = "000eversion=1\\n00000015ok refs/for/main\\n0024option refname refs/pull/1/head\\n0000";
    hook(&remote, "proc-receive", &format!("printf '{answer}'; cat > /dev/null"));
    let mine = clone(&engine, &remote, "mine", &[]);
    mine.commit_file("a.txt", "a");

    let direct = mine.git(&["push", "--porcelain", &remote.url(), "HEAD:refs/for/main"]);

    assert!(direct.contains("refs/pull/1/head"), "{direct}");
    mine.git(&["push", "origin", "HEAD:refs/for/main"]);
}
