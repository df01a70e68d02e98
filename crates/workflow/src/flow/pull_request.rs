//! Proposes a pushed commit for the branch that it started from.

use pantheon_protocol::{CommandKind, Failure, FlowRequest, JobOutcome, PullRequest};
use pantheon_remote::{Draft, Mirror};

use super::produce::input_of;
use crate::run::Run;

pub(crate) async fn open(
    run: &Run,
    request: &FlowRequest,
    mirror: &Mirror,
    outcome: &JobOutcome,
) -> Result<PullRequest, Failure> {
    run.step("Opening a pull request").await?;
    let catalog = &run.catalog;
    let command = catalog.find(&request.command, CommandKind::Flow)?;
    let body = catalog.pull_request_body(command, &input_of(request), outcome, &run.owner, run.job_id())?;
    let [head, base, title] = [&outcome.branch, &outcome.base_branch, &outcome.subject]
        .map(|text| text.as_deref().unwrap_or_default());
    mirror.open_pull_request(&Draft { head, base, title, body: &body }).await.map_err(|failure| Failure {
        detail: format!("The commit is pushed to {head}, but it has no pull request. {}", failure.detail),
        ..failure
    })
}
