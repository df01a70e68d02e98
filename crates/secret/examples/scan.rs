//! Prints what would stop a push if every file below a folder were new, and how fast that was found.
//!
//!     cargo run --release -p pantheon-secret --example scan -- FOLDER...

use std::error::Error;
use std::time::{Duration, Instant};

use pantheon_secret::{Vault, added};
use walkdir::WalkDir;

fn main() -> Result<(), Box<dyn Error>> {
    let folders: Vec<_> = std::env::args_os().skip(1).collect();
    if folders.is_empty() {
        return Err("Name one or more folders to scan.".into());
    }
    let mut start = Duration::ZERO;
    timed(&mut start, || Vault::new(&[0; 32]).hide(""));
    println!("Ready in {start:.1?}");

    for folder in folders {
        let (mut files, mut bytes, mut findings, mut stopped, mut changed) = (0, 0, 0, 0, 0);
        let (mut finding, mut hiding) = (Duration::ZERO, Duration::ZERO);
        for entry in WalkDir::new(&folder).sort_by_file_name() {
            let entry = entry?;
            if !entry.file_type().is_file() {
                continue;
            }
            let (path, contents) = (entry.path().display(), std::fs::read(entry.path())?);
            let found = timed(&mut finding, || added(b"", &contents));
            for secret in &found {
                println!("{path}:{}: {} {}", secret.line, secret.kind, secret.masked);
            }
            let mut vault = Vault::new(&[0; 32]);
            let hidden = timed(&mut hiding, || vault.hide_bytes(&contents));
            if vault.restore_bytes(&hidden) != contents || vault.stray(&hidden).is_some() {
                return Err(format!("{path} does not come back as it was.").into());
            }
            files += 1;
            bytes += contents.len();
            findings += found.len();
            stopped += usize::from(!found.is_empty());
            changed += usize::from(hidden != contents);
        }
        let megabytes = bytes as f64 / 1e6;
        let speed = |time: Duration| megabytes / time.as_secs_f64();
        println!("{}: {files} files, {megabytes:.0} MB", folder.display());
        println!("  {findings} findings in {stopped} files, at {:.0} MB/s", speed(finding));
        println!("  placeholders in {changed} files, at {:.0} MB/s", speed(hiding));
    }
    Ok(())
}

fn timed<T>(total: &mut Duration, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    *total += start.elapsed();
    result
}
