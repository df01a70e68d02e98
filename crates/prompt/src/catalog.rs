//! The commands that an engine offers, and everything that is rendered from them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use pantheon_leak::Private;
use pantheon_protocol::{
    ArgumentKind, CommandInfo, CommandKind, EditRequest, ErrorCode, Excerpt, Failure, JobOutcome,
};

use crate::files::{self, Files, SHARED, TEMPLATES};
use crate::problem::Problem;
use crate::prose::Prose;
use crate::shared::Shared;
use crate::{
    AskInput, Command, FlowInput, Prompt, TemplateFile, ask, cargo, commit, edit, flow, language, private,
    pull_request, quote, scaffold, words,
};

/// The built-in commands, overlaid by an admin's folder.
pub struct Catalog {
    commands: BTreeMap<String, Command>,
    /// The names of those that the folder defines.
    own: BTreeSet<String>,
    shared: Shared,
    problems: Vec<String>,
}

impl Catalog {
    /// A broken file is skipped and reported; it never stops the rest.
    pub fn load(folder: Option<&Path>) -> Catalog {
        let mut problems = Vec::new();
        let own = folder.map(|folder| files::in_folder(folder, &mut problems)).unwrap_or_default();
        Catalog::build(own, &mut problems).reporting(&problems)
    }

    pub(crate) fn build(own: Files, problems: &mut Vec<Problem>) -> Catalog {
        let layers = [files::built_in(problems), own];
        let shared = Shared::load(&layers[0], &layers[1], problems);
        let [mut commands, from_folder] =
            layers.each_ref().map(|layer| read_commands(layer, &layers, problems));
        let own = from_folder.keys().cloned().collect();
        commands.extend(from_folder);
        for command in commands.values() {
            let args = sample_args(command);
            for lang in &command.info.languages {
                let input = FlowInput { args: &args, lang: Some(lang), ..FlowInput::default() };
                let fault = |input: &FlowInput<'_>| scaffold::render(command, input).err();
                let in_folder = FlowInput { path: Some("sample"), ..input };
                let problem = [input, in_folder].iter().find_map(|input| command.with_input(input, fault));
                problems.extend(problem.map(|problem| problem.suspecting(&command.file)));
            }
        }
        Catalog { commands, own, shared, problems: Vec::new() }
    }

    pub(crate) fn reporting(self, problems: &[impl ToString]) -> Catalog {
        Catalog { problems: problems.iter().map(ToString::to_string).collect(), ..self }
    }

    /// Each names a file, a line, a cause and a remedy, and is safe to show to any user.
    pub fn problems(&self) -> &[String] {
        &self.problems
    }

    /// Edits and flows, by name.
    pub fn commands(&self) -> Vec<CommandInfo> {
        self.infos().filter(|info| info.kind != CommandKind::Ask).collect()
    }

    /// By name.
    pub fn questions(&self) -> Vec<CommandInfo> {
        self.infos().filter(|info| info.kind == CommandKind::Ask).collect()
    }

