use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use pantheon_protocol::{Check, Failure};
use pantheon_store::Store;
use pantheon_store::spending::Caps;
use secrecy::SecretString;
use tokio::net::UnixListener;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::tab::Account;
use crate::{Prices, Provider, Tab, serve, trial};

pub struct GatewaySettings {
    pub provider: Provider,
    /// Takes over a job when the default model keeps failing, or is not found.
    pub fallback_model: Option<String>,
    /// How often a call to one model is repeated after a fault that may pass.
    pub retries: u32,
    pub prices: Prices,
    pub caps: Caps,
    /// No call may hold one of these.
    pub own_secrets: Vec<SecretString>,
}

impl GatewaySettings {
    /// The only models that calls go to.
    pub(crate) fn models(&self) -> impl Iterator<Item = &str> {
        std::iter::once(self.provider.model.as_str()).chain(self.fallback_model.as_deref())
    }
}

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
        let shared =
            Arc::new(Shared { settings, store, client, settled: Notify::new(), grants: Mutex::default() });
        let socket = folder.join("gateway.sock");
        let serving = axum::serve(UnixListener::bind(&socket)?, serve::router(shared.clone()));
        let server = tokio::spawn(async move {
            if let Err(error) = serving.await {
                tracing::error!(%error, "the gateway stopped");
            }
        });
        Ok(Self { shared, socket, _server: AbortOnDropHandle::new(server) })
    }

    pub fn provider(&self) -> &Provider {
        &self.shared.settings.provider
    }

    pub fn socket(&self) -> &Path {
        &self.socket
    }

    /// Asks the provider whether it takes the key, at no cost.
    pub async fn try_key(&self) -> Check {
        trial::try_key(&self.shared).await
    }

    pub fn open_tab(&self, job_id: &str, user: &str) -> Tab {
        Tab::open(job_id, user)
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
            let (account, revoked) = (tab.0.clone(), tab.0.closed.child_token());
            let grant = Arc::new(Grant { account, revoked, last_failure: Mutex::default() });
            lock(&self.shared.grants).insert(self.token.clone(), grant.clone());
            grant
        });
    }

    /// Why the latest call failed, if it did. This is more exact than what an agent makes of it.
    pub fn last_failure(&self) -> Option<Failure> {
        lock(&self.grant.get()?.last_failure).clone()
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
    grants: Mutex<HashMap<String, Arc<Grant>>>,
}

impl Shared {
    /// The grant behind a token, while its job runs.
    pub fn grant(&self, token: &str) -> Option<Arc<Grant>> {
        lock(&self.grants).get(token).filter(|grant| !grant.revoked.is_cancelled()).cloned()
    }
}

pub(crate) struct Grant {
    pub account: Arc<Account>,
    /// When the pass is dropped or the tab is closed.
    pub revoked: CancellationToken,
    last_failure: Mutex<Option<Failure>>,
}

impl Grant {
    pub fn record(&self, failure: Failure) {
        *lock(&self.last_failure) = Some(failure);
    }

    pub fn record_success(&self) {
        *lock(&self.last_failure) = None;
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
