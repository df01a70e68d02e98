//! Lets agents work in a checkout until their change passes, and commits it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use git2::{Oid, Repository};
use pantheon_prompt::{Command, FlowInput};
use pantheon_protocol::{
    Author, CommandKind, ErrorCode, Failure, FlowRequest, JobOutcome, RuleFile, Strategy,
};
use pantheon_snapshot::commit;
use pantheon_snapshot::tree::{Kind, Listing};
use serde_json::json;

use super::attempts::{Attempts, Work};
use super::leaks::LeakGuard;
use super::record::signature;
use super::rules;
use super::site::Site;
use super::terms::Terms;
use super::verifier::Verifier;
use super::workspace::Workspace;
use crate::cache::Cache;
use crate::knowledge::Subject;
use crate::plugins::Chosen;
use crate::run::Run;
use crate::sandbox::{read_settings, settings_warnings};
use crate::storage::check_room;

/// Unless the project's settings say otherwise.
const ATTEMPTS: u32 = 3;

pub(crate) struct Product {
    /// Absent if nothing changed.
    pub commit: Option<Oid>,
    pub outcome: JobOutcome,
    /// Why the job fails, though its commit is kept.
    pub failure: Option<Failure>,
    /// What was wrong with each attempt that failed.
    pub setbacks: Vec<String>,
}

pub(crate) async fn produce(
    run: &Run,
    request: &FlowRequest,
    workspace: &Workspace,
    terms: Terms<'_>,
) -> Result<Product, Failure> {
    let command = run.engine.command(&run.catalog, &run.owner, &request.command, CommandKind::Flow).await?;
    let private = run.catalog.private_text(command);
    let guard = LeakGuard::new(private, request, workspace.objects.clone(), workspace.tree);
    match work_and_commit(run, request, workspace, terms, command, &guard).await {
        Ok(product) => Ok(product),
        Err(failure) => Err(guard.failure(failure).await),
    }
}

async fn work_and_commit(
    run: &Run,
    request: &FlowRequest,
    workspace: &Workspace,
    terms: Terms<'_>,
    command: &Command,
    guard: &LeakGuard,
) -> Result<Product, Failure> {
    let (parts, objects, base) = (&run.engine.parts, &workspace.objects, workspace.tree);
    check_room(&parts.settings.scratch, 0)?;
    let strategy = run.engine.strategy(command, request)?;
    if strategy != Strategy::Template {
        let choice = parts.gateway.choose(&run.owner, request.model.as_deref(), command.tier()).await?;
        run.tab.use_model(&choice);
        if let Some(note) = choice.note {
            run.note(note).await?;
        }
    }
    if let Some(key) = &parts.settings.committer.signing_key {
        key.sign(b"a trial, before anything is spent").await?;
    }

    let plugins = Chosen::of(&run.engine, objects, Some(base)).await?;

    let path = PathBuf::from(request.path.as_deref().unwrap_or_default());
    let read_base = move |repository: &Repository, cache: &Cache| {
        let view = cache.view(repository, base)?;
        // Broken settings would stop the push, so they are found before the model is paid.
        view.protected(repository, "")?;
        let attempts = read_settings(repository, &view)?.attempts().unwrap_or(ATTEMPTS);
        let paths = view.file_paths();
        let warnings = settings_warnings(repository, &view, &paths)?;
        Ok((rules::read(repository, &view, &path)?, paths, attempts, warnings, view))
    };
    let (mut rules, paths, most, warnings, view) = objects.with_cache(read_base).await?;
    for warning in warnings {
        run.note(warning).await?;
    }
    if strategy != Strategy::Template {
        rules.extend(knowledge(run, request, guard).await?);
    }
    let input = FlowInput { rules: &rules, paths: &paths, ..input_of(request) };
    check_places(view.listing(), input.path, run.catalog.new_folder(command, &input)?.as_deref())?;

    let wanted = run.catalog.manifest_paths(command, &input)?;
    let manifests = objects.with(move |repository| rules::read_files(repository, &view, wanted)).await?;
    let input = FlowInput { manifests: &manifests, ..input };

    let start = terms.merge.map_or(base, |merge| merge.tree);
    let checkout =
        Arc::new(objects.with_cache(move |repository, cache| cache.check_out(repository, start)).await?);
    run.audit_text(|| json!({"args": request.args, "instruction": request.instruction})).await?;
    let site = Site { run, request, command, guard, plugins: &plugins, terms, objects, base, checkout };
    let verifier = Verifier::new(run, request, objects.clone(), base, guard, &plugins, terms.checks);
    let mut attempts = Attempts { site, verifier, base, most, setbacks: Vec::new() };
    let Work { tree, outcome, failure } = attempts.make(strategy, input).await?;
    if let Some(failure) = &failure {
        run.leave_if_it_will_pass(failure).await;
    }
    // An agent goes on after a write has failed, so its files may be cut short.
    check_room(&parts.settings.scratch, 0)?;
    let Attempts { site, setbacks, .. } = attempts;
    if !outcome.partial {
        site.keep_checkout();
    }

    let (branch, base_branch) = (workspace.branch.clone(), workspace.base_branch.clone());
    let outcome = JobOutcome { branch, base_branch, strategy: Some(strategy), ..outcome };
    if tree == base {
        return Ok(Product { commit: None, outcome, failure, setbacks });
    }
    let message = run.catalog.commit_message(command, &input, outcome.summary.as_deref())?;
    Ok(Product {
        commit: Some(create_commit(run, request, workspace, tree, &message, terms.trailers).await?),
        outcome,
        failure,
        setbacks,
    })
}

async fn knowledge(run: &Run, request: &FlowRequest, guard: &LeakGuard) -> Result<Vec<RuleFile>, Failure> {
    let project_id = request.snapshot.as_ref().map(|snapshot| snapshot.project_id.as_str());
    let subject = Subject { repo_url: request.repo_url.as_deref(), project_id };
    let words = [&request.command].into_iter().chain(&request.args).chain(&request.instruction);
    let about = words.map(String::as_str).collect::<Vec<_>>().join(" ");
    let known = run.engine.knowledge_for(&run.owner, subject, &about).await?;
    known.iter().for_each(|entry| guard.excuse(&entry.text));
    Ok(known)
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

async fn create_commit(
    run: &Run,
    request: &FlowRequest,
    workspace: &Workspace,
    tree: Oid,
    message: &str,
    trailers: &str,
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
        "{}\n\nPantheon-User: {user}\nPantheon-Command: {command}\nPantheon-Job: {job}\n{trailers}",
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
