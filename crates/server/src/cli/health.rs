use std::net::Ipv4Addr;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::settings::Settings;

const TIMEOUT: Duration = Duration::from_secs(5);

/// A container's health check, so that the image needs no curl.
pub async fn run() -> Result<()> {
    let mut address = Settings::from_environment().listen()?;
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    let client = reqwest::Client::builder().no_proxy().timeout(TIMEOUT).build()?;
    let response = client.get(format!("http://{address}/healthz")).send().await;
    response
        .and_then(|response| response.error_for_status())
        .with_context(|| format!("No engine answers at {address}"))?;
    Ok(())
}
