use std::io::{IsTerminal, stdin};

use anyhow::{Context, Result, bail};
use clap::Subcommand;
use pantheon_audit::Event;
use pantheon_remote::{HostKey, SshHost};

use crate::data::DataFolder;
use crate::settings::Settings;

#[derive(Subcommand)]
pub enum Command {
    /// Believe a host's SSH key from now on. A running engine needs no restart.
    Trust {
        /// Such as git.example.com or git.example.com:2222.
        host: SshHost,
        /// The key's fingerprint, from the host's owner. Without it, you are shown the key and asked.
        #[arg(long, value_name = "SHA256:...")]
        fingerprint: Option<String>,
    },
}

pub async fn run(Command::Trust { host, fingerprint }: Command) -> Result<()> {
    let settings = Settings::from_environment();
    let data = DataFolder::open(&settings)?;
    let (known_hosts, store) = (data.known_hosts(&settings)?, data.store(&settings).await?);
    let keys = host.scan().await?;
    let offered: String =
        keys.iter().map(|key| format!("\n  {} ({})", key.fingerprint(), key.algorithm)).collect();
    let key = match (fingerprint, keys.first()) {
        (Some(expected), _) => keys
            .iter()
            .find(|key| {
                key.fingerprint().trim_start_matches("SHA256:")
                    == expected.trim().trim_start_matches("SHA256:")
            })
            .with_context(|| {
                format!(
                    "{host} has no key with that fingerprint, so nothing was changed. It offers:{offered}"
                )
            })?,
        (None, Some(key)) if stdin().is_terminal() => confirm(&host, key)?,
        (None, _) => bail!(
            "Check a fingerprint with the owner of {host}, and pass it with --fingerprint. It offers:{offered}"
        ),
    };
    known_hosts
        .trust(&host, key)
        .with_context(|| format!("{} cannot be written", known_hosts.file.display()))?;
    store
        .audit(None, &Event::HostTrusted { host: &host.to_string(), fingerprint: &key.fingerprint() })
        .await?;
    store.close().await;
    eprintln!("{host} is trusted, with the key {}.", key.fingerprint());
    Ok(())
}

fn confirm<'a>(host: &SshHost, key: &'a HostKey) -> Result<&'a HostKey> {
    let question = format!(
        "{host} offers the {} key {}. Is that what its owner publishes?",
        key.algorithm,
        key.fingerprint()
    );
    if !dialoguer::Confirm::new().with_prompt(question).default(false).interact()? {
        bail!("Nothing was changed.");
    }
    Ok(key)
}
