//! The settings for verification.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use pantheon_drydock::Remote;
use pantheon_sandbox::{Docker, Sandbox};
use secrecy::SecretString;
use url::Url;

use super::Settings;
use crate::data::secret_file;

#[derive(Default)]
pub struct Sandboxes {
    pub sandbox: Option<Arc<dyn Sandbox>>,
    /// The same, if this engine holds the socket and so must clear up when it stops.
    pub docker: Option<Arc<Docker>>,
}

impl Settings {
    pub fn sandbox(&self, engine_id: &str, cache: &Path) -> Result<Sandboxes> {
        let Some(address) = self.text("PANTHEON_SANDBOX") else { return Ok(Sandboxes::default()) };
        if address.starts_with("unix://") {
            let settings = pantheon_sandbox::Settings::read(|name| self.text(name).map(str::to_owned));
            let docker = settings.and_then(|settings| Docker::start(address, engine_id, cache, settings));
            let docker = Arc::new(docker.map_err(anyhow::Error::msg)?);
            return Ok(Sandboxes { sandbox: Some(docker.clone()), docker: Some(docker) });
        }
        let url = Url::parse(address).ok().filter(|url| ["http", "https"].contains(&url.scheme())).context(
            "PANTHEON_SANDBOX must be a Docker socket, such as unix:///var/run/docker.sock, or the URL of a drydock service.",
        )?;
        let remote = Remote::new(&url, self.drydock_secret()?)
            .map_err(|error| anyhow!("In PANTHEON_SANDBOX, {error}"))?;
        Ok(Sandboxes { sandbox: Some(Arc::new(remote)), docker: None })
    }

    pub fn require_verification(&self) -> Result<bool> {
        let is_required = self.flag("PANTHEON_REQUIRE_VERIFICATION")?;
        ensure!(
            !is_required || self.text("PANTHEON_SANDBOX").is_some(),
            "PANTHEON_REQUIRE_VERIFICATION needs a sandbox. Add COMPOSE_PROFILES=drydock to .env, or set PANTHEON_SANDBOX."
        );
        Ok(is_required)
    }

    /// A file that is named but not there is generated, so that Compose needs no secret from the admin.
    fn drydock_secret(&self) -> Result<SecretString> {
        if let Some(file) = self.path("PANTHEON_SANDBOX_SECRET_FILE").filter(|file| !file.exists()) {
            secret_file::read_or_generate(&file)?;
            // The service runs as another user. Who can read the file is decided by where its folder is mounted.
            std::fs::set_permissions(&file, Permissions::from_mode(0o644))?;
        }
        self.key("PANTHEON_SANDBOX_SECRET")?
            .context("PANTHEON_SANDBOX names a drydock service, so set PANTHEON_SANDBOX_SECRET to the secret that it has.")
    }
}
