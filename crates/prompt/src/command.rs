//! A command, and what makes its file valid.

use std::fmt;
use std::sync::{Arc, OnceLock};

use pantheon_leak::Private;
use pantheon_protocol::{Argument, ArgumentKind, CommandInfo, CommandKind};

use crate::commit::CommitParts;
use crate::files::Files;
use crate::front_matter::{self, ArgumentKeys, FrontMatter, TemplateKeys, Text, line};
use crate::problem::Problem;
use crate::prose::Prose;
use crate::scaffold::TemplateSet;
use crate::template::Template;
use crate::{AnswerForm, FlowInput, words};

const NAME_CHARS: usize = 64;
const TITLE_CHARS: usize = 80;
const DESCRIPTION_CHARS: usize = 500;
const TIERS: [&str; 3] = ["default", "heavy", "local"];

/// A flow runs as `gods NAME`. These are the program's own subcommands, and words kept free for more.
const GODS_SUBCOMMANDS: &str = "allow apply build cancel chat clone commands commit completions connect context \
    credential diff disconnect dockerize doctor edit explain fix help index init jobs knowledge login logs plan pr review \
    run search setup show undo usage validate version watch";

/// One command file.
pub struct Command {
    pub(crate) info: CommandInfo,
    pub(crate) file: String,
    pub(crate) name_line: usize,
    pub(crate) front_matter: String,
    /// The private prompt: plain text, never a template.
    pub(crate) body: Prose,
    /// Built when the command first runs.
    pub(crate) private: OnceLock<Arc<Private>>,
    /// The words on the command line are the start of the instruction.
    pub(crate) free_text: bool,
    internal: bool,
    fixes: bool,
    builds_image: bool,
    answer: AnswerForm,
    tier: Option<&'static str>,
    pub(crate) creates: Option<Template>,
    pub(crate) commit: CommitParts,
    /// The default first.
    pub(crate) template_sets: Vec<TemplateSet>,
}

impl Command {
    pub fn info(&self) -> &CommandInfo {
        &self.info
    }

    /// Its path within a prompts folder.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// It is a part of a larger feature, such as a build, so it is not listed and cannot be run alone.
    pub fn is_internal(&self) -> bool {
        self.internal
    }

    /// The flow begins by verifying the tree, and has nothing to do if that passes.
    pub fn fixes(&self) -> bool {
        self.fixes
    }

    /// The flow's change is verified by building its Dockerfiles.
    pub fn builds_image(&self) -> bool {
        self.builds_image
    }

    pub fn answer(&self) -> AnswerForm {
        self.answer
    }

