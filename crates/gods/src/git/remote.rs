//! Which remote a branch belongs to, and under what name.

use super::Repository;
use super::address::same_repository;
use crate::Result;

#[derive(Clone, Debug, PartialEq)]
pub struct Remote {
    pub name: String,
    /// After the user's `insteadOf` rules, and without credentials. Never the engine's address for it.
    pub url: String,
}

/// A branch on a remote.
#[derive(Clone, Debug, PartialEq)]
pub struct Upstream {
    pub remote: Remote,
    pub branch: String,
}

/// Why a branch has no remote to offer the engine, as the end of a sentence.
#[derive(Debug, PartialEq)]
pub struct NoRemote(pub String);

impl std::fmt::Display for Upstream {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.remote.name, self.branch)
    }
}

impl Repository {
    /// Where the commits of a local branch go: its namesake on its remote.
    ///
    /// `git switch -c topic origin/main` makes topic track main, and nobody means that as leave to push there.
    pub fn upstream(&self, branch: &str) -> std::result::Result<Upstream, NoRemote> {
        let tracked = self.tracked(branch)?;
        match self.settings.get("push.default") {
            Some("upstream" | "tracking") => Ok(tracked),
            _ => Ok(Upstream { branch: branch.to_owned(), ..tracked }),
        }
    }

    /// The branch that a local one tracks, else its namesake on `origin` or the only remote.
    pub fn tracked(&self, branch: &str) -> std::result::Result<Upstream, NoRemote> {
        let name = self.remote_of(branch)?;
        let is_tracked = self.settings.get(&format!("branch.{branch}.remote")) == Some(&name);
        let merge = self.settings.get(&format!("branch.{branch}.merge")).filter(|_| is_tracked);
        let branch = merge.and_then(|merge| merge.strip_prefix("refs/heads/")).unwrap_or(branch);
        Ok(Upstream { remote: self.remote(&name)?, branch: branch.to_owned() })
    }

    /// The name of that upstream's remote.
    pub fn remote_of(&self, branch: &str) -> std::result::Result<String, NoRemote> {
        let names = self.remote_names();
        let named = |key: &str| self.settings.get(key).filter(|name| names.iter().any(|known| known == name));
        let tracked = named(&format!("branch.{branch}.remote"));
        // Someone who pulls from one remote and pushes to a fork expects nothing on the first.
        let fork = named(&format!("branch.{branch}.pushremote")).or_else(|| named("remote.pushdefault"));
        match (fork.or(tracked), names.as_slice()) {
            (Some(name), _) => Ok(name.into()),
            (None, []) => Err(NoRemote("this repository has no remote".into())),
            (None, [only]) => Ok(only.clone()),
            (None, _) if names.iter().any(|name| name == "origin") => Ok("origin".into()),
            (None, _) => Err(NoRemote(format!("{branch} has no upstream, and no remote is named origin"))),
        }
    }

    pub fn remote_with_url(&self, url: &str) -> Option<Remote> {
        let mut remotes = self.remote_names().into_iter().filter_map(|name| self.remote(&name).ok());
        remotes.find(|remote| same_repository(&remote.url, url))
    }

    /// The ref in which `git fetch` records that branch. A single-branch clone has none for the others.
    pub fn tracking_ref(&self, upstream: &Upstream) -> Option<String> {
        let source = format!("refs/heads/{}", upstream.branch);
        let key = format!("remote.{}.fetch", upstream.remote.name);
        let mapped = self.settings.all(&key).find_map(|refspec| map_refspec(refspec, &source));
        mapped.filter(|name| name.starts_with("refs/remotes/"))
    }

    pub fn set_upstream(&self, branch: &str, upstream: &Upstream) -> Result<()> {
        let set =
            |key, value: &str| self.git.run(&["config", "--", &format!("branch.{branch}.{key}"), value]);
        set("remote", &upstream.remote.name)?;
        set("merge", &format!("refs/heads/{}", upstream.branch)).map(drop)
    }

    /// Pushes that branch and nothing else, as the user's own `git push` would. Never forces.
    pub fn push(&self, branch: &str, upstream: &Upstream) -> Result<()> {
        let refspec = format!("refs/heads/{branch}:refs/heads/{}", upstream.branch);
        let mut args = vec!["push", "--quiet", "--no-follow-tags"];
        if self.settings.get(&format!("branch.{branch}.remote")).is_none() {
            args.push("--set-upstream");
        }
        args.extend(["--", &upstream.remote.name, &refspec]);
        if self.connected_remotes().contains(&upstream.remote.name) {
            return self.git.run_signed_in(&args, |_| {});
        }
        self.git.run(&args).map(drop)
    }

    pub fn remote_names(&self) -> Vec<String> {
        let names = self.settings.0.iter().filter_map(|setting| setting.subsection("remote", "url"));
        let mut names: Vec<_> = names.map(String::from).collect();
        names.sort();
        names.dedup();
        names
    }

