//! The settings that send a repository's own fetches and pushes through the engine.
//!
//! A remote keeps its real address, and an `insteadOf` rule turns that into the engine's. No
//! setting holds the token: git asks `gods credential` for it each time.

use std::path::{Path, PathBuf};

use url::Url;

use super::address::{for_engine, same_repository};
use super::settings::{Setting, Settings};
use super::{Repository, unusable};
use crate::Result;
use crate::ui::text::quoted;

/// Holds the relay's address, by which the other settings are found again after the engine has moved.
const MARKER: &str = "pantheon.relay";
const MEND: &str = "Run `gods connect`.";

/// How git reaches the engine.
pub struct Relay {
    /// A remote's address follows it.
    prefix: String,
    helper: String,
    bypasses_proxy: bool,
    ca: Option<PathBuf>,
}

/// An address as a remote's settings spell it, and as the engine is told it.
pub(super) struct Rule {
    pub written: String,
    pub real: String,
}

impl Relay {
    pub fn new(engine: &Url, gods: &Path, bypasses_proxy: bool) -> Self {
        let gods = quoted(&gods.to_string_lossy());
        // Without `quit`, git would go on to ask for a password, also if gods is no longer there.
        let helper = format!(
            "!pantheon() {{ test -x {gods} || echo 'gods has moved: run `gods connect`.' >&2; \
             {gods} credential \"$1\" || echo quit=1; }}; pantheon"
        );
        let prefix = format!("{}/git/", engine.as_str().trim_end_matches('/'));
        Self { prefix, helper, bypasses_proxy, ca: None }
    }

    /// The file of the engine's private CA. git trusts it for the relay's address alone.
    pub fn trusting(self, ca: Option<PathBuf>) -> Self {
        Self { ca, ..self }
    }

    pub(super) fn settings(&self, rules: &[Rule]) -> Vec<(String, String)> {
        let prefix = &self.prefix;
        let mut settings = vec![(MARKER.to_owned(), prefix.clone())];
        // An empty value drops the user's other helpers, which would store the token.
        settings
            .extend(["", &self.helper].map(|helper| (format!("credential.{prefix}.helper"), helper.into())));
        if self.bypasses_proxy {
            settings.push((format!("http.{prefix}.proxy"), String::new()));
        }
        if let Some(ca) = &self.ca {
            settings.push((format!("http.{prefix}.sslcainfo"), ca.to_string_lossy().into_owned()));
        }
        for Rule { written, real } in rules {
            // The second outranks a `pushInsteadOf` of the user's, which would push around the engine.
            for name in ["insteadof", "pushinsteadof"] {
                let rule = (format!("url.{prefix}{}.{name}", escaped(real)), written.clone());
                if !settings.contains(&rule) {
                    settings.push(rule);
                }
            }
        }
        settings
    }
}

impl Settings {
    /// An address as the engine may see it: after the user's own `insteadOf` rules, and without a login.
    pub fn real_address(&self, written: &str, root: &Path) -> Option<String> {
        let rules = self.0.iter().filter(|setting| !self.is_routing(setting)).filter_map(|setting| {
            Some((setting.subsection("url", "insteadof")?, written.strip_prefix(&setting.value)?))
        });
        let rewritten = rules.min_by_key(|(_, rest)| rest.len()).map(|(base, rest)| format!("{base}{rest}"));
        for_engine(rewritten.as_deref().unwrap_or(written), root)
    }

    /// git offers a password that worked to every helper that comes after the relay's, to store.
    pub fn check_token_stays_unstored(&self) -> Result<()> {
        let Some(relay) = self.get(MARKER).and_then(|prefix| Url::parse(prefix).ok()) else { return Ok(()) };
        let host = relay.host_str().unwrap_or_default();
        let mut later = self.0.iter().rev().take_while(|setting| !self.is_relay_helper(setting));
        let would_be_asked = |setting: &Setting| {
            let urls = setting.subsection("credential", "helper");
            setting.key == "credential.helper"
                || urls.is_some_and(|urls| urls.contains(host) || urls.contains('*'))
        };
        if later.any(would_be_asked) {
            let detail = "A credential helper that was added to this repository could store your token.";
            return Err(unusable(detail).hint("`gods connect` keeps it away from the engine's address."));
        }
        Ok(())
    }

