use std::cell::Cell;
use std::convert::Infallible;
use std::time::Duration;

use clap::Args;
use git2::Oid;
use pantheon_protocol::{ErrorCode, RunRequest};

use super::run::Task;
use crate::context::Context;
use crate::engine::{Engine, patiently};
use crate::flow::{run, saves, worktree};
use crate::git::Repository;
use crate::ui::Ui;
use crate::ui::text::{Text, some_of};
use crate::{Exit, Result, usage};

const RECONNECT_PAUSE: Duration = Duration::from_secs(1);

/// Do as `gods run` does, and again whenever a file changes
///
/// A save during a run stops that run. Ignored files do not count. Ctrl-C ends it.
#[derive(Args)]
pub struct Watch {
    #[command(flatten)]
    task: Task,
    #[arg(from_global)]
    json: bool,
}

struct Watcher<'a> {
    ui: &'a Ui,
    engine: Engine,
    repository: Repository,
    command: Vec<String>,
    path: Option<String>,
    /// The files that were last run, or could not be.
    seen: Cell<Option<Oid>>,
}

impl Watch {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        if self.json {
            return Err(usage("`gods watch` has no single result for --json to print.").hint("Use --events."));
        }
        let (ui, repository) = (&*context.ui, Repository::discover()?);
        let (command, path) = self.task.command_and_path(&repository)?;
        let engine = Engine::from_environment()?;
        let watcher = Watcher { ui, engine, repository, command, path, seen: Cell::new(None) };
        let watching = ui.output_closed.run_until_cancelled(watcher.watch());
        context.interrupt.run_until_cancelled(watching).await.flatten().transpose()?;
        Ok(Exit::Success)
    }
}

impl Watcher<'_> {
    async fn watch(&self) -> Result<Infallible> {
        let (ui, files) = (self.ui, self.repository.worktree());
        self.seen.set(saves::look(&files).await);
        loop {
            ui.run_started();
            match self.run_once_the_engine_answers().await {
                Ok(Ending::Overtaken) => ui.say("Stopped the run, since the files changed."),
                Err(failure) if is_final(failure.code) => return Err(failure),
                outcome => {
                    outcome.err().iter().for_each(|failure| ui.setback(failure));
                    ui.say("Waiting for a change. Ctrl-C ends the watch.");
                    saves::next(&files, self.seen.get()).await;
                }
            }
            let now = saves::settled(&files, saves::look(&files).await).await;
            self.announce(self.seen.replace(now), now);
        }
    }

    async fn run_once_the_engine_answers(&self) -> Result<Ending> {
        let mut is_told = false;
        loop {
            match patiently(self.ui, async || self.run().await).await {
                Err(failure)
                    if matches!(
                        failure.code,
                        ErrorCode::EngineUnreachable | ErrorCode::Interrupted | ErrorCode::StorageUnavailable
                    ) =>
                {
                    self.ui.stop_spinner();
                    if !std::mem::replace(&mut is_told, true) {
                        self.ui.warn(&format!("{} gods runs again once it answers.", failure.detail));
                    }
                    self.ui.waiting("Waiting for the engine", self.engine_is_back()).await;
                }
                outcome => return outcome,
            }
        }
    }

    async fn engine_is_back(&self) {
        tokio::time::sleep(RECONNECT_PAUSE).await;
        while Engine::health(self.engine.url()).await.is_err_and(|it| it.code == ErrorCode::EngineUnreachable)
        {
            tokio::time::sleep(RECONNECT_PAUSE).await;
        }
    }

    async fn run(&self) -> Result<Ending> {
        let Self { ui, engine, repository, .. } = self;
        engine.require_sandbox().await?;
        let (snapshot, files) = (worktree::snapshot(ui, engine, repository).await?, repository.worktree());
        self.seen.set(Some(snapshot.tree));
        let request = RunRequest {
            snapshot: snapshot.reference,
            path: self.path.clone(),
            command: self.command.clone(),
        };
        tokio::select! {
            result = run::run(ui, engine, repository, request) => result.map(|_| Ending::Finished),
            _ = saves::next(&files, Some(snapshot.tree)) => Ok(Ending::Overtaken),
        }
    }

    fn announce(&self, before: Option<Oid>, now: Option<Oid>) {
        let changed = || saves::between(&worktree::objects(&self.repository).ok()?, before?, now?);
        self.ui.brief(vec![Text::default()]);
        if let Some(paths) = changed().filter(|paths| !paths.is_empty()) {
            self.ui.say(&format!("Changed: {}", some_of(&paths)));
        }
    }
}

enum Ending {
    Finished,
    /// By a save.
    Overtaken,
}

/// No save and no wait would mend it.
fn is_final(code: ErrorCode) -> bool {
    matches!(code, ErrorCode::Unauthorized | ErrorCode::Forbidden | ErrorCode::IncompatibleClient)
}
