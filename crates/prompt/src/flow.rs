//! The user message of a flow.

use minijinja::{Value, context};
use pantheon_protocol::{CommandInfo, CommandKind, RuleFile};

use crate::problem::Problem;
use crate::template::Template;
use crate::words::given;
use crate::{FlowInput, quote, scaffold};

const LISTED_PATHS: usize = 400;
const LISTING_BYTES: usize = 16 * 1024;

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
    let listed = listing(input.paths, folder);
    layout.render(&context! {
        command => info.name.as_str(),
        title => info.title.as_str(),
        arguments => input.args.iter().enumerate().map(describe).collect::<Vec<Value>>(),
        instruction => given(input.instruction).map(|text| quote::block("text", text)).unwrap_or_default(),
        lang => input.lang.map(quote::inline).unwrap_or_default(),
        folder => folder.map(quote::inline).unwrap_or_default(),
        rules => quote::rules(input.rules),
        listing => if listed.is_empty() { String::new() } else { quote::block("text", &listed.join("\n")) },
        paths_left_out => input.paths.len() - listed.len(),
    })
}

/// The paths that say most about a repository: those near its root, and near the new folder's siblings.
fn listing(paths: &[String], folder: Option<&str>) -> Vec<String> {
    let parent = scaffold::parent_prefix(folder);
    let mut ranked: Vec<(usize, &String)> = paths
        .iter()
        .map(|path| match path.strip_prefix(parent).filter(|_| !parent.is_empty()) {
            Some(within) => (within.matches('/').count().saturating_sub(1), path),
            None => (path.matches('/').count(), path),
        })
        .collect();
    ranked.sort_unstable();
    let mut bytes = 0;
    let mut listed: Vec<String> = ranked
        .into_iter()
        .take(LISTED_PATHS)
        .map(|(_, path)| quote::escape_controls(path))
        .take_while(|path| {
            bytes += path.len() + 1;
            bytes <= LISTING_BYTES
        })
        .collect();
    listed.sort_unstable();
    listed
}

/// Renders a layout with the least and with the most that a request can hold.
pub fn try_out(layout: &Template) -> Result<(), Problem> {
    let info = sample_info();
    let (args, paths) = (["the-argument".to_owned()], ["sample".to_owned()]);
    let rules = [RuleFile { path: "sample".to_owned(), text: "sample".to_owned() }];
    let most = FlowInput {
        args: &args,
        instruction: Some("sample"),
        lang: Some("sample"),
        rules: &rules,
        paths: &paths,
    };
    message(layout, &info, &FlowInput::default(), None)?;
    if !message(layout, &info, &most, Some("sample"))?.contains(&args[0]) {
        let remedy = "Add a loop over `arguments` that prints each one's `text`.";
        return Err(layout.problem("the message leaves out the arguments", remedy));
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
    }
}
