use anyhow::Result;
use clap::Subcommand;
use pantheon_audit::Event;
use pantheon_store::TokenState;

use crate::data::DataFolder;
use crate::ide;
use crate::settings::Settings;
use crate::tokens::Tokens;

#[derive(Subcommand)]
pub enum Command {
    /// Sign new tokens with a new key. The old tokens work until `key retire`. A running engine needs no restart.
    Rotate,
    /// Forget the previous key, which ends its tokens.
    Retire,
}

pub async fn run(command: Command) -> Result<()> {
    let settings = Settings::from_environment();
    let data = DataFolder::open(&settings)?;
    let store = data.store(&settings).await?;
    let tokens = Tokens::new(store.clone(), data.signing_keys(&settings)?);
    let keys = tokens.keys().accepted()?;
    let signed_by = async |key: String| {
        let all = store.tokens().await?;
        let live = all.iter().filter(|token| token.state == TokenState::Valid);
        anyhow::Ok(live.filter(|token| token.key_id.as_ref() == Some(&key)).count())
    };
    let oldest = keys.last().map(|key| key.id()).unwrap_or_default();
    match command {
        Command::Rotate => {
            tokens.keys().rotate()?;
            store.audit(None, &Event::SigningKeyRotated).await?;
            ide::provide(&settings, &store, &tokens).await?;
            eprintln!(
                "New tokens get the new key. Tokens of the previous key: {}. Replace those that `token list` marks, then run `key retire`.",
                signed_by(oldest).await?
            );
        }
        Command::Retire => {
            tokens.keys().retire()?;
            store.audit(None, &Event::SigningKeyRetired).await?;
            // On PostgreSQL, opening it takes away the audit key's seal under the key that is gone.
            data.store(&settings).await?.close().await;
            eprintln!("The previous key is gone. Tokens that ended with it: {}.", signed_by(oldest).await?);
        }
    }
    store.close().await;
    Ok(())
}
