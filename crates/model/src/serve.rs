//! The socket that agents call.

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::Response;
use futures_util::StreamExt;
use pantheon_audit::Event;
use pantheon_protocol::{ErrorCode, Failure};
use tokio::sync::oneshot;

use crate::admission;
use crate::call::Call;
use crate::gateway::Shared;
use crate::tab::Account;
use crate::upstream::Fault;

pub(crate) fn router(shared: Arc<Shared>) -> Router {
    Router::new().fallback(handle).with_state(shared)
}

async fn handle(State(shared): State<Arc<Shared>>, request: Request) -> Response {
    let token = request.headers().get("x-api-key").and_then(|token| token.to_str().ok());
    let Some(grant) = shared.grant(token.unwrap_or_default()) else { return no_job() };
    let request = match admission::admit(&shared.settings, request).await {
        Ok(request) => request,
        Err(failure) => {
            audit_refusal(&shared, &grant.account, &failure).await;
            return Fault::own(StatusCode::FORBIDDEN, failure).report(&grant);
        }
    };

    // The call has a task of its own, so that it is settled even if the agent hangs up.
    let (stop, account) = (grant.revoked.child_token(), grant.account.clone());
    let stop_on_hang_up = stop.clone().drop_guard();
    let (respond, response) = oneshot::channel();
    account.calls.spawn(Call { shared, grant, request, stop }.run(respond));
    let Ok(response) = response.await else { return no_job() };
    response.map(|body| {
        Body::from_stream(body.into_data_stream().inspect(move |_| {
            let _lives_as_long_as_the_body = &stop_on_hang_up;
        }))
    })
}

/// An agent may go on after a refusal, so its job's end need not show it.
async fn audit_refusal(shared: &Shared, account: &Account, failure: &Failure) {
    let refused = Event::CallRefused { job: &account.job_id, cause: failure.into() };
    if let Err(error) = shared.store.audit(Some(&account.user), &refused).await {
        tracing::error!(job = account.job_id, %error, "cannot audit a refused call");
    }
}

fn no_job() -> Response {
    let failure = Failure::new(ErrorCode::CallRefused, "This pass belongs to no running job.");
    Fault::own(StatusCode::FORBIDDEN, failure).response()
}
