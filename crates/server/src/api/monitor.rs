//! What load balancers and Prometheus ask.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Json, Router};
use jiff::Timestamp;
use pantheon_metrics::{Queue, State};
use pantheon_protocol::{ErrorCode, Failure, Health};
use pantheon_workflow::Engine;
use sha2::{Digest, Sha256};

use super::Door;
use super::auth::{check_admin, credentials};
use super::probe::Probe;
use super::problem::{ApiError, ApiResult};

/// Its name in the audit log.
const SCRAPE: &str = "GET /metrics";

/// Admins' tokens that passed when they were last checked, by their hash, each with its expiry.
type Scrapers = HashMap<[u8; 32], Option<Timestamp>>;

pub struct Monitor {
    engine: Engine,
    door: Door,
    probe: Probe,
    scrapers: Mutex<Scrapers>,
}

/// Whether the engine should be sent requests. It needs no token.
#[utoipa::path(
    get, path = "/readyz", tag = "engine", security(()),
    responses((status = OK, description = "It should. While it drains or lacks its database, the status is 503", body = Health), ApiError)
)]
pub async fn ready(Extension(monitor): Extension<Arc<Monitor>>) -> ApiResult<Json<Health>> {
    if monitor.engine.is_draining() {
        return Err(Failure::new(ErrorCode::Interrupted, "The engine is stopping.").into());
    }
    if monitor.probe.queue().await.is_none() {
        let failure = Failure::new(ErrorCode::StorageUnavailable, "The engine's database does not answer.");
        return Err(failure.hint("The engine's log has the cause.").into());
    }
    Ok(Json(Health { status: "ok".to_owned() }))
}

/// This engine's metrics, in Prometheus's text format. It needs an admin's token.
#[utoipa::path(
    get, path = "/metrics", tag = "admin",
    responses((status = OK, description = "The metrics", body = String, content_type = "text/plain"), ApiError)
)]
pub async fn metrics(Extension(monitor): Extension<Arc<Monitor>>, headers: HeaderMap) -> ApiResult<Response> {
    let (token, queue) = (credentials(&headers, "bearer"), monitor.probe.queue().await);
    // A token is checked in the database, and metrics are needed most when that is down.
    if queue.is_some() || !monitor.has_scraped(token) {
        monitor.admit(token).await?;
    }
    Ok(monitor.page(queue))
}

impl Monitor {
    pub fn new(engine: Engine, door: Door) -> Arc<Self> {
        Arc::new(Self { probe: Probe::new(engine.store().clone()), engine, door, scrapers: Mutex::default() })
    }

    /// For a listener that only Prometheus can reach.
    pub fn open_router(self: Arc<Self>) -> Router {
        let scrape = async move || self.page(self.probe.queue().await);
        Router::new().route("/metrics", get(scrape))
    }

    fn page(&self, queue: Option<Queue>) -> Response {
        let page = pantheon_metrics::page(State { is_draining: self.engine.is_draining(), queue });
        ([(header::CONTENT_TYPE, pantheon_metrics::CONTENT_TYPE)], page).into_response()
    }

    async fn admit(&self, given: Option<&str>) -> Result<(), Failure> {
        let token = self.door.enter(given, SCRAPE).await.inspect_err(|failure| {
            if failure.code == ErrorCode::Unauthorized {
                self.scrapers().remove(&hash(given));
            }
        })?;
        if let Err(failure) = check_admin(&token) {
            self.door.record_refusal(&token.owner, SCRAPE, &failure).await;
            return Err(failure);
        }
        self.scrapers().insert(hash(given), token.expires);
        Ok(())
    }

    fn has_scraped(&self, token: Option<&str>) -> bool {
        self.scrapers().get(&hash(token)).is_some_and(|end| end.is_none_or(|end| end > Timestamp::now()))
    }

    fn scrapers(&self) -> MutexGuard<'_, Scrapers> {
        self.scrapers.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn hash(token: Option<&str>) -> [u8; 32] {
    Sha256::digest(token.unwrap_or_default()).into()
}
