use std::fs::File;
use std::io::{BufRead, BufReader};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use encoding_rs_io::DecodeReaderBytesBuilder;
use pantheon_audit::{Head, PublicKey, Sealed, Verifier};
use pantheon_store::Store;

use crate::data::DataFolder;
use crate::settings::Settings;

#[derive(Subcommand)]
pub enum Command {
    /// Exit with 0 if the log is whole. Otherwise, name its first bad entry.
    Verify(Checks),
    /// Print the log, an entry to a line.
    Export {
        /// Only the entries after this one.
        #[arg(long, value_name = "NUMBER", default_value_t = 0)]
        after: u32,
    },
    /// Print the log's end. Keep it on another machine: only with it can `verify` see a cut tail.
    Head,
}

#[derive(Args)]
pub struct Checks {
    /// What `audit head` printed earlier. The log must still hold that entry.
    #[arg(long = "head", value_name = "FILE")]
    heads: Vec<PathBuf>,
    /// Also believe this public key, such as the one before the audit key was replaced.
    #[arg(long = "key", value_name = "HEX")]
    keys: Vec<PublicKey>,
    /// Check an export in place of the database. That needs no engine, but --head or --key.
    #[arg(long, value_name = "FILE")]
    file: Option<PathBuf>,
    /// For an export that was made with --after: the head that it goes on from.
    #[arg(long, value_name = "FILE", requires = "file")]
    after: Option<PathBuf>,
}

pub async fn run(command: Command) -> Result<()> {
    match command {
        Command::Verify(checks) => {
            let (first, last) = verify(checks).await?.into_inner();
            super::print(&if last < first {
                "There is no entry.".to_owned()
            } else {
                format!("Entries {first} to {last} are whole.")
            })
        }
        Command::Export { after } => {
            each_entry(&open().await?, after.into(), |sealed| super::print(&sealed.to_string())).await
        }
        Command::Head => super::print(&serde_json::to_string(&open().await?.audit_head().await?)?),
    }
}

async fn verify(Checks { heads, mut keys, file, after }: Checks) -> Result<RangeInclusive<i64>> {
    let mut heads = heads.iter().map(|file| read_head(file)).collect::<Result<Vec<_>>>()?;
    let start = after.as_deref().map(read_head).transpose()?;
    keys.extend(heads.iter().chain(&start).map(|head| head.public_key.clone()));
    if let Some(file) = file {
        ensure!(!keys.is_empty(), "An export is checked against a key that you trust. Give --head or --key.");
        let verifier = Verifier::new(keys, heads);
        return verify_export(&file, start.iter().fold(verifier, Verifier::after));
    }

    let store = open().await?;
    let own = store.audit_head().await?;
    keys.push(own.public_key.clone());
    heads.push(own);
    let mut verifier = Verifier::new(keys, heads);
    each_entry(&store, 0, |sealed| Ok(verifier.next(sealed)?)).await?;
    Ok(verifier.finish()?)
}

fn verify_export(file: &Path, mut verifier: Verifier) -> Result<RangeInclusive<i64>> {
    for line in open_text(file)?.split(b'\n') {
        let line = line.with_context(|| format!("{} cannot be read", file.display()))?;
        let text = String::from_utf8_lossy(&line);
        let text = text.trim();
        if !text.is_empty() {
            verifier.next(&text.parse().map_err(|_| verifier.unreadable())?)?;
        }
    }
    Ok(verifier.finish()?)
}

async fn each_entry(
    store: &Store,
    mut after: i64,
    mut visit: impl FnMut(&Sealed) -> Result<()>,
) -> Result<()> {
    loop {
        let page = store.audit_entries(after).await?;
        let Some((last, _)) = page.last() else { return Ok(()) };
        after = *last;
        page.iter().try_for_each(|(_, sealed)| visit(sealed))?;
    }
}

fn read_head(file: &Path) -> Result<Head> {
    serde_json::from_reader(open_text(file)?)
        .with_context(|| format!("{} is not what `audit head` prints", file.display()))
}

/// As UTF-8 with no byte order mark. PowerShell's `>` writes UTF-16.
fn open_text(file: &Path) -> Result<impl BufRead> {
    let file = File::open(file).with_context(|| format!("{} cannot be read", file.display()))?;
    Ok(BufReader::new(DecodeReaderBytesBuilder::new().strip_bom(true).utf8_passthru(true).build(file)))
}

/// A new, empty log would pass for a whole one.
async fn open() -> Result<Store> {
    let settings = Settings::from_environment();
    let folder = settings.data_folder()?;
    ensure!(
        settings.database_url()?.is_some() || folder.join(DataFolder::DATABASE).exists(),
        "{} holds no database. Check PANTHEON_DATA_DIR.",
        folder.display()
    );
    DataFolder::open(&settings)?.store(&settings).await
}
