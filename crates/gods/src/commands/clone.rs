use std::num::NonZeroU32;
use std::path::Path;

use clap::Args;
use pantheon_protocol::{ErrorCode, Failure};
use serde_json::json;

use super::connect::{reach, relay};
use super::setup::seeded;
use crate::engine::Engine;
use crate::git::{NewClone, Settings, seed_identity};
use crate::ui::Ui;
use crate::ui::text::{GOOD, Text};
use crate::{Exit, Result, usage};

/// Clone a repository through the engine
///
/// In the clone, git fetches and pushes through the engine too, with your token. You need no git
/// credentials of your own.
#[derive(Args)]
pub struct CloneRemote {
    /// The repository's address, such as git@github.com:acme/app.git
    url: String,
    /// Where to put the clone [default: the repository's name]
    folder: Option<String>,
    /// Check out this branch or tag instead of the remote's default
    #[arg(long, short, value_name = "NAME")]
    branch: Option<String>,
    /// Fetch only that branch, and only this many of its commits
    #[arg(long, value_name = "COMMITS")]
    depth: Option<NonZeroU32>,
}

impl CloneRemote {
    pub async fn run(self, ui: &Ui) -> Result<Exit> {
        let engine = Engine::from_environment()?;
        let url = real_address(self.url.trim())?;
        let folder = self.folder.unwrap_or_else(|| name_of(&url));
        let is_empty = |folder: &Path| folder.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        if Path::new(&folder).exists() && !is_empty(Path::new(&folder)) {
            return Err(usage(format!("{folder} exists already, and is not an empty folder.")).hint(
                "Name another folder after the address. If that is a clone, run `gods connect` in it.",
            ));
        }
        let state = reach(ui, &engine, &url).await?;
        let unborn_branch = state.filter(|state| state.empty).map(|state| state.branch);
        let (identity, relay) = (engine.status().await?.identity, relay(engine.url())?);

        let (branch, depth) = (self.branch.as_deref(), self.depth);
        let clone =
            NewClone { url: &url, folder: &folder, branch, depth, unborn_branch: unborn_branch.as_deref() };
        let cloning = async { clone.make(&relay, |progress| ui.show_activity(progress)) };
        ui.waiting("Cloning", cloning).await.map_err(|failure| match failure.code {
            ErrorCode::Cancelled => failure,
            _ => Failure {
                code: ErrorCode::RemoteFailed,
                detail: format!("The clone failed.\n{}", failure.detail),
                ..failure
            },
        })?;

        let mut lines = vec![Text::styled(GOOD.bold(), format!("Cloned {url} into {folder}."))];
        if let Some(branch) = &unborn_branch {
            lines.push(Text::plain(format!("It is empty. Your first commit starts {branch}.")));
        }
        lines.push(Text::plain("There, git fetches and pushes through the engine."));
        if let Some(identity) = &identity {
            match seed_identity(identity) {
                Ok(set) => lines.extend(seeded(identity, &set)),
                Err(failure) => {
                    ui.warn(&format!("git was not given your name and email: {}", failure.detail))
                }
            }
        }
        ui.result(&json!({ "url": url, "folder": folder }), lines);
        Ok(Exit::Success)
    }
}

/// The address is not repeated in an error: it may hold a password.
fn real_address(given: &str) -> Result<String> {
    let here = std::env::current_dir().map_err(Failure::internal)?;
    let url = Settings::here()?.real_address(given, &here);
    // Such as `github.com/acme/app`, which git would take for a folder.
    let is_no_folder =
        |url: &str| url.starts_with("file:") && !given.contains(':') && !Path::new(given).exists();
    url.filter(|url| !is_no_folder(url)).ok_or_else(|| {
        usage("That is not an HTTPS or SSH address, or a folder that exists.")
            .hint("Use a form such as https://github.com/acme/app.git or git@github.com:acme/app.git.")
    })
}

/// The folder that git would choose.
fn name_of(url: &str) -> String {
    let path = url.trim_end_matches('/').trim_end_matches(".git").trim_end_matches('/');
    path.rsplit(['/', ':']).next().unwrap_or(path).replace("%20", " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_folder_is_named_after_the_repository() {
        for url in ["https://host.test/a/app.git/", "git@host.test:app", "file:///srv/app/.git"] {
            assert_eq!(name_of(url), "app", "{url}");
        }
        assert_eq!(name_of("https://host.test/_git/My%20App"), "My App");
    }
}
