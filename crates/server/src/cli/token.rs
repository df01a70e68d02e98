use anyhow::{Result, ensure};
use clap::Subcommand;

use crate::data::DataFolder;
use crate::settings::Settings;
use crate::tokens::Tokens;

#[derive(Subcommand)]
pub enum Command {
    /// Print a new token for a user.
    Create {
        user: String,
        /// Mark the token as an admin's.
        #[arg(long)]
        admin: bool,
    },
    /// Revoke all of a user's tokens, at once.
    Revoke { user: String },
}

pub async fn run(command: Command) -> Result<()> {
    let settings = Settings::from_environment();
    let data = DataFolder::open(&settings)?;
    let store = data.store(&settings).await?;
    match command {
        Command::Create { user, admin } => {
            super::print(
                &Tokens::new(store.clone(), &data.signing_key(&settings)?)?.create(&user, admin).await?,
            )?;
        }
        Command::Revoke { user } => {
            ensure!(
                store.revoke_tokens(&user).await? > 0,
                "No token was ever made for {user:?}. Check the name."
            );
            eprintln!("All of {user}'s tokens are revoked.");
        }
    }
    store.close().await;
    Ok(())
}
