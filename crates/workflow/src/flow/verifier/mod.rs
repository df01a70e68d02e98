//! Builds and tests a tree in the sandbox, and says what that shows of the change.

mod base;
mod checks;
mod images;

use bytes::Bytes;
use git2::{Oid, Repository};
use pantheon_checkout::each_change;
use pantheon_project::Plan;
use pantheon_protocol::{
    BuildProblem, CommandKind, ErrorCode, Failure, FlowRequest, Recipe, StepKind, StepResult,
};
use pantheon_sandbox::{Order, Report};
use pantheon_verify::{Analysis, FileChange, Verdict, analyse, weakenings};
use tokio::sync::mpsc;

use super::leaks::LeakGuard;
use super::{sandbox_log, some_of};
use crate::blocking;
use crate::cache::Cache;
use crate::objects::Objects;
use crate::plugins::{Chosen, Rejection};
use crate::run::Run;
use crate::sandbox::{SandboxTree, without_secrets};

/// How much of a command a sentence quotes.
const COMMAND_CHARS: usize = 120;
const MOST_FAULTS: usize = 20;

/// From the best to the worst. Each reason is one or more sentences.
pub(crate) enum Judgement {
    Passed,
    /// All that could be run was run, and the change broke none of it.
    Inconclusive(String),
    /// The steps could not be run.
    NotRun(String),
    Failed(Failing),
}

pub(crate) struct Failing {
    pub reason: String,
    /// For the model. Its secrets are the checkout's placeholders.
    pub digest: String,
    pub problems: Vec<BuildProblem>,
}

pub(super) struct Verifier<'a> {
    run: &'a Run,
    request: &'a FlowRequest,
    objects: Objects,
    /// Its settings judge every tree.
    base: Oid,
    guard: &'a LeakGuard,
    plugins: &'a Chosen,
    /// A plan's commands, which must pass too.
    checks: &'a [String],
    /// Whether a failure that the base tree has too counts.
    must_mend_the_base: bool,
    base_reports: Vec<(Recipe, Report)>,
    /// Whether a Dockerfile of any tree got as far as a build.
    has_built: bool,
    /// The folders in which an earlier tree ran tests.
    tested: Vec<String>,
    /// A flag for each project of the last tree whose tests no longer run.
    lost_tests: Vec<String>,
    /// Whether any tree has failed other than by a plugin's word.
    pub has_failed_steps: bool,
    /// What the last verification checked, where that is less than a reader would take it to be.
    pub extent: Option<String>,
}

impl<'a> Verifier<'a> {
    pub fn new(
        run: &'a Run,
        request: &'a FlowRequest,
        objects: Objects,
        base: Oid,
        guard: &'a LeakGuard,
        plugins: &'a Chosen,
        checks: &'a [String],
    ) -> Self {
        Self {
            run,
            request,
            objects,
            base,
            guard,
            plugins,
            checks,
            must_mend_the_base: false,
            base_reports: Vec::new(),
            has_built: false,
            tested: Vec::new(),
            lost_tests: Vec::new(),
            has_failed_steps: false,
            extent: None,
        }
    }

    /// Judges the projects of the user's folder as they are. From then on, they must pass whatever a change touches.
    pub async fn verify_base(&mut self) -> Result<Judgement, Failure> {
        self.must_mend_the_base = true;
        self.verify(self.base).await
    }

    /// The tree must have passed the leak guard.
    pub async fn verify(&mut self, tree: Oid) -> Result<Judgement, Failure> {
        self.lost_tests.clear();
        let judgement = match self.judge(tree).await {
            Err(failure) if is_the_sandboxes(&failure) => Judgement::NotRun(failure.to_string()),
            judged => judged?,
        };
        // Code that the model wrote has had its say in all of this.
        Ok(match judgement {
            Judgement::Passed => Judgement::Passed,
            Judgement::Inconclusive(reason) => Judgement::Inconclusive(self.guard.words(&reason).await?),
            Judgement::NotRun(reason) => Judgement::NotRun(self.guard.words(&reason).await?),
            Judgement::Failed(Failing { reason, digest, problems }) => {
                for BuildProblem { message, path, test, .. } in &problems {
                    for text in path.iter().chain(test).chain([message]) {
                        self.guard.words(text).await?;
                    }
                }
                Judgement::Failed(Failing {
                    reason: self.guard.words(&reason).await?,
                    digest: self.hide_secrets(tree, digest).await?,
                    problems: problems.into_iter().map(without_secrets).collect(),
                })
            }
        })
    }

