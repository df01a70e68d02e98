use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use pantheon_protocol::{ErrorCode, Failure};
use url::Url;

const LONGEST_URL: usize = 2000;

/// Where a repository is. git is given the printed form of this, never the user's own text, so that what
/// was checked is what is used. It holds no password.
#[derive(Clone, Debug, PartialEq)]
pub enum Address {
    Local(PathBuf),
    Network(Endpoint),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Endpoint {
    pub transport: Transport,
    /// In lower case.
    pub host: String,
    /// Absent for the transport's usual port.
    pub port: Option<u16>,
    /// Starts with `/`, unless it is relative to an SSH user's home.
    pub path: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Transport {
    Https,
    Http,
    Ssh { user: String },
}

impl Address {
    pub(crate) fn protocol(&self) -> &'static str {
        match self {
            Self::Local(_) => "file",
            Self::Network(Endpoint { transport: Transport::Https, .. }) => "https",
            Self::Network(Endpoint { transport: Transport::Http, .. }) => "http",
            Self::Network(Endpoint { transport: Transport::Ssh { .. }, .. }) => "ssh",
        }
    }
}

impl Endpoint {
    pub fn is_ssh(&self) -> bool {
        matches!(self.transport, Transport::Ssh { .. })
    }

    /// The same repository as forges serve it over SSH.
    pub fn over_ssh(&self, port: Option<u16>) -> Address {
        let path = if port.is_some() { &self.path } else { self.path.trim_start_matches('/') };
        let transport = Transport::Ssh { user: "git".to_owned() };
        Address::Network(Self { transport, host: self.host.clone(), port, path: path.to_owned() })
    }

    pub fn authority(&self) -> String {
        self.port.map_or_else(|| self.host.clone(), |port| format!("{}:{port}", self.host))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            // git decodes percent signs in a URL, so a path's own must be encoded.
            Self::Local(path) => write!(f, "file://{}", path.to_string_lossy().replace('%', "%25")),
            Self::Network(endpoint @ Endpoint { transport, host, path, .. }) => match transport {
                Transport::Ssh { user } if !path.starts_with('/') => write!(f, "{user}@{host}:{path}"),
                Transport::Ssh { user } => write!(f, "ssh://{user}@{}{path}", endpoint.authority()),
                Transport::Https | Transport::Http => {
                    write!(f, "{}://{}{path}", self.protocol(), endpoint.authority())
                }
            },
        }
    }
}

impl FromStr for Address {
    type Err = Failure;

    fn from_str(text: &str) -> Result<Self, Failure> {
        // The URL is not quoted, because it may hold a password.
        parse(text.trim()).map_err(|why| {
            Failure::new(ErrorCode::InvalidRequest, format!("The remote's URL cannot be used: {why}.")).hint(
                "Use the form https://host/owner/name.git, git@host:owner/name.git, ssh://git@host/owner/name.git \
                 or file:///path.",
            )
        })
    }
}

fn parse(text: &str) -> Result<Address, &'static str> {
    if text.len() > LONGEST_URL {
        return Err("it is too long");
    }
    if text.contains(|character: char| character.is_control() || "\\?#".contains(character)) {
        return Err("it holds a control character, a backslash, a query or a fragment");
    }
    // A URL parser would quietly resolve these.
    if text
        .to_ascii_lowercase()
        .replace("%2e", ".")
        .replace("%2f", "/")
        .split(['/', ':'])
        .any(|part| part == "..")
    {
        return Err("its path holds `..`");
    }
    if text.contains("://") { parse_url(text) } else { parse_scp(text) }
}

fn parse_url(text: &str) -> Result<Address, &'static str> {
    let url = Url::parse(text).map_err(|_| "it is not a valid URL")?;
    let transport = match url.scheme() {
        "file" => return local(&url),
        "https" => Transport::Https,
        "http" => Transport::Http,
        "ssh" => ssh(url.username())?,
        _ => return Err("its protocol is not https, http, ssh or file"),
    };
    let port = url.port().filter(|port| !matches!((&transport, port), (Transport::Ssh { .. }, 22)));
    endpoint(transport, url.host_str().unwrap_or_default(), port, url.path())
}