    /// Every command that a user can be granted, the internal ones too.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.commands.keys().map(String::as_str)
    }

    /// By name, with the internal ones.
    pub fn all(&self) -> impl Iterator<Item = &Command> {
        self.commands.values()
    }

    pub fn is_from_folder(&self, command: &Command) -> bool {
        self.own.contains(&command.info.name)
    }

    fn infos(&self) -> impl Iterator<Item = CommandInfo> {
        self.commands.values().filter(|command| !command.is_internal()).map(|command| command.info.clone())
    }

    pub fn find(&self, name: &str, kind: CommandKind) -> Result<&Command, Failure> {
        let unknown = |detail: String| Failure::new(ErrorCode::UnknownCommand, detail);
        match self.commands.get(name) {
            Some(command) if command.info.kind == kind => Ok(command),
            Some(Command { info, .. }) => {
                Err(unknown(format!("`{name}` is {}, not {}.", noun(info.kind), noun(kind)))
                    .hint(way_to_run(info)))
            }
            None => {
                let of_kind = self.commands.values().filter(|it| it.info.kind == kind && !it.is_internal());
                let hint = match words::nearest(name, of_kind.map(|command| command.info.name.as_str())) {
                    Some(near) => format!("Did you mean `{near}`?"),
                    None => "`gods commands` lists them.".to_owned(),
                };
                Err(unknown(format!("There is no command {}.", words::shown(name))).hint(hint))
            }
        }
    }

    /// `rejected` is a clause that says why the last reply was unusable.
    pub fn edit_prompt(
        &self,
        command: &Command,
        request: &EditRequest,
        related: &[(Excerpt, String)],
        rejected: Option<&str>,
    ) -> Result<Prompt, Failure> {
        let user = edit::message(&self.shared.edit_message, request, related, rejected)?;
        let stable_bytes = quote::end_of_stable_rules(&request.rules, &user).unwrap_or(0);
        Ok(Prompt { system: system(&self.shared.edit_rules, command), user, stable_bytes })
    }

    pub fn flow_prompt(&self, command: &Command, input: &FlowInput<'_>) -> Result<Prompt, Failure> {
        let folder = self.new_folder(command, input)?;
        let user = command.with_input(input, |input| {
            flow::message(&self.shared.flow_message, &command.info, input, folder.as_deref())
        })?;
        Ok(Prompt { system: system(&self.shared.flow_rules, command), user, stable_bytes: 0 })
    }

    pub fn ask_prompt(&self, command: &Command, input: &AskInput<'_>) -> Result<Prompt, Failure> {
        let user = ask::message(&self.shared.ask_message, input)?;
        let stable_bytes = quote::end_of_stable_rules(input.rules, &user).unwrap_or(0);
        Ok(Prompt { system: system(&self.shared.ask_rules, command), user, stable_bytes })
    }

    /// Tells a model to summarise a conversation. It is not private.
    pub fn summary_prompt(&self) -> &str {
        &self.shared.summary.text
    }

    /// Tells a model that cannot fill in the middle to complete code. It is not private.
    pub fn completion_prompt(&self) -> &str {
        &self.shared.completion.text
    }

    /// What a model that runs the command must not repeat.
    pub fn private_text(&self, command: &Command) -> Arc<Private> {
        let (rules, layout) = self.shared.of_kind(command.info.kind);
        command.private.get_or_init(|| Arc::new(private::index(rules, layout, command))).clone()
    }

    /// 12 hex digits that change with the command's ground rules, body or message layout.
    pub fn prompt_version(&self, command: &Command) -> String {
        let (rules, layout) = self.shared.of_kind(command.info.kind);
        private::version(rules, layout, command)
    }

    /// The files of the language that was asked for, else of the repository's, else of the default.
    pub fn scaffold(&self, command: &Command, input: &FlowInput<'_>) -> Result<Vec<TemplateFile>, Failure> {
        command.check_args(input.args)?;
        command.check_lang(input.lang)?;
        command
            .with_input(input, |input| scaffold::render(command, input))?
            .ok_or_else(|| command.no_templates())
    }

    /// The files of the base tree whose text templates depend on. Pass them as [`FlowInput::manifests`].
    pub fn manifest_paths(&self, command: &Command, input: &FlowInput<'_>) -> Result<Vec<String>, Failure> {
        let folder = self.new_folder(command, input)?.filter(|_| !command.template_sets.is_empty());
        Ok(folder.map(|folder| cargo::manifests_above(&folder, input.paths)).unwrap_or_default())
    }

    /// Which template [`Catalog::scaffold`] writes, and why that one.
    pub fn template_rationale(&self, command: &Command, input: &FlowInput<'_>) -> Result<String, Failure> {
        let folder = self.new_folder(command, input)?;
        command.check_lang(input.lang)?;
        let choice =
            language::choose(command, input, folder.as_deref()).ok_or_else(|| command.no_templates())?;
        let files = self.scaffold(command, input)?;
        let warning = folder.and_then(|folder| cargo::warning(&folder, &files, input.manifests));
        Ok([choice.explain(&command.info.name)].into_iter().chain(warning).collect::<Vec<_>>().join(" "))
    }

    /// The folder that the command declares it creates, from the repository's root.
    pub fn new_folder(&self, command: &Command, input: &FlowInput<'_>) -> Result<Option<String>, Failure> {
        command.check_args(input.args)?;
        Ok(command.with_input(input, |input| scaffold::new_folder(command, input))?)
    }

    /// A subject and, where there is one, a wrapped body in which no line reads as a trailer. No final newline.
    pub fn commit_message(
        &self,
        command: &Command,
        input: &FlowInput<'_>,
        summary: Option<&str>,
    ) -> Result<String, Failure> {
        command.with_input(input, |input| {
            let heading = command.commit.render(&command.info, input)?;
            Ok(commit::message(&self.shared.commit_message, &command.info, &heading, input, summary)?)
        })
    }

    /// Markdown in which no text of a user or a model can mention, close, embed or command anything.
    pub fn pull_request_body(
        &self,
        command: &Command,
        input: &FlowInput<'_>,
        outcome: &JobOutcome,
        user: &str,
        job_id: &str,
    ) -> Result<String, Failure> {
        command.with_input(input, |input| {
            Ok(pull_request::body(&self.shared.pull_request, &command.info, input, outcome, user, job_id)?)
        })
    }
}

