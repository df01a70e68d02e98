//! Lets agents work in a checkout, and commits what they changed.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use git2::{Oid, Repository};
use pantheon_agent::{Agent, ClaudeAgent, Finish, Task, TemplateAgent};
use pantheon_checkout::{Capture, Checkout, View};
use pantheon_process::Scratch;
use pantheon_prompt::{Command, FlowInput};
use pantheon_protocol::{Author, CommandKind, ErrorCode, Failure, FlowRequest, JobEvent, Strategy};
use pantheon_snapshot::commit;
use pantheon_snapshot::tree::{Kind, Listing};
use serde_json::json;
use tokio::sync::mpsc;

use super::leaks::LeakGuard;
use super::record::signature;
use super::workspace::Workspace;
use super::{rules, some_of};
use crate::run::{Deadline, Run};

const SUMMARY_CHARS: usize = 4000;

pub(super) struct Product {
    /// Absent if nothing changed.
    pub commit: Option<Oid>,
    pub strategy: Strategy,
    pub summary: Option<String>,
    /// Why the work is not whole: the agent was stopped, or a file was refused. The commit then holds the rest.
    pub stopped_by: Option<Failure>,
}

pub(super) async fn produce(
    run: &Run,
    request: &FlowRequest,
    workspace: &Workspace,
    deadline: &Deadline,
) -> Result<Product, Failure> {
    let command = run.engine.command(&run.owner, &request.command, CommandKind::Flow).await?;
    let guard = LeakGuard::new(run.engine.parts.catalog.private_text(command), request, workspace);
    match work_and_commit(run, request, workspace, deadline, command, &guard).await {
        Ok(product) => Ok(product),
        Err(failure) => Err(guard.failure(failure).await),
    }
}

async fn work_and_commit(
    run: &Run,
    request: &FlowRequest,
    workspace: &Workspace,
    deadline: &Deadline,
    command: &Command,
    guard: &LeakGuard<'_>,
) -> Result<Product, Failure> {
    let (parts, objects, base) = (&run.engine.parts, &workspace.objects, workspace.tree);
    let strategy = run.engine.strategy(command, request)?;
    if let Some(key) = &parts.settings.committer.signing_key {
        key.sign(b"a trial, before anything is spent").await?;
    }

    let path = PathBuf::from(request.path.as_deref().unwrap_or_default());
    let read_base = move |repository: &Repository| {
        let view = View::read(repository, base)?;
        // A broken policy would stop the push, so it is found before the model is paid.
        view.protected(repository, "")?;
        Ok((rules::read(repository, &view, &path)?, view.file_paths(), view))
    };
    let (rules, paths, view) = objects.with(read_base).await?;
    let input = FlowInput { rules: &rules, paths: &paths, ..input_of(request) };
    check_places(view.listing(), input.path, parts.catalog.new_folder(command, &input)?.as_deref())?;

    let wanted = parts.catalog.manifest_paths(command, &input)?;
    let read_manifests =
        move |repository: &Repository| Ok((rules::read_files(repository, &view, wanted)?, view));
    let (manifests, view) = objects.with(read_manifests).await?;
    let input = FlowInput { manifests: &manifests, ..input };

    let folder = Arc::new(Scratch::create(&parts.settings.scratch).map_err(Failure::internal)?);
    let (target, key) = (folder.clone(), parts.settings.placeholder_key);
    let checkout =
        objects.with(move |repository| Checkout::write(repository, view, &key, target.path())).await?;
    run.audit_text(|| json!({"args": request.args, "instruction": request.instruction})).await?;
    let site = Site { run, command, checkout: folder.path(), deadline, guard };
    let (summary, stopped_by) = match site.work(strategy, request, input).await? {
        Ok(Some(summary)) => {
            (Some(guard.words(&summary.replace('\0', "")).await?.chars().take(SUMMARY_CHARS).collect()), None)
        }
        Ok(None) => (None, None),
        Err(failure) => (Some("The agent was stopped before it had finished.".to_owned()), Some(failure)),
    };

    let Capture { tree, ignored, refusal } =
        objects.with(move |repository| checkout.capture(repository)).await?;
    guard.tree(tree).await?;
    let stopped_by = match stopped_by.or(refusal) {
        Some(failure) => Some(Failure { detail: guard.words(&failure.detail).await?, ..failure }),
        None => None,
    };
    if !ignored.is_empty() {
        let paths: Vec<_> = ignored.iter().map(|path| path.to_string_lossy().into_owned()).collect();
        run.note(format!("Left out of the commit by .gitignore: {}.", guard.words(&some_of(&paths)).await?))
            .await?;
    }
    run.audit_text(|| json!({"summary": summary})).await?;
    if tree == base {
        return Ok(Product { commit: None, strategy, summary, stopped_by });
    }
    let message = parts.catalog.commit_message(command, &input, summary.as_deref())?;
    Ok(Product {
        commit: Some(create_commit(run, request, workspace, tree, &message).await?),
        strategy,
        summary,
        stopped_by,
    })
}

/// What the request says, with nothing yet of the repository.
pub(super) fn input_of(request: &FlowRequest) -> FlowInput<'_> {
    FlowInput {
        args: &request.args,
        instruction: request.instruction.as_deref(),
        lang: request.lang.as_deref(),
        path: request.path.as_deref(),
        ..FlowInput::default()
    }
}

