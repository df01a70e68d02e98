use anyhow::{Result, ensure};
use clap::Subcommand;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use pantheon_store::{Store, Token};

use crate::data::DataFolder;
use crate::settings::Settings;
use crate::tokens::{SigningKey, Tokens, describe_state};

#[derive(Subcommand)]
pub enum Command {
    /// Print a new token for a user.
    Create {
        user: String,
        /// Let the token read the audit log and everyone's usage, and sign in to the admin page.
        #[arg(long)]
        admin: bool,
        /// How long it lasts, such as 12h, 30d or 1y, or `never`.
        #[arg(long, value_name = "TIME", default_value = "90d", value_parser = parse_expiry)]
        expires: Expiry,
    },
    /// List everyone's tokens, or one user's. Their text is stored nowhere.
    List { user: Option<String> },
    /// Revoke all of a user's tokens, or one of them, at once.
    Revoke {
        user: String,
        /// Only this one, as `token list` names it.
        #[arg(long)]
        id: Option<String>,
    },
}

#[derive(Clone)]
pub struct Expiry(Option<Timestamp>);

pub async fn run(command: Command) -> Result<()> {
    let settings = Settings::from_environment();
    let data = DataFolder::open(&settings)?;
    let store = data.store(&settings).await?;
    let tokens = Tokens::new(store.clone(), data.signing_keys(&settings)?);
    match command {
        Command::Create { user, admin, expires: Expiry(expires) } => {
            super::print(&tokens.create(&user, admin, expires).await?)?;
            expires.iter().for_each(|time| eprintln!("It expires at {time:.0}."));
        }
        Command::List { user } => {
            let keys: Vec<_> = tokens.keys().accepted()?.iter().map(SigningKey::id).collect();
            for token in tokens_of(&store, user.as_deref()).await? {
                super::print(&describe(&token, &keys))?;
            }
        }
        Command::Revoke { user, id } => {
            let (theirs, id) = (tokens_of(&store, Some(&user)).await?, id.as_deref());
            ensure!(
                id.is_none_or(|id| theirs.iter().any(|token| token.id == id)),
                "{user} has no token with that id. `token list {user}` shows theirs."
            );
            store.revoke_tokens(&user, id).await?;
            match id {
                Some(id) => eprintln!("{user}'s token {id} is revoked."),
                None => eprintln!("All of {user}'s tokens are revoked."),
            }
        }
    }
    store.close().await;
    Ok(())
}

async fn tokens_of(store: &Store, user: Option<&str>) -> Result<Vec<Token>> {
    let mut tokens = store.tokens().await?;
    if let Some(user) = user {
        tokens.retain(|token| token.owner == user);
        ensure!(!tokens.is_empty(), "No token was ever made for {user:?}. Check the name.");
    }
    Ok(tokens)
}

fn describe(token: &Token, keys: &[String]) -> String {
    let state = describe_state(token, keys);
    let role = if token.admin { "admin" } else { "developer" };
    let expires = token.expires.map_or_else(|| "never".to_owned(), |time| format!("{time:.0}"));
    format!(
        "{}\t{}\t{role}\tcreated: {:.0}\texpires: {expires}\t{state}",
        token.id, token.owner, token.created
    )
}

fn parse_expiry(text: &str) -> Result<Expiry, &'static str> {
    if text == "never" {
        return Ok(Expiry(None));
    }
    let span = text.parse::<Span>().ok().filter(|span| span.is_positive());
    let end = span.and_then(|span| Timestamp::now().to_zoned_datetime(TimeZone::UTC).checked_add(span).ok());
    end.map(|end| Expiry(Some(end.timestamp()))).ok_or("give a time such as 12h, 30d, 6mo or 1y, or `never`")
}
