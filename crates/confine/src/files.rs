//! Landlock: the files that an agent can open.

use std::env::consts::ARCH;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use landlock::{
    ABI, Access, AccessFs, AccessNet, BitFlags, LandlockStatus, PathBeneath, PathFd, Ruleset, RulesetAttr,
    RulesetCreatedAttr, RulesetStatus, Scope, make_bitflags, path_beneath_rules,
};

/// Everything that this version can deny is denied. An older kernel enforces the part that it knows.
const NEWEST: ABI = ABI::V10;

const READ: BitFlags<AccessFs> = make_bitflags!(AccessFs::{ReadFile});
const RUN: BitFlags<AccessFs> = make_bitflags!(AccessFs::{ReadFile | Execute});
const DISCARD: BitFlags<AccessFs> = make_bitflags!(AccessFs::{ReadFile | WriteFile});
/// Plain files and folders only: no link, socket, pipe or device is made, and nothing is run.
const WORK: BitFlags<AccessFs> = make_bitflags!(AccessFs::{
    ReadFile | ReadDir | WriteFile | Truncate | MakeReg | MakeDir | RemoveFile | RemoveDir | Refer
});

/// Single files, since an admin may keep anything in a folder such as `/usr/lib`.
const LIBRARIES: [&str; 7] = [
    "libc.so.6",
    "libdl.so.2",
    "libm.so.6",
    "libpthread.so.0",
    "librt.so.1",
    "libgcc_s.so.1",
    "libstdc++.so.6",
];
const LOADERS: [&str; 4] = [
    "/lib64/ld-linux-x86-64.so.2",
    "/lib/ld-linux-aarch64.so.1",
    "/lib/ld-musl-x86_64.so.1",
    "/lib/ld-musl-aarch64.so.1",
];

/// Confines this thread and whatever it starts. Fails if the kernel enforces nothing.
pub(crate) fn restrict(program: Option<&Path>, folders: &[PathBuf], socket: Option<&Path>) -> Result<()> {
    let mut rules = Ruleset::default()
        .handle_access(AccessFs::from_all(NEWEST))?
        .handle_access(AccessNet::from_all(NEWEST))?
        .scope(Scope::from_all(NEWEST))?
        .create()?
        // These leave out what the system does not have.
        .add_rules(path_beneath_rules(LOADERS, RUN))?
        .add_rules(path_beneath_rules(libraries(), READ))?
        .add_rules(path_beneath_rules(["/dev/urandom"], READ))?
        .add_rules(path_beneath_rules(["/dev/null"], DISCARD))?
        // A folder given in its place would be granted whole. Running it then fails by itself.
        .add_rules(path_beneath_rules(program.filter(|program| program.is_file()), RUN))?
        .add_rules(path_beneath_rules(socket, AccessFs::ResolveUnix))?;
    for folder in folders {
        rules = rules.add_rule(PathBeneath::new(PathFd::new(folder)?, WORK))?;
    }
    let status = rules.restrict_self()?;
    match (status.ruleset, status.landlock) {
        (RulesetStatus::FullyEnforced | RulesetStatus::PartiallyEnforced, _) => Ok(()),
        (_, LandlockStatus::NotEnabled) => bail!("the kernel was started without Landlock"),
        _ => bail!("the kernel or the container runtime lacks Landlock"),
    }
}

/// Wherever the loader looks when it cannot read its cache in `/etc`.
fn libraries() -> impl Iterator<Item = String> {
    let folders = [format!("lib/{ARCH}-linux-gnu"), "lib64".to_owned(), "lib".to_owned()];
    let folders = folders.into_iter().flat_map(|folder| [format!("/{folder}"), format!("/usr/{folder}")]);
    folders.flat_map(|folder| LIBRARIES.map(|name| format!("{folder}/{name}")))
}
