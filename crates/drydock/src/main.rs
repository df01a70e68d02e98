//! The drydock service: it holds the Docker socket, and runs the engine's orders in disposable containers.

use std::env;
use std::io::{self, IsTerminal};
use std::net::{Ipv4Addr, SocketAddr};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Error, Result, bail};
use axum::serve::ListenerExt;
use clap::Parser;
use pantheon_drydock::{HEALTH, Secret, router};
use pantheon_protocol::CheckState;
use pantheon_sandbox::{Docker, Sandbox, Settings};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

const HEALTH_TIMEOUT: Duration = Duration::from_secs(4);
/// How long the last responses get, once the containers are gone.
const FLUSH: Duration = Duration::from_secs(2);

/// Builds and tests for the Pantheon engine. Its settings are environment variables: see docs/install.md.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Take orders until SIGTERM, then remove the containers
    Serve,
    /// Exit with 0 if the service answers
    Health,
}

#[tokio::main]
async fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Serve => serve().await,
        Command::Health => health().await,
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

async fn serve() -> Result<()> {
    tracing_subscriber::fmt()
        .with_target(false)
        .with_writer(io::stderr)
        .with_ansi(io::stderr().is_terminal())
        .init();
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);

    let (secret, address) = (secret().await?, address()?);
    let settings = Settings::read(variable).map_err(Error::msg)?;
    // First, or a second start by mistake would remove the containers of the service that is running.
    let listener = TcpListener::bind(address)
        .await
        .with_context(|| format!("The drydock cannot listen on {address} (PANTHEON_DRYDOCK_LISTEN)"))?;
    let socket = variable_or("PANTHEON_DRYDOCK_SOCKET", "unix:///var/run/docker.sock");
    let name = variable_or("PANTHEON_DRYDOCK_NAME", "pantheon");
    let cache = variable_or("PANTHEON_DRYDOCK_CACHE", "/var/cache/drydock");
    let docker = Arc::new(Docker::start(&socket, &name, cache.as_ref(), settings).map_err(Error::msg)?);
    tracing::info!(
        "Pantheon drydock {} is listening on http://{}",
        env!("CARGO_PKG_VERSION"),
        listener.local_addr()?
    );
    tokio::spawn(log_check(docker.clone()));

    let stopping = CancellationToken::new();
    // A line of output must not wait to fill a packet.
    let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
    let server = axum::serve(listener, router(docker.clone(), secret, stopping.clone()).into_make_service());
    let server =
        tokio::spawn(server.with_graceful_shutdown(stopping.clone().cancelled_owned()).into_future());
    tokio::select! {
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }

    tracing::info!("Stopping: removing the containers");
    stopping.cancel();
    docker.stop().await;
    let _slow_readers_are_cut = tokio::time::timeout(FLUSH, server).await;
    Ok(())
}

/// A container's health check, so that the image needs no curl.
async fn health() -> Result<()> {
    let mut address = address()?;
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(HEALTH_TIMEOUT).build()?;
    let response = client.get(format!("http://{address}{HEALTH}")).send().await;
    response
        .and_then(|response| response.error_for_status())
        .with_context(|| format!("No drydock answers at {address}"))?;
    Ok(())
}

async fn log_check(docker: Arc<Docker>) {
    let check = docker.check().await;
    let line = format!("{} {}", check.detail, check.hint.unwrap_or_default());
    match check.state {
        CheckState::Ok => tracing::info!("{}", line.trim_end()),
        CheckState::Warning => tracing::warn!("{}", line.trim_end()),
        CheckState::Failed => tracing::error!("{}", line.trim_end()),
    }
}

async fn secret() -> Result<Secret> {
    match (variable("PANTHEON_SANDBOX_SECRET"), variable("PANTHEON_SANDBOX_SECRET_FILE")) {
        (Some(text), None) => Ok(Secret::Given(Secret::Given(text.into()).read().await.map_err(Error::msg)?)),
        (None, Some(path)) => Ok(Secret::File(path.into())),
        (Some(_), Some(_)) => {
            bail!("PANTHEON_SANDBOX_SECRET and PANTHEON_SANDBOX_SECRET_FILE are both set. Unset one of them.")
        }
        (None, None) => {
            bail!("Set PANTHEON_SANDBOX_SECRET or PANTHEON_SANDBOX_SECRET_FILE, as for the engine.")
        }
    }
}

fn address() -> Result<SocketAddr> {
    let text = variable_or("PANTHEON_DRYDOCK_LISTEN", "127.0.0.1:7430");
    text.parse()
        .ok()
        .with_context(|| format!("PANTHEON_DRYDOCK_LISTEN is `{text}`. Give an address like 127.0.0.1:7430."))
}

fn variable_or(name: &str, default: &str) -> String {
    variable(name).unwrap_or_else(|| default.to_owned())
}

/// An empty variable counts as unset.
fn variable(name: &str) -> Option<String> {
    Some(env::var_os(name)?.to_string_lossy().trim().to_owned()).filter(|value| !value.is_empty())
}
