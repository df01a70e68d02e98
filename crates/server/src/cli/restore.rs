//! Puts a backup into an empty database of either kind, wholly or not at all. It replaces no file.

use std::fs::{self, File};
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use pantheon_plugin::Registry;
use pantheon_store::{AuditKey, Dialect, Restoration, Store};
use secrecy::{ExposeSecret, SecretString};
use tempfile::NamedTempFile;

use crate::data::archive::{self, AUDIT_KEY, KNOWN_HOSTS, MODEL_KEY, Manifest, PLUGINS, SIGNING_KEYS};
use crate::data::{DataFolder, secret_file};
use crate::settings::Settings;

/// A file or folder of the backup, by its name there, and where it belongs.
type Move = (String, PathBuf);

pub async fn run(file: &Path) -> Result<()> {
    let settings = Settings::from_environment();
    let data = DataFolder::open(&settings)?;
    let url = data.database_url(&settings)?;
    let _only_engine = data.take_over()?;
    let stage = data.stage()?;
    let (stage, url) = (stage.path(), url.expose_secret());

    let manifest = unpack(file, stage)?;
    let whole =
        [DataFolder::DATABASE, SIGNING_KEYS[0], AUDIT_KEY].iter().all(|name| stage.join(name).is_file());
    ensure!(whole, "The backup lacks its database or a key, so `pantheon-engine backup` did not write it.");
    let audit_key = read_key(stage, AUDIT_KEY)?;

    let restoration = Restoration::begin(&stage.join(DataFolder::DATABASE), url).await;
    let restoration = restoration.map_err(|error| anyhow!("Nothing was restored. {error}"))?.context(
        "The database holds data, which a restore never replaces. Use an empty data folder (PANTHEON_DATA_DIR), \
         and on PostgreSQL a new database. No engine may have started on them.",
    )?;
    let mut moves = keys_to_place(&settings, data.root(), stage)?;
    moves.extend(others_to_place(&settings, data.root(), stage)?);
    // The commit is last, so after a crash the same command can be run again.
    if let Err(error) = place(stage, &moves) {
        for (_, path) in moves {
            let _not_placed_yet = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
        }
        return Err(error.context("Nothing was restored"));
    }
    // The keys stay even if this fails, since a commit may have been made though its answer was lost.
    restoration.commit().await.map_err(|error| anyhow!("{error} Run the same command again."))?;

    if Dialect::of(url) == Some(Dialect::Sqlite) {
        eprintln!(
            "The backup of {} is restored. Run `pantheon-engine audit verify`, and start the engine.",
            manifest.created
        );
        return Ok(());
    }
    let share = async {
        let store = Store::open(url, AuditKey::from_secret(audit_key.expose_secret())).await?;
        data.keep_audit_secret(&settings, &store, &audit_key).await?;
        store.close().await;
        anyhow::Ok(())
    };
    share.await.context(
        "The rows are restored, but replicas lack the audit key until `pantheon-engine audit verify` has run here",
    )?;
    eprintln!("The backup of {} is restored to PostgreSQL. Next:", manifest.created);
    for (number, step) in (1..).zip(next_steps(&settings, data.root(), stage)?) {
        eprintln!("{number}. {step}");
    }
    Ok(())
}

fn unpack(file: &Path, stage: &Path) -> Result<Manifest> {
    if file != "-" {
        let input = File::open(file).with_context(|| format!("{} cannot be read", file.display()))?;
        return archive::read(input, stage);
    }
    ensure!(
        !io::stdin().is_terminal(),
        "A backup cannot come from a terminal. Pass it in with `<`, and give `docker compose run` its -T."
    );
    archive::read(io::stdin(), stage)
}

