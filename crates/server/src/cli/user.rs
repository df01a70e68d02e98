use anyhow::{Result, anyhow, ensure};
use clap::{Args, Subcommand};
use pantheon_remote::Patterns;
use pantheon_store::{Profile, Store};

use crate::data::DataFolder;
use crate::settings::Settings;
use crate::tokens::check_user_name;

#[derive(Subcommand)]
pub enum Command {
    /// Change what is given, and leave the rest. It takes effect at once.
    Set {
        user: String,
        #[command(flatten)]
        changes: Changes,
    },
    /// List every user.
    List,
}

#[derive(Args, Default)]
#[group(required = true, multiple = true)]
pub struct Changes {
    /// The author's name in the user's commits. It goes with --email; empty removes it.
    #[arg(long)]
    pub name: Option<String>,
    #[arg(long)]
    pub email: Option<String>,
    /// Which of PANTHEON_REPOS the user may use: patterns separated by commas, `all` or `none`.
    #[arg(long, value_name = "PATTERNS")]
    pub repos: Option<String>,
    /// Whether the user may force-push and delete branches and tags through the engine.
    #[arg(long, value_name = "true|false")]
    pub force_push: Option<bool>,
}

pub async fn run(command: Command) -> Result<()> {
    let settings = Settings::from_environment();
    let store = DataFolder::open(&settings)?.store(&settings).await?;
    let users = match command {
        Command::Set { user, changes } => {
            let is_known = store.users().await?.contains(&user);
            changes.apply(&store, &user).await?;
            if !is_known {
                eprintln!("{user} is a new user, with no token yet. `user list` shows the others.");
            }
            vec![user]
        }
        Command::List => store.users().await?,
    };
    for user in users {
        super::print(&describe(&user, &store.profile(&user).await?))?;
    }
    store.close().await;
    Ok(())
}

impl Changes {
    pub async fn apply(self, store: &Store, user: &str) -> Result<()> {
        check_user_name(user)?;
        let before = store.profile(user).await?;
        let text = |given: Option<String>, before| {
            given.map_or(before, |text| Some(text.trim().to_owned()).filter(|text| !text.is_empty()))
        };
        let profile = Profile {
            full_name: text(self.name, before.full_name),
            email: text(self.email, before.email),
            repos: match self.repos.as_deref().map(str::trim) {
                None => before.repos,
                Some("all") => None,
                Some("none") => Some(String::new()),
                Some(list) => Some(
                    list.parse::<Patterns>()
                        .map_err(|error| anyhow!("In --repos, {error}."))?
                        .texts()
                        .join(","),
                ),
            },
            may_force_push: self.force_push.unwrap_or(before.may_force_push),
        };
        ensure!(
            profile.full_name.is_some() == profile.email.is_some(),
            "A name and an email go together. Give both."
        );
        profile
            .identity()
            .iter()
            .try_for_each(pantheon_workflow::check_author)
            .map_err(|failure| anyhow!(failure.detail))?;
        Ok(store.set_profile(user, &profile).await?)
    }
}

fn describe(user: &str, profile: &Profile) -> String {
    let identity = profile
        .identity()
        .map_or_else(|| "no identity".to_owned(), |author| format!("{} <{}>", author.name, author.email));
    let repos = match profile.repos.as_deref() {
        None => "all",
        Some("") => "none",
        Some(list) => list,
    };
    format!("{user}\t{identity}\trepos: {repos}\tforce-push: {}", profile.may_force_push)
}
