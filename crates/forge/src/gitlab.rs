//! Merge requests on GitLab. A project's whole path, subgroups and all, is one segment of an address.

use pantheon_protocol::{Failure, PullRequest};
use serde_json::json;

use crate::Draft;
use crate::api::{Session, Standing};

pub async fn check(session: &Session<'_>, repository: &str) -> Result<(), Failure> {
    let answer = session.get(&["projects", repository], &[]).await?;
    let found = &answer.body;
    if answer.status != 200 || !found.is_object() {
        return Err(session.refusal(&answer));
    }
    let standing = Standing {
        archived: found["archived"] == true,
        requests_off: found["merge_requests_access_level"] == "disabled",
        // `permissions` omits administrators and roles from shared groups, so the rehearsal judges the role.
        read_only: false,
    };
    session.require(repository, &standing)?;
    // GitLab looks at the role only once the required fields are there.
    let invalid = json!({"source_branch": "main", "target_branch": "main", "title": ""});
    session.rehearse(&["projects", repository, "merge_requests"], &invalid).await
}

pub async fn open(
    session: &Session<'_>,
    repository: &str,
    draft: &Draft<'_>,
) -> Result<PullRequest, Failure> {
    let path = ["projects", repository, "merge_requests"];
    let Draft { head, base, title, body } = *draft;
    let request = json!({"source_branch": head, "target_branch": base, "title": title, "description": body});
    let answer = session.post(&path, &request).await?;
    if answer.status == 201 {
        return session.pull_request(&answer.body["iid"], &answer.body["web_url"]);
    }
    if answer.status == 409 {
        let filter = [("state", "opened"), ("source_branch", head), ("target_branch", base)];
        let listed = session.get(&path, &filter).await?;
        // A fork may have a branch of the same name.
        let mut listed = listed.body.as_array().into_iter().flatten();
        if let Some(open) = listed.find(|open| open["source_project_id"] == open["target_project_id"]) {
            return session.pull_request(&open["iid"], &open["web_url"]);
        }
    }
    Err(session.refusal(&answer))
}
