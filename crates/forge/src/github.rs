//! Pull requests on github.com, ghe.com and GitHub Enterprise Server.

use pantheon_protocol::{Failure, PullRequest};
use serde_json::json;

use crate::api::{Session, Standing};
use crate::{Draft, Kind};

pub async fn check(session: &Session<'_>, repository: &str) -> Result<(), Failure> {
    let (owner, name) = session.owner_and_name(repository)?;
    let answer = session.get(&["repos", owner, name], &[]).await?;
    let found = &answer.body;
    if answer.status != 200 || !found.is_object() {
        return Err(session.refusal(&answer));
    }
    // These are the user's permissions, not the token's. An app has no user, and is shown none at all.
    let read_only = found["permissions"]["pull"] == true && found["permissions"]["push"] == false;
    let (archived, requests_off) = (found["archived"] == true, found["has_pull_requests"] == false);
    session.require(repository, &Standing { archived, requests_off, read_only })?;

    // Only classic and OAuth tokens have scopes.
    if let Some(scopes) = answer.header("x-oauth-scopes").filter(|scopes| !scopes.trim().is_empty()) {
        let suffices = |scope: &str| scope == "repo" || scope == "public_repo" && found["private"] == false;
        if !scopes.split(',').map(str::trim).any(suffices) {
            let detail = format!("The token's scopes ({}) do not cover {repository}.", answer.plain(scopes));
            return Err(session.failure(detail).hint(Kind::GitHub.token_needs()));
        }
    }
    session.rehearse(&["repos", owner, name, "pulls"], &json!({})).await
}

pub async fn open(
    session: &Session<'_>,
    repository: &str,
    draft: &Draft<'_>,
) -> Result<PullRequest, Failure> {
    let (owner, name) = session.owner_and_name(repository)?;
    let path = ["repos", owner, name, "pulls"];
    let Draft { head, base, title, body } = *draft;
    let answer =
        session.post(&path, &json!({"head": head, "base": base, "title": title, "body": body})).await?;
    if answer.status == 201 {
        return session.pull_request(&answer.body["number"], &answer.body["html_url"]);
    }
    if answer.says("already exists") {
        // Without the owner, GitHub ignores the filter.
        let filter = [("state", "open"), ("head", &format!("{owner}:{head}")), ("base", base)];
        let listed = session.get(&path, &filter).await?;
        let mut listed = listed.body.as_array().into_iter().flatten();
        if let Some(open) = listed.find(|open| open["head"]["ref"] == head && open["base"]["ref"] == base) {
            return session.pull_request(&open["number"], &open["html_url"]);
        }
    }
    let refusal = session.refusal(&answer);
    let lacks_access = answer.says("not all refs are readable") || answer.says("must be a collaborator");
    Err(if lacks_access { refusal.hint(Kind::GitHub.token_needs()) } else { refusal })
}