    pub fn fetch_address(&self, name: &str) -> std::result::Result<String, NoRemote> {
        let written = self.settings.all(&format!("remote.{name}.url")).next();
        written.and_then(|written| self.settings.real_address(written, &self.root)).ok_or_else(|| {
            NoRemote(format!("the address of {name} is not an HTTPS or SSH address, or a folder that exists"))
        })
    }

    fn remote(&self, name: &str) -> std::result::Result<Remote, NoRemote> {
        let fetch = self.fetch_address(name)?;
        // A push URL such as `no_push` is how people guard a remote against their own commits.
        let is_same = |push| {
            self.settings.real_address(push, &self.root).is_some_and(|push| same_repository(&push, &fetch))
        };
        if !self.settings.all(&format!("remote.{name}.pushurl")).next().is_none_or(is_same) {
            return Err(NoRemote(format!("{name} is set to push somewhere other than where it fetches")));
        }
        Ok(Remote { name: name.to_owned(), url: fetch })
    }
}

fn map_refspec(refspec: &str, source: &str) -> Option<String> {
    let (from, to) = refspec.trim_start_matches('+').split_once(':')?;
    match from.split_once('*') {
        Some((before, after)) => Some(to.replace('*', source.strip_prefix(before)?.strip_suffix(after)?)),
        None => (from == source).then(|| to.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::scratch::Scratch;

    fn upstream_of_main(settings: &[(&str, &str)]) -> String {
        let scratch = Scratch::new();
        for (key, value) in settings {
            scratch.git(&["config", key, value]);
        }
        match scratch.open().upstream("main") {
            Ok(upstream) => format!("{upstream} {}", upstream.remote.url),
            Err(NoRemote(reason)) => reason,
        }
    }

    const ORIGIN: (&str, &str) = ("remote.origin.url", "https://host.test/team");
    const FORK: (&str, &str) = ("remote.fork.url", "https://host.test/mine");

    #[test]
    fn the_upstream_comes_first_then_origin_then_the_only_remote() {
        let tracking =
            [ORIGIN, FORK, ("branch.main.remote", "fork"), ("branch.main.merge", "refs/heads/dev")];
        assert_eq!(upstream_of_main(&tracking), "fork/main https://host.test/mine");
        let to_upstream = [&tracking[..], &[("push.default", "upstream")]].concat();
        assert_eq!(upstream_of_main(&to_upstream), "fork/dev https://host.test/mine");
        assert_eq!(upstream_of_main(&[ORIGIN, FORK]), "origin/main https://host.test/team");
        assert_eq!(upstream_of_main(&[FORK]), "fork/main https://host.test/mine");
        assert_eq!(upstream_of_main(&[]), "this repository has no remote");
        assert!(upstream_of_main(&[FORK, ("remote.b.url", "/b")]).contains("no remote is named origin"));
    }

    #[test]
    fn tracking_a_local_branch_does_not_rename_the_target() {
        let settings = [ORIGIN, ("branch.main.remote", "."), ("branch.main.merge", "refs/heads/dev")];
        assert_eq!(upstream_of_main(&settings), "origin/main https://host.test/team");
    }

    #[test]
    fn nothing_goes_where_the_user_does_not_push() {
        let tracking = [("branch.main.remote", "origin"), ("branch.main.merge", "refs/heads/dev")];
        let forked = [&[ORIGIN, FORK, ("remote.pushDefault", "fork")], &tracking[..]].concat();
        assert_eq!(upstream_of_main(&forked), "fork/main https://host.test/mine");
        assert!(
            upstream_of_main(&[ORIGIN, ("remote.origin.pushurl", "no_push")]).contains("somewhere other")
        );
        let over_ssh = [ORIGIN, ("remote.origin.pushurl", "git@host.test:team.git")];
        assert_eq!(upstream_of_main(&over_ssh), "origin/main https://host.test/team");
    }

    #[test]
    fn instead_of_is_applied_before_credentials_are_removed() {
        let settings =
            [("remote.origin.url", "work:app"), ("url.https://t0ken@host.test/.insteadOf", "work:")];
        assert_eq!(upstream_of_main(&settings), "origin/main https://host.test/app");
    }

    #[test]
    fn refspecs_map_as_in_git() {
        let map = |refspec| map_refspec(refspec, "refs/heads/a/b");
        assert_eq!(map("+refs/heads/*:refs/remotes/o/*").unwrap(), "refs/remotes/o/a/b");
        assert_eq!(map("refs/heads/a/b:refs/remotes/o/c").unwrap(), "refs/remotes/o/c");
        assert_eq!(map("+refs/heads/main:refs/remotes/o/main"), None);
        assert_eq!(map("^refs/heads/a/*"), None);
    }
}
