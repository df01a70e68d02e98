//! What happens before a flow is a job: everything that can be refused at once.

use git2::{Oid, Repository};
use pantheon_prompt::Command;
use pantheon_protocol::{
    Author, CommandKind, ErrorCode, Failure, FlowRequest, RemoteQuery, RemoteState, SnapshotRef, Strategy,
    limits,
};
use pantheon_remote::{BranchName, Mirror};
use pantheon_secret::mask;
use pantheon_snapshot::commit;
use pantheon_store::{Enqueued, NewJob};

use super::workspace::Head;
use crate::objects::{Objects, object_id};
use crate::projects::Snapshot;
use crate::sandbox::{RUN_COMMAND, check_words};
use crate::{Engine, PATH_BYTES, check_size, invalid};

const IDENTITY_BYTES: usize = 1024;

impl Engine {
    /// Queues a flow and returns its job's id.
    pub async fn submit_flow(
        &self,
        user: &str,
        mut request: FlowRequest,
        idempotency_key: Option<&str>,
    ) -> Result<String, Failure> {
        let catalog = self.catalog();
        let command = self.command(&catalog, user, &request.command, CommandKind::Flow).await?;
        if command.is_internal() {
            return Err(invalid(format!("`{}` cannot be run alone.", request.command))
                .hint("`gods commands` lists those that can."));
        }
        let words = [request.args.join(" "), request.instruction.clone().unwrap_or_default()].concat();
        check_size(
            "text of the arguments and the instruction",
            &words,
            limits::INSTRUCTION_BYTES,
            "Say it in fewer words.",
        )?;
        // They are stored, sent to the model, and quoted in the commit and its pull request.
        for words in request.args.iter_mut().chain(&mut request.instruction) {
            *words = mask(words).into_owned();
        }
        request.path = request.path.as_deref().map(plain_path).transpose()?.flatten();
        command.check_flow(&request)?;
        if !request.verify_with.is_empty() {
            self.check_command(user, RUN_COMMAND).await?;
            check_words(&request.verify_with)?;
            if request.snapshot.is_none() {
                return Err(invalid("What is pushed is verified by the project's own settings.")
                    .hint("Send `verifyWith` only with `snapshot`."));
            }
        }
        if command.fixes() || !request.verify_with.is_empty() {
            self.sandbox()?;
        }
        for branch in request.branch.iter_mut().chain(&mut request.new_branch) {
            *branch = branch.parse::<BranchName>()?.to_string();
        }
        request.author.iter().try_for_each(check_author)?;
        self.check_agent(request.agent.as_deref())?;
        self.check_place(user, &mut request.repo_url, request.snapshot.as_ref(), request.pull_request)
            .await?;
        let store = &self.parts.store;
        let is_repeated = match idempotency_key {
            Some(key) => store.has_idempotency_key(user, key).await?,
            None => false,
        };
        if self.strategy(command, &request)? != Strategy::Template && !is_repeated {
            self.parts.gateway.choose(user, request.model.as_deref(), command.tier()).await?;
        }

        let job = NewJob { owner: user, request: &request, idempotency_key };
        job_of(store.enqueue(job, self.parts.settings.job_limits).await?)
    }

    pub(crate) async fn check_place(
        &self,
        user: &str,
        repo_url: &mut Option<String>,
        snapshot: Option<&SnapshotRef>,
        pull_request: bool,
    ) -> Result<(), Failure> {
        match (repo_url, snapshot) {
            // What is stored is the checked form, which holds no password.
            (Some(url), None) => *url = self.remote(user, url).await?.address().to_string(),
            (None, Some(_)) if pull_request => {
                return Err(
                    invalid("A pull request needs a remote.").hint("Give `repoUrl` in place of `snapshot`.")
                );
            }
            (None, Some(reference)) => {
                let snapshot = Snapshot::parse(reference)?;
                self.project(user, &reference.project_id)
                    .await?
                    .with(move |objects| snapshot.check_ids(objects))
                    .await?;
            }
            _ => {
                return Err(
                    invalid("A flow needs one place to work.").hint("Give either `repoUrl` or `snapshot`.")
                );
            }
        }
        Ok(())
    }

    /// How a branch stands on a remote. The fetch also readies the mirror for the flow that usually follows.
    pub async fn inspect_remote(&self, user: &str, query: &RemoteQuery) -> Result<RemoteState, Failure> {
        let mirror = self.remote(user, &query.repo_url).await?;
        let asked = query.commit.as_deref().map(object_id).transpose()?;
        mirror.mending(|| self.inspect_branch(&mirror, query.branch.as_deref(), asked)).await
    }

    async fn inspect_branch(
        &self,
        mirror: &Mirror,
        name: Option<&str>,
        asked: Option<Oid>,
    ) -> Result<RemoteState, Failure> {
        let Head { branch, tip, branches } = Head::fetch(mirror, name).await?;
        let search = move |repository: &Repository| match asked.zip(tip) {
            Some((asked, tip)) => Ok(commit::is_in_history(repository, asked, tip)?),
            None => Ok(false),
        };
        Ok(RemoteState {
            contains_commit: Objects::at(mirror.repository()?, &self.caches).with(search).await?,
            branch: branch.to_string(),
            tip: tip.map(|tip| tip.to_string()),
            empty: branches.is_empty(),
        })
    }

    /// The model if there is a key, else the command's templates if it has any.
    pub(super) fn strategy(&self, command: &Command, request: &FlowRequest) -> Result<Strategy, Failure> {
        match (request.strategy, self.parts.gateway.provider().key()) {
            _ if request.generator.is_some() => Ok(Strategy::Template),
            (Some(Strategy::Template), _) => Ok(Strategy::Template),
            (asked, Ok(_)) => Ok(asked.unwrap_or(Strategy::Ai)),
            (None, Err(_)) if !command.info().languages.is_empty() => Ok(Strategy::Template),
            (_, Err(no_key)) => Err(no_key),
        }
    }
}

pub(crate) fn job_of(enqueued: Enqueued) -> Result<String, Failure> {
    match enqueued {
        Enqueued::Job(id) => Ok(id),
        Enqueued::KeyTaken => Err(Failure::new(
            ErrorCode::IdempotencyConflict,
            "That Idempotency-Key was used for a different request.",
        )
        .hint("Use a new key for each new request.")),
    }
}

/// A folder's path without `.` and doubled or final slashes, or `None` for the root.
pub(crate) fn plain_path(path: &str) -> Result<Option<String>, Failure> {
    check_size("path", path, PATH_BYTES, "Give a folder within the repository.")?;
    let parts: Vec<_> = path.split('/').filter(|part| !["", "."].contains(part)).collect();
    let is_barred =
        |part: &&str| *part == ".." || part.eq_ignore_ascii_case(".git") || part.contains(char::is_control);
    if path.starts_with('/') || parts.iter().any(is_barred) {
        return Err(invalid(format!("{path:?} is not a path within the repository."))
            .hint("Give it relative to the repository's root, without `..`."));
    }
    Ok(Some(parts.join("/")).filter(|path| !path.is_empty()))
}

/// Whether git can record this person.
pub fn check_author(author: &Author) -> Result<(), Failure> {
    let is_one_line = |text: &str| text.len() <= IDENTITY_BYTES && !text.contains(char::is_control);
    if is_one_line(&author.name)
        && is_one_line(&author.email)
        && git2::Signature::now(&author.name, &author.email).is_ok()
    {
        return Ok(());
    }
    Err(invalid("The author's name and email must each be one short line, without angle brackets.")
        .hint("Set them with `git config user.name` and `git config user.email`."))
}