    fn is_relay_helper(&self, setting: &Setting) -> bool {
        self.is_routing(setting) && setting.key.starts_with("credential.")
    }

    fn is_routing(&self, setting: &Setting) -> bool {
        let Some(prefix) = self.get(MARKER).filter(|_| setting.scope == "local") else { return false };
        let kinds = [
            ("credential", "helper"),
            ("http", "proxy"),
            ("http", "sslcainfo"),
            ("url", "insteadof"),
            ("url", "pushinsteadof"),
        ];
        let mut urls = kinds.into_iter().filter_map(|(section, name)| setting.subsection(section, name));
        setting.key == MARKER || urls.any(|url| url.starts_with(prefix))
    }

    fn routing(&self) -> Vec<(String, String)> {
        let settings = self.0.iter().filter(|setting| self.is_routing(setting));
        settings.map(|setting| (setting.key.clone(), setting.value.clone())).collect()
    }
}

impl Repository {
    /// Whether `gods clone` or `gods connect` has left settings here.
    pub fn has_routing(&self) -> bool {
        !self.settings.routing().is_empty()
    }

    /// The remotes that go through an engine.
    pub fn connected_remotes(&self) -> Vec<String> {
        let routing = self.settings.routing();
        let is_routed =
            |url: &str| routing.iter().any(|(key, value)| key.starts_with("url.") && value == url);
        let mut names = self.remote_names();
        names.retain(|name| self.settings.all(&format!("remote.{name}.url")).any(is_routed));
        names
    }

    /// Sends these remotes, and no others, through the relay. Returns whether that changed anything.
    pub fn route(&mut self, relay: &Relay, remotes: &[String]) -> Result<bool> {
        let wanted = relay.settings(&self.rules(remotes));
        if wanted == self.settings.routing() && self.settings.check_token_stays_unstored().is_ok() {
            return Ok(false);
        }
        self.unroute()?;
        for (key, value) in &wanted {
            self.git.run(&["config", "--local", "--add", "--", key, value])?;
        }
        self.settings = Settings::read(&self.git)?;
        Ok(true)
    }

    pub fn unroute(&self) -> Result<()> {
        let mut keys: Vec<_> = self.settings.routing().into_iter().map(|(key, _)| key).collect();
        // The marker goes last, so that the rest can still be found after an interruption.
        keys.sort_by_key(|key| (key == MARKER, key.clone()));
        keys.dedup();
        keys.iter()
            .try_for_each(|key| self.git.run(&["config", "--local", "--unset-all", "--", key]).map(drop))
    }

    /// Whether git would send all that concerns these remotes to this relay, and the token nowhere else.
    pub fn check_routing(&self, relay: &Relay, remotes: &[String]) -> Result<()> {
        let fault = |detail: String| Err(unusable(detail).hint(MEND));
        let (routing, recorded) = (self.settings.routing(), self.settings.get(MARKER).unwrap_or_default());
        if recorded != relay.prefix {
            let engine = recorded.trim_end_matches("/git/");
            return fault(format!(
                "This repository is connected to {engine}, which is not the engine in use."
            ));
        }
        if remotes.is_empty() {
            return fault("The remote that was connected is gone, or has a new address.".into());
        }
        if !routing.iter().any(|(_, value)| *value == relay.helper) {
            return fault("git gets your token from another gods than this one.".into());
        }
        if !relay.settings(&self.rules(remotes)).iter().all(|setting| routing.contains(setting)) {
            return fault(
                "An address, the proxy or the CA has changed since this repository was connected.".into(),
            );
        }
        self.settings.check_token_stays_unstored()?;
        remotes.iter().try_for_each(|name| self.check_not_outranked(relay, name))
    }

    /// Asks the remote for its HEAD, as a fetch would.
    pub fn try_remote(&self, name: &str) -> Result<()> {
        self.git.run_signed_in(&["ls-remote", "--", name, "HEAD"], |_| {})
    }

