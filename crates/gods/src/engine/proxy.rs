//! Whether the engine is reached without the user's proxy.
//!
//! gods' HTTP client and git's read `NO_PROXY` in different ways, so this decides for both. Address
//! ranges are left to them.

use url::{Host, Url};

pub fn is_bypassed(url: &Url) -> bool {
    let mut lists = ["NO_PROXY", "no_proxy"].into_iter().filter_map(super::settings::variable);
    is_loopback(url) || lists.any(|list| excludes(&list, url))
}

fn excludes(list: &str, url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    let own_port = format!(":{}", url.port_or_known_default().unwrap_or_default());
    list.to_lowercase().split([',', ' ']).any(|entry| {
        let name = entry.strip_suffix(&own_port).unwrap_or(entry).trim_start_matches(['*', '.']);
        entry == "*" || (!name.is_empty() && (host == name || host.ends_with(&format!(".{name}"))))
    })
}

pub(super) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_spellings_exclude_a_host_and_no_other() {
        let url = "http://engine.corp.test:7420".parse().unwrap();
        for list in
            ["*", "a, Engine.corp.test", "corp.test", ".corp.test", "*.corp.test", "engine.corp.test:7420"]
        {
            assert!(excludes(list, &url), "{list}");
        }
        for list in [",", "engine", "orp.test", "engine.corp.test:80", "*.other.test"] {
            assert!(!excludes(list, &url), "{list}");
        }
    }
}
