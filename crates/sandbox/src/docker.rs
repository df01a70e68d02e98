//! The `Sandbox` on Docker or Podman.

use std::panic::AssertUnwindSafe;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::FutureExt;
use pantheon_protocol::{Check, CheckState, ErrorCode, Failure};
use tokio::sync::Semaphore;
use tokio::sync::mpsc::{Sender, unbounded_channel};
use tokio::time::{Duration, Instant, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::build::{Build, check_enabled};
use crate::cache::Cache;
use crate::daemon::{Daemon, unavailable};
use crate::output::{Feed, join_output};
use crate::pulls::Pulls;
use crate::resources::{Owner, Resources};
use crate::run::Run;
use crate::spare::Spares;
use crate::tree::Tree;
use crate::validate::{invalid, validate};
use crate::{BuildOrder, Order, Progress, Report, Sandbox, Settings};

const CHECK_PATIENCE: Duration = Duration::from_secs(10);
/// How long a finished run waits for a slow reader of its progress. The report has all of the output anyway.
const READER_PATIENCE: Duration = Duration::from_secs(10);
/// How long it is believed what Docker said of itself. It starts three programs to answer.
const DAEMON_MEMORY: Duration = Duration::from_secs(10 * 60);
const COLLECT_EVERY: Duration = Duration::from_hours(1);

pub struct Docker {
    shared: Arc<Shared>,
    tasks: TaskTracker,
    stopping: CancellationToken,
}

struct Shared {
    socket: String,
    settings: Settings,
    cache: Cache,
    pulls: Arc<Pulls>,
    owner: Arc<Owner>,
    places: Semaphore,
    spares: Arc<Spares>,
    known: Mutex<Option<(Daemon, Instant)>>,
}

enum Work {
    Run(Box<Order>),
    Build(BuildOrder),
}

impl Docker {
    /// `name` labels this engine's containers, and stays the same across restarts: what an earlier process left
    /// under it is removed. `cache` is a folder of its own. Docker need not be up: `check` and `run` say so.
    pub fn start(socket: &str, name: &str, cache: &Path, settings: Settings) -> Result<Self, String> {
        if socket.strip_prefix("unix://").is_none_or(str::is_empty) {
            return Err(format!(
                "`{socket}` is not a Docker socket. Give one like unix:///var/run/docker.sock."
            ));
        }
        let pulls = Arc::new(Pulls::new(cache, &settings));
        let cache = Cache::open(cache, &settings).map_err(|error| {
            format!(
                "The sandbox's cache, {}, cannot be used: {error}. Check the folder's owner.",
                cache.display()
            )
        })?;
        let (owner, places) = (Arc::new(Owner::new(name)), Semaphore::new(settings.runs_at_once));
        let (tasks, stopping) = (TaskTracker::new(), CancellationToken::new());
        let spares = Arc::new(Spares::new(settings.clone(), tasks.clone(), stopping.clone()));
        let shared = Arc::new(Shared {
            socket: socket.to_owned(),
            settings,
            cache,
            pulls,
            owner,
            places,
            spares,
            known: Mutex::default(),
        });
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            let collection = stopping.clone().run_until_cancelled_owned(collect(Arc::downgrade(&shared)));
            tasks.spawn_on(collection, &runtime);
            let shared = shared.clone();
            tasks.spawn_on(async move { timeout(CHECK_PATIENCE, shared.connect()).await.is_ok() }, &runtime);
        }
        Ok(Self { shared, tasks, stopping })
    }

    /// Ends the runs, and waits until their containers and the spares are gone.
    pub async fn stop(&self) {
        self.stopping.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }

    async fn attend(&self, work: Work, tree: Bytes, progress: Sender<Progress>) -> Result<Report, Failure> {
        let cancel = self.stopping.child_token();
        let _cancel_on_drop = cancel.clone().drop_guard();
        let (feed, mut queue) = unbounded_channel();
        // In a task of its own, so that it cleans up after a caller that has gone.
        let mut work = self.tasks.spawn(self.shared.clone().run(work, tree, Feed(feed), cancel));
        let mut forward = std::pin::pin!(async {
            let mut events = Vec::new();
            while queue.recv_many(&mut events, usize::MAX).await > 0 {
                join_output(&mut events);
                for event in events.drain(..) {
                    progress.send(event).await.ok();
                }
            }
        });
        let report = tokio::select! {
            () = &mut forward => work.await,
            report = &mut work => timeout(READER_PATIENCE, forward).map(|_| report).await,
        };
        report.map_err(Failure::internal)?
    }
}

