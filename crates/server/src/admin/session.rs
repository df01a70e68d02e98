//! Signing in and out.

use axum::Form;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use jiff::Timestamp;
use pantheon_audit::Event;
use pantheon_protocol::{ErrorCode, Failure};
use serde::Deserialize;
use serde_json::json;

use super::Site;
use super::page::{self, PageResult};
use crate::api::{header_text, status_of};
use crate::tokens::SESSION_TERM;

const ROUTE: &str = "POST /sign-in";
const PLAIN_COOKIE: &str = "pantheon-admin";
/// With this prefix, no sibling host can set it.
const SECURE_COOKIE: &str = "__Host-pantheon-admin";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct SignIn {
    token: String,
    /// The page that was asked for.
    next: String,
}

/// Gives the request the admin's token as an extension, or answers with the form.
pub async fn require(State(site): State<Site>, mut request: Request, next: Next) -> PageResult {
    let token = match session_in(request.headers()) {
        Some(session) => site.tokens.session(session).await?,
        None => None,
    };
    let Some(token) = token else {
        let asked = request.uri().path_and_query().filter(|_| request.method().is_safe());
        let ended = session_in(request.headers()).map(|_| "Your session has ended.");
        return form(StatusCode::UNAUTHORIZED, asked.map_or("/", |asked| asked.as_str()), ended);
    };
    request.extensions_mut().insert(token);
    Ok(next.run(request).await)
}

pub async fn sign_in(State(site): State<Site>, headers: HeaderMap, Form(given): Form<SignIn>) -> PageResult {
    match open_session(&site, given.token.trim()).await {
        Ok(session) => {
            let cookie = cookie(&headers, &session, SESSION_TERM.as_secs());
            Ok(([(header::SET_COOKIE, cookie)], Redirect::to(own_page(&given.next))).into_response())
        }
        Err(failure) => form(status_of(failure.code), &given.next, Some(&failure.detail)),
    }
}

pub async fn sign_out(headers: HeaderMap) -> Response {
    ([(header::SET_COOKIE, cookie(&headers, "", 0))], Redirect::to("/")).into_response()
}

async fn open_session(site: &Site, text: &str) -> Result<String, Failure> {
    let token = site.door.enter(Some(text), ROUTE).await?;
    let Some(session) = site.tokens.open_session(text, Timestamp::now())?.filter(|_| token.admin) else {
        let failure = Failure::new(ErrorCode::Forbidden, "That token is not an admin's.");
        site.door.record_refusal(&token.owner, ROUTE, &failure).await;
        return Err(failure);
    };
    site.store().audit(Some(&token.owner), &Event::AdminSignedIn { token: &token.id }).await?;
    Ok(session)
}

fn form(status: StatusCode, next: &str, refusal: Option<&str>) -> PageResult {
    let html = page::render("sign-in.html", None, &json!({"next": own_page(next), "refusal": refusal}))?;
    Ok((status, html).into_response())
}

fn session_in(headers: &HeaderMap) -> Option<&str> {
    [SECURE_COOKIE, PLAIN_COOKIE].into_iter().find_map(|name| {
        // Other programs on the host set cookies too, and not all are ASCII.
        let lines = headers.get_all(header::COOKIE).iter().map(|line| line.as_bytes());
        let mut pairs = lines.flat_map(|line| line.split(|byte| *byte == b';'));
        pairs.find_map(|pair| str::from_utf8(pair).ok()?.trim().strip_prefix(name)?.strip_prefix('='))
    })
}

/// The browser itself says whether it speaks TLS, so a proxy need add no header.
fn cookie(headers: &HeaderMap, value: &str, seconds: i64) -> String {
    let is_secure = header_text(headers, "origin").is_some_and(|origin| origin.starts_with("https://"));
    let (name, secure) = if is_secure { (SECURE_COOKIE, "; Secure") } else { (PLAIN_COOKIE, "") };
    format!("{name}={value}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}")
}

/// The path, if it leads to a page of this site.
fn own_page(path: &str) -> &str {
    let is_plain = path.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    if is_plain && path.starts_with('/') && !path.starts_with("//") { path } else { "/" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signing_in_leads_to_no_other_site() {
        assert_eq!(own_page("/jobs?user=ann"), "/jobs?user=ann");
        for path in
            ["", "https://other.test", "//other.test", "/\\other.test", "/\t/other.test", "/a\r\nb: c"]
        {
            assert_eq!(own_page(path), "/");
        }
    }
}
