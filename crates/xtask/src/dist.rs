//! Packs the programs and the extension for machines that have no checkout.

use std::env::consts::{ARCH, OS};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use crate::report::{Report, Stopped};
use crate::shell::{Run, build_release, command, root};
use crate::{machine, tools};

pub const FOLDER: &str = "target/dist";
const VERSION: &str = env!("CARGO_PKG_VERSION");
/// The engine confines its agents with Landlock and seccomp.
const HAS_ENGINE: bool = cfg!(target_os = "linux");

#[derive(clap::Args, Default)]
pub struct Args {
    /// Pack the programs in this folder, and build none
    #[arg(long, value_name = "DIR")]
    bin: Option<PathBuf>,
}

pub fn run(args: &Args, report: &mut Report) -> Result<(), Stopped> {
    report.require("install Node packages", tools::install_node_packages)?;
    if args.bin.is_none() {
        report.require("release build", build)?;
    }
    let programs = args.bin.clone().unwrap_or_else(|| root().join("target/release"));
    report.require("pack", || pack(&programs))
}

/// Apart, so that gods gets none of the features that the engine asks of shared crates.
fn build() -> Result<()> {
    if HAS_ENGINE {
        build_release(&["pantheon-engine", "pantheon-drydock"])?;
    }
    build_release(&["gods"])
}

/// The folder is replaced whole, and only once all is packed.
fn pack(programs: &Path) -> Result<()> {
    fs::create_dir_all(root().join("target"))?;
    let scratch = tempfile::tempdir_in(root().join("target"))?;
    let (stage, packed) = (scratch.path(), scratch.path().join("dist"));
    let (gods, developers) = (program(programs, "gods")?, packed.join("developers"));
    if HAS_ENGINE {
        let files = [
            (program(programs, "pantheon-engine")?, "pantheon-engine"),
            (program(programs, "pantheon-drydock")?, "pantheon-drydock"),
            (root().join("engine/claude/package.json"), "claude/package.json"),
            (root().join("engine/claude/package-lock.json"), "claude/package-lock.json"),
        ];
        archive("pantheon-engine", &files, stage, &packed.join("admins"))?;
        write_checksums(&packed.join("admins"))?;
    }
    archive("gods", &[(gods.clone(), "gods")], stage, &developers)?;
    extension(&gods, &stage.join("extension"), &developers)?;
    write_checksums(&developers)?;

    let folder = root().join(FOLDER);
    if folder.exists() {
        fs::remove_dir_all(&folder).with_context(|| format!("cannot replace {FOLDER}"))?;
    }
    fs::rename(packed, folder)?;
    eprintln!("Hand out {FOLDER}/developers.");
    if HAS_ENGINE {
        eprintln!("Keep {FOLDER}/admins from developers: the engine has the prompts built in.");
    }
    Ok(())
}

fn program(folder: &Path, name: &str) -> Result<PathBuf> {
    let path = std::path::absolute(folder.join(name))?;
    ensure!(path.is_file(), "{} is missing: build it, or leave --bin out", path.display());
    // The packages are named after this machine.
    if command(&path).arg("--help").read().is_err() {
        bail!("{} does not run here: pack it on the kind of machine that it is for", path.display());
    }
    Ok(path)
}

/// A `.tar.gz` with one folder of the same name.
fn archive(name: &str, files: &[(PathBuf, &str)], stage: &Path, into: &Path) -> Result<()> {
    let name = format!("{name}-{VERSION}-{}", platform());
    for (file, place) in files {
        copy(file, &stage.join(&name).join(place))?;
    }
    fs::create_dir_all(into)?;
    let mut tar = command("tar");
    if OS == "linux" {
        // Unpacked by root, the files would belong to whoever has the packer's id there.
        tar.args(["--owner=0", "--group=0", "--numeric-owner", "--mode=u+rw,go=rX"]);
    }
    tar.current_dir(stage).arg("-czf").arg(into.join(format!("{name}.tar.gz"))).arg(&name).run()
}

/// The IDE image's extension, and this platform's gods inside it.
fn extension(gods: &Path, stage: &Path, into: &Path) -> Result<()> {
    let source = root().join("ide/extension");
    command("npm").args(["run", "--silent", "build"]).current_dir(&source).run()?;
    let mut manifest: Value = serde_json::from_slice(&fs::read(source.join("package.json"))?)?;
    let files = manifest["files"].as_array_mut().context("the extension's manifest lists no files")?;
    for file in files.iter().filter_map(Value::as_str) {
        copy(&source.join(file), &stage.join(file))?;
    }
    let bundled = format!("bin/{}/gods", platform());
    copy(gods, &stage.join(&bundled))?;
    files.push(bundled.into());
    fs::write(stage.join("package.json"), serde_json::to_vec_pretty(&manifest)?)?;
    command(root().join("node_modules/.bin/vsce"))
        .args(["package", "--no-dependencies", "--allow-missing-repository", "--skip-license", "--out"])
        .arg(into.join(format!("pantheon-{VERSION}-{}.vsix", platform())))
        .current_dir(stage)
        .run()
}

fn write_checksums(folder: &Path) -> Result<()> {
    let mut names = fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect::<Result<Vec<_>>>()?;
    names.sort();
    let (program, options) = match machine::find_program("sha256sum") {
        Some(_) => ("sha256sum", &[][..]),
        None => ("shasum", &["-a", "256"][..]),
    };
    let sums = command(program).args(options).args(names).current_dir(folder).read()?;
    Ok(fs::write(folder.join("SHA256SUMS"), sums)?)
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    if from.is_dir() {
        return fs::read_dir(from)?.try_for_each(|entry| {
            let name = entry?.file_name();
            copy(&from.join(&name), &to.join(&name))
        });
    }
    to.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::copy(from, to).map(drop).with_context(|| format!("cannot copy {}", from.display()))
}

/// As Node names it, since the extension looks for its gods under this name.
fn platform() -> String {
    let os = if OS == "macos" { "darwin" } else { OS };
    let cpu = match ARCH {
        "x86_64" => "x64",
        "aarch64" => "arm64",
        other => other,
    };
    format!("{os}-{cpu}")
}
