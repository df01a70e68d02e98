//! Turns what the engine says about a flow into a command that clap can parse and explain.

use clap::builder::{PossibleValuesParser, ValueParser};
use clap::{Arg, ArgAction, ArgMatches, Args, Command, CommandFactory};
use pantheon_protocol::{Argument, ArgumentKind, CommandInfo, CommandKind, ErrorCode, Failure, limits};

use super::flow::FlowOptions;
use crate::command_line::Gods;
use crate::ui::text::one_line;

const LONGEST_NAME: usize = 64;

pub fn define(flow: &CommandInfo) -> Command {
    let command = FlowOptions::augment_args(Command::new(flow.name.clone()))
        .about(one_line(&flow.description))
        .long_about(None)
        .mut_arg("lang", |lang| match flow.languages.as_slice() {
            [] => lang.hide(true).value_parser(refuse("this flow has no choice of language")),
            languages => {
                lang.value_parser(PossibleValuesParser::new(languages.iter().map(|name| one_line(name))))
            }
        });
    if flow.args.is_empty() {
        let words = Arg::new(position(0)).value_name("TEXT").help("What you want, in your own words");
        let words = words.num_args(1..).action(ArgAction::Append).value_parser(text);
        return command.arg(if flow.needs_instruction {
            words.required_unless_present("instruction")
        } else {
            words
        });
    }
    let command = command.mut_arg("instruction", |instruction| instruction.required(flow.needs_instruction));
    command.args(flow.args.iter().enumerate().map(|(place, argument)| positional(place, argument)))
}

/// The positional arguments, in order.
pub fn arguments(flow: &CommandInfo, matches: &ArgMatches) -> Vec<String> {
    let places = 0..flow.args.len().max(1);
    places.filter_map(|place| matches.get_many::<String>(&position(place))).flatten().cloned().collect()
}

/// The flows that can be typed as a command.
pub fn flows(commands: &[CommandInfo]) -> impl Iterator<Item = &CommandInfo> {
    let root = Gods::command();
    commands.iter().filter(move |command| {
        let plain = |letter: char| letter.is_alphanumeric() || "-_:.".contains(letter);
        command.kind == CommandKind::Flow
            && command.name.starts_with(char::is_alphanumeric)
            && command.name.chars().all(plain)
            && root.find_subcommand(&command.name).is_none()
    })
}

pub fn unknown(name: &str, commands: &[CommandInfo]) -> Failure {
    let failure = |detail: String| Failure::new(ErrorCode::UnknownCommand, detail);
    if commands.iter().any(|command| command.name == name && command.kind == CommandKind::Edit) {
        return failure(format!("`{name}` works on a selection in the editor.")).hint(
            "Select code in the IDE and right-click it. `gods commands` lists the flows that run here.",
        );
    }
    let similar: Vec<_> = similar(name, commands).iter().map(|name| format!("`{name}`")).collect();
    let hint = match similar.as_slice() {
        [] => "`gods commands` lists your flows, and `gods --help` everything else.".into(),
        _ => format!("Did you mean {}?", similar.join(" or ")),
    };
    // The engine lists only what the user is granted.
    failure(format!("There is no command or flow named `{name}`, or you may not run it.")).hint(hint)
}

/// The built-in commands and flows that `typed` may have been meant as, the likeliest first.
pub fn similar(typed: &str, commands: &[CommandInfo]) -> Vec<String> {
    let typed = typed.to_lowercase();
    let root = Gods::command();
    let built_in = root.get_subcommands().filter(|command| !command.is_hide_set()).map(Command::get_name);
    let distance = |name: &str| {
        let whole = strsim::damerau_levenshtein(&typed, name);
        let part_of_it = typed.len() >= 3 && name.contains(&typed);
        (part_of_it || whole <= typed.len().max(name.len()) / 3).then_some(whole)
    };
    let names = built_in.chain(flows(commands).map(|flow| flow.name.as_str()));
    let mut close: Vec<_> = names.filter_map(|name| Some((distance(name)?, name.to_owned()))).collect();
    close.sort();
    close.into_iter().take(3).map(|(_, name)| name).collect()
}

pub fn text(value: &str) -> Result<String, String> {
    if value.len() > limits::INSTRUCTION_BYTES {
        return Err(format!("the limit is {} KiB", limits::INSTRUCTION_BYTES / 1024));
    }
    if value.trim().is_empty() {
        return Err("it is empty".into());
    }
    Ok(value.into())
}

