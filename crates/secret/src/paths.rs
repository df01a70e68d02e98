//! Which files no model sees, and which no job may change.

use std::path::{Component, Path, PathBuf};

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::scan::is_private_key;
use crate::utf16;

const PRIVATE_KEY: &str = "it is a private key";

/// Parts of a name that mark an environment file as one to copy and fill in.
const SAMPLES: &[&str] =
    &["example", "examples", "sample", "template", "tmpl", "tpl", "dist", "schema", "j2"];
/// `.env.ts` and the like are source code.
const SOURCES: &[&str] = &["js", "mjs", "cjs", "ts", "py", "rb", "go", "rs", "md"];
const SSH_KEYS: &[&str] = &["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"];
const KEY_ENDINGS: &[&str] = &["key", "p8", "pk8", "ppk", "snk"];
const STORE_ENDINGS: &[&str] = &["p12", "pfx", "pkcs12", "jks", "jceks", "bks", "keystore", "kdbx", "keytab"];
const PASSWORD_FILES: &[&str] = &[".netrc", "_netrc", ".pgpass", ".git-credentials", ".htpasswd"];

/// What a forge, a CI service, git, an editor or an agent acts on by itself.
const PROTECTED: &str = "
    /.github/workflows /.github/actions /.gitea/workflows /.forgejo/workflows /.gitlab/ci *.gitlab-ci.yml
    bitbucket-pipelines.yml azure-pipelines*.yml azure-pipelines*.yaml .azure-pipelines .circleci .buildkite
    .travis.yml .drone.yml .woodpecker .woodpecker.yml .woodpecker.yaml appveyor.yml .appveyor.yml .cirrus.yml
    .semaphore .teamcity .tekton /.builds /.build.yml Jenkinsfile Jenkinsfile.* *.jenkinsfile
    cloudbuild.yml cloudbuild.yaml buildspec.yml buildspec.yaml bitrise.yml codemagic.yaml
    CODEOWNERS .pantheon .gitmodules .lfsconfig
    .githooks .git-hooks .husky .pre-commit-config.yaml lefthook.yml .lefthook.yml .lefthook
    **/.vscode/tasks.json **/.vscode/mcp.json .devcontainer .devcontainer.json .gitpod.yml .envrc
    .claude .mcp.json **/.cursor/mcp.json **/.cursor/hooks.json .codex .gemini .opencode opencode.json";

/// Each folder above a file may be the root, and trying them all takes quadratic time.
const MOST_ROOTS: usize = 128;

/// Files that no model sees.
#[derive(Clone)]
pub struct Withheld {
    /// `None` if there are more patterns than can be matched.
    listed: Option<Gitignore>,
}

/// Paths that a job may not push changes to.
#[derive(Clone)]
pub struct Protected {
    /// The first that speaks of a path decides.
    layers: [Gitignore; 3],
}

impl Withheld {
    /// Takes the text of `.pantheon/ignore`.
    pub fn new(ignore_file: &str) -> Self {
        let mut patterns = builder();
        for line in lines(ignore_file) {
            if patterns.add_line(None, line).is_err() {
                // What is not a pattern can still be a file's name.
                let literal: String = line.chars().flat_map(escaped).collect();
                patterns.add_line(None, &literal).ok();
            }
            // On Windows, people write `secrets\db.yml`.
            if line.contains('\\') && !line.starts_with(['!', '\\']) {
                patterns.add_line(None, &line.replace('\\', "/")).ok();
            }
        }
        Self { listed: patterns.build().ok() }
    }

    /// A clause such as "it is an environment file". A path that can be read in several ways is withheld if any is.
    pub fn reason(&self, path: &Path) -> Option<&'static str> {
        let written = path.to_string_lossy().replace('\\', "/");
        let first = written.split('/').find(|name| *name != ".").unwrap_or_default();
        // From `/`, a drive, a URL's scheme, the home folder or the folder above, the root could be anywhere.
        let is_root_unknown = matches!(first, "" | "~" | "..") || first.contains(':');
        let slashed = normal(Path::new(&written));
        let roots =
            if is_root_unknown { slashed.iter().count() } else { usize::from(Path::new(&written) != path) };
        if roots > MOST_ROOTS {
            return Some("its path is too long to check");
        }
        let below_roots = (0..roots).map(|root| slashed.iter().skip(root).collect());
        [normal(path)].into_iter().chain(below_roots).find_map(|path| self.reason_below_root(&path))
    }

    fn reason_below_root(&self, path: &Path) -> Option<&'static str> {
        let name = path.file_name()?.to_string_lossy().to_ascii_lowercase();
        built_in(&name).or_else(|| {
            let Some(listed) = &self.listed else { return Some(".pantheon/ignore is too large to apply") };
            // As in git, nothing comes back from a listed folder.
            let is_listed =
                upwards(path).any(|(place, is_folder)| listed.matched(place, is_folder).is_ignore());
            is_listed.then_some(".pantheon/ignore lists it")
        })
    }

    /// The reason to withhold a file whatever its name.
    pub fn reason_in(contents: &[u8]) -> Option<&'static str> {
        let decoded = utf16::decode(contents);
        is_private_key(decoded.as_ref().map_or(contents, String::as_bytes)).then_some(PRIVATE_KEY)
    }
}

