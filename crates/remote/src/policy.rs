//! `PANTHEON_REPOS`: the remotes that the engine may use.

use std::path::{Path, PathBuf};

use pantheon_protocol::{ErrorCode, Failure};
use wildmatch::WildMatchPattern;

use crate::address::{Address, Endpoint, Transport};

/// Only `*` is special: a NUL, which stands for "any one character" here, is in no pattern.
type Glob = WildMatchPattern<'*', '\0'>;

pub struct Policy {
    texts: Vec<String>,
    patterns: Vec<Pattern>,
    data_folder: PathBuf,
}

enum Pattern {
    Local { path: String },
    Network { allows_http: bool, host: String, port: Option<u16>, path: String },
}

impl Policy {
    /// Reads patterns that are separated by commas. The error names the first bad one.
    pub fn parse(list: &str, data_folder: &Path) -> Result<Self, String> {
        let texts: Vec<_> =
            list.split(',').map(str::trim).filter(|text| !text.is_empty()).map(str::to_owned).collect();
        let patterns = texts.iter().map(|text| {
            Pattern::parse(text).ok_or_else(|| {
                format!("`{text}` is not a pattern. Give a host and a path, such as github.com/acme/*, or file:///path/*")
            })
        });
        Ok(Self {
            patterns: patterns.collect::<Result<_, _>>()?,
            texts,
            data_folder: resolve_links(data_folder),
        })
    }

    pub fn patterns(&self) -> &[String] {
        &self.texts
    }

    /// Returns the address to use, with a local one's links resolved.
    pub(crate) fn admit(&self, address: Address) -> Result<Address, Failure> {
        let address = match address {
            Address::Local(path) => Address::Local(resolve_links(&path)),
            network => network,
        };
        let refusal = Failure::new(
            ErrorCode::RemoteNotAllowed,
            format!("The engine may not use the remote {address}."),
        );
        match &address {
            Address::Local(path) if path.starts_with(&self.data_folder) => Err(refusal),
            _ if self.patterns.iter().any(|pattern| pattern.matches(&address)) => Ok(address),
            _ => Err(refusal
                .hint(format!("An admin can add {} to PANTHEON_REPOS in .env.", pattern_for(&address)))),
        }
    }
}

impl Pattern {
    fn parse(text: &str) -> Option<Self> {
        if let Some(path) = text.strip_prefix("file://") {
            let path = path.starts_with('/').then(|| resolve_links(Path::new(path)))?;
            return Some(Self::Local { path: path.to_string_lossy().into_owned() });
        }
        let (scheme, rest) = text.split_once("://").unwrap_or(("", text));
        let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
        let authority = authority.rsplit('@').next()?;
        let (host, port, path) = match authority.rsplit_once(':').filter(|_| !authority.ends_with(']')) {
            None => (authority, None, path.to_owned()),
            Some((host, after)) => match after.parse() {
                Ok(port) => (host, Some(port), path.to_owned()),
                // As pasted from `git remote -v`: git@host:owner/name
                Err(_) => (host, None, format!("{after}/{path}")),
            },
        };
        let is_valid = ["", "https", "http", "ssh"].contains(&scheme)
            && !host.is_empty()
            && !segments(&path).is_empty()
            && !text.contains(char::is_whitespace);
        let (host, path) = (host.to_ascii_lowercase(), path.to_ascii_lowercase());
        is_valid.then_some(Self::Network { allows_http: scheme == "http", host, port, path })
    }

    fn matches(&self, address: &Address) -> bool {
        match (self, address) {
            (Self::Local { path }, Address::Local(local)) => path_matches(path, &local.to_string_lossy()),
            (Self::Network { allows_http, host, port, path }, Address::Network(endpoint)) => {
                (*allows_http || endpoint.transport != Transport::Http)
                    && Glob::new(host).matches(&endpoint.host)
                    && port.is_none_or(|port| port == port_of(endpoint))
                    && path_matches(path, &endpoint.path.to_ascii_lowercase())
            }
            _ => false,
        }
    }
}

/// `*` stays within a segment, except that a last segment of just `*` covers everything below.
fn path_matches(pattern: &str, path: &str) -> bool {
    let (pattern, path) = (segments(pattern), segments(path));
    let fits = path.len() == pattern.len() || (path.len() > pattern.len() && pattern.last() == Some(&"*"));
    fits && pattern.iter().zip(&path).all(|(pattern, segment)| Glob::new(pattern).matches(segment))
}

