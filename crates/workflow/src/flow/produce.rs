//! Lets an agent work in a checkout, and commits what it changed.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use git2::{Oid, Repository, Signature};
use pantheon_agent::{Agent, ClaudeAgent, Task, TemplateAgent};
use pantheon_process::Scratch;
use pantheon_prompt::{Command, FlowInput};
use pantheon_protocol::{Author, CommandKind, ErrorCode, Failure, FlowRequest, JobEvent, Strategy};
use pantheon_snapshot::checkout::{Capture, Checkout};
use pantheon_snapshot::commit;
use pantheon_snapshot::tree::Listing;
use tokio::sync::mpsc;

use super::rules;
use super::workspace::Workspace;
use crate::run::Run;

const SUMMARY_CHARS: usize = 4000;
const IGNORED_FILES_NAMED: usize = 10;

pub(super) struct Product {
    /// Absent if the agent changed nothing.
    pub commit: Option<Oid>,
    pub strategy: Strategy,
    pub summary: Option<String>,
}

pub(super) async fn produce(
    run: &Run,
    request: &FlowRequest,
    workspace: &Workspace,
) -> Result<Product, Failure> {
    let (parts, objects, base) = (&run.engine.parts, &workspace.objects, workspace.tree);
    let command = parts.catalog.find(&request.command, CommandKind::Flow)?;
    let strategy = run.engine.strategy(command, request)?;

    let read_base = move |repository: &Repository| {
        let listing = Listing::read(repository, base)?;
        Ok((rules::read(repository, &listing)?, listing.file_paths(), listing))
    };
    let (rules, paths, listing) = objects.with(read_base).await?;
    let (instruction, lang) = (request.instruction.as_deref(), request.lang.as_deref());
    let input = FlowInput { args: &request.args, instruction, lang, rules: &rules, paths: &paths };
    if let Some(taken) =
        parts.catalog.new_folder(command, &input)?.filter(|path| listing.get(Path::new(path)).is_some())
    {
        return Err(Failure::new(ErrorCode::ChangeRefused, format!("{taken} already exists."))
            .hint("Choose another name."));
    }

    let folder = Arc::new(Scratch::create(&parts.settings.scratch).map_err(Failure::internal)?);
    let target = folder.clone();
    let checkout =
        objects.with(move |repository| Checkout::write(repository, listing, target.path())).await?;
    let summary = match strategy {
        Strategy::Ai => use_model(run, command, &input, folder.path()).await?,
        Strategy::Template => use_templates(run, command, request, &input, folder.path()).await?,
    };
    let summary = summary.map(|text| {
        text.chars().filter(|character| *character != '\0').take(SUMMARY_CHARS).collect::<String>()
    });

    let Capture { tree, ignored } = objects.with(move |repository| checkout.capture(repository)).await?;
    if !ignored.is_empty() {
        run.note(ignored_note(&ignored)).await?;
    }
    if tree == base {
        return Ok(Product { commit: None, strategy, summary });
    }

    let message =
        with_trailers(&parts.catalog.commit_message(command, &input, summary.as_deref())?, run, request);
    let (author, parent) =
        (request.author.clone().unwrap_or_else(|| unnamed_author(&run.owner)), workspace.parent);
    let create = move |repository: &Repository| {
        Ok(commit::create(repository, tree, parent, &Signature::now(&author.name, &author.email)?, &message)?)
    };
    Ok(Product { commit: Some(objects.with(create).await?), strategy, summary })
}

async fn use_model(
    run: &Run,
    command: &Command,
    input: &FlowInput<'_>,
    checkout: &Path,
) -> Result<Option<String>, Failure> {
    let parts = &run.engine.parts;
    run.step(format!("Working with {}", parts.gateway.provider().model)).await?;
    let prompt = parts.catalog.flow_prompt(command, input)?;
    let task = Task { job_id: run.job_id(), system: &prompt.system, user: &prompt.user };
    watch(run, &ClaudeAgent { claude: &parts.claude, task }, checkout).await
}

async fn use_templates(
    run: &Run,
    command: &Command,
    request: &FlowRequest,
    input: &FlowInput<'_>,
    checkout: &Path,
) -> Result<Option<String>, Failure> {
    if request.strategy.is_none() {
        run.note("The engine has no model key, so the files come from a template.").await?;
    }
    if input.instruction.is_some() {
        run.note("A template cannot follow an instruction, so yours was not used.").await?;
    }
    run.step("Writing the template").await?;
    let files = run.engine.parts.catalog.scaffold(command, input)?;
    let agent = TemplateAgent { files: files.into_iter().map(|file| (file.path, file.contents)).collect() };
    watch(run, &agent, checkout).await
}

/// Runs an agent, and logs what it does while it works.
async fn watch(run: &Run, agent: &dyn Agent, checkout: &Path) -> Result<Option<String>, Failure> {
    let (sender, mut activity) = mpsc::unbounded_channel();
    let log = async {
        while let Some(message) = activity.recv().await {
            run.log(JobEvent::Activity { message }).await?;
        }
        Ok(())
    };
    Ok(tokio::try_join!(agent.work(checkout, sender), log)?.0)
}

fn ignored_note(ignored: &[PathBuf]) -> String {
    let named: Vec<_> = ignored.iter().take(IGNORED_FILES_NAMED).map(|path| path.to_string_lossy()).collect();
    let rest = match ignored.len() - named.len() {
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    format!("Left out of the commit by .gitignore: {}{rest}.", named.join(", "))
}

/// The author is whoever the client says, as in git. The trailers say who was signed in.
fn with_trailers(message: &str, run: &Run, request: &FlowRequest) -> String {
    let (user, command, job) = (&run.owner, &request.command, run.job_id());
    format!(
        "{}\n\nPantheon-User: {user}\nPantheon-Command: {command}\nPantheon-Job: {job}\n",
        message.trim_end()
    )
}

fn unnamed_author(user: &str) -> Author {
    let email = if user.contains('@') { user.to_owned() } else { format!("{user}@pantheon.invalid") };
    Author { name: user.to_owned(), email }
}