    /// The tier of model that it runs on, unless the user names another.
    pub fn tier(&self) -> Option<&'static str> {
        self.tier
    }

    /// The user's own words, from the command line and the request's `instruction`.
    pub(crate) fn instruction(&self, args: &[String], instruction: Option<&str>) -> Option<String> {
        let typed = if self.free_text { args.join(" ") } else { String::new() };
        let parts: Vec<&str> = [Some(&*typed), instruction].into_iter().filter_map(words::given).collect();
        (!parts.is_empty()).then(|| parts.join("\n\n"))
    }

    /// Lends the input with free text moved from its arguments into its instruction.
    pub(crate) fn with_input<T>(&self, input: &FlowInput<'_>, then: impl FnOnce(&FlowInput<'_>) -> T) -> T {
        let instruction = self.instruction(input.args, input.instruction);
        let args = if self.free_text { &[] } else { input.args };
        then(&FlowInput { args, instruction: instruction.as_deref(), ..*input })
    }

    /// `layers` hold the scaffold templates; a later layer's file wins.
    pub(crate) fn parse(file: &str, text: &str, layers: &[Files]) -> Result<Self, Problem> {
        let (keys, front_matter, body) = front_matter::parse(file, text)?;
        let reader = Reader { file };
        let kind = reader.kind(&keys)?;
        if let Some(argument) = keys.args.first().filter(|_| keys.free_text) {
            let cause = "a flow with `free_text` cannot have `args`";
            return reader.refuse(&argument.name, cause, "Remove one of the two keys.");
        }
        let template_sets = reader.template_sets(&keys.templates, layers)?;
        let info = CommandInfo {
            name: reader.name(&keys.name, kind)?,
            title: reader.prose("title", &keys.title, TITLE_CHARS)?,
            kind,
            description: reader.prose("description", &keys.description, DESCRIPTION_CHARS)?,
            needs_instruction: keys.needs_instruction,
            adds_only: keys.adds_only,
            args: reader.arguments(&keys.args)?,
            languages: template_sets.iter().map(|set| set.lang.clone()).collect(),
        };
        if body.text.is_empty() {
            let remedy = "Write it below the second `---` line.";
            return Err(Problem::new(file, "the file has no prompt", remedy).at(text.lines().count()));
        }
        let template = |text: Option<Text>| text.map(|text| Template::new(file, line(&text), &text.value));
        let commit = keys.commit.unwrap_or_default();
        Ok(Self {
            info,
            file: file.to_owned(),
            name_line: line(&keys.name),
            front_matter,
            body,
            private: OnceLock::new(),
            free_text: keys.free_text,
            internal: keys.internal,
            fixes: keys.fixes,
            builds_image: keys.builds_image,
            answer: keys.answer.as_ref().map_or(Ok(AnswerForm::Text), |form| reader.answer(form))?,
            tier: keys.model.as_ref().map(|tier| reader.tier(tier)).transpose()?,
            creates: template(keys.creates),
            commit: CommitParts {
                r#type: template(commit.r#type),
                scope: template(commit.scope),
                subject: template(commit.subject),
            },
            template_sets,
        })
    }
}

impl fmt::Debug for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Command").field("info", &self.info).finish_non_exhaustive()
    }
}

/// Checks the values of one file's front matter.
struct Reader<'a> {
    file: &'a str,
}

