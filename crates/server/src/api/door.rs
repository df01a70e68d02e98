//! Whom the engine lets in, how often, and the record of whom it turned away.

use std::num::NonZeroU32;
use std::sync::Arc;

use governor::clock::Clock;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use pantheon_audit::Event;
use pantheon_protocol::{ErrorCode, Failure};
use pantheon_store::{Store, Token, TokenState};

use super::problem::status_of;
use crate::tokens::Tokens;

#[derive(Clone)]
pub struct Door {
    tokens: Tokens,
    store: Store,
    per_minute: NonZeroU32,
    /// By user. Only signed tokens name one, so the keys cannot pile up.
    requests: Arc<DefaultKeyedRateLimiter<String>>,
    /// By user and status.
    repeated_refusals: Arc<DefaultKeyedRateLimiter<(String, u16)>>,
}

impl Door {
    pub fn new(tokens: Tokens, store: Store, per_minute: NonZeroU32) -> Self {
        Self {
            tokens,
            store,
            per_minute,
            requests: Arc::new(RateLimiter::keyed(Quota::per_minute(per_minute))),
            repeated_refusals: Arc::new(RateLimiter::keyed(Quota::per_minute(NonZeroU32::MIN))),
        }
    }

    /// A token that the engine never made names nobody, and is not audited: anyone could fill the log that way.
    pub async fn enter(&self, token: Option<&str>, route: &str) -> Result<Token, Failure> {
        let token =
            self.tokens.verify(token.ok_or_else(|| unauthorized("The request has no bearer token."))?);
        let token = token.await?.ok_or_else(|| {
            unauthorized("The token is not one that this engine made, or its key has been retired.")
        })?;
        let failure = match token.state {
            TokenState::Revoked => unauthorized("The token has been revoked."),
            TokenState::Expired => {
                unauthorized(&format!("The token expired at {:.0}.", token.expires.unwrap_or_default()))
            }
            TokenState::Valid => match self.count(&token.owner) {
                Ok(()) => return Ok(token),
                Err(failure) => failure,
            },
        };
        // Nothing else limits these, and a client that polls repeats them for ever.
        if self.repeated_refusals.check_key(&(token.owner.clone(), status_of(failure.code).as_u16())).is_ok()
        {
            self.record_refusal(&token.owner, route, &failure).await;
        }
        Err(failure)
    }

    /// Audits a failure, if it is the request's fault.
    pub async fn record_refusal(&self, user: &str, route: &str, failure: &Failure) {
        if status_of(failure.code).is_client_error()
            && let Err(error) =
                self.store.audit(Some(user), &Event::Refused { route, cause: failure.into() }).await
        {
            tracing::error!(user, %error, "cannot audit a refusal");
        }
    }

    fn count(&self, user: &String) -> Result<(), Failure> {
        self.requests.check_key(user).map_err(|until| {
            let wait = until.wait_time_from(self.requests.clock().now()).as_secs() + 1;
            let detail =
                format!("You have reached the limit of requests in a minute, which is {}.", self.per_minute);
            Failure::new(ErrorCode::RateLimited, detail)
                .hint("Slow down. An admin can raise PANTHEON_USER_REQUESTS_PER_MINUTE.")
                .retry_after(wait.try_into().unwrap_or(u32::MAX))
        })
    }
}

fn unauthorized(detail: &str) -> Failure {
    Failure::new(ErrorCode::Unauthorized, detail)
        .hint("An admin makes one with `pantheon-engine token create USER`. Give it to `gods login`, or put it in PANTHEON_TOKEN.")
}
