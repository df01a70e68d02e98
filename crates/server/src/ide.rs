//! The bundled IDE's user, who needs no admin to make their token.

use std::fs::Permissions;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};
use pantheon_store::{Store, TokenState};

use crate::cli::user::Changes;
use crate::settings::Settings;
use crate::tokens::Tokens;

pub async fn provide(settings: &Settings, store: &Store, tokens: &Tokens) -> Result<()> {
    let Some(file) = settings.path("PANTHEON_IDE_TOKEN_FILE") else { return Ok(()) };
    let user = settings.text("PANTHEON_IDE_USER").unwrap_or("developer");
    let [name, email] =
        ["PANTHEON_IDE_NAME", "PANTHEON_IDE_EMAIL"].map(|name| settings.text(name).map(str::to_owned));
    let changes = Changes { name, email, ..Changes::default() };
    changes
        .apply(store, user)
        .await
        .context("PANTHEON_IDE_USER, PANTHEON_IDE_NAME or PANTHEON_IDE_EMAIL cannot be used")?;
    provide_token(tokens, user, &file)
        .await
        .with_context(|| format!("The IDE's token cannot be put in {}", file.display()))
}

/// Keeps a token of the current key in the file that the IDE reads. Neither a restart nor a new key undoes a
/// revocation.
async fn provide_token(tokens: &Tokens, user: &str, file: &Path) -> Result<()> {
    let (text, key) = (std::fs::read_to_string(file).unwrap_or_default(), tokens.keys().current()?.id());
    let is_signed = tokens.verify(text.trim()).await?.is_some();
    match tokens.claimed_row(text.trim()).await? {
        Some(token) if token.state == TokenState::Revoked => tracing::warn!(
            "The IDE's token is revoked. For a new one, delete {} and restart.",
            file.display()
        ),
        Some(token)
            if is_signed
                && token.owner == user
                && token.state == TokenState::Valid
                && token.key_id == Some(key) => {}
        _ => {
            let mut new = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file))?;
            writeln!(new, "{}", tokens.create(user, false, None).await?)?;
            // The IDE runs as another user. Who can read the file is decided by where its folder is mounted.
            new.as_file().set_permissions(Permissions::from_mode(0o644))?;
            new.persist(file)?;
        }
    }
    Ok(())
}
