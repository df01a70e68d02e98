use axum::extract::Request;
use axum::middleware::Next;
use axum::response::Response;
use pantheon_protocol::revision::{CURRENT, HEADER, OLDEST};
use pantheon_protocol::{ErrorCode, Failure};

use super::extract::{header_text, invalid};
use super::problem::ApiResult;

/// Refuses a client that says that it is too old or too new, with the way to update.
pub async fn require_compatible(request: Request, next: Next) -> ApiResult<Response> {
    let given = header_text(request.headers(), HEADER).map(str::parse::<u32>).transpose();
    let (age, hint) = match given.map_err(|_| invalid("Pantheon-Protocol must be a whole number"))? {
        Some(revision) if revision < OLDEST => (
            "old",
            "Update gods and the extension. In the bundled IDE, an admin runs `docker compose up -d --build`; then reload the page.",
        ),
        Some(revision) if revision > CURRENT => {
            ("new", "An admin updates the engine with `git pull && docker compose up -d --build`.")
        }
        _ => return Ok(next.run(request).await),
    };
    let detail =
        format!("This client is too {age} for the engine, which is version {}.", env!("CARGO_PKG_VERSION"));
    Err(Failure::new(ErrorCode::IncompatibleClient, detail).hint(hint).into())
}
