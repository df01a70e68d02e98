//! Gives each request an id, and records its end in the metrics and the access log.

use std::time::Instant;

use axum::extract::{MatchedPath, Request};
use axum::http::{HeaderName, HeaderValue, Method, Uri};
use axum::middleware::Next;
use axum::response::Response;
use tracing::Instrument;

use super::auth::User;

const ID: HeaderName = HeaderName::from_static("x-request-id");
const LONGEST_ID: usize = 128;
const LONGEST_PATH: usize = 128;
/// They come every few seconds, and a 503 is one of their answers.
const PROBES: [&str; 3] = ["/healthz", "/readyz", "/metrics"];
/// A client can make up others without end.
const METHODS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];
/// nginx's status for a client that has left before the answer.
const HUNG_UP: &str = "499";

pub async fn observe(request: Request, next: Next) -> Response {
    let id = request.headers().get(ID).filter(|id| is_sane(id.as_bytes())).cloned().unwrap_or_else(new_id);
    // At this level, so that any line that is logged has it.
    let span = tracing::error_span!("request", id = %id.to_str().unwrap_or_default());
    let mut response = record(request, next).instrument(span).await;
    response.headers_mut().insert(ID, id);
    response
}

async fn record(request: Request, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>().cloned();
    if route.as_ref().is_some_and(|route| PROBES.contains(&route.as_str())) {
        return next.run(request).await;
    }
    let (method, uri) = (request.method().clone(), request.uri().clone());
    let mut visit = Visit { method, uri, route, began: Instant::now(), is_answered: false };
    let response = next.run(request).await;
    visit.is_answered = true;
    let user = response.extensions().get::<User>().map(|User(user)| user.as_str());
    visit.end(response.status().as_str(), user);
    response
}

struct Visit {
    method: Method,
    uri: Uri,
    route: Option<MatchedPath>,
    began: Instant,
    is_answered: bool,
}

impl Visit {
    fn end(&self, status: &str, user: Option<&str>) {
        let method = METHODS.into_iter().find(|known| *known == self.method.as_str()).unwrap_or("other");
        let (route, took) = (self.route.as_ref().map_or("none", MatchedPath::as_str), self.began.elapsed());
        pantheon_metrics::Request { method, route, status, took }.count();
        // A query, or a remote's URL in a path, could hold a password.
        let path = Some(self.uri.path()).filter(|path| route.contains("{id}") && path.len() <= LONGEST_PATH);
        tracing::info!(
            target: "access",
            method,
            route,
            path,
            status = status.parse::<u16>().ok(),
            ms = took.as_micros() as f64 / 1000.0,
            user,
            "Answered"
        );
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        if !self.is_answered {
            self.end(HUNG_UP, None);
        }
    }
}

/// The ids of proxies and tracers pass. Nothing does that could be read as more of a log line.
fn is_sane(id: &[u8]) -> bool {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_.:+/=".contains(byte);
    (1..=LONGEST_ID).contains(&id.len()) && id.iter().all(is_plain)
}

fn new_id() -> HeaderValue {
    let id = pantheon_store::new_id().ok().and_then(|id| HeaderValue::try_from(id).ok());
    id.unwrap_or(HeaderValue::from_static("none"))
}