    /// Of two `insteadOf` rules for the same whole address, git takes the first that it reads.
    fn check_not_outranked(&self, relay: &Relay, name: &str) -> Result<()> {
        if self.git.run(&["remote", "get-url", "--", name])?.starts_with(&relay.prefix) {
            return Ok(());
        }
        Err(unusable(format!("An insteadOf rule of your own takes {name} around the engine."))
            .hint("Give the remote its real address with `git remote set-url`, and run `gods connect`."))
    }

    fn rules(&self, remotes: &[String]) -> Vec<Rule> {
        let mut rules: Vec<Rule> = Vec::new();
        for (name, key) in remotes.iter().flat_map(|name| [(name, "url"), (name, "pushurl")]) {
            for written in self.settings.all(&format!("remote.{name}.{key}")) {
                let Some(real) = self.settings.real_address(written, &self.root) else { continue };
                // A push URL such as `no_push` is a guard, and must go on failing.
                let is_known = rules.iter().any(|rule| same_repository(&rule.real, &real));
                if key == "url" || is_known || written.contains([':', '/']) {
                    rules.push(Rule { written: written.into(), real });
                }
            }
        }
        rules
    }
}

/// git's HTTP client takes only ASCII without spaces, and `git clone --config` ends a key at `=`.
fn escaped(address: &str) -> String {
    let escape = |byte: u8| match byte {
        _ if byte.is_ascii_graphic() && byte != b'=' => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    address.bytes().map(escape).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::scratch::Scratch;

    fn relay(engine: &str) -> Relay {
        Relay::new(&engine.parse().unwrap(), Path::new("/opt/my tools/gods"), true)
    }

    fn connected(settings: &[(&str, &str)]) -> Scratch {
        let scratch = Scratch::new();
        for (key, value) in settings {
            scratch.git(&["config", "--add", key, value]);
        }
        assert!(scratch.open().route(&relay("https://engine.test/p/"), &["origin".into()]).unwrap());
        scratch
    }

    /// Where git fetches and pushes, with `@` for the relay.
    fn addresses(scratch: &Scratch) -> [String; 2] {
        let address = |way| scratch.git(&["remote", "get-url", way, "origin"]);
        ["--no-push", "--push"].map(|way| address(way).replace("https://engine.test/p/git/", "@"))
    }

    #[test]
    fn the_engine_is_given_the_real_address_without_its_login() {
        let alias = ("url.git@host.test:team/.insteadOf", "work:");
        for (written, real, routed) in [
            ("work:app", "git@host.test:team/app", "@git@host.test:team/app"),
            ("https://me:secret@host.test/app", "https://host.test/app", "@https://host.test/app"),
            ("file:///srv/数 a=b", "file:///srv/数 a=b", "@file:///srv/%E6%95%B0%20a%3Db"),
        ] {
            let scratch = connected(&[alias, ("remote.origin.url", written)]);
            assert_eq!(addresses(&scratch), [routed; 2]);
            assert_eq!(scratch.open().upstream("main").unwrap().remote.url, real);
        }
    }

    #[test]
    fn pushes_go_through_the_engine_unless_they_are_barred() {
        let origin = ("remote.origin.url", "https://host.test/app");
        for (setting, push) in [
            (("url.git@host.test:.pushInsteadOf", "https://host.test/"), "@https://host.test/app"),
            (("remote.origin.pushurl", "git@host.test:mine"), "@git@host.test:mine"),
            (("remote.origin.pushurl", "no_push"), "no_push"),
        ] {
            assert_eq!(addresses(&connected(&[origin, setting]))[1], push);
        }
    }

    #[test]
    fn a_rule_that_outranks_the_engines_is_named() {
        let scratch = connected(&[("url.git@host.test:app.insteadOf", "app"), ("remote.origin.url", "app")]);
        let checked = scratch.open().check_routing(&relay("https://engine.test/p"), &["origin".into()]);
        assert!(checked.unwrap_err().detail.contains("around the engine"));
    }
}
