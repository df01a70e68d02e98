//! The variables that commands get.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use url::{Position, Url};

use crate::daemon::Image;
use crate::tree::HOME;

pub const EXTRA_CA: &str = "/tmp/certificates/extra.pem";
/// The image's certificates and the extra ones, for tools that take one file.
pub const ALL_CA: &str = "/tmp/certificates/all.pem";
const USUAL_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$(?:(HOME|PATH)\b|\{(HOME|PATH)\})").expect("it is valid"));

/// They are laid over the image's own.
#[derive(Clone, Default)]
pub struct Environment(pub BTreeMap<String, String>);

impl Environment {
    pub fn new(own: &BTreeMap<String, String>, image: &Image) -> Self {
        let mut all = Self::default();
        all.set(&["HOME"], HOME);
        // The user has no line in /etc/passwd, so tools that want a name look here.
        all.set(&["USER"], "sandbox");
        all.0.extend(own.iter().map(|(name, value)| (name.clone(), expand(value, image.path.as_deref()))));
        all
    }

    pub fn use_proxy(&mut self, proxy: &Url, exceptions: &[String]) {
        if exceptions == ["*"] {
            return;
        }
        // Without a port in the URL, some tools would take 1080.
        let port = proxy.port_or_known_default().unwrap_or_default();
        let url = format!("{}:{port}", &proxy[..Position::AfterHost]);
        self.set(&["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"], &url);
        let hosts: Vec<_> =
            exceptions.iter().map(String::as_str).chain(["localhost", "127.0.0.1", "::1"]).collect();
        self.set(&["no_proxy", "NO_PROXY"], &hosts.join(","));
    }

    pub fn use_extra_ca(&mut self) {
        self.set(&["NODE_EXTRA_CA_CERTS"], EXTRA_CA);
        self.set(&["SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "PIP_CERT"], ALL_CA);
        self.set(&["CARGO_HTTP_CAINFO", "GIT_SSL_CAINFO"], ALL_CA);
    }

    fn set(&mut self, names: &[&str], value: &str) {
        self.0.extend(names.iter().map(|name| (name.to_string(), value.to_owned())));
    }
}

fn expand(value: &str, path: Option<&str>) -> String {
    let meaning =
        |found: &Captures| if found[0].contains("HOME") { HOME } else { path.unwrap_or(USUAL_PATH) };
    PLACEHOLDER.replace_all(value, meaning).into_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_home_and_path_are_expanded() {
        let expanded = super::expand("$HOME/bin:${HOME}x:$PATH:$HOMER:$OTHER", Some("/bin"));
        assert_eq!(expanded, "/tmp/home/bin:/tmp/homex:/bin:$HOMER:$OTHER");
    }
}
