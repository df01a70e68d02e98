//! How the user's repository and its remote stand, before anything is spent.

use git2::Oid;
use pantheon_protocol::{ErrorCode, Failure, RemoteQuery, RemoteState};

use crate::engine::Engine;
use crate::git::{Head, NoRemote, Repository, Upstream};
use crate::ui::Ui;
use crate::ui::text::{count, quoted, some_of};
use crate::{Result, usage};

pub struct Situation {
    pub head: Head,
    /// What the flow starts from: HEAD, or the branch that the user named.
    pub start: Head,
    pub standing: Standing,
    pub uncommitted: Vec<String>,
    pub operation: Option<&'static str>,
}

/// How the starting branch relates to its remote.
#[derive(Debug, PartialEq)]
pub enum Standing {
    /// The remote has all that the branch has, and more if `behind`.
    Shared {
        upstream: Upstream,
        behind: bool,
    },
    Unpushed {
        upstream: Upstream,
        gap: Gap,
    },
    /// There is no remote to work on, for this reason.
    Local(String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Gap {
    Ahead(usize),
    Diverged,
    NotOnRemote,
}

/// Where the flow may work.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    Either,
    LocalOnly,
    /// As for a pull request.
    RemoteOnly,
}

impl Situation {
    pub async fn survey(
        ui: &Ui,
        engine: &Engine,
        repository: &Repository,
        branch: Option<&str>,
        reach: Reach,
    ) -> Result<Self> {
        let head = repository.head();
        let start = match branch {
            Some(branch) => Head { branch: Some(branch.into()), commit: repository.branch_tip(branch) },
            None => head.clone(),
        };
        // A pull request leaves its base as it is, so that may be any branch that this one tracks.
        let find = if reach == Reach::RemoteOnly { Repository::tracked } else { Repository::upstream };
        let standing = match start.branch.as_deref().map(|branch| find(repository, branch)) {
            _ if reach == Reach::LocalOnly => Standing::Local("you asked for --local".into()),
            None => Standing::Local("HEAD is detached, so there is no branch to push to".into()),
            Some(Err(NoRemote(reason))) => Standing::Local(reason),
            Some(Ok(upstream)) => {
                let query = RemoteQuery {
                    repo_url: upstream.remote.url.clone(),
                    branch: Some(upstream.branch.clone()),
                    commit: start.commit.map(|commit| commit.to_string()),
                };
                match ui.waiting(&format!("Checking {upstream}"), engine.inspect(&query)).await {
                    Ok(state) => compare(repository, &head, start.commit, upstream, &state)?,
                    Err(failure) if reach == Reach::RemoteOnly => return Err(failure),
                    Err(failure) => without_remote(failure)?,
                }
            }
        };
        if let Some(branch) = branch.filter(|_| start.commit.is_none() && start != head)
            && !matches!(standing, Standing::Shared { .. })
        {
            let hint = format!("To make it, use --new-branch {}.", quoted(branch));
            return Err(usage(format!("There is no branch {branch} to start from.")).hint(hint));
        }
        if let (Standing::Local(reason), Reach::RemoteOnly) = (&standing, reach) {
            let detail = format!("A pull request cannot be opened, as {reason}.");
            return Err(Failure::new(ErrorCode::PullRequestFailed, detail).hint(
                "It needs a branch on a remote that the engine may use. Without --pr, gods works locally.",
            ));
        }
        Ok(Self {
            head,
            start,
            standing,
            uncommitted: repository.uncommitted()?,
            operation: repository.operation(),
        })
    }

    /// What the agent will not see, and whatever else might surprise the user.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if !self.uncommitted.is_empty() {
            warnings.push(format!(
                "The agent will not see your uncommitted work: {}.",
                some_of(&self.uncommitted)
            ));
        }
        if let Some(operation) = self.operation {
            warnings.push(format!(
                "You are in the middle of {operation}, so your files will be left as they are."
            ));
        }
        let Some(branch) = &self.start.branch else {
            warnings
                .push("HEAD is detached. The agent will see this commit, and no branch's later work.".into());
            return warnings;
        };
        match &self.head.branch {
            None => warnings
                .push(format!("HEAD is detached. The agent will not see commits that {branch} lacks.")),
            Some(current) if current != branch => {
                warnings.push(format!(
                    "You are on {current}. The agent will not see commits that {branch} lacks."
                ));
            }
            Some(_) => {}
        }
        if let Standing::Shared { upstream, .. } | Standing::Unpushed { upstream, .. } = &self.standing
            && upstream.branch != *branch
        {
            warnings.push(format!("{branch} tracks {upstream}, a branch of another name."));
        }
        if let Standing::Unpushed { upstream, gap } = &self.standing {
            let unseen = match gap {
                Gap::Diverged => {
                    "An agent on either will not see the other's commits, and a push needs a pull first."
                }
                _ => "An agent that works there will not see your unpushed commits.",
            };
            warnings.push(format!("{}. {unseen}", gap.describe(branch, upstream)));
        }
        warnings
    }
}

impl Gap {
    pub fn describe(self, branch: &str, upstream: &Upstream) -> String {
        match self {
            Self::Ahead(commits) => format!("{branch} is {} ahead of {upstream}", count(commits, "commit")),
            Self::Diverged => format!("{branch} has diverged from {upstream}"),
            Self::NotOnRemote => format!("{} is not on {}", upstream.branch, upstream.remote.name),
        }
    }
}

fn compare(
    repository: &Repository,
    head: &Head,
    ours: Option<Oid>,
    upstream: Upstream,
    state: &RemoteState,
) -> Result<Standing> {
    let theirs = state.tip.as_deref().map(str::parse::<Oid>).transpose().map_err(Failure::internal)?;
    let gap = match (ours, theirs) {
        (None, None) if state.empty && head.commit.is_none() => {
            return Ok(Standing::Shared { upstream, behind: false });
        }
        (None, None) => return Ok(Standing::Local(Gap::NotOnRemote.describe(&upstream.branch, &upstream))),
        (Some(_), None) => Gap::NotOnRemote,
        (Some(ours), Some(theirs)) if !state.contains_commit && repository.contains(ours, theirs) => {
            Gap::Ahead(repository.commits_since(theirs, ours)?)
        }
        (Some(_), Some(_)) if !state.contains_commit => Gap::Diverged,
        (_, Some(_)) => return Ok(Standing::Shared { upstream, behind: ours != theirs }),
    };
    Ok(Standing::Unpushed { upstream, gap })
}

/// A remote that is off limits is a reason to work locally. One that should work and does not is an error.
fn without_remote(failure: Failure) -> Result<Standing> {
    match failure.code {
        ErrorCode::RemoteNotAllowed => {
            let remedy = failure.hint.map(|hint| format!(" ({})", hint.trim_end_matches('.')));
            Ok(Standing::Local(format!(
                "this remote is not open to you through the engine{}",
                remedy.unwrap_or_default()
            )))
        }
        // These are about the user or the engine, and --local would meet them too.
        ErrorCode::Unauthorized
        | ErrorCode::Forbidden
        | ErrorCode::RateLimited
        | ErrorCode::BudgetExceeded
        | ErrorCode::EngineUnreachable
        | ErrorCode::IncompatibleClient => Err(failure),
        _ => {
            let local = "With --local, gods works without the remote.";
            let hint = failure.hint.as_ref().map_or(local.into(), |hint| format!("{hint} {local}"));
            Err(Failure::new(ErrorCode::RemoteFailed, failure.detail).hint(hint))
        }
    }
}
