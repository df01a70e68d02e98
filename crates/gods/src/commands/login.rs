use std::io::{IsTerminal, Read};
use std::path::PathBuf;

use clap::Args;
use pantheon_protocol::{ErrorCode, Failure};
use serde_json::json;
use url::Url;

use crate::context::{Context, interrupted};
use crate::engine::{Engine, settings};
use crate::login::{Authority, Login};
use crate::ui::Ui;
use crate::ui::text::{GOOD, Text};
use crate::{Exit, Result, decode, usage};

const LONGEST_INPUT: u64 = 16 * 1024;
const HOW: &str = "Run `gods login URL` and paste the token when asked, or add `< FILE`.";

/// Sign in to an engine, for gods, git and the editor
///
/// The token is asked for, or read from standard input. Once the engine has accepted it, it is kept in
/// the system's secret store, or else in a file that only you can read.
#[derive(Args)]
pub struct SignIn {
    /// The engine's address, such as https://pantheon.example.com [default: PANTHEON_URL, or the last login's]
    url: Option<String>,
    /// The certificate of the private CA that signed the engine's [default: the last login's]
    #[arg(long, value_name = "FILE")]
    ca: Option<PathBuf>,
    /// Keep the token in a private file, even if there is a secret store
    #[arg(long)]
    no_secret_store: bool,
    // Taken only to be refused: clap's own refusal would print the token.
    #[arg(hide = true)]
    token: Vec<String>,
}

impl SignIn {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let ui = &*context.ui;
        if !self.token.is_empty() {
            return Err(usage("A token is never an argument, where other users could see it.").hint(HOW));
        }
        let url = match &self.url {
            Some(given) => settings::parse_url(settings::bare(given), "The address")
                .map_err(|failure| Failure { code: ErrorCode::InvalidRequest, ..failure })?,
            None => settings::login_url()?,
        };
        let authority = ui.waiting(&format!("Reaching {url}"), self.reach(&url)).await?;
        if let Some(exposure) = settings::exposure(&url) {
            ui.warn(&exposure.to_string());
        }
        let token = read_token(ui, &url).await?;
        let engine = Engine::new(url.clone(), &token, authority.clone())?;
        let user = ui.waiting("Checking the token", engine.status()).await?.user;

        let earlier = Login::read().ok().flatten();
        let mut login = Login::new(&url, authority.as_ref())?;
        let no_store = if self.no_secret_store { None } else { login.keep_in_secret_store(&token).err() };
        // Ctrl-C at the store's dialog is no wish for a file.
        if context.interrupt.is_cancelled() && !login.in_secret_store {
            return Err(interrupted());
        }
        if !login.in_secret_store {
            login.keep_in_file(&token);
        }
        login.save()?;
        if let Some(Err(failure)) = earlier.map(|earlier| earlier.give_way_to(&login)) {
            ui.warn(&failure.to_string());
        }
        warn_of_variables(ui, &url, &login);

        let place = login.place().unwrap_or_default();
        let kept = match (login.in_secret_store, no_store) {
            (true, _) => format!("The token is in {place}."),
            (false, None) => format!("The token is in {place}, which only you can read."),
            (false, Some(fault)) => format!(
                "The token is in {place}, which only you can read. The secret store was passed over, as {fault}."
            ),
        };
        let document = json!({
            "url": url.as_str(), "user": user, "inSecretStore": login.in_secret_store, "place": place, "ca": login.ca,
        });
        let signed_in = Text::styled(GOOD.bold(), format!("Signed in to {url} as {user}."));
        ui.result(&document, [signed_in, Text::plain(kept).prose(0)]);
        Ok(Exit::Success)
    }

    /// Makes sure of the engine before the token is asked for, and gives the CA that it took.
    async fn reach(&self, url: &Url) -> Result<Option<Authority>> {
        if let Some(file) = &self.ca {
            if url.scheme() != "https" {
                return Err(usage("A CA is of use only with an https:// address.")
                    .hint("Give the engine's https:// address, or leave --ca out."));
            }
            let authority = Authority::read(file)?;
            return Engine::health_under(url, Some(&authority)).await.map(|_| Some(authority));
        }
        // The engine may have got a public certificate since.
        if let Some(kept) = Login::to(url).and_then(|login| login.authority().ok().flatten())
            && Engine::health_under(url, Some(&kept)).await.is_ok()
        {
            return Ok(Some(kept));
        }
        Engine::health_under(url, None).await.map(|_| None)
    }
}

async fn read_token(ui: &Ui, url: &Url) -> Result<String> {
    let given = if std::io::stdin().is_terminal() {
        ui.ask_unseen(&format!("Your token for {url} (it will not show):")).await?.unwrap_or_default()
    } else {
        let piped = tokio::task::spawn_blocking(|| {
            let mut bytes = Vec::new();
            std::io::stdin().take(LONGEST_INPUT).read_to_end(&mut bytes).map(|_| decode(&bytes))
        });
        piped.await.map_err(Failure::internal)?.map_err(Failure::internal)?
    };
    settings::parse_token(&given, "The input").map_err(|failure| failure.hint(HOW))
}

fn warn_of_variables(ui: &Ui, url: &Url, login: &Login) {
    if !settings::login_url().is_ok_and(|in_use| in_use == *url) {
        ui.warn("PANTHEON_URL names another engine, and wins. Unset it to use this login.");
    }
    if let Some(name) = settings::token_variable() {
        let with = settings::url().map(|in_use| format!(": gods uses it at {in_use}")).unwrap_or_default();
        ui.warn(&format!("{name} is set, and wins{with}. Unset it to use this login."));
    }
    if login.ca.is_some() && settings::variable("GIT_SSL_CAINFO").is_some() {
        ui.warn("GIT_SSL_CAINFO is set, so git will not use this CA. Unset it, or add the CA to that file.");
    }
}
