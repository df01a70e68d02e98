//! A remote's address, in the form that the engine may see.

use std::path::{Component, Path};

use url::Url;

/// `address` without its credentials, and as a URL if it is a path (relative to `root`).
/// `None` for a transport that the engine does not speak.
pub fn for_engine(address: &str, root: &Path) -> Option<String> {
    match address.split_once(':') {
        Some((scheme, rest)) if rest.starts_with("//") => from_url(scheme, address),
        // `helper::address`, or a password where scp's syntax has no place for one.
        Some((host, path)) if !host.contains('/') => {
            let first_segment = path.split('/').next().unwrap_or_default();
            let odd = !host.contains('[') && (path.starts_with(':') || first_segment.contains('@'));
            (!odd).then(|| address.to_owned())
        }
        _ => from_path(address, root),
    }
}

/// Whether two results of [`for_engine`] name one repository, by whatever transport.
pub fn same_repository(one: &str, other: &str) -> bool {
    place(one) == place(other)
}

/// Takes the logins out of the URLs in a message.
pub fn without_logins(message: &str) -> String {
    let mut parts = message.split("://");
    let mut clean = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let authority = part.split(|letter: char| letter == '/' || letter.is_whitespace()).next();
        let host_start = authority.and_then(|authority| authority.rfind('@')).map_or(0, |at| at + 1);
        clean.push_str("://");
        clean.push_str(&part[host_start..]);
    }
    clean
}

fn from_url(scheme: &str, address: &str) -> Option<String> {
    if scheme == "file" {
        return Some(without_logins(address));
    }
    let is_ssh = matches!(scheme, "ssh" | "git+ssh" | "ssh+git");
    let mut url = Url::parse(address).ok().filter(|url| is_ssh || url.scheme().starts_with("http"))?;
    url.set_password(None).ok()?;
    url.set_query(None);
    url.set_fragment(None);
    // Over SSH the name is the host's account. Over HTTP it is often a token.
    if is_ssh { url.set_scheme("ssh") } else { url.set_username("") }.ok()?;
    // A password with a bare `/` in it ends up in the path.
    (!url.path().contains('@') || !address.split('/').nth(2)?.contains(':')).then(|| url.into())
}

fn from_path(address: &str, root: &Path) -> Option<String> {
    let mut path = match address.strip_prefix("~/") {
        Some(below_home) => std::env::home_dir()?.join(below_home),
        None => root.join(address),
    };
    if path.components().any(|part| part == Component::ParentDir) {
        path = path.canonicalize().ok()?;
    }
    Url::from_file_path(path).ok().map(String::from)
}

/// The host and the path.
fn place(address: &str) -> (String, String) {
    let (host, path) = match Url::parse(address).ok().filter(|_| address.contains("://")) {
        Some(url) => (url.host_str().unwrap_or_default().to_owned(), url.path().to_owned()),
        None => {
            let (login, path) = address.split_once(':').unwrap_or(("", address));
            (login.rsplit('@').next().unwrap_or_default().to_owned(), path.to_owned())
        }
    };
    (host.to_lowercase(), path.trim_matches('/').trim_end_matches(".git").to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_never_survive() {
        let cases = [
            ("https://me:secret@host.test/a/b.git", Some("https://host.test/a/b.git")),
            ("https://secret@host.test/a/b.git", Some("https://host.test/a/b.git")),
            ("https://me:se@cret@host.test:8443/b?token=secret", Some("https://host.test:8443/b")),
            ("git+ssh://git:secret@host.test:22/a/b", Some("ssh://git@host.test:22/a/b")),
            ("https://me:123/secret@host.test/b", None),
            ("https://me:sec/ret@host.test/b", None),
            ("me:secret@host.test:a/b", None),
            ("helper::https://me:secret@host.test/b", None),
            ("git://host.test/b", None),
            ("git@host.test:a/b.git", Some("git@host.test:a/b.git")),
        ];
        for (address, expected) in cases {
            assert_eq!(for_engine(address, Path::new("/app")).as_deref(), expected, "{address}");
        }
    }

    #[test]
    fn paths_become_urls() {
        let folder = tempfile::tempdir().unwrap();
        let base = folder.path().canonicalize().unwrap();
        for name in ["app", "my remote.git"] {
            std::fs::create_dir(base.join(name)).unwrap();
        }
        let url = for_engine("../my remote.git", &base.join("app")).unwrap();
        assert_eq!(url, format!("file://{}/my%20remote.git", base.display()));
        assert_eq!(for_engine("/srv/a:b.git", &base).unwrap(), "file:///srv/a:b.git");
    }

    #[test]
    fn transports_of_one_repository_match() {
        assert!(same_repository("git@Host.test:a/b.git", "https://host.test/a/b/"));
        assert!(same_repository("ssh://git@host.test:2222/a/b", "host.test:a/b"));
        assert!(!same_repository("git@host.test:a/b", "git@host.test:fork/b"));
        assert!(!same_repository("git@host.test:a/b", "git@other.test:a/b"));
    }

    #[test]
    fn messages_lose_their_logins() {
        assert_eq!(
            without_logins("no password for 'https://secret@host.test': ask a@b.test or http://x/@y"),
            "no password for 'https://host.test': ask a@b.test or http://x/@y"
        );
    }
}
