//! Sets of remotes, as `PANTHEON_REPOS`, credentials and users' grants name them.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use wildmatch::WildMatchPattern;

use crate::address::{Address, Endpoint, Transport};

/// Only `*` is special: a NUL, which stands for "any one character" here, is in no pattern.
type Glob = WildMatchPattern<'*', '\0'>;

pub struct Patterns(Vec<Pattern>);

pub(crate) struct Pattern {
    pub text: String,
    shape: Shape,
}

enum Shape {
    Local { path: String },
    Network { allows_http: bool, host: String, port: Option<u16>, path: String },
}

pub(crate) struct Match {
    /// Greater for a pattern that leaves less open. Never 0.
    pub exactness: usize,
    pub names_port: bool,
}

impl FromStr for Patterns {
    type Err = String;

    /// Reads patterns that are separated by commas. The error names the first bad one.
    fn from_str(list: &str) -> Result<Self, String> {
        let parse = |text: &str| match Shape::parse(text) {
            Some(shape) => Ok(Pattern { text: text.to_owned(), shape }),
            None => Err(format!(
                "`{text}` is not a pattern. Give a host and a path, such as github.com/acme/*, or file:///path/*"
            )),
        };
        list.split(',')
            .map(str::trim)
            .filter(|text| !text.is_empty())
            .map(parse)
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

impl Patterns {
    pub fn texts(&self) -> Vec<&str> {
        self.iter().map(|pattern| pattern.text.as_str()).collect()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Pattern> {
        self.0.iter()
    }

    /// A local address must have its links resolved.
    pub(crate) fn covers(&self, address: &Address) -> bool {
        self.closest(address).is_some()
    }

    pub(crate) fn closest(&self, address: &Address) -> Option<Match> {
        let fixed = |text: &str| text.chars().filter(|character| *character != '*').count();
        let describe = |pattern: &Pattern| match &pattern.shape {
            Shape::Local { path } => Match { exactness: fixed(path), names_port: false },
            Shape::Network { host, port, path, .. } => Match {
                exactness: 1 + fixed(host) + fixed(path) + usize::from(port.is_some()),
                names_port: port.is_some(),
            },
        };
        self.iter()
            .filter(|pattern| pattern.shape.matches(address))
            .map(describe)
            .max_by_key(|found| (found.names_port, found.exactness))
    }
}

impl Pattern {
    pub fn is_one_repository(&self) -> bool {
        !self.text.contains('*')
    }

    /// An address that the pattern covers, with a made-up name for each `*` in its path.
    pub fn example(&self) -> Option<Address> {
        match &self.shape {
            Shape::Local { path } => {
                let fixed = path
                    .split('/')
                    .take_while(|segment| !segment.contains('*'))
                    .collect::<Vec<_>>()
                    .join("/");
                Some(Address::Local(if fixed == *path {
                    fixed.into()
                } else {
                    format!("{fixed}/example").into()
                }))
            }
            Shape::Network { allows_http, host, port, path } => {
                let (scheme, port) =
                    (if *allows_http { "http" } else { "https" }, port.map(|port| format!(":{port}")));
                format!(
                    "{scheme}://{host}{}/{}",
                    port.unwrap_or_default(),
                    path.replace('*', "pantheon-check")
                )
                .parse()
                .ok()
            }
        }
    }
}

impl Shape {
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
        let (host, path) = (host.to_ascii_lowercase(), path);
        is_valid.then_some(Self::Network { allows_http: scheme == "http", host, port, path })
    }

    fn matches(&self, address: &Address) -> bool {
        match (self, address) {
            (Self::Local { path }, Address::Local(local)) => path_matches(path, &local.to_string_lossy()),
            (Self::Network { allows_http, host, port, path }, Address::Network(endpoint)) => {
                (*allows_http || endpoint.transport != Transport::Http)
                    && Glob::new(host).matches(&endpoint.host)
                    && port.is_none_or(|port| port == port_of(endpoint))
                    && path_matches(&path.to_ascii_lowercase(), &endpoint.path.to_ascii_lowercase())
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

/// The pattern that covers just this repository.
pub(crate) fn pattern_for(address: &Address) -> String {
    match address {
        Address::Local(path) => format!("file://{}", path.display()),
        Address::Network(endpoint) => {
            let scheme = if endpoint.transport == Transport::Http { "http://" } else { "" };
            format!("{scheme}{}/{}", endpoint.authority(), segments(&endpoint.path).join("/"))
        }
    }
}

/// Resolves the links in as much of the path as exists.
pub(crate) fn resolve_links(path: &Path) -> PathBuf {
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
        list.parse::<Patterns>().unwrap().covers(&url.parse().unwrap())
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
    fn a_bad_pattern_is_named() {
        for pattern in
            ["*", "github.com", "/srv/repos/*", "file://repos/*", "git://a.test/*", "a.test/* b.test/*"]
        {
            let error = format!("ok.test/*,{pattern}").parse::<Patterns>().err().unwrap();
            assert!(error.starts_with(&format!("`{pattern}` is not")), "{error}");
        }
    }
}
