use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use pantheon_protocol::{Check, Failure};
use pantheon_store::Store;
use pantheon_store::spending::Caps;
use tokio::net::UnixListener;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::{Provider, Tab, forward, trial};

pub struct GatewaySettings {
    pub provider: Provider,
    pub caps: Caps,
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
        let shared = Arc::new(Shared { settings, store, client, grants: Mutex::default() });
        let socket = folder.join("gateway.sock");
        let serve = axum::serve(UnixListener::bind(&socket)?, forward::router(shared.clone()));
        let server = tokio::spawn(async move {
            if let Err(error) = serve.await {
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

    pub fn open_tab(&self, job_id: &str, _user: &str) -> Tab {
        Tab { job_id: job_id.to_owned() }
    }

    /// A new pass, which admits no call until it is bound to a job.
    pub fn issue(&self) -> io::Result<Pass> {
        let mut secret = [0; 24];
        getrandom::fill(&mut secret).map_err(io::Error::other)?;
        let (token, grant) = (format!("pass-{}", hex::encode(secret)), Arc::<Grant>::default());
        lock(&self.shared.grants).insert(token.clone(), grant.clone());
        Ok(Pass { token, grant, shared: self.shared.clone() })
    }
}

/// An agent's stand-in for the key. Dropping it revokes it and ends its calls in flight.
pub struct Pass {
    token: String,
    grant: Arc<Grant>,
    shared: Arc<Shared>,
}

impl Pass {
    pub fn token(&self) -> &str {
        &self.token
    }

    /// Opens the pass for a job. It stays with the first job that it was bound to.
    pub fn bind(&self, tab: &Tab) {
        self.grant.job_id.get_or_init(|| tab.job_id.clone());
    }

    /// Why the latest call failed, if it did. This is more exact than what an agent makes of it.
    pub fn last_failure(&self) -> Option<Failure> {
        lock(&self.grant.last_failure).clone()
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        lock(&self.shared.grants).remove(&self.token);
        self.grant.revoked.cancel();
    }
}

pub(crate) struct Shared {
    pub settings: GatewaySettings,
    pub store: Store,
    pub client: reqwest::Client,
    grants: Mutex<HashMap<String, Arc<Grant>>>,
}

impl Shared {
    /// The grant behind a token, while its job runs.
    pub fn admit(&self, token: &str) -> Option<Arc<Grant>> {
        lock(&self.grants).get(token).filter(|grant| grant.job_id.get().is_some()).cloned()
    }
}

#[derive(Default)]
pub(crate) struct Grant {
    pub job_id: OnceLock<String>,
    pub revoked: CancellationToken,
    last_failure: Mutex<Option<Failure>>,
}

impl Grant {
    pub fn record(&self, failure: Option<Failure>) {
        *lock(&self.last_failure) = failure;
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use axum::http::{HeaderMap, StatusCode};
    use axum::routing::post;
    use pantheon_protocol::ErrorCode;

    use super::*;
    use crate::KeyFile;

    /// A gateway whose provider refuses every call, quoting the key that it was given.
    async fn gateway(folder: &Path) -> Gateway {
        let refuse = async |headers: HeaderMap| {
            let message = format!("bad key {}", headers["x-api-key"].to_str().unwrap());
            (StatusCode::UNAUTHORIZED, serde_json::json!({"error": {"message": message}}).to_string())
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap()).parse().unwrap();
        tokio::spawn(
            axum::serve(listener, axum::Router::new().route("/v1/messages", post(refuse))).into_future(),
        );
        let key = Some("the-real-key".into());
        Gateway::start(
            GatewaySettings {
                provider: Provider { url, model: "m".into(), key, key_file: KeyFile::new(folder) },
                caps: Caps::default(),
            },
            Store::open(&Store::sqlite_url(&folder.join("db")).unwrap()).await.unwrap(),
            reqwest::Client::new(),
            folder,
        )
        .unwrap()
    }

    async fn call(gateway: &Gateway, path: &str, token: &str) -> (u16, String) {
        let client = reqwest::Client::builder().unix_socket(gateway.socket()).build().unwrap();
        let response =
            client.post(format!("http://localhost{path}")).header("x-api-key", token).send().await.unwrap();
        (response.status().as_u16(), response.text().await.unwrap())
    }

    #[tokio::test]
    async fn a_pass_works_only_while_its_job_runs() {
        let folder = tempfile::tempdir().unwrap();
        let gateway = gateway(folder.path()).await;
        let pass = gateway.issue().unwrap();
        let token = pass.token().to_owned();
        assert_eq!(call(&gateway, "/v1/messages", &token).await.0, 403);
        pass.bind(&gateway.open_tab("job", "user"));
        assert_eq!(call(&gateway, "/v1/messages", &token).await.0, 401);
        assert_eq!(call(&gateway, "/v1/files", &token).await.0, 404);
        drop(pass);
        assert_eq!(call(&gateway, "/v1/messages", &token).await.0, 403);
    }

    #[tokio::test]
    async fn a_provider_that_quotes_the_key_does_not_leak_it() {
        let folder = tempfile::tempdir().unwrap();
        let gateway = gateway(folder.path()).await;
        let pass = gateway.issue().unwrap();
        pass.bind(&gateway.open_tab("job", "user"));
        let (_, body) = call(&gateway, "/v1/messages", pass.token()).await;
        let failure = pass.last_failure().unwrap();
        assert_eq!(failure.code, ErrorCode::ModelKeyRefused);
        assert!(body.contains("bad key [key]"), "{body}");
        assert!(failure.detail.contains("bad key [key]"), "{failure}");
    }
}
