//! Pull requests on Gitea and Forgejo.

use pantheon_protocol::{Failure, PullRequest};
use serde_json::{Value, json};

use crate::Draft;
use crate::api::{Session, Standing};

const MOST_PAGES: u32 = 40;

pub async fn check(session: &Session<'_>, repository: &str) -> Result<(), Failure> {
    let (owner, name) = session.owner_and_name(repository)?;
    let answer = session.get(&["repos", owner, name], &[]).await?;
    let found = &answer.body;
    if answer.status != 200 || !found.is_object() {
        return Err(session.refusal(&answer));
    }
    let standing = Standing {
        archived: found["archived"] == true,
        requests_off: found["has_pull_requests"] == false,
        read_only: found["permissions"]["push"] == false,
    };
    session.require(repository, &standing)?;
    // Gitea would answer only "not found" for these two.
    if found["mirror"] == true {
        let detail = format!("{repository} is a mirror, so it takes no pull requests.");
        return Err(session.failure(detail).hint("Run the flow on the repository that it mirrors."));
    }
    if found["empty"] == true {
        let detail = format!("{repository} is empty, so a pull request has no branch to go to.");
        return Err(session.failure(detail).hint("Push a first commit, or run the flow without --pr."));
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
    if answer.status == 409
        && let Some(open) = find_open(session, &path, draft).await?
    {
        return session.pull_request(&open["number"], &open["html_url"]);
    }
    Err(session.refusal(&answer))
}

/// The route that takes two branches may return a closed pull request, so this reads the open ones, newest first.
async fn find_open(
    session: &Session<'_>,
    path: &[&str],
    draft: &Draft<'_>,
) -> Result<Option<Value>, Failure> {
    for page in 1..=MOST_PAGES {
        let answer =
            session.get(path, &[("state", "open"), ("limit", "50"), ("page", &page.to_string())]).await?;
        let Some(listed) = answer.body.as_array().filter(|listed| !listed.is_empty()) else { break };
        let found = listed.iter().find(|open| {
            let (head, base) = (&open["head"], &open["base"]);
            head["ref"] == draft.head && base["ref"] == draft.base && head["repo_id"] == base["repo_id"]
        });
        if found.is_some() {
            return Ok(found.cloned());
        }
    }
    Ok(None)
}
