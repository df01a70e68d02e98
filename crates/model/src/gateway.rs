use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use pantheon_audit::Event;
use pantheon_protocol::Failure;
use pantheon_store::Store;
use tokio::net::UnixListener;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::cache::Cache;
use crate::fill::Ways;
use crate::tab::{Account, Work};
use crate::{GatewaySettings, Provider, Purpose, Tab, lock, serve};

/// Serves the Messages API on a unix socket, to agents that hold a [`Pass`].
pub struct Gateway {
    pub(crate) shared: Arc<Shared>,
    socket: PathBuf,
    _server: AbortOnDropHandle<()>,
}

impl Gateway {
    /// The client must follow no redirect, which would carry the key to wherever it points. The folder must
    /// be private, and its path short enough for a socket.
    pub fn start(
        settings: GatewaySettings,
        store: Store,
        client: reqwest::Client,
        folder: &Path,
    ) -> io::Result<Self> {
        let shared = Arc::new(Shared {
            cache: Cache::new(settings.cache),
            settings,
            store,
            client,
            settled: Notify::new(),
            ways: Ways::default(),
            with_new_limit_field: Mutex::default(),
            grants: Mutex::default(),
        });
        let socket = folder.join("gateway.sock");
        let serving =
            axum::serve(UnixListener::bind(&socket)?, serve::router(shared.clone()).into_make_service());
        let server = tokio::spawn(async move {
            if let Err(error) = serving.await {
                tracing::error!(%error, "the gateway stopped");
            }
        });
        Ok(Self { shared, socket, _server: AbortOnDropHandle::new(server) })
    }

    /// Where a plain request goes: the default tier, or the local one while the default cannot be called.
    pub fn provider(&self) -> &Provider {
        self.shared.settings.usual()
    }

    pub fn provider_of(&self, tab: &Tab) -> &Provider {
        self.shared.provider_of(&tab.0)
    }

    pub fn socket(&self) -> &Path {
        &self.socket
    }

    pub fn open_tab(&self, job_id: &str, user: &str) -> Tab {
        Tab::open(Work::Job(job_id.to_owned()), user)
    }

    /// For work that has no job, such as a completion. `gods usage` shows its calls under `command`. It need not
    /// be closed, and each call on it has a time limit.
    pub fn open_tab_without_job(&self, command: &str, user: &str) -> Tab {
        Tab::open(Work::Command(command.to_owned()), user)
    }

    /// A new pass, which admits no call until it is bound to a job.
    pub fn issue(&self) -> io::Result<Pass> {
        let mut secret = [0; 24];
        getrandom::fill(&mut secret).map_err(io::Error::other)?;
        let token = format!("pass-{}", hex::encode(secret));
        Ok(Pass { token, grant: OnceLock::new(), shared: self.shared.clone() })
    }
}

/// An agent's stand-in for the key. Dropping it revokes it and ends its calls in flight.
pub struct Pass {
    token: String,
    grant: OnceLock<Arc<Grant>>,
    shared: Arc<Shared>,
}

impl Pass {
    pub fn token(&self) -> &str {
        &self.token
    }

    /// Opens the pass for a job. It stays with the first job that it was bound to.
    pub fn bind(&self, tab: &Tab) {
        self.grant.get_or_init(|| {
            let grant = Arc::new(Grant::new(tab));
            lock(&self.shared.grants).insert(self.token.clone(), grant.clone());
            grant
        });
    }

    /// Why the latest call failed, if it did. This is more exact than what an agent makes of it.
    pub fn last_failure(&self) -> Option<Failure> {
        self.grant.get()?.last_failure()
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        lock(&self.shared.grants).remove(&self.token);
        if let Some(grant) = self.grant.get() {
            grant.revoked.cancel();
        }
    }
}

pub(crate) struct Shared {
    pub settings: GatewaySettings,
    pub store: Store,
    pub client: reqwest::Client,
    /// Wakes the calls that wait for room in a budget.
    pub settled: Notify,
    pub cache: Cache,
    pub ways: Ways,
    /// The models that have refused `max_tokens`.
    pub with_new_limit_field: Mutex<HashSet<(Purpose, String)>>,
    grants: Mutex<HashMap<String, Arc<Grant>>>,
}

impl Shared {
    /// The grant behind a token, while its job runs.
    pub fn grant(&self, token: &str) -> Option<Arc<Grant>> {
        lock(&self.grants).get(token).filter(|grant| !grant.revoked.is_cancelled()).cloned()
    }

    pub fn provider_of(&self, account: &Account) -> &Provider {
        let chosen = lock(&account.chosen).and_then(|purpose| self.settings.find(purpose));
        chosen.unwrap_or_else(|| self.settings.usual())
    }

    /// An agent may go on after a refusal, so its job's end need not show it.
    pub async fn audit_refusal(&self, account: &Account, failure: &Failure) {
        let refused = Event::CallRefused { job: account.job_id().unwrap_or_default(), cause: failure.into() };
        if let Err(error) = self.store.audit(Some(&account.user), &refused).await {
            tracing::error!(job = account.job_id(), %error, "cannot audit a refused call");
        }
    }
}

pub(crate) struct Grant {
    pub account: Arc<Account>,
    /// When the pass is dropped or the tab is closed.
    pub revoked: CancellationToken,
    last_failure: Mutex<Option<Failure>>,
}

impl Grant {
    pub fn new(tab: &Tab) -> Self {
        Self { account: tab.0.clone(), revoked: tab.0.closed.child_token(), last_failure: Mutex::default() }
    }

    pub fn last_failure(&self) -> Option<Failure> {
        lock(&self.last_failure).clone()
    }

    pub fn record(&self, failure: Failure) {
        *lock(&self.last_failure) = Some(failure);
    }

    pub fn record_success(&self) {
        *lock(&self.last_failure) = None;
    }
}