fn built_in(name: &str) -> Option<&'static str> {
    let name = name.trim_end_matches('~');
    let ending = name.rsplit_once('.').map_or("", |(_, ending)| ending);
    let is_environment = matches!(ending, "env" | "envrc" | "flaskenv")
        || name == ".dev.vars"
        || [".env.", ".env-", ".env_", ".envrc."].iter().any(|start| name.starts_with(start))
        || name.contains(".env.") && matches!(ending, "local" | "bak" | "old");
    if is_environment {
        let is_sample = name.split(['.', '-', '_']).any(|part| SAMPLES.contains(&part));
        (!is_sample && !SOURCES.contains(&ending)).then_some("it is an environment file")
    } else if KEY_ENDINGS.contains(&ending)
        || ending == "pem" && name.contains("key") && !name.contains("pub")
        || SSH_KEYS.iter().any(|key| name.starts_with(key)) && matches!(ending, "" | "pem" | "bak" | "old")
    {
        Some(PRIVATE_KEY)
    } else if STORE_ENDINGS.contains(&ending) {
        Some("it is a key store")
    } else {
        PASSWORD_FILES.contains(&name).then_some("it is a password file")
    }
}

impl Protected {
    /// Takes the text of `.pantheon/protected`, and the admin's patterns, separated by commas.
    pub fn new(repository_file: &str, admin_patterns: &str) -> Result<Self, String> {
        Ok(Self {
            layers: [
                layer(
                    "PANTHEON_PROTECTED_PATHS",
                    |_| String::new(),
                    admin_patterns.split(',').map(str::trim),
                )?,
                layer(".pantheon/protected", |line| format!(" on line {line}"), lines(repository_file))?,
                layer("The built-in list", |_| String::new(), PROTECTED.split_whitespace())?,
            ],
        })
    }

    pub fn covers(&self, path: &Path) -> bool {
        let path = normal(path);
        // Unlike in git, the pattern nearest to the file decides, so one file of a folder can be lifted.
        let verdict = |layer: &Gitignore| {
            upwards(&path).find_map(|(place, is_folder)| match layer.matched(place, is_folder) {
                Match::None => None,
                found => Some(found.is_ignore()),
            })
        };
        self.layers.iter().find_map(verdict).unwrap_or(false)
    }

    /// The line of `.pantheon/protected` that covers exactly this path.
    pub fn pattern_for(path: &Path) -> String {
        format!("/{}", path.to_string_lossy().chars().flat_map(escaped).collect::<String>())
    }
}

/// `place` names where the pattern of that number stands.
fn layer<'a>(
    source: &str,
    place: impl Fn(usize) -> String,
    patterns: impl Iterator<Item = &'a str>,
) -> Result<Gitignore, String> {
    let mut layer = builder();
    for (number, pattern) in (1..).zip(patterns) {
        let bad = |error| format!("{source} has a bad pattern{}: {error}.", place(number));
        layer.add_line(None, pattern).map_err(bad)?;
    }
    layer.build().map_err(|error| format!("{source} cannot be applied: {error}."))
}

fn builder() -> GitignoreBuilder {
    let mut builder = GitignoreBuilder::new(".");
    builder.case_insensitive(true).ok();
    builder
}

fn lines(file: &str) -> impl Iterator<Item = &str> {
    file.trim_start_matches('\u{FEFF}').lines().flat_map(|line| line.split('\r'))
}

fn escaped(character: char) -> impl Iterator<Item = char> {
    let is_special = matches!(character, '\\' | '*' | '?' | '[' | ']' | '{' | '}');
    is_special.then_some('\\').into_iter().chain([if character.is_control() { '?' } else { character }])
}

/// The path below the root, which neither `/` nor `..` can leave.
fn normal(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::Normal(name) => normal.push(name),
            Component::ParentDir => _ = normal.pop(),
            _ => {}
        }
    }
    normal
}

/// The file and then its folders, each with whether it is a folder.
fn upwards(path: &Path) -> impl Iterator<Item = (&Path, bool)> {
    let places = path.ancestors().filter(|place| !place.as_os_str().is_empty());
    places.enumerate().map(|(height, place)| (place, height > 0))
}