fn name(value: &str) -> Result<String, String> {
    let allowed = |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '-' | '_');
    let starts_well = value.starts_with(|letter: char| letter.is_ascii_alphabetic());
    if starts_well && value.chars().all(allowed) && value.len() <= LONGEST_NAME {
        return Ok(value.into());
    }
    Err(format!("a name starts with a letter, and has up to {LONGEST_NAME} ASCII letters, digits, - and _"))
}

fn positional(place: usize, argument: &Argument) -> Arg {
    let parser = match argument.kind {
        ArgumentKind::Name => name,
        ArgumentKind::Text => text,
    };
    Arg::new(position(place))
        .value_name(one_line(&argument.name).to_uppercase())
        .help(one_line(&argument.description))
        .required(true)
        .value_parser(parser)
}

/// An id that no option has, whatever the flow calls its arguments.
fn position(place: usize) -> String {
    format!("argument {place}")
}

fn refuse(reason: &'static str) -> ValueParser {
    ValueParser::new(move |_: &str| Err::<String, _>(reason))
}

#[cfg(test)]
pub mod tests {
    use serde_json::json;

    use super::*;
    use crate::command_line::{CommandLine, Parsed};

    pub fn commands() -> Vec<CommandInfo> {
        let commands = json!([
            {"name": "scaffold:service", "title": "", "kind": "flow", "description": "Adds \u{1b}[2J a service.",
             "args": [{"name": "branch", "description": "Its name.", "kind": "name"}], "languages": ["rust", "python"]},
            {"name": "tidy:up", "title": "", "kind": "flow", "description": "", "needsInstruction": true},
            {"name": "add-types", "title": "", "kind": "edit", "description": ""},
            {"name": "jobs", "title": "", "kind": "flow", "description": ""},
            {"name": "s$(x)", "title": "", "kind": "flow", "description": ""},
        ]);
        serde_json::from_value(commands).unwrap()
    }

    /// The arguments, the help or the error.
    fn parse(line: &str) -> String {
        let (line, commands) = (CommandLine::of(line), commands());
        let flow = flows(&commands).find(|flow| Some(&flow.name) == line.flow_name().as_ref()).unwrap();
        match line.parse_flow(define(flow)) {
            Ok(Parsed::Run(matches)) => arguments(flow, &matches).join("|"),
            Ok(Parsed::Help(help)) => help.ansi().to_string(),
            Err(failure) => failure.detail,
        }
    }

    #[test]
    fn arguments_are_collected_around_options() {
        assert_eq!(parse("--branch dev scaffold:service --lang python api --yes"), "api");
        assert_eq!(parse("tidy:up a --instruction '- be brief' 'b c' -- help"), "a|b c|help");
        assert_eq!(["tidy:up the attic", "tidy:up --instruction attic"].map(parse), ["the|attic", ""]);
    }

    #[test]
    fn bad_arguments_name_their_fault() {
        for (line, fault) in [
            ("scaffold:service", "<BRANCH>"),
            ("scaffold:service a b", "Unexpected argument 'b'"),
            ("scaffold:service ../x", "starts with a letter"),
            ("scaffold:service -- --upload-pack=x", "starts with a letter"),
            ("scaffold:service a --lang go", "rust, python"),
            ("scaffold:service a --strategy magic", "template, hybrid, ai"),
            ("scaffold:service a --new-branch a..b", "not a valid branch name"),
            ("scaffold:service a --branch=-x", "not a valid branch name"),
            ("scaffold:service a --new-branch HEAD", "not a valid branch name"),
            ("tidy:up", "<TEXT>"),
            ("tidy:up x --pr --local", "cannot be used with"),
            ("tidy:up --instruction x --lang rust", "no choice of language"),
        ] {
            assert!(parse(line).contains(fault), "{line}: {}", parse(line));
        }
        let essay = parse(&format!("tidy:up --instruction {}", "x".repeat(limits::INSTRUCTION_BYTES + 1)));
        assert!(essay.contains("32 KiB") && essay.len() < 400, "{essay}");
    }

    #[test]
    fn help_holds_the_engines_words_but_not_its_escapes() {
        let help = parse("scaffold:service --help");
        assert!(help.contains(r"Adds \u{1b}[2J a service.") && help.contains("Its name."), "{help}");
    }

    #[test]
    fn suggestions_are_close_or_absent() {
        let suggest = |typed| similar(typed, &commands()).join(" ");
        for typed in ["scafold:service", "scaffold", "service", "Scaffold-Service"] {
            assert_eq!(suggest(typed), "scaffold:service", "{typed}");
        }
        assert_eq!(["job", "lgos", "doctr", "deploy", "x"].map(suggest), ["jobs", "logs", "doctor", "", ""]);
    }
}
