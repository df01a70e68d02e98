use axum::extract::{Request, State};
use axum::http::{HeaderMap, header};
use axum::middleware::Next;
use axum::response::Response;
use base64::prelude::{BASE64_STANDARD, Engine};
use pantheon_protocol::Failure;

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
    let user = sign_in(&tokens, credentials(request.headers(), "bearer")).await?;
    request.extensions_mut().insert(user);
    Ok(next.run(request).await)
}

/// git's credential helpers can give only a password, so here the token may also come as that.
pub async fn sign_in_git(tokens: &Tokens, headers: &HeaderMap) -> Result<User, Failure> {
    let login = credentials(headers, "basic")
        .and_then(|login| String::from_utf8(BASE64_STANDARD.decode(login).ok()?).ok());
    let password = login.as_deref().and_then(|login| Some(login.split_once(':')?.1));
    sign_in(tokens, password.or(credentials(headers, "bearer"))).await
}

async fn sign_in(tokens: &Tokens, token: Option<&str>) -> Result<User, Failure> {
    match tokens.judge(token.ok_or_else(|| unauthorized("The request has no bearer token."))?).await? {
        Verdict::User(user) => Ok(User(user)),
        Verdict::Revoked => Err(unauthorized("The token has been revoked.")),
        Verdict::Invalid => Err(unauthorized("The token is not one that this engine made.")),
    }
}

fn credentials<'a>(headers: &'a HeaderMap, scheme: &str) -> Option<&'a str> {
    let (given, credentials) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    given.eq_ignore_ascii_case(scheme).then(|| credentials.trim())
}