/// Fails if the engine would use other keys than the backup's, which its tokens and audit log need.
fn keys_to_place(settings: &Settings, root: &Path, stage: &Path) -> Result<Vec<Move>> {
    let mut moves = Vec::new();
    let signing = ["PANTHEON_SIGNING_KEY", "PANTHEON_PREVIOUS_SIGNING_KEY"];
    for (names, variables) in [(&SIGNING_KEYS[..], &signing[..]), (&[AUDIT_KEY], &["PANTHEON_AUDIT_KEY"])] {
        let given = variables.iter().filter_map(|name| settings.key(name).transpose());
        let given = given.collect::<Result<Vec<_>>>()?;
        for name in names.iter().filter(|name| stage.join(name).exists()) {
            let (key, file) = (read_key(stage, name)?, root.join(name));
            let is_same = |other: &SecretString| other.expose_secret() == key.expose_secret();
            if !given.is_empty() {
                ensure!(
                    *name != names[0] || given.iter().any(is_same),
                    "{} is not the backup's key. Unset it, or give it what `tar -xOf BACKUP {name}` prints.",
                    variables[0]
                );
            } else if let Some(present) = secret_file::read(&file)? {
                ensure!(
                    is_same(&present),
                    "{} is not the backup's key. Move it away, or use an empty data folder (PANTHEON_DATA_DIR).",
                    file.display()
                );
            } else {
                moves.push((name.to_string(), file));
            }
        }
    }
    Ok(moves)
}

/// What is there already may be newer, and stays.
fn others_to_place(settings: &Settings, root: &Path, stage: &Path) -> Result<Vec<Move>> {
    let plugins = Registry::at(stage.join(PLUGINS)).ids().into_iter().map(|id| format!("{PLUGINS}/{id}"));
    let in_root = plugins.chain([KNOWN_HOSTS.to_owned()]).map(|name| (root.join(&name), name));
    let mut moves = Vec::new();
    for (path, name) in in_root.chain([(settings.key_file()?.path(), MODEL_KEY.to_owned())]) {
        match (stage.join(&name).exists(), path.symlink_metadata().is_ok()) {
            (true, true) => eprintln!("{} is there already, and stays as it is.", path.display()),
            (true, false) => moves.push((name, path)),
            (false, _) => {}
        }
    }
    Ok(moves)
}

fn place(stage: &Path, moves: &[Move]) -> Result<()> {
    for (name, to) in moves {
        let (from, folder) = (stage.join(name), to.parent().unwrap_or(to));
        let place = || {
            fs::create_dir_all(folder)?;
            if from.is_dir() {
                fs::rename(&from, to)?;
            } else {
                // The model key may belong on another file system.
                let mut draft = NamedTempFile::new_in(folder)?;
                io::copy(&mut File::open(&from)?, &mut draft)?;
                draft.as_file().sync_all()?;
                draft.persist(to)?;
            }
            File::open(folder)?.sync_all()
        };
        place().with_context(|| format!("{} cannot be written", to.display()))?;
    }
    Ok(())
}

fn next_steps(settings: &Settings, root: &Path, stage: &Path) -> Result<Vec<String>> {
    let mut steps = vec!["Give every engine this PANTHEON_DATABASE_URL.".to_owned()];
    for (name, variable) in SIGNING_KEYS.iter().zip(["PANTHEON_SIGNING_KEY", "PANTHEON_PREVIOUS_SIGNING_KEY"])
    {
        if settings.key(variable)?.is_some() {
            steps.push(format!("Give every engine this {variable}."));
        } else if stage.join(name).exists() {
            steps.push(format!("Set {variable} on every replica to what `tar -xOf BACKUP {name}` prints."));
        }
    }
    let local = [
        (MODEL_KEY, "The stored model key", "Set PANTHEON_MODEL_KEY"),
        (KNOWN_HOSTS, "The list of trusted SSH hosts", "Put its lines in PANTHEON_KNOWN_HOSTS"),
        (PLUGINS, "Each plugin", "Run `pantheon-engine plugin install`"),
    ];
    for (_, what, remedy) in local.iter().filter(|(name, ..)| stage.join(name).exists()) {
        steps.push(format!("{what} is only on this machine. {remedy} on every other replica."));
    }
    steps.push("Run `pantheon-engine audit verify`, and start the engines.".to_owned());
    let old = root.join(DataFolder::DATABASE);
    if old.exists() {
        steps.push(format!("{} is no longer used. Delete it once all works.", old.display()));
    }
    Ok(steps)
}

fn read_key(stage: &Path, name: &str) -> Result<SecretString> {
    secret_file::read(&stage.join(name))?.with_context(|| format!("The backup lacks its {name}."))
}
