//! The admin page, on a listener of its own. The engine renders it, and it keeps no state but a signed cookie.

mod acceptance;
mod audit;
mod chart;
mod commands;
mod export;
mod guard;
mod jobs;
mod page;
mod session;
mod spend;
mod text;
mod users;

use axum::Router;
use axum::http::header;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::response::{IntoResponse, Redirect};
use axum::routing::{MethodRouter, get, post};
use pantheon_protocol::{ErrorCode, Failure};
use pantheon_store::Store;
use pantheon_workflow::Engine;
use tower_http::catch_panic::CatchPanicLayer;

use self::page::PageError;
use crate::api::Door;
use crate::tokens::Tokens;

#[derive(Clone)]
struct Site {
    engine: Engine,
    door: Door,
    tokens: Tokens,
}

impl Site {
    fn store(&self) -> &Store {
        self.engine.store()
    }
}

pub fn router(engine: Engine, door: Door, tokens: Tokens) -> Router {
    let site = Site { engine, door, tokens };
    Router::new()
        .route("/", get(async || Redirect::to("/jobs")))
        .route("/jobs", get(jobs::list))
        .route("/jobs.csv", get(jobs::export))
        .route("/jobs/{id}", get(jobs::log))
        .route("/jobs/{id}/diff", get(jobs::diff))
        .route("/spend", get(spend::show))
        .route("/spend.csv", get(spend::export))
        .route("/acceptance", get(acceptance::show))
        .route("/acceptance.csv", get(acceptance::export))
        .route("/users", get(users::list))
        .route("/users/revoke", post(users::revoke))
        .route("/audit", get(audit::list))
        .route("/audit.csv", get(audit::export))
        .route("/commands", get(commands::list))
        .fallback(async || PageError(Failure::new(ErrorCode::NotFound, "There is no such page.")))
        .layer(from_fn_with_state(site.clone(), session::require))
        .route("/sign-in", post(session::sign_in).get(async || Redirect::to("/")))
        .route("/sign-out", post(session::sign_out))
        .route("/admin.css", asset("text/css; charset=utf-8", include_str!("assets/admin.css")))
        .route("/live.js", asset("text/javascript; charset=utf-8", include_str!("assets/live.js")))
        .route("/icon.svg", asset("image/svg+xml", include_str!("assets/icon.svg")))
        .layer(CatchPanicLayer::custom(|_| {
            PageError(Failure::internal("The engine hit a bug. Its log has the details.")).into_response()
        }))
        .layer(from_fn(guard::protect))
        .with_state(site)
}

fn asset(media_type: &'static str, text: &'static str) -> MethodRouter<Site> {
    get(move || async move { ([(header::CONTENT_TYPE, media_type)], text) })
}
