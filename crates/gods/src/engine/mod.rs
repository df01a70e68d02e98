//! The engine's API, a method for each route.

mod ask;
mod events;
mod knowledge;
mod limit;
mod plans;
pub mod proxy;
mod run;
mod search;
pub mod settings;
mod transport;

use std::cell::Cell;
use std::time::Duration;

use git2::Oid;
use pantheon_protocol::{
    Allowance, BuildRequest, CommandInfo, CommandList, EngineStatus, ErrorCode, Failure, FlowRequest, Health,
    Job, JobAccepted, JobList, ObjectIds, PackRequest, Project, RemoteQuery, RemoteState, SnapshotRef, Usage,
    UsageList,
};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderValue};
use reqwest::{Client, ClientBuilder, Method, RequestBuilder};
use serde::Serialize;
use url::Url;

pub use self::ask::{AskEvent, ConversationQuery};
pub use self::limit::patiently;
pub use self::run::RunEvent;
use self::transport::{bytes, json, retrying, send};
use crate::Result;
use crate::login::Authority;

const ANSWER_TIME: Duration = Duration::from_secs(30);
/// The engine gives the model and the remotes half a minute.
const DIAGNOSIS_TIME: Duration = Duration::from_secs(60);
/// For requests that move a repository.
const TRANSFER_TIME: Duration = Duration::from_secs(15 * 60);

pub struct Engine {
    url: Url,
    credential: HeaderValue,
    authority: Option<Authority>,
    client: Client,
}

#[derive(Serialize)]
pub struct JobQuery {
    pub kind: Option<&'static str>,
    pub limit: u32,
    pub before: Option<String>,
    pub kept: bool,
}

impl JobQuery {
    pub fn flows(limit: u32) -> Self {
        Self { kind: Some("flow"), limit, before: None, kept: false }
    }
}

impl Engine {
    /// As the user's variables and login have it.
    pub fn from_environment() -> Result<Self> {
        let url = settings::url()?;
        let (token, authority) = (settings::token(&url)?, settings::authority(&url)?);
        Self::new(url, &token, authority)
    }

    pub fn new(url: Url, token: &str, authority: Option<Authority>) -> Result<Self> {
        let mut credential = HeaderValue::from_str(&format!("Bearer {token}")).map_err(Failure::internal)?;
        credential.set_sensitive(true);
        Ok(Self { credential, client: plain_client(&url, authority.as_ref())?, url, authority })
    }

    /// The one request that needs no token.
    pub async fn health(url: &Url) -> Result<Health> {
        Self::health_under(url, settings::authority(url)?.as_ref()).await
    }

    pub async fn health_under(url: &Url, authority: Option<&Authority>) -> Result<Health> {
        json(plain_client(url, authority)?.get(address(url, &["healthz"]))).await
    }

    pub fn url(&self) -> &Url {
        &self.url
    }

    pub async fn status(&self) -> Result<EngineStatus> {
        json(self.get(&["status"])).await
    }

    /// The status, after the engine has tried its model key and its remotes.
    pub async fn diagnosis(&self) -> Result<EngineStatus> {
        json(self.get(&["diagnosis"]).timeout(DIAGNOSIS_TIME)).await
    }

    /// Refuses an engine from before protocol revisions, which would ignore a newer option in
    /// silence. It is known by a route that it lacks, asked for in a way that runs nothing.
    pub async fn require_current(&self) -> Result<()> {
        match send(self.signed(self.client.request(Method::OPTIONS, self.address(&["diagnosis"])))).await {
            Err(failure) if failure.code == ErrorCode::IncompatibleClient => Err(failure),
            // The next request meets any other fault too.
            _ => Ok(()),
        }
    }

    pub async fn commands(&self) -> Result<Vec<CommandInfo>> {
        Ok(json::<CommandList>(self.get(&["commands"])).await?.commands)
    }

    pub async fn inspect(&self, query: &RemoteQuery) -> Result<RemoteState> {
        json(self.post(&["remotes", "inspect"]).timeout(TRANSFER_TIME).json(query)).await
    }

    /// Starts a flow and returns its job's id. However often the request is repeated, it is one job.
    pub async fn submit(&self, request: &FlowRequest) -> Result<String> {
        self.execute("git-flow", request).await
    }

    /// The same, for a build.
    pub async fn build(&self, request: &BuildRequest) -> Result<String> {
        self.execute("build", request).await
    }

    async fn execute(&self, route: &str, request: &impl Serialize) -> Result<String> {
        let mut key = [0; 16];
        getrandom::fill(&mut key).map_err(Failure::internal)?;
        start_job(|| self.post(&["execute", route]).header("Idempotency-Key", hex::encode(key)).json(request))
            .await
    }

    /// Starts the job that pushes a stopped job's commit, and returns its id. Asking again gives the same job.
    pub async fn allow(&self, job_id: &str, reason: String) -> Result<String> {
        let allowance = Allowance { reason };
        start_job(|| self.post(&["jobs", job_id, "allow"]).json(&allowance)).await
    }

