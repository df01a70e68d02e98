//! Failures as HTTP responses.

use std::collections::BTreeMap;

use axum::http::{HeaderValue, StatusCode, header};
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
        let status = status_of(self.0.failure.code);
        let mut response = (status, [(header::CONTENT_TYPE, MEDIA_TYPE)], axum::Json(self.0)).into_response();
        if status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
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
        Forbidden | RemoteNotAllowed | ProtectedPath | FileWithheld => StatusCode::FORBIDDEN,
        RateLimited => StatusCode::TOO_MANY_REQUESTS,
        NotFound => StatusCode::NOT_FOUND,
        MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
        BranchExists | PushRefused | Cancelled => StatusCode::CONFLICT,
        Expired => StatusCode::GONE,
        TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        IdempotencyConflict | BranchNotFound | ChangeRefused | UnusableReply | PromptLeak | SecretFound => {
            StatusCode::UNPROCESSABLE_ENTITY
        }
        RemoteFailed | PullRequestFailed | ModelKeyRefused | ModelFailed | CallRefused | AgentFailed => {
            StatusCode::BAD_GATEWAY
        }
        ModelNotConfigured | Interrupted => StatusCode::SERVICE_UNAVAILABLE,
        TimedOut => StatusCode::GATEWAY_TIMEOUT,
        Internal | EngineUnreachable | LocalRepository | Unknown => StatusCode::INTERNAL_SERVER_ERROR,
    }
}
