use clap::Args;
use pantheon_protocol::{ErrorCode, Failure, RemoteQuery, RemoteState};
use serde_json::json;
use url::Url;

use crate::engine::{Engine, proxy};
use crate::git::{NoRemote, Relay, Repository, unusable};
use crate::login::Login;
use crate::ui::Ui;
use crate::ui::text::{GOOD, Text, some_of};
use crate::{Exit, Result, usage};

/// Make this clone fetch and push through the engine
///
/// The remote keeps its address. Run it again after the engine's address, its CA or the place of gods
/// has changed.
#[derive(Args)]
pub struct Connect {
    /// The remote's name [default: those that are connected, else the current branch's]
    remote: Option<String>,
}

impl Connect {
    pub async fn run(self, ui: &Ui) -> Result<Exit> {
        let engine = Engine::from_environment()?;
        let mut repository = Repository::discover()?;
        let mut connected = repository.connected_remotes();
        let chosen = match self.remote {
            Some(name) => vec![known_remote(&repository, name)?],
            None if connected.is_empty() => vec![default_remote(&repository)?],
            None => connected.clone(),
        };
        // A remote that the engine cannot serve is better left as it is.
        for name in &chosen {
            let url = repository.fetch_address(name).map_err(cannot_connect)?;
            reach(ui, &engine, &url).await?;
        }
        connected.extend(chosen.clone());
        connected.sort();
        connected.dedup();

        let relay = relay(engine.url())?;
        let changed = repository.route(&relay, &connected)?;
        repository.check_routing(&relay, &connected)?;
        let (names, url) = (chosen.join(", "), engine.url());
        let line = if changed {
            Text::styled(GOOD, format!("git now fetches and pushes {names} through the engine at {url}"))
        } else {
            Text::plain(format!("git already fetches and pushes {names} through the engine at {url}"))
        };
        ui.result(&json!({ "connected": connected, "changed": changed }), [line.prose(0)]);
        Ok(Exit::Success)
    }
}

/// The way to the engine at `url`, by this very program.
pub fn relay(url: &Url) -> Result<Relay> {
    let gods = std::env::current_exe().map_err(Failure::internal)?;
    Ok(Relay::new(url, &gods, proxy::is_bypassed(url)).trusting(Login::to(url).and_then(|login| login.ca)))
}

/// Makes sure that the engine can serve a remote. `None` if that has branches, but no default one.
pub async fn reach(ui: &Ui, engine: &Engine, url: &str) -> Result<Option<RemoteState>> {
    engine.require_current().await?;
    let query = RemoteQuery { repo_url: url.into(), branch: None, commit: None };
    match ui.waiting(&format!("Reaching {url}"), engine.inspect(&query)).await {
        Err(failure) if failure.code == ErrorCode::BranchNotFound => Ok(None),
        state => state.map(Some),
    }
}

pub fn known_remote(repository: &Repository, name: String) -> Result<String> {
    match repository.remote_names().as_slice() {
        names if names.contains(&name) => Ok(name),
        [] => Err(cannot_connect(NoRemote("this repository has no remote".into()))),
        // The name is not repeated: it may be an address with a password.
        names => {
            Err(usage("No remote has that name.").hint(format!("This repository has {}.", some_of(names))))
        }
    }
}

fn default_remote(repository: &Repository) -> Result<String> {
    repository.remote_of(repository.head().branch.as_deref().unwrap_or("HEAD")).map_err(cannot_connect)
}

fn cannot_connect(NoRemote(reason): NoRemote) -> Failure {
    unusable(format!("Nothing was changed, as {reason}."))
        .hint("Name a remote that has an HTTPS or SSH address. `git remote add origin URL` makes one.")
}
