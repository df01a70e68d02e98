//! Reads the command line in two passes. Only the engine knows the flows, so the first pass just
//! finds the command's name; the second parses the rest with that command's own definition.

use std::ffi::OsString;

use clap::builder::StyledStr;
use clap::error::ErrorKind;
use clap::{ArgMatches, Args, Command, CommandFactory, FromArgMatches, Parser};

use crate::commands::BuiltIn;
use crate::commands::flow::FlowOptions;
use crate::ui::Format;
use crate::{Result, usage};

const FLOWS_HELP: &str = "\
Flows come from the engine, and `gods commands` lists them:
  gods scaffold:service user-auth-api
  gods scaffold:service --help

Environment, which wins over `gods login`:
  PANTHEON_URL    The engine's address [default: your login's, else http://127.0.0.1:7420]
  PANTHEON_TOKEN  Your token; or PANTHEON_TOKEN_FILE, a file that holds it";

/// Runs Pantheon's flows on the git repository that you are in
#[derive(Parser)]
#[command(name = "gods", version, after_help = FLOWS_HELP, disable_help_subcommand = true)]
#[command(override_usage = "gods <FLOW> [ARGS]... [OPTIONS]\n       gods <COMMAND> [OPTIONS]")]
pub struct Gods {
    #[command(flatten)]
    global: GlobalOptions,
    #[command(subcommand)]
    command: BuiltIn,
}

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub struct GlobalOptions {
    /// Ask no questions
    #[arg(long, short, global = true)]
    pub yes: bool,
    /// Print one JSON document; progress goes to standard error
    #[arg(long, global = true, conflicts_with = "events")]
    json: bool,
    /// Print a line of JSON for each event
    #[arg(long, global = true)]
    events: bool,
}

pub struct CommandLine {
    /// Known before parsing, so that a usage error is printed in it too.
    pub format: Format,
    name: Option<OsString>,
    rest: Vec<OsString>,
}

pub enum Parsed<T> {
    Run(T),
    /// The user asked for help or for the version.
    Help(StyledStr),
}

impl CommandLine {
    pub fn new(words: impl IntoIterator<Item = OsString>) -> Self {
        let root = Gods::command().subcommand(FlowOptions::augment_args(Command::new("flow")));
        // An option such as `--resume` takes a value in one command and none in another.
        let takes_value = |name: Option<&OsString>, word: &str| {
            let own = name.and_then(|name| root.find_subcommand(name)).map(Command::get_name);
            let commands =
                root.get_subcommands().filter(|command| own.is_none_or(|own| own == command.get_name()));
            let options = commands
                .flat_map(|command| command.get_subcommands().chain([command]))
                .flat_map(Command::get_arguments);
            let mut options = options.filter(|option| option.get_action().takes_values());
            word.strip_prefix("--").is_some_and(|long| options.any(|option| option.get_long() == Some(long)))
        };
        let mut line = Self { format: Format::Human, name: None, rest: Vec::new() };
        let mut words = words.into_iter().peekable();
        if words.peek().is_none() {
            line.rest.push("--help".into());
        }
        while let Some(word) = words.next() {
            let text = word.to_string_lossy().into_owned();
            match text.as_str() {
                "--json" => line.format = Format::Json,
                "--events" => line.format = Format::Events,
                "help" if line.name.is_none() => {
                    line.rest.push("--help".into());
                    continue;
                }
                _ if line.name.is_none() && !text.starts_with('-') => {
                    line.name = Some(word);
                    continue;
                }
                _ => {}
            }
            line.rest.push(word);
            if text == "--" {
                line.rest.extend(words.by_ref());
            } else if takes_value(line.name.as_ref(), &text) {
                line.rest.extend(words.next());
            }
        }
        line
    }

    /// The command's name, unless it is built in.
    pub fn flow_name(&self) -> Option<String> {
        let name = self.name.as_ref()?.to_string_lossy().into_owned();
        Gods::command().find_subcommand(&name).is_none().then_some(name)
    }

    pub fn parse_built_in(&self) -> Result<Parsed<BuiltIn>> {
        Ok(match self.parse(Gods::command())? {
            Parsed::Run(matches) => Parsed::Run(read::<Gods>(&matches)?.command),
            Parsed::Help(help) => Parsed::Help(help),
        })
    }

