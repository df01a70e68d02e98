//! The containers and networks of runs: made under a label, and removed by it.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bollard::errors::Error;
use bollard::models::{ContainerCreateBody, NetworkCreateRequest};
use bollard::query_parameters::{ListContainersOptions, ListNetworksOptions, RemoveContainerOptions};
use futures_util::future::join_all;
use pantheon_protocol::Failure;
use tokio::time::{Duration, sleep};
use tokio_util::task::TaskTracker;

use crate::daemon::{Daemon, failed, is_absent};

const OWNER_LABEL: &str = "pantheon.sandbox";
const RUN_LABEL: &str = "pantheon.sandbox.run";
const REMOVAL_TRIES: usize = 600;
const REMOVAL_PAUSE: Duration = Duration::from_millis(50);

/// One engine, and its runs that are under way.
pub struct Owner {
    name: String,
    runs: Mutex<HashSet<String>>,
    /// False at the start, and after a removal has failed.
    is_swept: tokio::sync::Mutex<bool>,
}

pub struct Resources {
    pub daemon: Daemon,
    owner: Arc<Owner>,
    run: String,
    networks: AtomicUsize,
    /// Docker finishes a request that its caller has dropped, so the removal waits for these.
    creations: TaskTracker,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// Only the containers on it.
    Private,
    Outside,
}

impl Owner {
    pub fn new(name: &str) -> Self {
        Self { name: name.to_owned(), runs: Mutex::default(), is_swept: false.into() }
    }

    /// Removes what a crash, or a time without Docker, has left.
    pub async fn sweep(&self, daemon: &Daemon) {
        let mut is_swept = self.is_swept.lock().await;
        if !*is_swept {
            let is_over = |run: &str| !self.runs().contains(run);
            *is_swept = remove_all(daemon, format!("{OWNER_LABEL}={}", self.name), is_over).await;
        }
    }

    fn runs(&self) -> MutexGuard<'_, HashSet<String>> {
        self.runs.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Resources {
    pub fn new(daemon: Daemon, owner: Arc<Owner>) -> Result<Self, Failure> {
        let run = format!("{:016x}", getrandom::u64().map_err(Failure::internal)?);
        owner.runs().insert(run.clone());
        Ok(Self { daemon, owner, run, networks: AtomicUsize::new(0), creations: TaskTracker::new() })
    }

    pub async fn container(&self, body: ContainerCreateBody) -> Result<String, Failure> {
        let (api, body) = (self.daemon.api.clone(), ContainerCreateBody { labels: self.labels(), ..body });
        let creation = self.creations.spawn(async move { api.create_container(None, body).await });
        Ok(creation.await.map_err(Failure::internal)?.map_err(failed("create a container"))?.id)
    }

    pub async fn network(&self, reach: Reach) -> Result<String, Failure> {
        let name = format!("pantheon-{}-{}", self.run, self.networks.fetch_add(1, Ordering::Relaxed));
        // Even on an internal network, the machine would answer at the bridge's own address.
        let no_address = ("com.docker.network.bridge.inhibit_ipv4".to_owned(), "true".to_owned());
        let request = NetworkCreateRequest {
            name: name.clone(),
            driver: Some("bridge".into()),
            internal: Some(reach == Reach::Private),
            options: (reach == Reach::Private && !self.daemon.is_podman).then(|| [no_address].into()),
            labels: self.labels(),
            ..NetworkCreateRequest::default()
        };
        let api = self.daemon.api.clone();
        let creation = self.creations.spawn(async move { api.create_network(request).await });
        creation.await.map_err(Failure::internal)?.map_err(failed("create a network"))?;
        Ok(name)
    }

    /// Removes all that the run has made so far.
    pub async fn clear(&self) -> bool {
        self.creations.close();
        self.creations.wait().await;
        remove_all(&self.daemon, format!("{RUN_LABEL}={}", self.run), |_| true).await
    }

    pub async fn release(&self) {
        let is_clear = self.clear().await;
        self.owner.runs().remove(&self.run);
        if !is_clear {
            *self.owner.is_swept.lock().await = false;
        }
    }

    fn labels(&self) -> Option<HashMap<String, String>> {
        Some([(OWNER_LABEL.into(), self.owner.name.clone()), (RUN_LABEL.into(), self.run.clone())].into())
    }
}

async fn remove_all(daemon: &Daemon, label: String, is_over: impl Fn(&str) -> bool) -> bool {
    let api = &daemon.api;
    let filters = Some(HashMap::from([("label".to_owned(), vec![label])]));
    let is_due = |labels: &Option<HashMap<String, String>>| {
        labels.as_ref().and_then(|labels| labels.get(RUN_LABEL)).is_none_or(|run| is_over(run))
    };
    let removal = async {
        let all = ListContainersOptions { all: true, filters: filters.clone(), ..Default::default() };
        let containers = api.list_containers(Some(all)).await?;
        let ids: Vec<_> =
            containers.into_iter().filter(|one| is_due(&one.labels)).filter_map(|one| one.id).collect();
        let with_volumes = || Some(RemoveContainerOptions { force: true, v: true, ..Default::default() });
        let removed =
            join_all(ids.iter().map(|id| until_gone(move || api.remove_container(id, with_volumes())))).await;
        for network in api.list_networks(Some(ListNetworksOptions { filters })).await? {
            if let Some(id) = network.id.filter(|_| is_due(&network.labels)) {
                until_gone(|| api.remove_network(&id)).await?;
            }
        }
        removed.into_iter().collect::<Result<(), Error>>()
    };
    removal.await.inspect_err(|error| tracing::warn!("A sandbox is left for the next sweep: {error}")).is_ok()
}

/// Docker refuses while it is itself removing a container that has ended.
async fn until_gone<F: Future<Output = Result<(), Error>>>(remove: impl Fn() -> F) -> Result<(), Error> {
    for _ in 0..REMOVAL_TRIES {
        match remove().await {
            Err(error) if is_absent(&error) => return Ok(()),
            Err(Error::DockerResponseServerError { .. }) => sleep(REMOVAL_PAUSE).await,
            other => return other,
        }
    }
    remove().await
}