#[async_trait]
impl Sandbox for Docker {
    async fn run(&self, order: &Order, tree: Bytes, progress: Sender<Progress>) -> Result<Report, Failure> {
        validate(&order.recipe, &self.shared.settings)?;
        self.attend(Work::Run(Box::new(order.clone())), tree, progress).await
    }

    async fn build(
        &self,
        order: &BuildOrder,
        tree: Bytes,
        progress: Sender<Progress>,
    ) -> Result<Report, Failure> {
        check_enabled(&self.shared.settings)?;
        self.attend(Work::Build(order.clone()), tree, progress).await
    }

    async fn check(&self) -> Check {
        let socket = &self.shared.socket;
        let silent = || unavailable(format!("Docker does not answer at {socket}.")).hint("Restart Docker.");
        match timeout(CHECK_PATIENCE, self.shared.connect()).await.unwrap_or_else(|_| Err(silent())) {
            Ok(daemon) if daemon.can_limit_swap => Check::ok("sandbox", daemon.description),
            Ok(daemon) => {
                let failure = unavailable(format!("{} cannot keep a run from swapping.", daemon.description));
                Check::of(
                    "sandbox",
                    CheckState::Warning,
                    failure.hint("Turn on the kernel's swap accounting."),
                )
            }
            Err(failure) => Check::of("sandbox", CheckState::Failed, failure),
        }
    }
}

/// Removes old installs and images.
async fn collect(shared: Weak<Shared>) {
    while let Some(shared) = shared.upgrade() {
        if let Err(error) = shared.cache.trim() {
            tracing::warn!("Old installs cannot be removed: {error}");
        }
        for image in shared.pulls.due() {
            let Ok(daemon) = shared.reconnect().await else { break };
            shared.pulls.remove(&daemon.api, &image).await;
        }
        drop(shared);
        tokio::time::sleep(COLLECT_EVERY).await;
    }
}

impl Shared {
    async fn connect(&self) -> Result<Daemon, Failure> {
        let connected = Daemon::connect(&self.socket, self.pulls.clone()).await;
        *self.known.lock().unwrap_or_else(PoisonError::into_inner) =
            connected.clone().ok().map(|daemon| (daemon, Instant::now()));
        let daemon = connected?;
        self.owner.sweep(&daemon).await;
        Ok(daemon)
    }

    async fn reconnect(&self) -> Result<Daemon, Failure> {
        let known = self.known.lock().unwrap_or_else(PoisonError::into_inner).clone();
        match known.filter(|(_, since)| since.elapsed() < DAEMON_MEMORY) {
            Some((daemon, _)) if daemon.api.ping().await.is_ok() => {
                self.owner.sweep(&daemon).await;
                Ok(daemon)
            }
            _ => self.connect().await,
        }
    }

    async fn run(
        self: Arc<Self>,
        work: Work,
        tree: Bytes,
        feed: Feed,
        cancel: CancellationToken,
    ) -> Result<Report, Failure> {
        let stopped = || Failure::new(ErrorCode::Interrupted, "The sandbox was stopped.").hint("Try again.");
        let admission = async {
            let tree =
                tokio::task::spawn_blocking(|| Tree::read(tree)).await.map_err(Failure::internal)??;
            if let Work::Run(order) = &work
                && !crate::tree::normal(order.recipe.folder.as_ref()).is_some_and(|folder| tree.has(&folder))
            {
                return Err(invalid(format!("The tree has no folder `{}`.", order.recipe.folder)));
            }
            if self.places.available_permits() == 0 {
                feed.send(Progress::Preparing { message: "Waiting for a free sandbox".into() });
            }
            let place = self.places.acquire().await.map_err(Failure::internal)?;
            Ok((tree, place, self.reconnect().await?))
        };
        let (tree, _place, daemon) = cancel.run_until_cancelled(admission).await.ok_or_else(stopped)??;
        let resources = Resources::new(daemon, self.owner.clone())?;
        let Self { socket, settings, cache, .. } = &*self;
        let standby = self.spares.standby();
        let run = async {
            let (resources, feed) = (&resources, feed.clone());
            match &work {
                Work::Run(order) => {
                    Run::carry_out(order, tree, settings, cache, resources, &standby, feed).await
                }
                Work::Build(order) => {
                    Build { order, socket, settings, resources, feed }.carry_out(tree).await
                }
            }
        };
        let report = cancel.run_until_cancelled(AssertUnwindSafe(run).catch_unwind()).await;
        resources.release().await;
        // A caller that has gone away leaves nothing behind, not even a spare.
        let report = report.ok_or_else(stopped)?;
        standby.finish(&resources);
        report.unwrap_or_else(|_| Err(Failure::internal("The sandbox's run panicked.")))
    }
}
