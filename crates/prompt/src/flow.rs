//! The user message of a flow.

use minijinja::{Value, context};
use pantheon_protocol::{CommandInfo, CommandKind, RuleFile};

use crate::problem::Problem;
use crate::template::Template;
use crate::words::given;
use crate::{FlowInput, listing, place, quote};

/// Leaves most of a commit's subject for its words.
const AREA_CHARS: usize = 24;

/// Every text reaches the template already delimited, so no layout can forget to do that.
pub fn message(
    layout: &Template,
    info: &CommandInfo,
    input: &FlowInput<'_>,
    folder: Option<&str>,
) -> Result<String, Problem> {
    let describe = |(index, arg): (usize, &String)| {
        let name = info.args.get(index).map_or_else(|| (index + 1).to_string(), |known| known.name.clone());
        context! { name => name, text => quote::block("text", arg) }
    };
    let listed = listing::landmarks(input.paths, place::focus(input, folder));
    let scaffolded = listing::landmarks(input.scaffolded, "");
    let block = |paths: &[String]| {
        if paths.is_empty() { String::new() } else { quote::block("text", &paths.join("\n")) }
    };
    layout.render(&context! {
        command => info.name.as_str(),
        title => info.title.as_str(),
        arguments => input.args.iter().enumerate().map(describe).collect::<Vec<Value>>(),
        instruction => given(input.instruction).map(|text| quote::block("text", text)).unwrap_or_default(),
        lang => input.lang.map(quote::inline).unwrap_or_default(),
        path => input.path.map(quote::inline).unwrap_or_default(),
        folder => folder.map(quote::inline).unwrap_or_default(),
        rules => quote::rules(input.rules),
        listing => block(&listed),
        scaffolded => block(&scaffolded),
        failure => input.failure.map(|text| quote::block("text", text)).unwrap_or_default(),
        earlier_summary => input.earlier_summary.map(|text| quote::block("text", text)).unwrap_or_default(),
        paths_left_out => input.paths.len() - listed.len(),
    })
}

/// Renders a layout with the least and with the most that a request can hold.
pub fn try_out(layout: &Template) -> Result<(), Problem> {
    let info = sample_info();
    let (args, paths) = (["the-argument".to_owned()], ["sample".to_owned()]);
    let rules = [RuleFile { path: "sample".to_owned(), text: "sample".to_owned() }];
    let most = FlowInput {
        args: &args,
        instruction: Some("the-instruction"),
        lang: Some("sample"),
        rules: &rules,
        path: Some("sample"),
        paths: &paths,
        manifests: &[],
        scaffolded: &paths,
        failure: Some("the-failure"),
        earlier_summary: Some("sample"),
    };
    message(layout, &info, &FlowInput::default(), None)?;
    let fullest = message(layout, &info, &most, Some("sample"))?;
    if !fullest.contains(&args[0]) {
        let remedy = "Add a loop over `arguments` that prints each one's `text`.";
        return Err(layout.problem("the message leaves out the arguments", remedy));
    }
    if !fullest.contains("the-instruction") {
        return Err(layout.problem("the message leaves out the instruction", "Add `{{ instruction }}`."));
    }
    if !fullest.contains("the-failure") {
        return Err(layout.problem("the message leaves out a failed verification", "Add `{{ failure }}`."));
    }
    Ok(())
}

pub fn sample_info() -> CommandInfo {
    CommandInfo {
        name: "sample:flow".to_owned(),
        title: "Sample".to_owned(),
        kind: CommandKind::Flow,
        description: "A sample.".to_owned(),
        needs_instruction: false,
        adds_only: false,
        args: Vec::new(),
        languages: Vec::new(),
    }
}

/// What a flow's own templates know of the request, each text passed through `clean`.
pub fn variables(info: &CommandInfo, input: &FlowInput<'_>, clean: fn(&str) -> String) -> Value {
    let named = info.args.iter().zip(input.args).map(|(known, arg)| (known.name.clone(), clean(arg)));
    context! {
        command => info.name.as_str(),
        title => info.title.as_str(),
        args => named.collect::<std::collections::BTreeMap<_, _>>(),
        argv => input.args.iter().map(|arg| clean(arg)).collect::<Vec<_>>(),
        instruction => clean(input.instruction.unwrap_or_default()),
        lang => clean(input.lang.unwrap_or_default()),
        path => clean(input.path.unwrap_or_default()),
        area => input.path.and_then(area).unwrap_or_default(),
    }
}

/// The folder's own name, if it can be a commit's scope.
fn area(path: &str) -> Option<&str> {
    let is_plain = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_' | '.');
    Some(place::name(path)).filter(|name| name.chars().count() <= AREA_CHARS && name.chars().all(is_plain))
}
