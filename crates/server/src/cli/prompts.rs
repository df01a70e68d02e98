use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::Subcommand;
use pantheon_prompt::Catalog;

use super::print;
use crate::settings::Settings;

const SETTING: &str = "PANTHEON_PROMPTS_DIR";

#[derive(Subcommand)]
pub enum Command {
    /// List a folder's commands with their versions, and exit with 1 if a file is broken. Needs no engine.
    Check {
        /// By default, PANTHEON_PROMPTS_DIR.
        folder: Option<PathBuf>,
    },
}

pub fn run(Command::Check { folder }: Command) -> Result<()> {
    let folder = folder.or_else(|| Settings::from_environment().path(SETTING));
    check(&folder.with_context(|| format!("Name a folder, or set {SETTING}"))?)
}

fn check(folder: &Path) -> Result<()> {
    let shown = folder.display();
    ensure!(!folder.is_file(), "{shown} is a file. Name the prompts folder that holds it");
    fs::read_dir(folder).with_context(|| format!("The folder {shown} cannot be read"))?;
    let catalog = Catalog::load(Some(folder));
    let own: Vec<_> = catalog.all().filter(|command| catalog.is_from_folder(command)).collect();
    for command in &own {
        let info = command.info();
        print(&format!("{}  {:<24}  {}", catalog.prompt_version(command), info.name, info.title))?;
    }
    for problem in catalog.problems() {
        // A path from here, which an editor or a CI system can follow.
        match problem.strip_prefix(SETTING) {
            Some(rest) => print(&format!("{shown}{rest}"))?,
            None => print(&format!("{}/{problem}", shown.to_string().trim_end_matches('/')))?,
        }
    }
    match catalog.problems().len() {
        0 if own.len() == 1 => print("1 command, and no problems."),
        0 => print(&format!("{} commands, and no problems.", own.len())),
        1 => bail!("The prompts have 1 problem"),
        count => bail!("The prompts have {count} problems"),
    }
}
