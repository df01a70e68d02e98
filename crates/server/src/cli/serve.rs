use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::serve::ListenerExt;
use pantheon_agent::Agents;
use pantheon_audit::Event;
use pantheon_index::Indexes;
use pantheon_model::Gateway;
use pantheon_prompt::Prompts;
use pantheon_protocol::CheckState;
use pantheon_remote::{RemoteSettings, Remotes};
use pantheon_store::{Lease, Store};
use pantheon_workflow::{Engine, Parts};
use tokio::net::{TcpListener, TcpSocket};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use crate::api::{Door, Monitor};
use crate::data::DataFolder;
use crate::settings::Settings;
use crate::tokens::Tokens;
use crate::{admin, api, ide};

/// How long running jobs get to finish after SIGTERM. Compose's `stop_grace_period` must be longer.
const DRAIN_SECS: u64 = 20;
/// How long the last responses get after that.
const FLUSH: Duration = Duration::from_secs(2);
/// Connections that may wait to be accepted. In a burst, one past the usual 128 would lose a second.
const BACKLOG: u32 = 4096;

pub async fn run() -> Result<()> {
    let settings = Settings::from_environment();
    super::log::start(&settings)?;
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);

    for (given, meant) in settings.misspelt() {
        tracing::warn!("{given} is not a setting. Did you mean {meant}?");
    }
    let address = settings.listen()?;
    let data = DataFolder::open(&settings)?;
    let (_only_engine, scratch) = data.take_over()?;
    let drain = Duration::from_secs(settings.number("PANTHEON_DRAIN_SECS", DRAIN_SECS, 0..=3600)?);
    let lease =
        Duration::from_secs(settings.number("PANTHEON_LEASE_SECS", Lease::USUAL_TERM.as_secs(), 2..=3600)?);
    let store = data.store(&settings).await?.with_lease_term(lease);
    let tokens = Tokens::new(store.clone(), data.signing_keys(&settings)?);
    ide::provide(&settings, &store, &tokens).await?;
    let door = Door::new(tokens.clone(), store.clone(), settings.requests_per_minute()?);
    let listener = listen(address)
        .with_context(|| format!("The engine cannot listen on {address} (PANTHEON_LISTEN)"))?;
    let metrics_listener = listen_if_set(&settings, "PANTHEON_METRICS_LISTEN")?;
    let admin_listener = listen_if_set(&settings, "PANTHEON_ADMIN_LISTEN")?;

    let private =
        data.private_folder().context("The engine needs a temporary folder that it can write (TMPDIR)")?;
    let sandboxes = settings.sandbox(&data.engine_id()?, &data.cache("dependencies"))?;
    let parts = assemble(&settings, &data, store.clone(), &scratch, private.path())?;
    let engine = Engine::start(Parts { sandbox: sandboxes.sandbox, ..parts }).await?;
    store.audit(None, &Event::EngineStarted { version: env!("CARGO_PKG_VERSION") }).await?;
    tracing::info!(
        "Pantheon engine {} is listening on http://{}",
        env!("CARGO_PKG_VERSION"),
        listener.local_addr()?
    );
    tokio::spawn(log_checks(engine.clone()));

    let monitor = Monitor::new(engine.clone(), door.clone());
    if let Some(listener) = metrics_listener {
        tracing::info!("Metrics are at http://{}/metrics", listener.local_addr()?);
        tokio::spawn(axum::serve(listener, monitor.clone().open_router().into_make_service()).into_future());
    }
    if let Some(listener) = admin_listener {
        tracing::info!("The admin page is at http://{}", listener.local_addr()?);
        let pages = admin::router(engine.clone(), door.clone(), tokens);
        tokio::spawn(axum::serve(listener, pages.into_make_service()).into_future());
    }

    let stopped = CancellationToken::new();
    // Small events, such as an edit's deltas, must not wait to fill a packet.
    let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
    // Given a bare router, axum copies every route for each connection.
    let server = axum::serve(listener, api::router(engine.clone(), door, monitor).into_make_service());
    let server = tokio::spawn(server.with_graceful_shutdown(stopped.clone().cancelled_owned()).into_future());
    tokio::select! {
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }

    tracing::info!("Stopping: running jobs have {} seconds to finish", drain.as_secs());
    engine.stop(drain).await;
    if let Some(docker) = sandboxes.docker {
        docker.stop().await;
    }
    stopped.cancel();
    let _streams_of_unfinished_jobs_are_cut = tokio::time::timeout(FLUSH, server).await;
    store.close().await;
    Ok(())
}

