//! Writes a flow's files from templates, with no model.

use std::collections::BTreeMap;
use std::sync::Arc;

use minijinja::{Value, context};
use pantheon_protocol::{ErrorCode, Failure};
use wildmatch::WildMatch;

use crate::files::{Files, TEMPLATES};
use crate::language::{self, Choice};
use crate::problem::Problem;
use crate::template::Template;
use crate::{Command, FlowInput, TemplateFile, cargo, flow, place, words};

/// A flow's templates for one language.
pub struct TemplateSet {
    pub lang: String,
    /// Names of files that show that a repository uses the language.
    markers: Vec<WildMatch>,
    sources: Vec<Source>,
}

struct Source {
    path: Template,
    contents: Contents,
}

enum Contents {
    Rendered(Template),
    Copied(String),
}

impl TemplateSet {
    /// `None` if no layer has a file in the folder. A later layer's file replaces an earlier one's.
    pub fn collect(lang: &str, folder: &str, markers: &[String], layers: &[Files]) -> Option<Self> {
        let prefix = Self::prefix(folder);
        let mut sources = BTreeMap::new();
        for (file, text) in layers.iter().flatten() {
            let Some(name) = file.strip_prefix(&prefix) else { continue };
            let (name, contents) = match name.strip_suffix(".j2") {
                Some(name) if !text.is_empty() => (name, Contents::Rendered(Template::new(file, 1, text))),
                stem => (stem.unwrap_or(name), Contents::Copied(text.clone())),
            };
            sources.insert(name, Source { path: Template::new(file, 1, name), contents });
        }
        (!sources.is_empty()).then(|| Self {
            lang: lang.to_owned(),
            markers: markers.iter().map(|marker| WildMatch::new(marker)).collect(),
            sources: sources.into_values().collect(),
        })
    }

    /// How the paths of a folder's templates begin.
    pub fn prefix(folder: &str) -> String {
        format!("{TEMPLATES}{}/", folder.trim().trim_matches('/'))
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.sources.iter().map(|source| match &source.contents {
            Contents::Rendered(template) => template.source(),
            Contents::Copied(text) => text,
        })
    }

    pub fn is_marker(&self, path: &str) -> bool {
        self.markers.iter().any(|marker| marker.matches(place::name(path)))
    }
}

/// `None` if the command has no templates for the language.
pub fn render(command: &Command, input: &FlowInput<'_>) -> Result<Option<Vec<TemplateFile>>, Problem> {
    let created = new_folder(command, input)?;
    let Some(Choice { set, .. }) = language::choose(command, input, created.as_deref()) else {
        return Ok(None);
    };
    let folder = created.as_deref().or(input.path).unwrap_or_default();

    let paths: Arc<[String]> = input.paths.into();
    let nearest = {
        let (paths, folder) = (paths.clone(), folder.to_owned());
        move |name: &str| place::files_above(&folder, name, &paths).next().unwrap_or_default()
    };
    let variables = context! {
        folder => folder,
        count => Value::from_function(move |pattern: &str| count(&paths, pattern)),
        nearest => Value::from_function(nearest),
        in_cargo_workspace => cargo::is_member(folder, input.manifests),
        ..flow::variables(&command.info, &FlowInput { lang: Some(&set.lang), ..*input }, str::to_owned)
    };
    let mut files: Vec<TemplateFile> = Vec::new();
    for source in &set.sources {
        let contents = match &source.contents {
            Contents::Copied(text) => text.clone(),
            Contents::Rendered(template) => match template.render(&variables)? {
                blank if blank.trim().is_empty() => continue,
                text => text,
            },
        };
        let name = render_path(&source.path, &variables)?;
        let path = place::join(folder, &name);
        if files.iter().any(|earlier| earlier.path == path) {
            return Err(source.path.problem("another template writes the same file", "Rename one."));
        }
        files.push(TemplateFile { path, contents });
    }
    Ok(Some(files))
}

pub fn new_folder(command: &Command, input: &FlowInput<'_>) -> Result<Option<String>, Problem> {
    let variables = flow::variables(&command.info, input, str::to_owned);
    command.creates.as_ref().map(|template| render_path(template, &variables)).transpose()
}

fn render_path(template: &Template, variables: &Value) -> Result<String, Problem> {
    let rendered = template.render(variables)?;
    let path = rendered.trim_end().trim_start_matches("./").trim_end_matches('/');
    let is_fit = |segment: &str| {
        !["", ".", "..", ".git"].iter().any(|special| segment.eq_ignore_ascii_case(special))
            && !segment.contains(|c| c == '\\' || words::is_invisible(c))
    };
    if !path.split('/').all(is_fit) {
        let remedy = "Use a relative path without `..` or `.git`, built from arguments of kind `name`.";
        let detail = format!("{} is not a plain path inside the repository.", words::shown(path));
        let refusal = Failure::new(ErrorCode::InvalidRequest, detail)
            .hint("Give a relative path without `..` or `.git`.");
        return Err(template
            .problem("the path is not a plain one inside the repository", remedy)
            .or_refuse(refusal));
    }
    Ok(path.to_owned())
}

/// How many paths match the pattern, in which a `*` stays within one segment.
fn count(paths: &[String], pattern: &str) -> usize {
    let (depth, pattern) = (pattern.matches('/').count(), WildMatch::new(pattern));
    paths.iter().filter(|path| path.matches('/').count() == depth && pattern.matches(path)).count()
}