    /// Parses the line as the flow that `definition` describes.
    pub fn parse_flow(&self, definition: Command) -> Result<Parsed<ArgMatches>> {
        Ok(match self.parse(Gods::command().subcommand(definition))? {
            Parsed::Run(mut matches) => {
                Parsed::Run(matches.remove_subcommand().map(|(_, flow)| flow).unwrap_or_default())
            }
            help @ Parsed::Help(_) => help,
        })
    }

    fn parse(&self, root: Command) -> Result<Parsed<ArgMatches>> {
        let words = [OsString::from("gods")].into_iter().chain(self.name.clone()).chain(self.rest.clone());
        let error = match root.try_get_matches_from(words) {
            Ok(matches) => return Ok(Parsed::Run(matches)),
            Err(error) => error,
        };
        let name = self.name.as_ref().map(|name| format!(" {}", name.display())).unwrap_or_default();
        let see_help = format!("See `gods{name} --help`.");
        match error.kind() {
            ErrorKind::DisplayHelp | ErrorKind::DisplayVersion => Ok(Parsed::Help(error.render())),
            ErrorKind::MissingSubcommand => Err(usage("No flow or command was given.").hint(see_help)),
            _ => {
                let (cause, tips) = cause_and_tips(&error.render().to_string());
                Err(usage(cause).hint(tips + &see_help))
            }
        }
    }
}

pub fn read<T: FromArgMatches>(matches: &ArgMatches) -> Result<T> {
    T::from_arg_matches(matches).map_err(|error| usage(error.to_string()))
}

/// Recasts clap's message as sentences, so that it reads like every other error.
fn cause_and_tips(message: &str) -> (String, String) {
    let cause = ["\n\n  tip: ", "\n\nUsage: ", "\n\nFor more information"]
        .into_iter()
        .fold(message.trim_start_matches("error: "), |text, next| text.split(next).next().unwrap_or(text));
    let cause = cause.lines().map(str::trim).collect::<Vec<_>>().join(" ");
    let cause = abridged(&cause);
    let tips = message.lines().filter_map(|line| line.trim().strip_prefix("tip: "));
    (sentence(&cause), tips.map(|tip| sentence(tip) + " ").collect())
}

/// clap repeats a refused value in full, however long it is.
fn abridged(text: &str) -> String {
    const KEPT: usize = 150;
    let letters: Vec<char> = text.chars().collect();
    if letters.len() <= 2 * KEPT {
        return text.to_owned();
    }
    letters[..KEPT].iter().chain(&['…']).chain(&letters[letters.len() - KEPT..]).collect()
}

fn sentence(text: &str) -> String {
    let mut letters = text.trim_end_matches('.').chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).chain(['.']).collect()
}

#[cfg(test)]
impl CommandLine {
    pub fn of(line: &str) -> Self {
        Self::new(shlex::split(line).unwrap().into_iter().map(OsString::from))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_is_found_wherever_the_options_stand() {
        for line in
            ["a:b x --yes", "--yes a:b x", "--branch jobs a:b", "--lang=rust --dry-run a:b", "help a:b"]
        {
            assert_eq!(CommandLine::of(line).flow_name().as_deref(), Some("a:b"), "{line}");
        }
        for line in ["", "--help", "help", "--json jobs", "help doctor"] {
            assert_eq!(CommandLine::of(line).flow_name(), None, "{line}");
        }
    }

    #[test]
    fn a_value_that_looks_like_a_format_is_not_one() {
        assert_eq!(CommandLine::of("a:b x --json").format, Format::Json);
        assert_eq!(CommandLine::of("--events a:b").format, Format::Events);
        assert_eq!(CommandLine::of("a:b --instruction --json").format, Format::Human);
        assert_eq!(CommandLine::of("allow 0a --reason --json").format, Format::Human);
        assert_eq!(CommandLine::of("a:b -- --json").format, Format::Human);
    }

    #[test]
    fn a_mistyped_option_gets_its_cause_and_a_suggestion() {
        let failure = CommandLine::of("jobs --limt 3").parse_built_in().err().unwrap();
        assert_eq!(failure.detail, "Unexpected argument '--limt' found.");
        assert_eq!(failure.hint.unwrap(), "A similar argument exists: '--limit'. See `gods jobs --help`.");
    }

    #[test]
    fn the_two_json_formats_exclude_each_other() {
        assert!(CommandLine::of("--json jobs").parse_built_in().is_ok());
        assert!(CommandLine::of("--json jobs --events").parse_built_in().is_err());
    }
}