impl fmt::Debug for Catalog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Catalog").field("commands", &self.commands.keys()).finish_non_exhaustive()
    }
}

fn noun(kind: CommandKind) -> &'static str {
    match kind {
        CommandKind::Edit => "an edit",
        CommandKind::Ask => "a question",
        CommandKind::Flow | CommandKind::Run | CommandKind::Unknown => "a flow",
    }
}

fn way_to_run(CommandInfo { name, title, kind, .. }: &CommandInfo) -> String {
    match kind {
        CommandKind::Edit => format!(
            "Select code in the editor and choose \"{title}\", or send it to POST /execute/interactive-diff."
        ),
        CommandKind::Ask => "Send it to POST /execute/ask.".to_owned(),
        _ => format!("Run `gods {name}`, or send it to POST /execute/git-flow."),
    }
}

/// The ground rules come first, so that all commands of a kind share a prefix in the provider's cache.
fn system(rules: &Prose, command: &Command) -> String {
    format!("{}\n\n{}", rules.text, command.body.text).trim_start().to_owned()
}

fn read_commands(layer: &Files, layers: &[Files], problems: &mut Vec<Problem>) -> BTreeMap<String, Command> {
    let mut commands: BTreeMap<String, Command> = BTreeMap::new();
    for (file, text) in layer {
        match read_command(file, text, layers) {
            Ok(None) => {}
            Ok(Some(command)) => match commands.get(&command.info.name) {
                Some(first) => {
                    let cause =
                        format!("{} already defines `{}`", words::shown(&first.file), first.info.name);
                    let problem = Problem::new(file, cause, "Rename or remove one.").at(command.name_line);
                    problems.push(problem.suspecting(&first.file));
                }
                None => drop(commands.insert(command.info.name.clone(), command)),
            },
            Err(problem) => problems.push(problem),
        }
    }
    commands
}

/// `None` for a file that is not meant as a command.
fn read_command(file: &str, text: &str, layers: &[Files]) -> Result<Option<Command>, Problem> {
    let name = file.rsplit('/').next().unwrap_or(file).to_lowercase();
    let has_front_matter = text.trim_start().starts_with("---");
    if file.starts_with(SHARED) || file.starts_with(TEMPLATES) || (name == "readme.md" && !has_front_matter) {
        return Ok(None);
    }
    if !name.ends_with(".md") {
        // Notepad saves `x.md` as `x.md.txt`.
        if name.contains(".md.") || ["edit/", "flow/", "ask/"].iter().any(|folder| file.starts_with(folder)) {
            return Err(Problem::new(file, "only `.md` files are commands", "Rename or remove it."));
        }
        return Ok(None);
    }
    let command = Command::parse(file, text, layers)?;
    let args = sample_args(&command);
    for path in [None, Some("sample")] {
        let input = FlowInput { args: &args, instruction: Some("sample"), path, ..FlowInput::default() };
        command.with_input(&input, |input| {
            scaffold::new_folder(&command, input)?;
            command.commit.render(&command.info, input)
        })?;
    }
    Ok(Some(command))
}

/// Arguments with which to try out a command's templates at start, so that no user meets their faults first.
fn sample_args(command: &Command) -> Vec<String> {
    let sample = |kind| if kind == ArgumentKind::Name { "sample-name" } else { "sample" };
    match command.info.args.as_slice() {
        [] => vec![sample(ArgumentKind::Text).to_owned()],
        declared => declared.iter().map(|argument| sample(argument.kind).to_owned()).collect(),
    }
}