    /// How the last tree makes its own verification prove less than the base does, or than a `broken` attempt did.
    pub async fn weakenings(&self, broken: Option<Oid>, tree: Oid) -> Result<Vec<String>, Failure> {
        let earlier = [Some(self.base), broken.filter(|broken| *broken != self.base)];
        let find = move |repository: &Repository| {
            let mut found = Vec::new();
            for earlier in earlier.into_iter().flatten() {
                let mut changes = Vec::new();
                each_change(repository, earlier, tree, |change| {
                    let texts = [change.path.as_os_str().as_encoded_bytes(), change.before, change.after];
                    changes.push(texts.map(|text| String::from_utf8_lossy(text).into_owned()));
                })?;
                found.extend(weakenings(changes.iter().map(|[path, before, after]| FileChange {
                    path,
                    before,
                    after,
                })));
            }
            Ok(found)
        };
        let mut flags = Vec::new();
        for flag in self.objects.with(find).await?.iter().chain(&self.lost_tests) {
            let flag = self.guard.words(flag).await?;
            flags.extend((!flags.contains(&flag)).then_some(flag));
        }
        Ok(flags)
    }

    async fn judge(&mut self, tree: Oid) -> Result<Judgement, Failure> {
        let command = self.run.catalog.find(&self.request.command, CommandKind::Flow)?;
        if tree != self.base
            && let Some(Rejection { reason, digest, problems }) =
                self.plugins.verify(self.run, self.base, tree).await?
        {
            return Ok(Judgement::Failed(Failing { reason, digest, problems }));
        }
        let judgement = if command.builds_image() {
            self.judge_images(tree).await?
        } else {
            self.judge_steps(tree).await?
        };
        self.has_failed_steps |= matches!(judgement, Judgement::Failed(_));
        Ok(judgement)
    }

    async fn judge_steps(&mut self, tree: Oid) -> Result<Judgement, Failure> {
        match self.judge_projects(tree).await? {
            judgement if self.checks.is_empty() || matches!(judgement, Judgement::Failed(_)) => Ok(judgement),
            judgement => Ok(judgement.and(self.judge_checks(tree).await?)),
        }
    }

    async fn judge_projects(&mut self, tree: Oid) -> Result<Judgement, Failure> {
        self.run.engine.sandbox()?;
        // Detection passes over a manifest that it cannot read, so no tool would complain of it.
        if let Some(failing) = Failing::of_files(&self.broken_manifests(tree).await?) {
            return Ok(Judgement::Failed(failing));
        }
        let (Plan { recipes, uncovered }, paths, archive) = self.plan(tree).await?;
        let mut judgement = match (recipes.is_empty(), uncovered.is_empty()) {
            // A plan's checks stand in for the tests that a project lacks.
            _ if !self.checks.is_empty() => Judgement::Passed,
            (true, _) => Judgement::Inconclusive(
                "No project that could be built or tested was recognised. Describe it, or see that it is not turned off, in .pantheon/config.yaml.".to_owned(),
            ),
            (false, false) => Judgement::Inconclusive(format!("Nothing builds or tests {}.", some_of(&uncovered))),
            (false, true) => Judgement::Passed,
        };
        for recipe in recipes {
            let next = match self.judge_project(recipe, tree, &paths, archive.clone()).await {
                Err(failure) if is_the_sandboxes(&failure) => Judgement::NotRun(failure.to_string()),
                judged => judged?,
            };
            judgement = judgement.and(next);
        }
        Ok(judgement)
    }

