use axum::Router;
use axum::http::HeaderMap;
use axum::routing::get;
use pantheon_protocol::Recipe;
use pantheon_sandbox::{Order, Report};

use crate::harness::*;

fn with_install(install: &str, step: &str) -> Recipe {
    Recipe { install: vec![install.into()], manifests: vec!["manifest".into()], ..recipe(&[step]) }
}

fn was_cached(report: &Report) -> bool {
    report.steps[0].result.cached
}

fn entries(yard: &Yard) -> Vec<Vec<u8>> {
    let files = std::fs::read_dir(yard.cache.path()).unwrap();
    files.map(|file| std::fs::read(file.unwrap().path()).unwrap()).collect()
}

#[tokio::test]
async fn only_the_install_has_the_network_and_the_credentials() {
    let (password, proxy_password) = (["made", "up", "word"].join("-"), ["other", "fake"].join("-"));
    let expected = password.clone();
    let answer =
        async move |headers: HeaderMap| if headers["login"] == expected { "package" } else { "refused" };
    let port = serve("0.0.0.0", Router::new().route("/", get(answer))).await;
    let yard = Yard::new(&[
        ("NETRC", &format!("machine packages.test login me password {password}")),
        ("PANTHEON_PROXY", &format!("me:{proxy_password}@proxy.test:3128")),
        ("PANTHEON_EXTRA_CA", r"-----BEGIN CERTIFICATE-----\nown\n-----END CERTIFICATE-----"),
    ]);
    let install = format!(
        "./fetch {port} > ~/got; tee ~/log < ~/.netrc; echo $https_proxy | tee lock; grep -x own $SSL_CERT_FILE"
    );
    let report = yard
        .run(&with_install(&install, "cat ~/got; ls -A ~; ls /sys/class/net; echo $https_proxy"), &[FETCH])
        .await;
    let shown =
        "machine packages.test login me password ************\nhttp://me:**********@proxy.test:3128\nown\n";
    assert_eq!(report.steps[0].output, shown);
    assert_eq!(last_output(&report), "package\ngot\nlog\nlo\n\n");

    let inspected = yard.meanwhile(&with_install(WAIT, "true"), containers(&yard.name)).await;
    yard.docker.stop().await;
    assert!(
        inspected[0].host_config.as_ref().unwrap().network_mode.as_ref().unwrap().starts_with("pantheon-")
    );
    let kept = format!("{inspected:?} {}", String::from_utf8_lossy(&entries(&yard).concat()));
    assert!(kept.contains("packages.test") && !kept.contains(&password) && !kept.contains(&proxy_password));
}

#[tokio::test]
async fn the_cache_serves_the_same_scope_commands_variables_and_manifests() {
    let yard = Yard::new(&[]);
    let recipe = with_install("cp manifest ~/installed", "cat ~/installed; echo spoilt > ~/installed");
    assert!(!was_cached(&yard.run(&recipe, &[("manifest", "1")]).await));
    let again = yard.run(&recipe, &[("manifest", "1"), ("source", "new")]).await;
    assert!(was_cached(&again) && last_output(&again) == "1", "{again:?}");
    assert_eq!(last_output(&yard.run(&recipe, &[("manifest", "2")]).await), "2");
    for other in [
        Order { scope: "two".into(), ..order(&recipe) },
        order(&Recipe { env: [("A".into(), "b".into())].into(), steps: vec![], ..recipe.clone() }),
        order(&Recipe { image: "node:22-slim".into(), steps: vec![], ..recipe.clone() }),
        order(&Recipe { install: vec!["true".into()], steps: vec![], ..recipe.clone() }),
    ] {
        assert!(!was_cached(&yard.attempt(&other, &[("manifest", "1")]).await.unwrap()), "{other:?}");
    }
}

#[tokio::test]
async fn the_tree_wins_over_the_cache() {
    let long = "x".repeat(150);
    let install = format!(
        "echo cache | tee edited lock {long} > ~/a; ln ~/a ~/b; ln -s ~ src; mkdir -p tool ~/ro/in; touch tool/x; chmod -R a-w ~/ro"
    );
    let (yard, recipe) = (
        Yard::new(&[]),
        with_install(&install, &format!("cat ~/b {long} edited lock src/a tool; ls deleted")),
    );
    yard.run(&recipe, &[("edited", "old"), ("deleted", "old")]).await;
    let report = yard.run(&recipe, &[("edited", "1"), ("lock", "2"), ("src/a", "3"), ("tool", "4")]).await;
    assert!(was_cached(&report) && codes(&report) == [0, 2], "{report:?}");
    assert!(last_output(&report).contains("cache\ncache\n1234"), "{report:?}");
}

#[tokio::test]
async fn a_failed_install_ends_the_run_and_is_not_kept() {
    let yard = Yard::new(&[]);
    let report = yard.run(&with_install("touch ~/half; exit 7", "true"), &[]).await;
    assert_eq!((codes(&report), entries(&yard).len()), (vec![7], 0));
}

#[tokio::test]
async fn the_cache_keeps_to_its_size_and_replaces_a_damaged_entry() {
    let yard = Yard::new(&[("CACHE_MB", "1")]);
    let recipe = with_install("head -c $(cat manifest) /dev/zero > ~/big", "wc -c < ~/big");
    let run = async |size: &str| {
        let report = yard.run(&recipe, &[("manifest", size)]).await;
        assert_eq!((last_output(&report).trim(), entries(&yard).len()), (size, 1));
        was_cached(&report)
    };
    assert_eq!(
        [run("600000").await, run("700000").await, run("2000000").await, run("700000").await],
        [false, false, false, true]
    );
    let entry = std::fs::read_dir(yard.cache.path()).unwrap().next().unwrap().unwrap().path();
    std::fs::File::options().write(true).open(entry).unwrap().set_len(5000).unwrap();
    assert!(!run("700000").await);
}
