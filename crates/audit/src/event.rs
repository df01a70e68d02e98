use pantheon_protocol::{ErrorCode, Failure, JobStatus, SecretFinding, Verdict, Verification};
use serde::Serialize;
use serde_json::Value;

/// What an entry records. Only [`Event::JobText`] holds code or a user's words to a model.
#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Event<'a> {
    JobStarted {
        job: &'a str,
        command: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        repository: Option<&'a str>,
        /// An edit's.
        #[serde(skip_serializing_if = "Option::is_none")]
        file: Option<&'a str>,
        /// The job whose commit this one pushes, the build that it resumes, or the build that it is a task of.
        #[serde(skip_serializing_if = "Option::is_none")]
        continues: Option<&'a str>,
    },
    JobEnded {
        job: &'a str,
        command: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        repository: Option<&'a str>,
        status: JobStatus,
        #[serde(flatten)]
        cause: Option<Cause<'a>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        prompt_version: Option<&'a str>,
        #[serde(flatten)]
        model_use: Option<ModelUse<'a>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        verification: Option<Verification>,
        #[serde(skip_serializing_if = "Option::is_none")]
        commit: Option<&'a str>,
        /// The branch that took the commit.
        #[serde(skip_serializing_if = "Option::is_none")]
        pushed_to: Option<&'a str>,
    },
    /// Before each attempt of an agent that works with a model.
    AgentStarted {
        job: &'a str,
        agent: &'a str,
        model: &'a str,
    },
    JobText {
        job: &'a str,
        text: &'a Value,
    },
    Decided {
        job: &'a str,
        verdict: Verdict,
    },
    /// A request that did not become a job.
    Refused {
        route: &'a str,
        #[serde(flatten)]
        cause: Cause<'a>,
    },
    /// An agent's call that the gateway did not pass on.
    CallRefused {
        job: &'a str,
        #[serde(flatten)]
        cause: Cause<'a>,
    },
    /// A user's own git. The remote sees only the engine's account.
    Fetched {
        repository: &'a str,
    },
    PushStarted {
        repository: &'a str,
        refs: Vec<RefUpdate<'a>>,
    },
    PushEnded {
        repository: &'a str,
        refs: Vec<RefUpdate<'a>>,
    },
    /// For a user's own branch.
    PullRequestOpened {
        repository: &'a str,
        branch: &'a str,
        number: u64,
    },
    SecretAllowed {
        job: &'a str,
        repository: &'a str,
        #[serde(flatten)]
        finding: &'a SecretFinding,
        reason: &'a str,
    },
    /// `repository` is a remote, or the id of a project that has none.
    KnowledgeChanged {
        repository: &'a str,
        added: &'a [String],
        removed: &'a [String],
    },
    /// `action` is the subcommand, such as `install`.
    PluginChanged {
        plugin: &'a str,
        action: &'a str,
        version: &'a str,
        checksum: &'a str,
        permissions: &'a [String],
    },
    /// Something that was sent to an MCP server, or that the gate kept from it.
    McpCalled {
        #[serde(skip_serializing_if = "Option::is_none")]
        job: Option<&'a str>,
        server: &'a str,
        /// A tool's name, or a resource's URI.
        target: &'a str,
        #[serde(flatten)]
        cause: Option<Cause<'a>>,
    },
    TokenCreated {
        token: &'a str,
        admin: bool,
        expires: Option<&'a str>,
    },
    TokenRevoked {
        token: &'a str,
        /// The admin who did it on the admin page.
        #[serde(skip_serializing_if = "Option::is_none")]
        by: Option<&'a str>,
    },
    AdminSignedIn {
        token: &'a str,
    },
    /// An admin has read the code of `owner`'s job.
    DiffViewed {
        job: &'a str,
        owner: &'a str,
    },
    UserChanged {
        profile: &'a Value,
    },
    UserPardoned,
    SigningKeyRotated,
    SigningKeyRetired,
    ModelKeyStored,
    HostTrusted {
        host: &'a str,
        fingerprint: &'a str,
    },
    EngineStarted {
        version: &'a str,
    },
}

#[derive(Serialize)]
pub struct RefUpdate<'a> {
    pub name: &'a str,
    pub old: Option<String>,
    pub new: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusal: Option<&'a str>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ModelUse<'a> {
    pub models: &'a [String],
    pub calls: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cost_usd: f64,
}

/// Why something failed.
#[derive(Serialize)]
pub struct Cause<'a> {
    code: ErrorCode,
    #[serde(skip_serializing_if = "Option::is_none")]
    detail: Option<&'a str>,
}

impl<'a> From<&'a Failure> for Cause<'a> {
    /// Only the engine's own rules keep their words: other failures can quote a request or a model.
    fn from(failure: &'a Failure) -> Self {
        use ErrorCode::*;
        let is_a_rule = matches!(
            failure.code,
            Unauthorized
                | Forbidden
                | RemoteNotAllowed
                | RateLimited
                | BudgetExceeded
                | TooLarge
                | SecretFound
                | ProtectedPath
                | FileWithheld
                | CallRefused
                | SandboxRefused
        );
        Self { code: failure.code, detail: is_a_rule.then_some(&failure.detail) }
    }
}
