//! Failures as HTTP responses.

use std::collections::BTreeMap;

use axum::Extension;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use pantheon_protocol::{ErrorCode, Failure, Problem};
use utoipa::IntoResponses;
use utoipa::openapi::{self, Ref, RefOr, ResponseBuilder};

const MEDIA_TYPE: &str = "application/problem+json";

pub type ApiResult<T> = Result<T, ApiError>;

pub struct ApiError(pub Box<Problem>);

impl ApiError {
    pub fn of_job(job_id: String, failure: Failure) -> Self {
        let mut error = Self::from(failure);
        error.0.job_id = Some(job_id);
        error
    }
}

impl From<Failure> for ApiError {
    fn from(failure: Failure) -> Self {
        let failure = pantheon_workflow::name_full_disk(failure);
        if failure.code == ErrorCode::Internal {
            tracing::error!("{failure}");
        }
        let status = status_of(failure.code);
        let title = status.canonical_reason().unwrap_or_default().to_owned();
        Self(Box::new(Problem { title, status: status.as_u16(), failure, job_id: None }))
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let Problem { failure, job_id, .. } = &*self.0;
        let (status, headers) = (status_of(failure.code), headers_of(failure, "Bearer"));
        let refusal = job_id.is_none().then(|| Extension(Refusal(failure.clone())));
        (status, headers, refusal, [(header::CONTENT_TYPE, MEDIA_TYPE)], axum::Json(self.0)).into_response()
    }
}

/// On a response: a failure that no job's end has put in the audit log.
#[derive(Clone)]
pub struct Refusal(pub Failure);

/// `challenge` says how to sign in.
pub fn headers_of(failure: &Failure, challenge: &'static str) -> HeaderMap {
    let challenge = (failure.code == ErrorCode::Unauthorized)
        .then(|| (header::WWW_AUTHENTICATE, HeaderValue::from_static(challenge)));
    let wait = failure.retry_after_secs.map(|seconds| (header::RETRY_AFTER, seconds.into()));
    challenge.into_iter().chain(wait).collect()
}

/// In the OpenAPI description, every route's other responses.
impl IntoResponses for ApiError {
    fn responses() -> BTreeMap<String, RefOr<openapi::Response>> {
        let content = openapi::Content::new(Some(Ref::from_schema_name("Problem")));
        let response = ResponseBuilder::new().description("A failure").content(MEDIA_TYPE, content).build();
        BTreeMap::from([("default".to_owned(), response.into())])
    }
}

pub fn status_of(code: ErrorCode) -> StatusCode {
    use ErrorCode::*;
    match code {
        InvalidRequest | IncompatibleClient | UnknownCommand => StatusCode::BAD_REQUEST,
        Unauthorized => StatusCode::UNAUTHORIZED,
        BudgetExceeded => StatusCode::PAYMENT_REQUIRED,
        Forbidden | RemoteNotAllowed | ProtectedPath | FileWithheld | SandboxRefused => StatusCode::FORBIDDEN,
        RateLimited => StatusCode::TOO_MANY_REQUESTS,
        NotFound => StatusCode::NOT_FOUND,
        MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
        BranchExists | NotUploaded | PushRefused | MergeConflict | Cancelled => StatusCode::CONFLICT,
        Expired => StatusCode::GONE,
        TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        IdempotencyConflict | BranchNotFound | ChangeRefused | UnusableReply | PromptLeak | SecretFound
        | VerificationFailed | OutOfScope | TasksFailed | Vetoed => StatusCode::UNPROCESSABLE_ENTITY,
        RemoteFailed | PullRequestFailed | ModelKeyRefused | ModelFailed | CallRefused | AgentFailed
        | PluginFailed | McpFailed => StatusCode::BAD_GATEWAY,
        ModelNotConfigured | SandboxUnavailable | StorageUnavailable | Interrupted => {
            StatusCode::SERVICE_UNAVAILABLE
        }
        TimedOut => StatusCode::GATEWAY_TIMEOUT,
        Internal | EngineUnreachable | LocalRepository | Unknown => StatusCode::INTERNAL_SERVER_ERROR,
    }
}