/// Decoded, a path may hold what its URL did not. Printed, it may be longer.
fn local(url: &Url) -> Result<Address, &'static str> {
    let address = url.to_file_path().map(Address::Local).map_err(|()| "a file URL must not name a host")?;
    match address.to_string() {
        printed if printed.len() > LONGEST_URL => Err("it is too long"),
        printed if printed.contains(char::is_control) => Err("it holds a control character"),
        _ => Ok(address),
    }
}

/// `user@host:path`
fn parse_scp(text: &str) -> Result<Address, &'static str> {
    let (authority, path) = text
        .split_once(':')
        .filter(|(authority, _)| !authority.contains('/'))
        .ok_or("it names no protocol")?;
    let (user, host) = authority.split_once('@').unwrap_or(("", authority));
    endpoint(ssh(user)?, host, None, path)
}

fn ssh(user: &str) -> Result<Transport, &'static str> {
    match user {
        "" => Ok(Transport::Ssh { user: "git".to_owned() }),
        user if is_word(user, "-_.") => Ok(Transport::Ssh { user: user.to_owned() }),
        _ => Err("its user name is not valid"),
    }
}

fn endpoint(
    transport: Transport,
    host: &str,
    port: Option<u16>,
    path: &str,
) -> Result<Address, &'static str> {
    let is_ipv6 = host.starts_with('[') && url::Host::parse(host).is_ok();
    if !is_word(host, "-_.") && !is_ipv6 {
        return Err("its host name is not valid");
    }
    let path = path.trim_end_matches('/');
    // Of all escapes only the space passes, which some hosts allow in a project's name.
    let mut segments = path.strip_prefix('/').unwrap_or(path).split('/');
    if !segments.all(|segment| segment != "." && is_word(&segment.replace("%20", "_"), "-_.~+@")) {
        return Err("its path is empty, or holds a character that repository names do not have");
    }
    Ok(Address::Network(Endpoint { transport, host: host.to_ascii_lowercase(), port, path: path.to_owned() }))
}

/// No leading dash, which a program could take for an option.
fn is_word(text: &str, punctuation: &str) -> bool {
    let is_allowed = |character: char| character.is_ascii_alphanumeric() || punctuation.contains(character);
    !text.is_empty() && !text.starts_with('-') && text.chars().all(is_allowed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn usual_forms_are_printed_without_credentials() {
        for (given, used) in [
            ("https://GitHub.com:443/acme/app.git/", "https://github.com/acme/app.git"),
            ("https://me:secret@git.test:3000/acme/app", "https://git.test:3000/acme/app"),
            ("https://git.test/My%20Project/_git/app", "https://git.test/My%20Project/_git/app"),
            ("git@github.com:acme/app.git", "git@github.com:acme/app.git"),
            ("git.test:/srv/app.git", "ssh://git@git.test/srv/app.git"),
            ("ssh://me:secret@git.test:22/~me/app", "ssh://me@git.test/~me/app"),
            ("ssh://git@[::1]:2222/app", "ssh://git@[::1]:2222/app"),
            ("file:///srv/数据%201%25.git", "file:///srv/数据 1%25.git"),
        ] {
            let address: Address = given.parse().unwrap();
            assert_eq!(address.to_string(), used);
            assert_eq!(used.parse(), Ok(address));
        }
    }

    #[test]
    fn anything_that_git_could_misread_is_refused() {
        for given in [
            "",
            "/srv/app.git",
            "--upload-pack=touch x",
            "-oProxyCommand=x:app",
            "ssh://-oProxyCommand=x/app",
            "ssh://-o@git.test/app",
            "git@git.test:-app",
            "ext::sh -c true",
            "git://git.test/app",
            "https://git.test/acme/../other/app",
            "https://git.test/acme/%2E%2e/other/app",
            "https://git.test/acme%2Fx/app",
            "https://git.test\\@other.test/app",
            "https://git.test/app?x",
            "https://git.test/a\npp",
            "https://git.test",
            "git@git.test:../app",
            "file:///srv/repos/../data",
            "file:///srv/repos/..%2Fdata",
            "file://host/srv/app",
        ] {
            assert_eq!(
                given.parse::<Address>().map_err(|failure| failure.code),
                Err(ErrorCode::InvalidRequest),
                "{given}"
            );
        }
    }
}
