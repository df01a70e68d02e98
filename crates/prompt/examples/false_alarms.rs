//! Counts the leak guard's false alarms on folders of honest text, as if a model had written all of it.
//!
//! `cargo run --release -p pantheon-prompt --example false_alarms -- FOLDER...`
//!
//! It tries every built-in command, and those in `PANTHEON_PROMPTS_DIR`. Nothing is excused.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::{env, fs};

use pantheon_leak::{Coverage, Private, Watch};
use pantheon_prompt::Catalog;
use walkdir::WalkDir;

/// Neighbouring files that stand for one job's work.
const JOB_FILES: usize = 20;
/// A model writes no larger file.
const FILE_BYTES: u64 = 256 * 1024;

fn main() -> ExitCode {
    let folders: Vec<PathBuf> = env::args_os().skip(1).map(PathBuf::from).collect();
    if folders.is_empty() || !folders.iter().all(|folder| folder.is_dir()) {
        eprintln!("Name one or more folders of source code, and nothing else.");
        return ExitCode::from(2);
    }
    let catalog = Catalog::load(env::var_os("PANTHEON_PROMPTS_DIR").as_deref().map(Path::new));
    catalog.problems().iter().for_each(|problem| eprintln!("{problem}"));
    let commands = catalog.commands();
    let commands: Vec<(&str, Arc<Private>)> = commands
        .iter()
        .filter_map(|info| {
            Some((&*info.name, catalog.private_text(catalog.find(&info.name, info.kind).ok()?)))
        })
        .collect();
    folders.iter().for_each(|folder| measure(folder, &commands));
    ExitCode::SUCCESS
}

fn measure(folder: &Path, commands: &[(&str, Arc<Private>)]) {
    let mut texts = texts(folder).peekable();
    let (mut files, mut jobs, mut bytes) = (Tally::default(), Tally::default(), 0);
    while texts.peek().is_some() {
        let group: Vec<(PathBuf, String)> = texts.by_ref().take(JOB_FILES).collect();
        bytes += group.iter().map(|(_, text)| text.len()).sum::<usize>();
        for (command, private) in commands {
            let mut job = Watch::new(private.clone());
            for (path, text) in &group {
                let mut file = Watch::new(private.clone());
                file.observe(text.as_bytes());
                files.add(&file, command, path);
                if file.coverage() != Coverage::default() {
                    job.observe(text.as_bytes());
                }
            }
            jobs.add(&job, command, &group[0].0);
        }
    }
    let count = files.trials / commands.len();
    println!("{}: {count} files, {} MB, {} commands", folder.display(), bytes / 1_000_000, commands.len());
    files.print("each file");
    jobs.print(&format!("each {JOB_FILES} files"));
}

fn texts(folder: &Path) -> impl Iterator<Item = (PathBuf, String)> {
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    entries
        .filter(|entry| entry.metadata().is_ok_and(|file| file.is_file() && file.len() <= FILE_BYTES))
        .filter_map(|entry| Some((entry.path().to_owned(), fs::read_to_string(entry.path()).ok()?)))
}

#[derive(Default)]
struct Tally {
    trials: usize,
    alarms: usize,
    stretch: Nearest,
    total: Nearest,
}

#[derive(Default)]
struct Nearest {
    letters: usize,
    place: String,
}

impl Tally {
    fn add(&mut self, watch: &Watch, command: &str, path: &Path) {
        let Coverage { stretch, total, .. } = watch.coverage();
        self.trials += 1;
        self.alarms += usize::from(watch.check().is_err());
        for (nearest, letters) in [(&mut self.stretch, stretch), (&mut self.total, total)] {
            if letters > nearest.letters {
                *nearest = Nearest { letters, place: format!("{command}, {}", path.display()) };
            }
        }
    }

    fn print(&self, name: &str) {
        let Self { trials, alarms, stretch, total } = self;
        println!("  {name}: {alarms} alarms in {trials} trials");
        println!(
            "    longest stretch {} of {} ({})",
            stretch.letters,
            Coverage::LEAKING_STRETCH,
            stretch.place
        );
        println!("    largest total {} of {} ({})", total.letters, Coverage::LEAKING_TOTAL, total.place);
    }
}
