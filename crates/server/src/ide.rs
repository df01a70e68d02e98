//! The bundled IDE's user, who needs no admin to make their token.

use std::fs::Permissions;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};
use pantheon_store::Store;

use crate::cli::user::Changes;
use crate::settings::Settings;
use crate::tokens::{Tokens, Verdict};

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

/// Keeps a working token in the file that the IDE reads. A restart does not undo a revocation.
async fn provide_token(tokens: &Tokens, user: &str, file: &Path) -> Result<()> {
    match tokens.judge(std::fs::read_to_string(file).unwrap_or_default().trim()).await? {
        Verdict::User(owner) if owner == user => {}
        Verdict::Revoked => tracing::warn!(
            "The IDE's token is revoked. For a new one, delete {} and restart.",
            file.display()
        ),
        Verdict::User(_) | Verdict::Invalid => {
            let mut new = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file))?;
            writeln!(new, "{}", tokens.create(user, false).await?)?;
            // The IDE runs as another user. Who can read the file is decided by where its folder is mounted.
            new.as_file().set_permissions(Permissions::from_mode(0o644))?;
            new.persist(file)?;
        }
    }
    Ok(())
}
