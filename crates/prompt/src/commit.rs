//! The message of a flow's commit.

use minijinja::{Value, context};
use pantheon_protocol::CommandInfo;

use crate::gist::gist;
use crate::problem::Problem;
use crate::template::Template;
use crate::words::one_line;
use crate::{FlowInput, flow, quote};

const SUBJECT_CHARS: usize = 72;
/// Leaves room within 72 for what `defuse` adds.
const BODY_COLUMNS: usize = 70;
const SUMMARY_BYTES: usize = 4 * 1024;
const ELLIPSIS: &str = "...";

/// A command's own parts of a conventional subject.
#[derive(Default)]
pub struct CommitParts {
    pub r#type: Option<Template>,
    pub scope: Option<Template>,
    pub subject: Option<Template>,
}

/// Those parts, rendered, with defaults for the ones that the command leaves out.
pub struct Heading {
    r#type: String,
    scope: String,
    subject: String,
}

impl CommitParts {
    pub fn render(&self, info: &CommandInfo, input: &FlowInput<'_>) -> Result<Heading, Problem> {
        let part = |template: &Option<Template>, variables: &Value, default: &str| {
            let text = template.as_ref().map(|template| template.render(variables)).transpose()?;
            Ok(one_line(text.as_deref().filter(|text| !text.trim().is_empty()).unwrap_or(default)))
        };
        let variables = flow::variables(info, input, one_line);
        let (r#type, scope) = (part(&self.r#type, &variables, "chore")?, part(&self.scope, &variables, "")?);
        let prefix = if scope.is_empty() { format!("{type}: ") } else { format!("{type}({scope}): ") };
        let room = SUBJECT_CHARS.saturating_sub(prefix.chars().count());
        let variables = context! { gist => gist(input.instruction.unwrap_or_default(), room), ..variables };
        let default = format!("{} {}", lower_case(&info.title), input.args.join(" "));
        Ok(Heading { r#type, scope, subject: part(&self.subject, &variables, &default)? })
    }
}

/// Turns `Generate API Docs` into `generate API docs`.
fn lower_case(title: &str) -> String {
    let lower = |word: &str| {
        if word.chars().skip(1).any(char::is_uppercase) { word.to_owned() } else { word.to_lowercase() }
    };
    title.split(' ').map(lower).collect::<Vec<_>>().join(" ")
}

pub fn message(
    layout: &Template,
    info: &CommandInfo,
    heading: &Heading,
    input: &FlowInput<'_>,
    summary: Option<&str>,
) -> Result<String, Problem> {
    let variables: Value = context! {
        type => heading.r#type.as_str(),
        scope => heading.scope.as_str(),
        subject => heading.subject.as_str(),
        summary => without_closing_references(&unwrap_paragraphs(summary.unwrap_or_default())),
        ..flow::variables(info, input, one_line)
    };
    let rendered = layout.render(&variables)?;
    let mut lines = rendered.lines().map(one_line).skip_while(String::is_empty);
    let subject =
        lines.next().ok_or_else(|| layout.problem("the message is empty", "Add `{{ subject }}`."))?;

    let mut message = shorten(&subject);
    let mut gap = "\n\n";
    for line in lines {
        if line.is_empty() {
            gap = "\n\n";
            continue;
        }
        let indent = " ".repeat(bullet_width(&line));
        let options = textwrap::Options::new(BODY_COLUMNS)
            .subsequent_indent(&indent)
            .break_words(false)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        // After wrapping, since that can bring any word to the start of a line.
        for piece in textwrap::wrap(&line, options) {
            message.push_str(std::mem::replace(&mut gap, "\n"));
            message.push_str(&defuse(&piece));
        }
    }
    Ok(message)
}

fn shorten(subject: &str) -> String {
    if subject.chars().count() <= SUBJECT_CHARS {
        return subject.to_owned();
    }
    let start: String = subject.chars().take(SUBJECT_CHARS - ELLIPSIS.len()).collect();
    let end = start.rfind(' ').filter(|&space| space > start.len() * 2 / 3).unwrap_or(start.len());
    format!("{}{ELLIPSIS}", &start[..end])
}

/// One line for each paragraph or list item, however the model broke its own.
fn unwrap_paragraphs(summary: &str) -> String {
    let kept = quote::first_lines(summary, SUMMARY_BYTES);
    let mut text = String::new();
    for line in kept.lines().map(one_line) {
        if line.is_empty() {
            text.push_str("\n\n");
        } else if !text.ends_with('\n') {
            text.push(if bullet_width(&line) > 0 { '\n' } else { ' ' });
        }
        text.push_str(&line);
    }
    format!("{}{}", text.trim(), if kept.len() < summary.len() { ELLIPSIS } else { "" })
}

/// Turns `Fixes #1` into `Fixes (#1)`. On a default branch, forges would close that issue on a model's word.
fn without_closing_references(text: &str) -> String {
    const STEMS: [&str; 4] = ["clos", "fix", "resolv", "implement"];
    let (mut result, mut is_armed) = (String::new(), false);
    for piece in text.split_inclusive([' ', '\n']) {
        let word = piece.trim_end_matches([' ', '\n', '.', ',', ';']);
        let is_reference = word.contains('#') || word.contains("/issues/");
        if is_armed && is_reference {
            result.push_str(&format!("({word}){}", &piece[word.len()..]));
        } else {
            result.push_str(piece);
        }
        let plain = word.trim_matches(|c: char| !c.is_alphabetic()).to_lowercase();
        is_armed =
            STEMS.iter().any(|stem| plain.starts_with(stem)) || (is_armed && plain.starts_with("issue"));
    }
    result
}

/// The width of a list item's `- ` or `1. `; 0 for other lines.
pub fn bullet_width(line: &str) -> usize {
    let is_number = |mark: &str| mark.strip_suffix('.').is_some_and(|number| number.parse::<u8>().is_ok());
    match line.split_once(' ') {
        Some((mark, _)) if mark == "-" || mark == "*" || is_number(mark) => mark.len() + 1,
        _ => 0,
    }
}

/// Changes a line that git, a forge or a release tool would take for more than prose.
fn defuse(line: &str) -> String {
    if let Some((key, value)) = line.split_once(':') {
        let token = key.trim();
        let is_token = token.starts_with(char::is_alphanumeric)
            && token.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_'));
        let is_address = matches!(token, "http" | "https") && value.starts_with("//");
        let is_within_word = !token.contains('-') && value.starts_with(|c: char| c != ' ');
        if (is_token || token == "BREAKING CHANGE") && !is_address {
            // `scaffold:service` and `localhost:8080` keep their spelling; a space ahead makes them no key.
            return if is_within_word {
                format!(" {line}")
            } else {
                format!("{} - {}", key.trim_end(), value.trim_start()).trim_end().to_owned()
            };
        }
    }
    // Git ends a message at `---` or a patch, which would hide the real trailers, and drops `#` lines in a rebase.
    let is_markup = ["---", "diff -", "#"].iter().any(|start| line.starts_with(start));
    if is_markup { format!(" {line}") } else { line.to_owned() }
}

/// Renders a layout with the least and with the most that a request can hold.
pub fn try_out(layout: &Template) -> Result<(), Problem> {
    let (info, args) = (flow::sample_info(), ["sample".to_owned()]);
    let least = FlowInput::default();
    let most = FlowInput {
        args: &args,
        instruction: Some("sample"),
        lang: Some("sample"),
        path: Some("sample"),
        ..least
    };
    for (input, summary) in [(least, None), (most, Some("sample"))] {
        message(layout, &info, &CommitParts::default().render(&info, &input)?, &input, summary)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_summary_closes_no_issue() {
        for (summary, expected) in [
            ("Fixes #1. See #2.", "Fixes (#1). See #2."),
            ("It closes issue acme/app#3", "It closes issue (acme/app#3)"),
            ("Resolves: https://a.test/x/y/issues/4", "Resolves: (https://a.test/x/y/issues/4)"),
            ("Fixes the C# client", "Fixes the C# client"),
        ] {
            assert_eq!(super::without_closing_references(summary), expected);
        }
    }
}
