//! Writes an installation's rows, keys and plugins to one file. The engine may be running.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use pantheon_plugin::Registry;
use pantheon_store::{Dialect, FORMAT};
use secrecy::ExposeSecret;
use tempfile::NamedTempFile;
use walkdir::WalkDir;

use crate::data::archive::{self, AUDIT_KEY, KNOWN_HOSTS, MODEL_KEY, PLUGINS, SIGNING_KEYS};
use crate::data::{DataFolder, secret_file};
use crate::settings::Settings;

const NOT_THE_ENGINES: &str = "Run this with the engine's own settings.";

pub async fn run(file: &Path) -> Result<()> {
    let draft = if file == "-" {
        ensure!(
            !io::stdout().is_terminal(),
            "A backup is not for a terminal. Send it to a file with `>`, and give `docker compose exec` its -T."
        );
        None
    } else {
        ensure!(file.symlink_metadata().is_err(), "{} exists. Choose another name.", file.display());
        let draft = NamedTempFile::with_prefix_in(".unfinished-backup-", folder_of(file));
        Some(draft.with_context(|| format!("{} cannot be written", file.display()))?)
    };
    let settings = Settings::from_environment();
    let data = DataFolder::open(&settings)?;
    let stage = data.stage()?;
    let format = gather(&settings, &data, stage.path()).await?;

    match draft {
        None => archive::write(stage.path(), format, io::stdout()).context("The backup cannot be written")?,
        Some(draft) => {
            let write = || {
                archive::write(stage.path(), format, draft.as_file())?;
                draft.as_file().sync_all()?;
                draft.persist_noclobber(file)?;
                anyhow::Ok(File::open(folder_of(file))?.sync_all()?)
            };
            write().with_context(|| format!("{} cannot be written", file.display()))?;
        }
    }
    eprintln!(
        "The backup is made, in format {format}. It holds the engine's keys and users' code: keep it private."
    );
    Ok(())
}

/// Returns the database's format.
async fn gather(settings: &Settings, data: &DataFolder, stage: &Path) -> Result<i64> {
    let root = data.root();
    ensure!(
        settings.database_url()?.is_some() || root.join(DataFolder::DATABASE).exists(),
        "{} holds no database. Check PANTHEON_DATA_DIR.",
        root.display()
    );
    let url = data.database_url(settings)?;
    let format = pantheon_store::save_database(url.expose_secret(), &stage.join(DataFolder::DATABASE))
        .await
        .map_err(|error| anyhow!("The database cannot be copied to {}. {error}", root.display()))?
        .context("No engine has used this database. Check PANTHEON_DATABASE_URL.")?;

    // A key that was generated here and now would make a backup that looks whole.
    ensure!(
        settings.key("PANTHEON_SIGNING_KEY")?.is_some() || root.join(SIGNING_KEYS[0]).exists(),
        "There is no signing key, in PANTHEON_SIGNING_KEY or the data folder. {NOT_THE_ENGINES}"
    );
    for (name, key) in SIGNING_KEYS.iter().zip(data.signing_keys(settings)?.accepted()?) {
        archive::create(&stage.join(name), 0)?.write_all(key.bytes())?;
    }
    // Opening the store would migrate it, and a backup is often made so that an upgrade can be undone.
    let audit_key = match (Dialect::of(url.expose_secret()), settings.key("PANTHEON_AUDIT_KEY")?) {
        (Some(Dialect::Postgres), _) => {
            ensure!(
                format == FORMAT,
                "The database has format {format}. Back it up with the version that is using it."
            );
            data.audit_secret(settings).await?
        }
        (_, Some(key)) => key,
        (_, None) => secret_file::read(&root.join(AUDIT_KEY))?.with_context(|| {
            format!("There is no audit key, in PANTHEON_AUDIT_KEY or the data folder. {NOT_THE_ENGINES}")
        })?,
    };
    archive::create(&stage.join(AUDIT_KEY), 0)?.write_all(audit_key.expose_secret().as_bytes())?;

    for (name, file) in [(KNOWN_HOSTS, root.join(KNOWN_HOSTS)), (MODEL_KEY, settings.key_file()?.path())] {
        if file.try_exists().with_context(|| format!("{} cannot be read", file.display()))? {
            copy(&file, &stage.join(name))?;
        }
    }
    copy_plugins(root, stage)?;
    Ok(format)
}

fn copy_plugins(root: &Path, stage: &Path) -> Result<()> {
    let registry = Registry::at(root.join(PLUGINS));
    if registry.ids().is_empty() {
        return Ok(());
    }
    let _no_install_meanwhile = registry.lock()?;
    for entry in registry.ids().iter().flat_map(|id| WalkDir::new(root.join(PLUGINS).join(id))) {
        let entry = entry?;
        if entry.file_type().is_file() {
            copy(entry.path(), &stage.join(entry.path().strip_prefix(root)?))?;
        }
    }
    Ok(())
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    let copy = || {
        let mode = fs::metadata(from)?.permissions().mode();
        io::copy(&mut File::open(from)?, &mut archive::create(to, mode)?)
    };
    copy().map(drop).with_context(|| format!("{} cannot be copied", from.display()))
}

fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."))
}
