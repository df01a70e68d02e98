//! Benchmarks of the release programs, each beside a peer in the same run.

mod browser;
mod build;
mod bytes;
mod claude;
mod direct;
mod edit;
mod engine;
mod flow;
mod idle;
mod memory;
mod model;
mod peers;
mod replicas;
mod sandbox;
mod search;
mod snippet;
mod source;
mod timing;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::ValueEnum;

use self::timing::{Table, Target};
use crate::report::{Report, Stopped};
use crate::shell;

#[derive(clap::Args)]
pub struct Args {
    /// What to measure. By default, all that come before `search`: the first table of docs/performance.md
    subjects: Vec<Subject>,
    /// Use the programs in this folder, and build nothing
    #[arg(long, value_name = "DIR")]
    bin: Option<PathBuf>,
    /// Smaller inputs and fewer rounds, which prove no target
    #[arg(long)]
    quick: bool,
    /// Inputs of ten times the usual size. `search`, `build` and `replicas` have sizes of their own
    #[arg(long, conflicts_with = "quick")]
    tenfold: bool,
    /// Set when `peers` has started this program again, in a network of its own
    #[arg(long, hide = true)]
    isolated: bool,
    #[command(flatten)]
    search: search::Options,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Subject {
    /// An edit through claude, beside a cold claude and a waiting one
    Edit,
    /// An edit through the direct adapter, beside the same call sent straight to the model
    Direct,
    /// 200 streamed edits at once, beside one
    Burst,
    /// From the model's first text to the screen
    Browser,
    /// A job on a remote, beside a clone, claude, a commit and a push
    Flow,
    /// A verification's first output, beside `docker run`
    Sandbox,
    /// `gods --help`, and the idle engine's memory
    Idle,
    /// What an edit sends to the model and receives
    Bytes,
    /// An edit beside aider and OpenCode, where they are installed
    Peers,
    /// Indexing, searching and choosing context, beside ripgrep
    Search,
    /// Building a plan with three agents, beside one; and validating a large plan
    Build,
    /// Jobs a minute with one, two and three engines on one PostgreSQL
    Replicas,
    /// The engine's memory over 10,000 edits
    Memory,
}

/// What every benchmark is given.
struct Bench {
    /// The folder of `gods`, `pantheon-engine` and `scripted-model`.
    programs: PathBuf,
    quick: bool,
    /// How many times the usual size the inputs have: 1 or 10.
    scale: usize,
}

impl Bench {
    fn rounds(&self, usual: usize) -> usize {
        if self.quick { 3 } else { usual }
    }

    /// For targets that say nothing of larger inputs.
    fn at_usual_size<'a>(&self, targets: &'a [Target]) -> &'a [Target] {
        if self.scale == 1 { targets } else { &[] }
    }
}

impl Subject {
    fn has_own_table(self) -> bool {
        matches!(self, Self::Search | Self::Build | Self::Replicas | Self::Memory)
    }

    fn add_rows(self, bench: &Bench, table: &mut Table) -> Result<()> {
        match self {
            Self::Edit => edit::add_rows(bench, table),
            Self::Direct => direct::add_rows(bench, table),
            Self::Burst => direct::add_burst_rows(bench, table),
            Self::Browser => browser::add_rows(bench, table),
            Self::Idle => idle::add_rows(bench, table),
            Self::Bytes => bytes::add_rows(bench, table),
            Self::Peers => peers::add_rows(bench, table),
            Self::Flow => flow::add_rows(bench, table),
            Self::Sandbox => sandbox::add_rows(bench, table),
            Self::Search | Self::Build | Self::Replicas | Self::Memory => Ok(()),
        }
    }
}

pub fn run(args: &Args, report: &mut Report) -> Result<(), Stopped> {
    if args.bin.is_none() {
        report.require("release build", || {
            shell::build_release(&["gods", "pantheon-engine", "scripted-model"])
        })?;
    }
    let programs = args.bin.clone().unwrap_or_else(|| shell::root().join("target/release"));
    let bench = || {
        let scale = if args.tenfold { 10 } else { 1 };
        anyhow::Ok(Bench { programs: std::path::absolute(&programs)?, quick: args.quick, scale })
    };

    if args.isolated {
        return report.require("peers", || peers::measure(&bench()?));
    }

    let is_wanted = |subject: &Subject| args.subjects.is_empty() || args.subjects.contains(subject);
    let mut rows = Subject::value_variants().to_vec();
    rows.retain(|subject| is_wanted(subject) && !subject.has_own_table());
    if !rows.is_empty() {
        report.check("benchmark", || {
            let (bench, mut table) = (bench()?, Table::with_baselines(!args.quick));
            // One that cannot be measured does not keep the others from it.
            let failures: Vec<_> =
                rows.iter().filter_map(|it| it.add_rows(&bench, &mut table).err()).collect();
            let failures: Vec<_> =
                failures.iter().chain(&table.finish().err()).map(|it| format!("{it:#}")).collect();
            ensure!(failures.is_empty(), "{}", failures.join("\n"));
            Ok(())
        });
    }
    if args.subjects.contains(&Subject::Search) {
        report.check("search benchmark", || search::run(&bench()?, &args.search));
    }
    if args.subjects.contains(&Subject::Build) {
        report.check("build benchmark", || build::run(&bench()?));
    }
    if args.subjects.contains(&Subject::Replicas) {
        report.check("replicas benchmark", || replicas::run(&bench()?));
    }
    if args.subjects.contains(&Subject::Memory) {
        report.check("memory benchmark", || memory::run(&bench()?));
    }
    Ok(())
}
