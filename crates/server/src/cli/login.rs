use std::io::{IsTerminal, stdin};

use anyhow::{Context, Result, ensure};
use pantheon_audit::Event;
use pantheon_store::Dialect;

use crate::data::DataFolder;
use crate::settings::Settings;

pub async fn run() -> Result<()> {
    let settings = Settings::from_environment();
    let typed = if stdin().is_terminal() {
        dialoguer::Password::new().with_prompt("Model API key (not shown)").interact()?
    } else {
        std::io::read_to_string(stdin())?
    };
    let key = typed.trim_start_matches('\u{FEFF}').trim();
    ensure!(!key.is_empty(), "No key was given, so nothing was stored.");
    ensure!(
        key.chars().all(|character| character.is_ascii_graphic()),
        "That has spaces or characters that no API key has, so nothing was stored. Paste the key alone."
    );

    let (file, store) = (settings.key_file()?, DataFolder::open(&settings)?.store(&settings).await?);
    file.write(&key.into()).with_context(|| format!("{} cannot be written", file.path().display()))?;
    store.audit(None, &Event::ModelKeyStored).await?;
    store.close().await;
    eprintln!("The key is stored in {}.", file.path().display());
    if store.dialect() == Dialect::Postgres {
        eprintln!("Other replicas do not get it: give them all PANTHEON_MODEL_KEY.");
    }
    if settings.secret("PANTHEON_MODEL_KEY")?.is_some() {
        eprintln!("PANTHEON_MODEL_KEY is set too, and wins. Remove it from .env to use the stored key.");
    }
    Ok(())
}