/// The folder to work in must be one, or be free to become one. The folder to create must be free.
fn check_places(listing: &Listing, path: Option<&str>, new_folder: Option<&str>) -> Result<(), Failure> {
    let refused = |detail| Failure::new(ErrorCode::ChangeRefused, detail);
    if let Some(taken) = new_folder.filter(|folder| listing.get(Path::new(folder)).is_some()) {
        return Err(refused(format!("{taken} already exists.")).hint("Choose another name."));
    }
    for place in path.into_iter().chain(new_folder).flat_map(|place| Path::new(place).ancestors()) {
        let (what, hint) = match listing.get(place).map(|entry| entry.kind) {
            None | Some(Kind::Folder) => continue,
            Some(Kind::Submodule) => ("a submodule", "Run the command in that repository."),
            Some(Kind::Link) => ("a link", "Work in the folder that it leads to."),
            Some(Kind::File | Kind::Executable) => {
                ("a file", "Name a folder, and mention the file in the instruction.")
            }
        };
        return Err(
            refused(format!("{} is {what}, not a folder of this repository.", place.display())).hint(hint)
        );
    }
    Ok(())
}

/// Where agents work.
struct Site<'a> {
    run: &'a Run,
    command: &'a Command,
    checkout: &'a Path,
    deadline: &'a Deadline,
    guard: &'a LeakGuard<'a>,
}

impl Site<'_> {
    /// The outer failure means that there is nothing worth keeping.
    async fn work(
        &self,
        strategy: Strategy,
        request: &FlowRequest,
        input: FlowInput<'_>,
    ) -> Result<Finish, Failure> {
        match strategy {
            Strategy::Ai => self.use_model(&input).await,
            Strategy::Hybrid => {
                self.use_model(&FlowInput { scaffolded: &self.use_template(&input).await?, ..input }).await
            }
            Strategy::Template => {
                if request.strategy.is_none() {
                    self.run.note("The engine has no model key, so the files come from a template.").await?;
                }
                if input.instruction.is_some() {
                    self.run.note("A template cannot follow an instruction, so yours was not used.").await?;
                }
                self.use_template(&input).await?;
                Ok(Ok(Some(self.run.engine.parts.catalog.template_rationale(self.command, &input)?)))
            }
        }
    }

    async fn use_model(&self, input: &FlowInput<'_>) -> Result<Finish, Failure> {
        let parts = &self.run.engine.parts;
        self.run.step(format!("Working with {}", parts.gateway.provider().model)).await?;
        parts.store.record_prompt(&self.run.lease, &parts.catalog.prompt_version(self.command)).await?;
        let prompt = parts.catalog.flow_prompt(self.command, input)?;
        let task = Task { tab: &self.run.tab, system: &prompt.system, user: &prompt.user };
        self.watch(&ClaudeAgent { claude: &parts.claude, task }).await
    }

    /// Returns the paths that it wrote.
    async fn use_template(&self, input: &FlowInput<'_>) -> Result<Vec<String>, Failure> {
        self.run.step("Writing the template").await?;
        let files = self.run.engine.parts.catalog.scaffold(self.command, input)?;
        let agent =
            TemplateAgent { files: files.into_iter().map(|file| (file.path, file.contents)).collect() };
        self.watch(&agent).await??;
        Ok(agent.files.into_iter().map(|(path, _)| path).collect())
    }

    /// Runs an agent, and logs what it does while it works.
    async fn watch(&self, agent: &dyn Agent) -> Result<Finish, Failure> {
        let (sender, mut activity) = mpsc::unbounded_channel::<String>();
        let log = async {
            while let Some(message) = activity.recv().await {
                self.run.log(JobEvent::Activity { message: self.guard.words(&message).await? }).await?;
            }
            Ok(())
        };
        let work = agent.work(self.checkout, sender, Box::pin(self.deadline.reached()));
        tokio::try_join!(work, log).map(|(finish, ())| finish)
    }
}

async fn create_commit(
    run: &Run,
    request: &FlowRequest,
    workspace: &Workspace,
    tree: Oid,
    message: &str,
) -> Result<Oid, Failure> {
    let (user, command, job) = (&run.owner, &request.command, run.job_id());
    // Without an identity from an admin, the author is whoever the client says, as in git. The trailers say
    // who was signed in.
    let author = run
        .engine
        .identity(user)
        .await?
        .or_else(|| request.author.clone())
        .unwrap_or_else(|| unnamed_author(user));
    let message = format!(
        "{}\n\nPantheon-User: {user}\nPantheon-Command: {command}\nPantheon-Job: {job}\n",
        message.trim_end()
    );
    let (committer, parent) = (&run.engine.parts.settings.committer, workspace.parent);
    let engine = committer.identity.clone();
    let create = move |repository: &Repository| {
        Ok(commit::create(repository, tree, parent, &signature(&author)?, &signature(&engine)?, &message)?)
    };
    committer.sign(&workspace.objects, workspace.objects.with(create).await?).await
}

fn unnamed_author(user: &str) -> Author {
    let email = if user.contains('@') { user.to_owned() } else { format!("{user}@pantheon.invalid") };
    Author { name: user.to_owned(), email }
}
