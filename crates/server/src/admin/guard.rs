//! What keeps other sites from using the page, or an admin's browser.

use axum::extract::Request;
use axum::http::{HeaderMap, HeaderValue};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use pantheon_protocol::{ErrorCode, Failure};

use super::page::PageError;
use crate::api::header_text;

const HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    // With `no-referrer`, a form's origin would be `null`.
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

pub async fn protect(request: Request, next: Next) -> Response {
    let refuse = |code, detail| PageError(Failure::new(code, detail)).into_response();
    let mut response = if !is_allowed(request.method().is_safe(), request.headers()) {
        refuse(ErrorCode::Forbidden, "The request came from another site, so nothing was done.")
    } else if request.uri().to_string().contains("%00") {
        refuse(ErrorCode::InvalidRequest, "The address holds a NUL character, which no name does.")
    } else {
        next.run(request).await
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

/// Another origin may link here, and do no more. `SameSite` is not enough: an IDE on a sibling host or another
/// port is the same site, and runs developers' pages.
fn is_allowed(only_reads: bool, headers: &HeaderMap) -> bool {
    let header = |name| header_text(headers, name);
    match header("sec-fetch-site") {
        Some("same-origin" | "none") => true,
        Some(_) => only_reads && header("sec-fetch-dest") == Some("document"),
        // Over plain HTTP, browsers send that header only to localhost.
        None => {
            let origin = header("origin").and_then(|origin| origin.split_once("://"));
            only_reads || origin.is_some_and(|(_, host)| Some(host) == header("host"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_pages_own_origin_may_act() {
        for (given, may_read, may_act) in [
            (&[("sec-fetch-site", "same-origin"), ("origin", "https://behind.a.proxy")][..], true, true),
            (&[("sec-fetch-site", "same-site"), ("sec-fetch-dest", "document")], true, false),
            (&[("sec-fetch-site", "same-site"), ("sec-fetch-dest", "image")], false, false),
            (&[("sec-fetch-site", "cross-site"), ("origin", "http://admin.test:7421")], false, false),
            (&[("origin", "http://admin.test:7421")], true, true),
            (&[("origin", "http://admin.test:8080")], true, false),
            (&[("origin", "null")], true, false),
            (&[], true, false),
        ] {
            let mut headers = HeaderMap::new();
            for (name, value) in given.iter().chain(&[("host", "admin.test:7421")]) {
                headers.insert(*name, HeaderValue::from_static(value));
            }
            assert_eq!(
                (is_allowed(true, &headers), is_allowed(false, &headers)),
                (may_read, may_act),
                "{given:?}"
            );
        }
    }
}