fn listen_if_set(settings: &Settings, name: &str) -> Result<Option<TcpListener>> {
    let Some(address) = settings.address(name)? else { return Ok(None) };
    listen(address).map(Some).with_context(|| format!("The engine cannot listen on {address} ({name})"))
}

fn listen(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

fn assemble(
    settings: &Settings,
    data: &DataFolder,
    store: Store,
    scratch: &Path,
    private: &Path,
) -> Result<Parts> {
    let network = settings.network()?;
    let client = network.client()?;
    let remotes = RemoteSettings {
        allowed: settings.allowed_remotes()?,
        data_folder: data.root().to_owned(),
        credentials: settings.credentials(private)?,
        known_hosts: data.known_hosts(settings)?,
        mirrors: data.cache("mirrors"),
        variables: network.git_variables(private)?,
        silence: settings.seconds("PANTHEON_REMOTE_SILENCE_SECS", 120)?,
        client: client.clone(),
    };
    let agents = settings.agents(scratch)?;
    let mut placeholder_key = [0; 32];
    getrandom::fill(&mut placeholder_key)?;
    let workflows = pantheon_workflow::Settings {
        worker: data.engine_id()?,
        workers: settings.number("PANTHEON_WORKERS", 4, 1..=16)?.try_into()?,
        edit_timeout: settings.seconds("PANTHEON_EDIT_TIMEOUT_SECS", 180)?,
        flow_timeout: settings.seconds("PANTHEON_FLOW_TIMEOUT_SECS", 900)?,
        context_tokens: settings.number("PANTHEON_CONTEXT_TOKENS", 12_000, 0..=500_000)?.try_into()?,
        keep_commits: Duration::from_hours(24 * settings.number("PANTHEON_KEEP_DAYS", 14, 1..=3650)?),
        keep: settings.keep()?,
        committer: settings.committer(private)?,
        job_limits: settings.job_limits()?,
        protected_paths: settings.protected_paths()?,
        placeholder_key,
        require_verification: settings.require_verification()?,
        audit_text: settings.flag("PANTHEON_AUDIT_TEXT")?,
        scratch: scratch.to_owned(),
        kept_checkout_bytes: (settings.number("PANTHEON_KEPT_CHECKOUTS_MB", 2048, 0..=1 << 20)? << 20)
            .try_into()?,
        projects: data.cache("projects"),
    };
    let gateway = Arc::new(
        Gateway::start(settings.gateway()?, store.clone(), client.clone(), private)
            .context("The model gateway cannot start")?,
    );
    let embedder = settings.embedder(&gateway, &data.cache("models"))?;
    Ok(Parts {
        store,
        prompts: Prompts::load(settings.path("PANTHEON_PROMPTS_DIR")),
        remotes: Remotes::new(remotes, private)?,
        indexes: Arc::new(Indexes::new(data.cache("indexes"), embedder)),
        sandbox: None,
        mcp: settings.mcp_servers(client.clone(), scratch)?,
        plugins: settings.plugins(data, scratch, &agents)?,
        agents: Agents::start(agents, gateway.clone()),
        gateway,
        settings: workflows,
    })
}

async fn log_checks(engine: Engine) {
    for check in engine.diagnose(None).await.unwrap_or_default() {
        let line = format!("{}: {} {}", check.name, check.detail, check.hint.unwrap_or_default());
        match check.state {
            CheckState::Ok => tracing::info!("{}", line.trim_end()),
            CheckState::Warning => tracing::warn!("{}", line.trim_end()),
            CheckState::Failed => tracing::error!("{}", line.trim_end()),
        }
    }
}
