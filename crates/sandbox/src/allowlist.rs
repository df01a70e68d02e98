//! The images and commands that the admin allows.

use std::sync::LazyLock;

use regex::Regex;
use wildmatch::WildMatch;

const OFFICIAL: &str = "buildpack-deps debian eclipse-temurin gcc golang gradle maven node python rust \
                        mariadb mongo mysql postgres redis";
const HUB: &str = "docker.io";
/// What `*` stands for in a command: nothing that ends it, starts another or redirects.
const PLAIN_WORDS: &str = r"[^;&|<>()$`\n\r]*";

static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    let (host, part) = (r"[A-Za-z0-9*][A-Za-z0-9*.-]*(?::[0-9*]+)?", r"[a-z0-9*][a-z0-9*._-]*");
    let (tag, digest) = (r"[A-Za-z0-9*_][A-Za-z0-9*._-]*", r"sha256:[0-9a-f]{64}");
    Regex::new(&format!(r"^((?:{host}/)?{part}(?:/{part})*)(?::({tag}))?(?:@({digest}))?$"))
        .expect("it is valid")
});

/// An image's name in full, as Docker reads it.
#[derive(Clone)]
pub struct Reference {
    registry: String,
    path: String,
    tag: Option<String>,
    digest: Option<String>,
}

impl Reference {
    pub fn parse(text: &str) -> Option<Self> {
        Self::pattern(text).filter(|_| !text.contains('*') && text.len() <= 400)
    }

    fn pattern(text: &str) -> Option<Self> {
        let found = REFERENCE.captures(text)?;
        let is_host = |first: &str| {
            first == "localhost" || first.contains(|c: char| c == '.' || c == ':' || c.is_uppercase())
        };
        let (registry, path) = match found[1].split_once('/') {
            Some(("index.docker.io", path)) => (HUB, path),
            Some((first, path)) if is_host(first) => (first, path),
            _ => (HUB, &found[1]),
        };
        let owner = if registry == HUB && !path.contains('/') { "library/" } else { "" };
        let part = |index| found.get(index).map(|part| part.as_str().to_owned());
        Some(Self {
            registry: registry.into(),
            path: format!("{owner}{path}"),
            tag: part(2),
            digest: part(3),
        })
    }

    pub fn repository(&self) -> String {
        format!("{}/{}", self.registry, self.path)
    }

    /// Never empty, since Docker would then pull every tag.
    pub fn version(&self) -> &str {
        self.digest.as_deref().or(self.tag.as_deref()).unwrap_or("latest")
    }

    fn admits(&self, image: &Self) -> bool {
        let matches = |pattern: &str, text: &str| WildMatch::new(pattern).matches(text);
        // Docker ignores a tag beside a digest, so such a tag proves nothing.
        let version = self.digest.as_deref().or(self.tag.as_deref()).unwrap_or("*");
        matches(&self.registry, &image.registry)
            && matches(&self.path, &image.path)
            && matches(version, image.version())
            && (image.digest.is_none() || self.digest.is_some() || version == "*")
    }
}

/// `None` allows any.
#[derive(Clone)]
pub struct Images(Option<Vec<Reference>>);

impl Images {
    pub fn parse(list: Option<&str>) -> Result<Self, String> {
        let entries = list.unwrap_or("default").split([',', ' ', '\n']).filter(|entry| !entry.is_empty());
        let entries: Vec<_> =
            entries.flat_map(|entry| if entry == "default" { OFFICIAL } else { entry }.split(' ')).collect();
        if entries.contains(&"*") {
            return Ok(Self(None));
        }
        let patterns = entries.into_iter().map(|entry| {
            Reference::pattern(entry).ok_or_else(|| {
                format!(
                    "PANTHEON_SANDBOX_IMAGES holds `{entry}`. Give names like `default, ruby:3.*, images.example.com/ci/*`."
                )
            })
        });
        Ok(Self(Some(patterns.collect::<Result<_, _>>()?)))
    }

    pub fn allow(&self, image: &Reference) -> bool {
        self.0.as_ref().is_none_or(|patterns| patterns.iter().any(|pattern| pattern.admits(image)))
    }
}

/// `None` allows any.
#[derive(Clone)]
pub struct Commands(Option<Regex>);

impl Commands {
    pub fn parse(lines: Option<&str>) -> Result<Self, String> {
        let Some(lines) = lines.filter(|lines| *lines != "*") else { return Ok(Self(None)) };
        let patterns = lines.lines().map(str::trim).filter(|line| !line.is_empty());
        let patterns: Vec<_> = patterns
            .map(|line| line.split('*').map(regex::escape).collect::<Vec<_>>().join(PLAIN_WORDS))
            .collect();
        let any = Regex::new(&format!("^(?:{})$", patterns.join("|")));
        Ok(Self(Some(any.map_err(|_| "PANTHEON_SANDBOX_COMMANDS is too long. Give fewer patterns.")?)))
    }

    pub fn allow(&self, command: &str) -> bool {
        self.0.as_ref().is_none_or(|any| any.is_match(command.trim()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allows(list: Option<&str>, image: &str) -> bool {
        Reference::parse(image).is_some_and(|image| Images::parse(list).unwrap().allow(&image))
    }

    #[test]
    fn only_the_official_image_passes_by_its_name() {
        let pinned = format!("python:3.12@sha256:{}", "a".repeat(64));
        for image in ["python", "python:3.12-slim", "docker.io/library/python:3", "library/redis", &pinned] {
            assert!(allows(None, image), "{image}");
        }
        for image in
            ["python.evil.test/x", "python/x", "python:5000/x", "x/python", "a.test/python", "pythons"]
        {
            assert!(!allows(None, image), "{image}");
        }
        for image in ["", "python:*", "python/../x", "python\n", "python?a=b", "Library/python"] {
            assert!(!allows(None, image), "{image}");
        }
        assert!(!allows(Some("python:3.*"), &pinned));
    }

    #[test]
    fn a_wildcard_stays_in_its_part_of_the_name() {
        let list = Some("default, ruby:3.*, *.corp.test/ci/*, php*");
        for image in ["node:22", "ruby:3.3", "a.corp.test/ci/team/x:1", "php"] {
            assert!(allows(list, image), "{image}");
        }
        for image in ["ruby", "ruby:2.7", "evil.test/a.corp.test/ci/x", "php.evil.test/x", "php/x"] {
            assert!(!allows(list, image), "{image}");
        }
        assert!(allows(Some("*"), "any.test/thing") && !allows(Some("ruby"), "python"));
    }

    #[test]
    fn nothing_can_be_appended_to_a_command() {
        let commands = Commands::parse(Some("cargo test*\nmake && make check")).unwrap();
        for command in ["cargo test", "cargo test -p 'a b'", "make && make check"] {
            assert!(commands.allow(command), "{command}");
        }
        for tail in
            ["; other", " && other", " | other", "\nother", " $(other)", " `other`", " > file", " & other"]
        {
            assert!(!commands.allow(&format!("cargo test{tail}")), "{tail}");
        }
        assert!(!commands.allow("other; cargo test"));
    }
}
