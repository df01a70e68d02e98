use axum::Extension;
use axum::extract::{MatchedPath, Request, State};
use axum::http::{HeaderMap, header};
use axum::middleware::Next;
use axum::response::Response;
use base64::prelude::{BASE64_STANDARD, Engine};
use pantheon_protocol::{ErrorCode, Failure};
use pantheon_store::Token;

use super::Door;
use super::problem::{ApiResult, Refusal};

/// The signed-in user's name, as an extension of the request and of its response. The request also has their [`Token`].
#[derive(Clone)]
pub struct User(pub String);

pub async fn require_token(
    State(door): State<Door>,
    mut request: Request,
    next: Next,
) -> ApiResult<Response> {
    // The route's pattern, since the path itself could hold anything.
    let pattern = request.extensions().get::<MatchedPath>();
    let route =
        pattern.map_or_else(|| "none".to_owned(), |path| format!("{} {}", request.method(), path.as_str()));
    let token = door.enter(credentials(request.headers(), "bearer"), &route).await?;
    let user = token.owner.clone();
    request.extensions_mut().insert(User(user.clone()));
    request.extensions_mut().insert(token);
    let mut response = next.run(request).await;
    if let Some(Refusal(failure)) = response.extensions().get() {
        door.record_refusal(&user, &route, failure).await;
    }
    response.extensions_mut().insert(User(user));
    Ok(response)
}

pub async fn require_admin(
    Extension(token): Extension<Token>,
    request: Request,
    next: Next,
) -> ApiResult<Response> {
    check_admin(&token)?;
    Ok(next.run(request).await)
}

pub fn check_admin(token: &Token) -> Result<(), Failure> {
    if token.admin {
        return Ok(());
    }
    Err(Failure::new(ErrorCode::Forbidden, "That needs an admin's token.")
        .hint("An admin makes one with `pantheon-engine token create USER --admin`."))
}

/// git's credential helpers can give only a password, so here the token may also come as that.
pub async fn sign_in_git(door: &Door, headers: &HeaderMap, route: &str) -> Result<User, Failure> {
    let login = credentials(headers, "basic")
        .and_then(|login| String::from_utf8(BASE64_STANDARD.decode(login).ok()?).ok());
    let password = login.as_deref().and_then(|login| Some(login.split_once(':')?.1));
    Ok(User(door.enter(password.or(credentials(headers, "bearer")), route).await?.owner))
}

pub fn credentials<'a>(headers: &'a HeaderMap, scheme: &str) -> Option<&'a str> {
    let (given, credentials) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    given.eq_ignore_ascii_case(scheme).then(|| credentials.trim())
}