fn segments(path: &str) -> Vec<&str> {
    let path = path.trim_end_matches('/');
    path.strip_suffix(".git").unwrap_or(path).split('/').filter(|segment| !segment.is_empty()).collect()
}

fn port_of(endpoint: &Endpoint) -> u16 {
    endpoint.port.unwrap_or(match endpoint.transport {
        Transport::Https => 443,
        Transport::Http => 80,
        Transport::Ssh { .. } => 22,
    })
}

fn pattern_for(address: &Address) -> String {
    match address {
        Address::Local(path) => format!("file://{}", path.display()),
        Address::Network(Endpoint { transport, host, path, .. }) => {
            let scheme = if *transport == Transport::Http { "http://" } else { "" };
            format!("{scheme}{host}/{}", segments(path).join("/"))
        }
    }
}

/// Resolves the links in as much of the path as exists.
fn resolve_links(path: &Path) -> PathBuf {
    let resolve = |start: &Path| {
        let mut resolved = start.canonicalize().ok()?;
        resolved.extend(path.strip_prefix(start).ok()?);
        Some(resolved)
    };
    path.ancestors().find_map(resolve).unwrap_or_else(|| path.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admits(list: &str, url: &str) -> bool {
        Policy::parse(list, Path::new("/no/data")).unwrap().admit(url.parse().unwrap()).is_ok()
    }

    #[test]
    fn ssh_and_https_forms_count_as_one() {
        let patterns = [
            "github.com/acme/*",
            "https://github.com/Acme/app.git",
            "git@github.com:acme/a*",
            " x.test/y , *.com/*/app/,",
        ];
        for pattern in patterns {
            for url in [
                "https://github.com/acme/app",
                "git@github.com:ACME/app.git",
                "ssh://git@github.com:443/acme/app.git",
            ] {
                assert!(admits(pattern, url), "{pattern} {url}");
            }
        }
        assert!(admits("gitlab.com/acme/*", "https://gitlab.com/acme/team/app"));
        assert!(admits("http://git.test:3000/*", "http://git.test:3000/acme/app"));
    }

    #[test]
    fn look_alikes_do_not_match() {
        for (pattern, url) in [
            ("", "https://github.com/acme/app"),
            ("github.com/acme/*", "https://github.com/acme"),
            ("github.com/acme/*", "https://github.com/acme-x/app"),
            ("github.com/acme/*", "https://github.com.other.test/acme/app"),
            ("github.com/acme/*", "https://github.com@other.test/acme/app"),
            ("github.com/acme/*", "https://other.test/github.com/acme/app"),
            ("github.com/acme/*", "http://github.com/acme/app"),
            ("github.com/acme/app", "https://github.com/acme/app/below"),
            ("*.acme.test/app", "https://other.test/x.acme.test/app"),
            ("git.test:3000/*", "https://git.test/app"),
            ("*/*", "file:///srv/app"),
        ] {
            assert!(!admits(pattern, url), "{pattern} {url}");
        }
    }

    #[test]
    fn the_hint_is_a_pattern_that_admits_the_remote() {
        for url in ["git@github.com:acme/app.git", "http://git.test:3000/app", "file:///srv/app.git"] {
            assert!(admits(&pattern_for(&url.parse().unwrap()), url), "{url}");
        }
    }

    #[test]
    fn a_local_remote_is_judged_by_where_it_really_is() {
        let root = tempfile::tempdir().unwrap();
        let path = |name: &str| root.path().join(name);
        for folder in ["repos/app.git", "repos/data/cache.git", "private.git"] {
            std::fs::create_dir_all(path(folder)).unwrap();
        }
        std::os::unix::fs::symlink(path("private.git"), path("repos/link.git")).unwrap();
        std::os::unix::fs::symlink(path("repos"), path("alias")).unwrap();
        let policy =
            Policy::parse(&format!("file://{}/*", path("alias").display()), &path("repos/data")).unwrap();
        let admits = |name| policy.admit(Address::Local(path(name))).is_ok();

        assert!(admits("repos/app.git") && admits("alias/app.git"));
        assert!(!admits("repos/link.git") && !admits("repos/data/cache.git") && !admits("repos/data"));
    }

    #[test]
    fn a_bad_pattern_is_named() {
        for pattern in
            ["*", "github.com", "/srv/repos/*", "file://repos/*", "git://a.test/*", "a.test/* b.test/*"]
        {
            let error = Policy::parse(&format!("ok.test/*,{pattern}"), Path::new("/")).err().unwrap();
            assert!(error.starts_with(&format!("`{pattern}` is not")), "{error}");
        }
    }
}
