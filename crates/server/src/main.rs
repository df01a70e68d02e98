//! The Pantheon engine: it holds the prompts, the model key and the git credentials, and serves the API.

mod admin;
mod api;
mod cli;
mod data;
mod ide;
mod settings;
mod tokens;

use std::process::ExitCode;

use anyhow::Context;
use clap::Parser;
use rustix::io::fcntl_dupfd_cloexec;
use rustix::process::{Resource, getrlimit};

const DESCRIPTORS: u64 = 8192;
/// Unoptimised, a build's repair after a merge fills the default of 2 MB. Only the part in use takes memory.
const THREAD_STACK_BYTES: usize = 8 << 20;

/// It serves the C libraries too. With the system's, a tenth of an index's time went into allocating.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The Pantheon engine. Its settings are environment variables: see docs/configuration.md.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(subcommand)]
    command: cli::Command,
}

fn main() -> ExitCode {
    // Before any thread is started or any setting is read.
    if let Some(code) = pantheon_confine::run_if_launcher() {
        return code;
    }
    make_room_for_descriptors();
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            cli::log::report(&error);
            ExitCode::FAILURE
        }
    }
}

/// Once a process has threads, each doubling of its table of descriptors stalls it for many milliseconds. That
/// would fall on the first burst of connections.
fn make_room_for_descriptors() {
    let most = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX).min(DESCRIPTORS);
    let _the_table_stays_that_large = fcntl_dupfd_cloexec(std::io::stderr(), most as i32 - 1);
}

fn run() -> anyhow::Result<()> {
    pantheon_confine::hide_own_memory().context("The engine cannot hide its memory from other processes")?;
    tokio::runtime::Builder::new_multi_thread()
        .thread_stack_size(THREAD_STACK_BYTES)
        .enable_all()
        .build()
        .context("The engine cannot start its threads")?
        .block_on(cli::run(Arguments::parse().command))
}
