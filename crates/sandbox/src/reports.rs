//! Brings back the JUnit files that the steps wrote.

use std::io::Read;
use std::path::Path;

use bollard::container::LogOutput;
use glob::{MatchOptions, Pattern};
use pantheon_protocol::Recipe;

use crate::container::Container;
use crate::environment::Environment;
use crate::limit::{Halt, MB};
use crate::run::Run;
use crate::settings::decode;
use crate::tree::{TREE, archived, normal};

const MOST_BYTES: usize = 16 * MB as usize;
/// The shell has no `**`, so it gets one pattern for each depth.
const DEEPEST: usize = 8;
const PACK_MATCHES: &str = r#"IFS=
patterns=$#
for pattern; do
  for file in ./$pattern; do
    if [ -f "$file" ] && [ ! -h "$file" ]; then set -- "$@" "$file"; fi
  done
done
shift "$patterns"
[ $# -eq 0 ] || exec tar -cf - "$@""#;

pub async fn collect(run: &Run<'_>, container: &Container) -> Result<Vec<String>, Halt> {
    let patterns: Vec<_> = run.recipe.reports.iter().flat_map(|pattern| for_shell(pattern)).collect();
    if patterns.is_empty() {
        return Ok(Vec::new());
    }
    let patterns: Vec<_> = patterns.iter().map(String::as_str).collect();
    let process = container.script(PACK_MATCHES, &patterns, &run.folder(), &Environment::default()).await?;
    let mut archive = Vec::new();
    let take = |chunk: LogOutput| {
        if let LogOutput::StdOut { message } = chunk {
            archive.extend(message);
        }
        if archive.len() > MOST_BYTES { Err(Halt::Limit(String::new())) } else { Ok(()) }
    };
    match container.finish(process, take).await {
        Ok(_) => {}
        // A part of the reports would make the other tests look deleted.
        Err(Halt::Limit(_)) => {
            let message =
                format!("The JUnit reports are over {} MB, so they are not read", MOST_BYTES as u64 / MB);
            run.feed.send(crate::Progress::Preparing { message });
            return Ok(Vec::new());
        }
        Err(failure) => return Err(failure),
    }
    let mut archive = tar::Archive::new(archive.as_slice());
    let mut files = std::collections::BTreeMap::new();
    for mut entry in archive.entries()?.map_while(Result::ok) {
        let (path, mut content) = (Path::new(&run.recipe.folder).join(entry.path()?), Vec::new());
        let is_whole = entry.read_to_end(&mut content).is_ok() && !content.is_empty();
        if is_whole && run.tree.content(&path).is_none_or(|committed| *committed != content) {
            files.insert(path, decode(&content));
        }
    }
    Ok(files.into_values().collect())
}

/// Tells whether a member of the cache's archive is where a report would be.
pub fn matcher(recipe: &Recipe) -> impl Fn(&Path) -> bool + use<> {
    let folder = Path::new(archived(TREE)).join(&recipe.folder);
    let patterns: Vec<_> = recipe
        .reports
        .iter()
        .filter_map(|text| Pattern::new(normal(text.as_ref())?.to_str()?).ok())
        .collect();
    let options = MatchOptions {
        require_literal_separator: true,
        require_literal_leading_dot: true,
        ..MatchOptions::new()
    };
    move |path| {
        path.strip_prefix(&folder)
            .is_ok_and(|inside| patterns.iter().any(|one| one.matches_path_with(inside, options)))
    }
}

fn for_shell(pattern: &str) -> Vec<String> {
    let Some((before, after)) = pattern.split_once("**") else { return vec![pattern.to_owned()] };
    let rest = for_shell(after.strip_prefix('/').unwrap_or("*"));
    (0..=DEEPEST)
        .flat_map(|depth| rest.iter().map(move |rest| format!("{before}{}{rest}", "*/".repeat(depth))))
        .collect()
}
