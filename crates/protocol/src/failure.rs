use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// What went wrong, in words for the user.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Failure {
    pub code: ErrorCode,
    /// The cause.
    pub detail: String,
    /// The next step, where there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    /// How long until the same request could succeed. A response has it as `Retry-After` too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_after_secs: Option<u32>,
    /// The branch that may have the job's commit, though the job does not count as pushed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub push_in_doubt: Option<String>,
}

impl Failure {
    pub fn new(code: ErrorCode, detail: impl Into<String>) -> Self {
        Self { code, detail: detail.into(), hint: None, retry_after_secs: None, push_in_doubt: None }
    }

    #[must_use]
    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    #[must_use]
    pub fn retry_after(self, seconds: u32) -> Self {
        Self { retry_after_secs: Some(seconds), ..self }
    }

    /// A fault of Pantheon or of its machine, which no change to the request would avoid.
    pub fn internal(cause: impl fmt::Display) -> Self {
        Self::new(ErrorCode::Internal, cause.to_string())
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.detail)?;
        self.hint.iter().try_for_each(|hint| write!(f, " {hint}"))
    }
}

impl std::error::Error for Failure {}

/// An RFC 9457 problem document: the body of every failed request and of a stream's `error` event.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Problem {
    pub title: String,
    pub status: u16,
    #[serde(flatten)]
    pub failure: Failure,
    /// The job that failed, if one had been made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job_id: Option<String>,
}

/// A stable name for a kind of failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ErrorCode {
    InvalidRequest,
    TooLarge,
    Unauthorized,
    /// The user lacks the role or the grant.
    Forbidden,
    /// Too many requests or jobs, or too many prompt leaks. `retryAfterSecs` says how long to wait.
    RateLimited,
    /// The job or the user has spent its budget.
    BudgetExceeded,
    NotFound,
    /// The project lacks the tree that the request names. Upload it, and ask again.
    NotUploaded,
    MethodNotAllowed,
    /// The client is too old or too new for the engine.
    IncompatibleClient,
    UnknownCommand,
    /// The `Idempotency-Key` belongs to a different request.
    IdempotencyConflict,
    RemoteNotAllowed,
    /// The remote could not be reached, or did not accept the engine's credentials.
    RemoteFailed,
    BranchNotFound,
    BranchExists,
    PushRefused,
    /// A pull request cannot be opened, or was not.
    PullRequestFailed,
    /// The job's commit is no longer kept.
    Expired,
    /// The change cannot be committed as it is, or would overwrite something.
    ChangeRefused,
    /// The model repeated a private prompt, so nothing that it wrote is handed out.
    PromptLeak,
    /// The change adds what looks like a secret. The job's `secrets` say where.
    SecretFound,
    /// The change touches a path that needs a policy, such as a CI workflow.
    ProtectedPath,
    /// The file is one that is never sent to a model.
    FileWithheld,
    /// The gateway did not pass an agent's call on.
    CallRefused,
    /// The change does not pass its build or tests, or is unverified where an admin requires verification.
    VerificationFailed,
    /// The engine has no sandbox, or it cannot be reached or cannot start a container.
    SandboxUnavailable,
    /// The image, command or network is not on the admin's list.
    SandboxRefused,
    /// A task's change touches files that the plan does not give it.
    OutOfScope,
    /// A task's change cannot be merged with those that came before it.
    MergeConflict,
    /// Some of a build's tasks are not done. The job's `tasks` say why.
    TasksFailed,
    /// A plugin's hook has said no.
    Vetoed,
    /// A plugin crashed, hung, gave no usable answer, or cannot be used.
    PluginFailed,
    /// An MCP server cannot be reached, or gave no usable answer.
    McpFailed,
    ModelNotConfigured,
    ModelKeyRefused,
    ModelFailed,
    /// The model's reply was cut off, empty, incomplete or not code.
    UnusableReply,
    AgentFailed,
    TimedOut,
    Cancelled,
    /// The engine stopped while it worked.
    Interrupted,
    /// The database does not answer, or a disk is full.
    StorageUnavailable,
    Internal,
    /// From clients only: no answer from the engine.
    EngineUnreachable,
    /// From clients only: the user's repository cannot be used as it is.
    LocalRepository,
    /// A code that a newer engine added.
    #[serde(other)]
    Unknown,
}