    async fn plan(&self, tree: Oid) -> Result<(Plan, Vec<String>, Bytes), Failure> {
        let (base, must_mend) = (self.base, self.must_mend_the_base);
        let (command, folder) =
            (self.request.verify_with.clone(), self.request.path.clone().unwrap_or_default());
        let plan = move |repository: &Repository, cache: &Cache| {
            let before = SandboxTree::read(repository, cache, base)?;
            let settings = before.settings(repository)?;
            let touched = touched(repository, base, tree)?;
            let tree = SandboxTree::read(repository, cache, tree)?;
            let mut plan = tree.detect(repository, |files| {
                if !command.is_empty() {
                    let recipes = vec![pantheon_project::for_command(&settings, files, &folder, &command)];
                    return Plan { recipes, uncovered: Vec::new() };
                }
                let mut plan = pantheon_project::for_change(&settings, files, &touched);
                if must_mend {
                    let whole = pantheon_project::for_folder(&settings, files, &folder);
                    plan.recipes.retain(|recipe| !whole.contains(recipe));
                    plan.recipes.splice(..0, whole);
                }
                plan
            });
            before.detect(repository, |files| plan.excuse_removed_projects(&settings, files, &tree.paths));
            let archive = if plan.recipes.is_empty() { Bytes::new() } else { tree.archive(repository)? };
            Ok((plan, tree.paths, archive))
        };
        self.objects.with_cache(plan).await
    }

    /// A step that ends the run through no fault of the change is left out of another, so that the tests behind it count.
    async fn judge_project(
        &mut self,
        mut recipe: Recipe,
        tree: Oid,
        paths: &[String],
        archive: Bytes,
    ) -> Result<Judgement, Failure> {
        let place = if recipe.folder.is_empty() { "the project".to_owned() } else { recipe.folder.clone() };
        let mut so_far = Judgement::Passed;
        loop {
            self.run.step(self.guard.words(&format!("Verifying {place} in {}", recipe.image)).await?).await?;
            let (analysis, report) = self.run_project(&recipe, paths, archive.clone()).await?;
            if analysis.ran_tests() {
                self.tested.push(recipe.folder.clone());
            }
            let failed = report.steps.iter().map(|step| &step.result).rfind(|step| step.exit_code != 0);
            let (what, rest) = (describe(failed), without_the_obstacle(&recipe, &report));
            let Analysis { problems, digest, verdict } = analysis;
            let judgement = match verdict {
                Verdict::Passed => Judgement::Passed,
                Verdict::NoTests if rest.is_some() => Judgement::Passed,
                Verdict::NoTests => {
                    if self.had_tests(&recipe.folder, tree).await? {
                        self.lost_tests.push(format!("In {place}, the tests no longer run."));
                    }
                    match self.checks {
                        [] => Judgement::Inconclusive(format!("No test was run for {place}.")),
                        _ => Judgement::Passed,
                    }
                }
                Verdict::SetUpFailed if !self.passes_on_base(&recipe, failed).await? => {
                    return Ok(
                        so_far.and(Judgement::NotRun(format!("The set-up of {place} failed: {what}.")))
                    );
                }
                Verdict::Failed if self.fails_on_base(&recipe, report).await? => {
                    Judgement::Inconclusive(format!("In {place}, {what}, as it does without the change."))
                }
                Verdict::SetUpFailed | Verdict::Failed => {
                    return Ok(Judgement::Failed(Failing {
                        reason: format!("In {place}, {what}."),
                        digest,
                        problems,
                    }));
                }
            };
            so_far = so_far.and(judgement);
            match rest {
                Some(rest) => recipe = rest,
                None => return Ok(so_far),
            }
        }
    }

    async fn run_project(
        &self,
        recipe: &Recipe,
        paths: &[String],
        archive: Bytes,
    ) -> Result<(Analysis, Report), Failure> {
        let (order, paths, (sender, progress)) = (self.order(recipe), paths.to_vec(), mpsc::channel(1));
        let work = self.run.engine.sandbox()?.run(&order, archive, sender);
        let (report, ()) = tokio::try_join!(work, sandbox_log::record(self.run, self.guard, progress))?;
        blocking(move || Ok((analyse(&order.recipe, &report, &paths), report))).await
    }

    /// A test may print a password without the name that gives it away, so the tree's own values are looked for too.
    async fn hide_secrets(&self, tree: Oid, digest: String) -> Result<String, Failure> {
        let key = self.run.engine.parts.settings.placeholder_key;
        let hide = move |repository: &Repository, cache: &Cache| {
            Ok(cache.view(repository, tree)?.secrets(repository, &key)?.hide(&digest))
        };
        self.objects.with_cache(hide).await
    }

