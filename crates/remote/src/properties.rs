//! URLs put together from the tricks that get past naive patterns.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use url::Url;

use crate::{Address, Patterns};

const PATTERN: &str = "git.test/acme/*";

const STARTS: &[&str] = &[
    "https://",
    "HTTPS://",
    "ssh://",
    "",
    "http://",
    "git://",
    "file://",
    "ext::",
    "https:/",
    "https:///",
    " https://",
];
const LOGINS: &[&str] =
    &["git@", "git.test@", "git.test:443@", "git.test/acme/@", "a@b@", "git.test%2Facme@", "-o@"];
const HOSTS: &[&str] = &[
    "GIT.test",
    "evil.test",
    "git.test.evil.test",
    "xgit.test",
    "git.test.",
    "git.test@evil.test",
    "git.test\\@evil.test",
    "evil.test#git.test",
    "evil.test?git.test",
    "git%2Etest",
    "gіt.test",
    "git。test",
    "git.test:22",
    "git.test:",
    "[::1]",
];
const SEGMENTS: &[&str] = &[
    "acme",
    "ACME",
    "app.git",
    "acme-x",
    "acme.git",
    "other",
    "..",
    ".",
    "",
    "%2e%2E",
    ".%2e",
    "..;",
    "%252e%252e",
    "a%2fb",
    "a%5c..",
    "a b",
    "a%20b",
    "~root",
    "-x",
    "*",
    "\t",
    "a'b",
    "$(x)",
    "git.test",
];

/// Each part is mostly the honest one, so that many URLs are one trick away from a match.
fn url() -> impl Strategy<Value = String> {
    let part = |honest: &'static str, tricks: &'static [&'static str]| prop_oneof![2 => Just(honest), 1 => select(tricks)];
    let path = (part("acme", SEGMENTS), prop::collection::vec(part("app", SEGMENTS), 0..4));
    (
        part("https://", STARTS),
        part("", LOGINS),
        part("git.test", HOSTS),
        part("/", &[":", ":/", "//", "\\"]),
        path,
    )
        .prop_map(|(start, login, host, separator, (first, rest))| {
            format!("{start}{login}{host}{separator}{first}/{}", rest.join("/"))
        })
}

fn admitted(url: &str) -> Option<Address> {
    url.parse().ok().filter(|address| PATTERN.parse::<Patterns>().unwrap().covers(address))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 5000, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

    /// git is given the printed address, so that is what is judged here, and not by the code under test.
    #[test]
    fn what_is_admitted_leads_git_to_the_patterns_host_and_folder(url in url()) {
        let Some(address) = admitted(&url) else { return Ok(()) };
        let printed = address.to_string();
        prop_assert_eq!(printed.parse(), Ok(address));
        let full = if printed.contains("://") { printed.clone() } else { format!("ssh://{}", printed.replacen(':', "/", 1)) };
        let parsed = Url::parse(&full).unwrap();
        prop_assert_eq!(parsed.as_str(), &full, "a parser changes it");
        prop_assert!(matches!((parsed.scheme(), parsed.username()), ("https", "") | ("ssh", _)), "{printed}");
        prop_assert_eq!((parsed.host_str(), parsed.password()), (Some("git.test"), None));
        prop_assert!(parsed.path().to_lowercase().starts_with("/acme/"), "{printed}");
        prop_assert!(!printed.replace("%20", "").contains(['%', '\\', '\'', '$', ' ', ';']), "{printed}");
    }

    #[test]
    fn every_usual_form_of_a_covered_repository_is_admitted(
        start in select(&["https://git.test/", "https://me:pw@GIT.test:443/", "git@git.test:", "ssh://git@git.test:2222/"][..]),
        name in "[a-zA-Z0-9_][a-zA-Z0-9_.-]{0,12}(/[a-z]{1,5})?(\\.git)?/?",
    ) {
        let url = |owner| format!("{start}{owner}/{name}");
        prop_assert!(admitted(&url("acme")).is_some());
        prop_assert!(admitted(&url("acme2")).is_none());
    }
}
