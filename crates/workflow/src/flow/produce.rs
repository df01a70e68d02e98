//! Lets agents work in a checkout, and commits what they changed.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use git2::{Oid, Repository};
use pantheon_agent::{Agent, ClaudeAgent, Finish, Task, TemplateAgent};
use pantheon_process::Scratch;
use pantheon_prompt::{Command, FlowInput};
use pantheon_protocol::{Author, CommandKind, ErrorCode, Failure, FlowRequest, JobEvent, Strategy};
use pantheon_snapshot::checkout::{Capture, Checkout};
use pantheon_snapshot::commit;
use pantheon_snapshot::tree::{Kind, Listing};
use tokio::sync::mpsc;

use super::record::signature;
use super::rules;
use super::workspace::Workspace;
use crate::run::{Deadline, Run};

const SUMMARY_CHARS: usize = 4000;
const IGNORED_FILES_NAMED: usize = 10;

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
    let (parts, objects, base) = (&run.engine.parts, &workspace.objects, workspace.tree);
    let command = parts.catalog.find(&request.command, CommandKind::Flow)?;
    let strategy = run.engine.strategy(command, request)?;
    if let Some(key) = &parts.settings.committer.signing_key {
        key.sign(b"a trial, before anything is spent").await?;
    }

    let path = PathBuf::from(request.path.as_deref().unwrap_or_default());
    let read_base = move |repository: &Repository| {
        let listing = Listing::read(repository, base)?;
        Ok((rules::read(repository, &listing, &path)?, listing.file_paths(), listing))
    };
    let (rules, paths, listing) = objects.with(read_base).await?;
    let input = FlowInput { rules: &rules, paths: &paths, ..input_of(request) };
    check_places(&listing, input.path, parts.catalog.new_folder(command, &input)?.as_deref())?;

    let wanted = parts.catalog.manifest_paths(command, &input)?;
    let read_manifests =
        move |repository: &Repository| Ok((rules::read_files(repository, &listing, wanted)?, listing));
    let (manifests, listing) = objects.with(read_manifests).await?;
    let input = FlowInput { manifests: &manifests, ..input };

    let folder = Arc::new(Scratch::create(&parts.settings.scratch).map_err(Failure::internal)?);
    let target = folder.clone();
    let checkout =
        objects.with(move |repository| Checkout::write(repository, listing, target.path())).await?;
    let site = Site { run, command, checkout: folder.path(), deadline };
    let (summary, stopped_by) = match site.work(strategy, request, input).await? {
        Ok(summary) => {
            (summary.map(|text| text.replace('\0', "").chars().take(SUMMARY_CHARS).collect()), None)
        }
        Err(failure) => (Some("The agent was stopped before it had finished.".to_owned()), Some(failure)),
    };

    let Capture { tree, ignored, refusal } =
        objects.with(move |repository| checkout.capture(repository)).await?;
    let stopped_by = stopped_by.or(refusal);
    if !ignored.is_empty() {
        run.note(ignored_note(&ignored)).await?;
    }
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
        let (sender, mut activity) = mpsc::unbounded_channel();
        let log = async {
            while let Some(message) = activity.recv().await {
                self.run.log(JobEvent::Activity { message }).await?;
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

fn ignored_note(ignored: &[PathBuf]) -> String {
    let named: Vec<_> = ignored.iter().take(IGNORED_FILES_NAMED).map(|path| path.to_string_lossy()).collect();
    let rest = match ignored.len() - named.len() {
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    format!("Left out of the commit by .gitignore: {}{rest}.", named.join(", "))
}