    fn order(&self, recipe: &Recipe) -> Order {
        Order { scope: self.scope(), recipe: recipe.clone() }
    }

    fn scope(&self) -> String {
        let FlowRequest { repo_url, snapshot, .. } = self.request;
        let project = repo_url.as_ref().or(snapshot.as_ref().map(|snapshot| &snapshot.project_id));
        format!("{} {}", self.run.owner, project.map_or("", String::as_str))
    }
}

/// Judges finished work once more, as `tree`, on a base that has moved.
pub(crate) async fn verify_merged(
    run: &Run,
    request: &FlowRequest,
    objects: &Objects,
    base: Oid,
    tree: Oid,
    checks: &[String],
) -> Result<Judgement, Failure> {
    let catalog = &run.catalog;
    let private = catalog.private_text(catalog.find(&request.command, CommandKind::Flow)?);
    let guard = LeakGuard::new(private, request, objects.clone(), base);
    let plugins = Chosen::of(&run.engine, objects, Some(base)).await?;
    Verifier::new(run, request, objects.clone(), base, &guard, &plugins, checks).verify(tree).await
}

impl Failing {
    /// From paths and their faults, which were found by reading.
    fn of_files(faults: &[(String, String)]) -> Option<Self> {
        let faults = &faults[..faults.len().min(MOST_FAULTS)];
        let lines: Vec<_> = faults.iter().map(|(path, fault)| format!("{path}: {fault}")).collect();
        Some(Self {
            reason: lines.first()?.clone(),
            digest: lines.join("\n"),
            problems: faults.iter().map(|(path, fault)| problem(path, fault)).collect(),
        })
    }
}

impl Judgement {
    /// The worse of the two, with the reasons of both if they are of a kind.
    fn and(self, other: Self) -> Self {
        use Judgement::*;
        match (self, other) {
            (Failed(mut first), Failed(second)) => {
                first.reason += &format!(" {}", second.reason);
                first.digest += &format!("\n\n{}", second.digest);
                first.problems.extend(second.problems);
                Failed(first)
            }
            (Inconclusive(first), Inconclusive(second)) => Inconclusive(format!("{first} {second}")),
            (NotRun(first) | Inconclusive(first), NotRun(second) | Inconclusive(second))
                if first != second =>
            {
                NotRun(format!("{first} {second}"))
            }
            (worse @ Failed(_), _) | (Passed, worse) | (_, worse @ Failed(_)) | (worse, _) => worse,
        }
    }
}

/// The recipe less the step that ended its run, if tests were still to come.
fn without_the_obstacle(recipe: &Recipe, report: &Report) -> Option<Recipe> {
    let ran = report.steps.iter().filter(|step| step.result.kind != StepKind::Install).count();
    let (mut rest, obstacle) = (recipe.clone(), ran.checked_sub(1)?);
    recipe.steps.get(ran..)?.iter().find(|step| step.kind == StepKind::Test)?;
    rest.steps.remove(obstacle);
    Some(rest)
}

fn problem(path: &str, message: &str) -> BuildProblem {
    BuildProblem { message: message.to_owned(), path: Some(path.to_owned()), line: None, test: None }
}

fn touched(repository: &Repository, base: Oid, tree: Oid) -> Result<Vec<String>, pantheon_snapshot::Error> {
    let mut paths = Vec::new();
    each_change(repository, base, tree, |change| paths.push(change.path.to_string_lossy().into_owned()))?;
    Ok(paths)
}

/// These say nothing of the change.
fn is_the_sandboxes(failure: &Failure) -> bool {
    matches!(failure.code, ErrorCode::SandboxUnavailable | ErrorCode::SandboxRefused | ErrorCode::TooLarge)
}

/// A clause. With no step that failed, the failure is in a JUnit file.
fn describe(step: Option<&StepResult>) -> String {
    let Some(StepResult { command, exit_code, limit, .. }) = step else { return "a test fails".to_owned() };
    let command: String = command.lines().next().unwrap_or_default().chars().take(COMMAND_CHARS).collect();
    match limit {
        Some(limit) => format!("`{command}` was stopped: {limit}"),
        None => format!("`{command}` fails with exit code {exit_code}"),
    }
}
