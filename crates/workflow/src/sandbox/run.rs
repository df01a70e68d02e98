//! `gods run`: a snapshot is built and tested, or a command is run on it. No model takes part.

use bytes::Bytes;
use git2::Repository;
use pantheon_protocol::{ErrorCode, Failure, JobOutcome, ProjectRun, Recipe, RunRequest, RunResult};
use pantheon_sandbox::{Order, Progress};
use pantheon_secret::mask;
use pantheon_store::Ending;
use pantheon_verify::{Analysis, Verdict, analyse};
use tokio::sync::mpsc::{self, Receiver, Sender};
use tracing::Instrument;

use super::{SandboxTree, check_words};
use crate::cache::Cache;
use crate::flow::plain_path;
use crate::projects::Snapshot;
use crate::run::{Run, cancelled};
use crate::{Engine, Parts, blocking, interrupted, invalid};

/// Its name in a user's grants.
pub const RUN_COMMAND: &str = "run";
const BUFFERED_UPDATES: usize = 64;

/// A run in progress. Dropping it removes the containers.
pub struct Running {
    pub job_id: String,
    /// Ends with [`RunUpdate::Done`].
    pub updates: Receiver<RunUpdate>,
}

pub enum RunUpdate {
    Progress(Progress),
    Done(Result<RunResult, Failure>),
}

struct Prepared {
    scope: String,
    recipes: Vec<Recipe>,
    paths: Vec<String>,
    archive: Bytes,
    notes: Vec<String>,
}

impl Engine {
    /// Whatever can be refused without a container is refused here, before a job exists.
    pub async fn start_run(&self, user: &str, request: RunRequest) -> Result<Running, Failure> {
        let Parts { store, settings, .. } = &*self.parts;
        self.check_command(user, RUN_COMMAND).await?;
        self.sandbox()?;
        check_words(&request.command)?;
        let args: Vec<_> = request.command.iter().map(|word| mask(word).into_owned()).collect();
        let prepared = self.prepare(user, request).await?;
        if self.draining.is_cancelled() {
            return Err(interrupted());
        }

        let lease = store.start_run(&settings.worker, user, &args, settings.job_limits).await?;
        let (sender, updates) = mpsc::channel(BUFFERED_UPDATES);
        let running = Running { job_id: lease.job_id.clone(), updates };
        let run = Run::new(self.clone(), lease, user.to_owned());
        let job = async move {
            let work = async {
                tokio::select! {
                    result = run.cancellable(perform(&run, prepared, &sender)) => result,
                    () = sender.closed() => Err(cancelled()),
                }
            };
            let done = RunUpdate::Done(run.complete(work).await);
            // A client that has stopped reading must not hold up the engine's stop.
            tokio::spawn(async move { sender.send(done).await.is_ok() });
        };
        self.tasks.spawn(job.in_current_span());
        Ok(running)
    }

    async fn prepare(&self, user: &str, request: RunRequest) -> Result<Prepared, Failure> {
        let RunRequest { snapshot: reference, path, command } = request;
        let folder = path.as_deref().map(plain_path).transpose()?.flatten().unwrap_or_default();
        let (snapshot, scope) = (Snapshot::parse(&reference)?, format!("{user} {}", reference.project_id));
        let prepare = move |repository: &Repository, cache: &Cache| {
            snapshot.check_ids(repository)?;
            let tree = SandboxTree::read(repository, cache, snapshot.tree)?;
            let (settings, notes) = (tree.settings(repository)?, tree.warnings(repository)?);
            let recipes = tree.detect(repository, |files| match command.as_slice() {
                [] => pantheon_project::for_folder(&settings, files, &folder),
                command => vec![pantheon_project::for_command(&settings, files, &folder, command)],
            });
            if recipes.is_empty() {
                let is_off = settings.is_off(&folder);
                let detail = if is_off {
                    "Verification is turned off for this folder."
                } else {
                    "No project is recognised in this folder."
                };
                return Err(invalid(format!("{detail} {}", notes.join(" ")).trim_end())
                    .hint("Give a command, as in `gods run -- make test`, or describe it in .pantheon/config.yaml.")
                    .into());
            }
            Ok(Prepared { scope, recipes, archive: tree.archive(repository)?, paths: tree.paths, notes })
        };
        self.project(user, &reference.project_id).await?.with_cache(prepare).await
    }
}

async fn perform(
    run: &Run,
    prepared: Prepared,
    updates: &Sender<RunUpdate>,
) -> Result<(RunResult, Ending), Failure> {
    let Prepared { scope, recipes, paths, archive, notes } = prepared;
    let mut result = RunResult { job_id: run.job_id().to_owned(), exit_code: 0, runs: Vec::new(), notes };
    for recipe in recipes {
        let order = Order { scope: scope.clone(), recipe };
        let (sender, mut progress) = mpsc::channel(1);
        let pass_on = async {
            while let Some(next) = progress.recv().await {
                let _nobody_listens = updates.send(RunUpdate::Progress(next)).await;
            }
            Ok(())
        };
        let (report, ()) =
            tokio::try_join!(run.engine.sandbox()?.run(&order, archive.clone(), sender), pass_on)?;

        let steps: Vec<_> = report.steps.iter().map(|step| step.result.clone()).collect();
        let (recipe, paths) = (order.recipe.clone(), paths.clone());
        let Analysis { problems, verdict, .. } =
            blocking(move || Ok(analyse(&recipe, &report, &paths))).await?;
        if result.exit_code == 0 {
            // A JUnit file can hold a failure that the exit codes do not show.
            let failed = steps.iter().map(|step| step.exit_code).find(|code| *code != 0);
            result.exit_code = failed.unwrap_or(i32::from(matches!(verdict, Verdict::Failed)));
        }
        if verdict == Verdict::NoTests {
            let place = Some(order.recipe.folder.as_str()).filter(|folder| !folder.is_empty());
            result.notes.push(format!("No test was run for {}.", place.unwrap_or("the project")));
        }
        result.runs.push(ProjectRun { recipe: order.recipe, steps, problems });
    }
    let ending = match result.exit_code {
        0 => Ending::Succeeded {
            message: "It ended with exit code 0.".to_owned(),
            outcome: JobOutcome::default(),
        },
        code => Ending::Failed(Failure::new(
            ErrorCode::VerificationFailed,
            format!("It ended with exit code {code}."),
        )),
    };
    Ok((result, ending))
}
