use axum::extract::{Request, State};
use axum::http::header;
use axum::middleware::Next;
use axum::response::Response;

use super::problem::ApiResult;
use crate::tokens::{Tokens, Verdict, unauthorized};

/// The signed-in user's name, as a request extension.
#[derive(Clone)]
pub struct User(pub String);

pub async fn require_token(
    State(tokens): State<Tokens>,
    mut request: Request,
    next: Next,
) -> ApiResult<Response> {
    let credentials =
        request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let (_, token) = credentials
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .ok_or_else(|| unauthorized("The request has no bearer token."))?;
    let user = match tokens.judge(token.trim()).await? {
        Verdict::User(user) => user,
        Verdict::Revoked => return Err(unauthorized("The token has been revoked.").into()),
        Verdict::Invalid => return Err(unauthorized("The token is not one that this engine made.").into()),
    };
    request.extensions_mut().insert(User(user));
    Ok(next.run(request).await)
}
