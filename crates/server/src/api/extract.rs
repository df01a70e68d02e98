//! axum's extractors, with problem documents in place of their plain-text refusals.

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use pantheon_protocol::{ErrorCode, Failure, limits};
use serde::de::DeserializeOwned;

use super::problem::ApiError;

const QUOTED_CHARS: usize = 300;

/// A request's body, of at most `LIMIT` bytes.
pub struct Body<const LIMIT: usize>(pub Bytes);

impl<S: Sync, const LIMIT: usize> FromRequest<S> for Body<LIMIT> {
    type Rejection = ApiError;

    async fn from_request(mut request: Request, _: &S) -> Result<Self, ApiError> {
        axum::extract::DefaultBodyLimit::max(LIMIT).apply(&mut request);
        match Bytes::from_request(request, &()).await {
            Ok(bytes) => Ok(Self(bytes)),
            Err(rejection) if rejection.status() == StatusCode::PAYLOAD_TOO_LARGE => {
                let detail = format!("The request is larger than the limit of {} MiB.", LIMIT >> 20);
                Err(Failure::new(ErrorCode::TooLarge, detail).hint("Send less.").into())
            }
            Err(rejection) => Err(invalid(&rejection.body_text())),
        }
    }
}

/// A JSON body, whatever its `Content-Type` says.
pub struct JsonBody<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequest<S> for JsonBody<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &S) -> Result<Self, ApiError> {
        let Body::<{ limits::JSON_BODY_BYTES }>(bytes) = Body::from_request(request, state).await?;
        let text = bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&bytes);
        axum::Json::from_bytes(text)
            .map(|axum::Json(value)| Self(value))
            .map_err(|rejection| invalid(&rejection.body_text()))
    }
}

pub struct Query<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        axum::extract::Query::try_from_uri(&parts.uri)
            .map(|query| Self(query.0))
            .map_err(|rejection| invalid(&rejection.body_text()))
    }
}

/// The `{id}` of a route.
pub struct Id(pub String);

impl<S: Sync> FromRequestParts<S> for Id {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        let path = axum::extract::Path::from_request_parts(parts, &()).await;
        path.map(|path| Self(path.0)).map_err(|rejection| invalid(&rejection.body_text()))
    }
}

pub fn header_text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// Whether a list-valued header, such as `Accept` or `Prefer`, holds the item.
pub fn header_lists(headers: &HeaderMap, name: &str, item: &str) -> bool {
    let mut items = headers
        .get_all(name)
        .iter()
        .filter_map(|value| value.to_str().ok())
        .flat_map(|value| value.split([',', ';']));
    items.any(|listed| listed.trim().eq_ignore_ascii_case(item))
}

pub fn invalid(cause: &str) -> ApiError {
    let cause: String = cause.chars().take(QUOTED_CHARS).collect();
    Failure::new(ErrorCode::InvalidRequest, format!("{cause}."))
        .hint("docs/api.md describes each request.")
        .into()
}
