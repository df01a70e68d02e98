//! What to do when the engine asks for fewer requests.

use std::time::Duration;

use pantheon_protocol::{ErrorCode, Failure};

use crate::Result;
use crate::ui::Ui;
use crate::ui::text::count;

/// For a refusal that names no time.
const USUAL_WAIT_SECS: u32 = 5;

/// Repeats a request for as long as it meets a rate limit. It is for requests about a job that exists already.
pub async fn patiently<T>(ui: &Ui, request: impl AsyncFn() -> Result<T>) -> Result<T> {
    loop {
        match request().await {
            Err(failure) if failure.code == ErrorCode::RateLimited => {
                wait_out(&failure, |words| ui.say(&words)).await;
            }
            outcome => return outcome,
        }
    }
}

pub(super) async fn wait_out(refusal: &Failure, say: impl Fn(String)) {
    let seconds = refusal.retry_after_secs.unwrap_or(USUAL_WAIT_SECS).max(1);
    say(format!("Waiting {} for the engine's rate limit", span(seconds)));
    tokio::time::sleep(Duration::from_secs(seconds.into())).await;
}

/// Puts the time to wait into the hint, unless the engine has.
pub(super) fn with_wait(failure: Failure) -> Failure {
    let hint = failure.hint.clone().unwrap_or_default();
    match failure.retry_after_secs.filter(|_| !hint.starts_with("Wait ")) {
        Some(seconds) => failure.hint(format!("Wait {}. {hint}", span(seconds)).trim_end()),
        None => failure,
    }
}

fn span(seconds: u32) -> String {
    match seconds as usize {
        seconds @ ..120 => count(seconds, "second"),
        seconds => count(seconds.div_ceil(60), "minute"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_is_said_once() {
        let refusal = |seconds| Failure::new(ErrorCode::RateLimited, "Too many.").retry_after(seconds);
        let hint = |failure| with_wait(failure).hint.unwrap();
        assert_eq!(hint(refusal(1)), "Wait 1 second.");
        assert_eq!(hint(refusal(121).hint("Ask an admin.")), "Wait 3 minutes. Ask an admin.");
        assert_eq!(hint(refusal(5).hint("Wait for one to end.")), "Wait for one to end.");
    }
}