impl Reader<'_> {
    fn refuse<T>(&self, at: &Text, cause: impl Into<String>, remedy: &str) -> Result<T, Problem> {
        Err(Problem::new(self.file, cause, remedy).at(line(at)))
    }

    fn kind(&self, keys: &FrontMatter) -> Result<CommandKind, Problem> {
        use CommandKind::{Ask, Edit, Flow};
        let kind = match keys.kind.value.trim().to_lowercase().as_str() {
            "edit" => Edit,
            "flow" => Flow,
            "ask" => Ask,
            _ => return self.refuse(&keys.kind, "the kind is unknown", "Write `edit`, `flow` or `ask`."),
        };
        let keys_of_one_kind = [
            ("adds_only", Edit, keys.adds_only),
            ("args", Flow, !keys.args.is_empty()),
            ("free_text", Flow, keys.free_text),
            ("fixes", Flow, keys.fixes),
            ("builds_image", Flow, keys.builds_image),
            ("creates", Flow, keys.creates.is_some()),
            ("commit", Flow, keys.commit.is_some()),
            ("templates", Flow, !keys.templates.is_empty()),
            ("answer", Ask, keys.answer.is_some()),
        ];
        match keys_of_one_kind.iter().find(|(_, only_for, present)| *present && *only_for != kind) {
            Some((key, ..)) => {
                let cause = format!("a command of this kind cannot have `{key}`");
                self.refuse(&keys.kind, cause, "Remove that key, or change the kind.")
            }
            None => Ok(kind),
        }
    }

    fn answer(&self, form: &Text) -> Result<AnswerForm, Problem> {
        match form.value.trim().to_lowercase().as_str() {
            "text" => Ok(AnswerForm::Text),
            "findings" => Ok(AnswerForm::Findings),
            "message" => Ok(AnswerForm::Message),
            _ => self.refuse(form, "the answer's form is unknown", "Write `text`, `findings` or `message`."),
        }
    }

    fn tier(&self, text: &Text) -> Result<&'static str, Problem> {
        match TIERS.iter().find(|tier| text.value.trim().eq_ignore_ascii_case(tier)) {
            Some(tier) => Ok(tier),
            None => self.refuse(text, "`model` names no tier", "Write `default`, `heavy` or `local`."),
        }
    }

    fn name(&self, text: &Text, kind: CommandKind) -> Result<String, Problem> {
        let name = text.value.trim();
        if !is_command_line_word(name) {
            let remedy = format!(
                "Use up to {NAME_CHARS} lower-case letters and digits, a letter first, with `-`, `_` or `:` \
                 between words."
            );
            return self.refuse(text, "the name is unfit for a command line", &remedy);
        }
        if kind == CommandKind::Flow && GODS_SUBCOMMANDS.split_whitespace().any(|taken| taken == name) {
            let remedy = format!("Add a colon and a noun, as in `{name}:project`.");
            return self.refuse(text, format!("`gods {name}` is reserved"), &remedy);
        }
        Ok(name.to_owned())
    }

    fn prose(&self, key: &str, text: &Text, limit: usize) -> Result<String, Problem> {
        let prose = words::one_line(&text.value);
        if prose.is_empty() || prose.chars().count() > limit {
            let cause = format!("`{key}` must have 1 to {limit} characters");
            return self.refuse(text, cause, "Write one short line; every user sees it.");
        }
        Ok(prose)
    }

    fn arguments(&self, declared: &[ArgumentKeys]) -> Result<Vec<Argument>, Problem> {
        let mut arguments: Vec<Argument> = Vec::new();
        for keys in declared {
            let name = keys.name.value.trim();
            if !is_command_line_word(name) || name.contains([':', '-']) {
                let remedy = "Use lower-case letters, digits and `_`, a letter first.";
                return self.refuse(&keys.name, "the argument's name is unfit for a template", remedy);
            }
            if arguments.iter().any(|earlier| earlier.name == name) {
                return self.refuse(&keys.name, "another argument has this name", "Rename one.");
            }
            let kind = match &keys.kind {
                None => ArgumentKind::Text,
                Some(kind) => match kind.value.trim().to_lowercase().as_str() {
                    "name" => ArgumentKind::Name,
                    "text" => ArgumentKind::Text,
                    _ => {
                        return self.refuse(
                            kind,
                            "the argument's kind is unknown",
                            "Write `name` or `text`.",
                        );
                    }
                },
            };
            let description = self.prose("description", &keys.description, DESCRIPTION_CHARS)?;
            arguments.push(Argument { name: name.to_owned(), description, kind });
        }
        Ok(arguments)
    }

    fn template_sets(
        &self,
        declared: &[TemplateKeys],
        layers: &[Files],
    ) -> Result<Vec<TemplateSet>, Problem> {
        let mut sets: Vec<TemplateSet> = Vec::new();
        for keys in declared {
            let lang = keys.lang.value.trim();
            if !is_command_line_word(lang) {
                let remedy = "Use a lower-case word, such as `go` or `csharp`.";
                return self.refuse(&keys.lang, "the language is unfit for a command line", remedy);
            }
            if sets.iter().any(|earlier| earlier.lang == lang) {
                return self.refuse(&keys.lang, "this language was given before", "Keep only one.");
            }
            let Some(set) = TemplateSet::collect(lang, &keys.folder.value, &keys.markers, layers) else {
                let remedy = "Name a folder below `templates/`, such as `service/rust`.";
                return self
                    .refuse(&keys.folder, "this folder has no templates", remedy)
                    .map_err(|problem| problem.suspecting(&TemplateSet::prefix(&keys.folder.value)));
            };
            sets.push(set);
        }
        Ok(sets)
    }
}

/// Needs no quoting in any shell, and cannot be taken for an option or a path.
fn is_command_line_word(name: &str) -> bool {
    let is_word =
        |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit());
    name.len() <= NAME_CHARS
        && name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.split([':', '-', '_']).all(is_word)
}