    pub async fn usage(&self, month: Option<&str>) -> Result<Usage> {
        json(self.get(&["usage"]).query(&[("month", month)])).await
    }

    pub async fn all_usage(&self, month: Option<&str>) -> Result<UsageList> {
        json(self.get(&["admin", "usage"]).query(&[("month", month)])).await
    }

    pub async fn jobs(&self, query: &JobQuery) -> Result<JobList> {
        json(self.get(&["jobs"]).query(query)).await
    }

    pub async fn job(&self, job_id: &str) -> Result<Job> {
        json(self.get(&["jobs", job_id])).await
    }

    pub async fn cancel(&self, job_id: &str) -> Result<Job> {
        retrying(async || json(self.post(&["jobs", job_id, "cancel"])).await).await
    }

    /// The job's commit, and whatever of its history is not behind `have`.
    pub async fn pack(&self, job_id: &str, have: Vec<String>) -> Result<Vec<u8>> {
        let request = PackRequest { have };
        let post = || self.post(&["jobs", job_id, "pack"]).timeout(TRANSFER_TIME).json(&request);
        retrying(async || bytes(post()).await).await
    }

    pub async fn create_project(&self) -> Result<String> {
        Ok(json::<Project>(self.post(&["projects"])).await?.project_id)
    }

    /// Those of `objects` that the project lacks.
    pub async fn missing(&self, project_id: &str, objects: &[Oid]) -> Result<Vec<Oid>> {
        let objects = ObjectIds { objects: objects.iter().map(Oid::to_string).collect() };
        let post = self.post(&["projects", project_id, "missing"]).timeout(TRANSFER_TIME);
        let missing: ObjectIds = json(post.json(&objects)).await?;
        missing.objects.iter().map(|id| id.parse().map_err(Failure::internal)).collect()
    }

    pub async fn upload(&self, snapshot: &SnapshotRef, pack: Vec<u8>) -> Result<()> {
        let post = self
            .post(&["projects", &snapshot.project_id, "packs"])
            .query(&[("tree", Some(&snapshot.tree)), ("parent", snapshot.parent.as_ref())])
            .header(CONTENT_TYPE, "application/x-git-packed-objects");
        send(post.timeout(TRANSFER_TIME).body(pack)).await.map(drop)
    }

    /// For a request with time limits of its own.
    fn client_builder(&self) -> ClientBuilder {
        transport::client(&self.url, self.authority.as_ref())
    }

    fn get(&self, path: &[&str]) -> RequestBuilder {
        self.signed(self.client.get(self.address(path)))
    }

    fn post(&self, path: &[&str]) -> RequestBuilder {
        self.signed(self.client.post(self.address(path)))
    }

    fn signed(&self, request: RequestBuilder) -> RequestBuilder {
        request.header(AUTHORIZATION, self.credential.clone())
    }

    fn address(&self, path: &[&str]) -> Url {
        address(&self.url, path)
    }
}

/// Sends a request that starts one job however often it is repeated, and returns that job's id.
async fn start_job(request: impl Fn() -> RequestBuilder) -> Result<String> {
    const MAY_HAVE_STARTED: &str = "The job may have started: check `gods jobs`.";
    let attempts = Cell::new(0);
    let accepted = retrying(async || {
        attempts.set(attempts.get() + 1);
        json::<JobAccepted>(request().header("Prefer", "respond-async")).await
    });
    accepted.await.map(|accepted| accepted.job_id).map_err(|failure| match failure.code {
        _ if transport::is_outage(&failure) => failure.hint(MAY_HAVE_STARTED),
        // The attempt whose answer was lost may have got through.
        ErrorCode::RateLimited if attempts.get() > 1 => {
            let hint = format!("{MAY_HAVE_STARTED} {}", failure.hint.as_deref().unwrap_or_default());
            failure.hint(hint.trim_end())
        }
        _ => failure,
    })
}

fn plain_client(url: &Url, authority: Option<&Authority>) -> Result<Client> {
    transport::client(url, authority).timeout(ANSWER_TIME).build().map_err(|error| {
        Failure::internal(format!("HTTPS cannot be set up: {error}.")).hint(
            "Install the system's CA certificates, or name the engine's CA with `gods login URL --ca FILE`.",
        )
    })
}

fn address(base: &Url, path: &[&str]) -> Url {
    let mut url = base.clone();
    if let Ok(mut segments) = url.path_segments_mut() {
        segments.pop_if_empty().extend(path);
    }
    url
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn routes_go_below_a_proxy_prefix_and_ids_stay_one_segment() {
        for base in ["https://host.test/engine", "https://host.test/engine/"] {
            let url = address(&base.parse().unwrap(), &["jobs", "../a?b"]);
            assert_eq!(url.as_str(), "https://host.test/engine/jobs/..%2Fa%3Fb");
        }
    }
}
