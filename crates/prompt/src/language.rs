//! Chooses among a flow's templates, and says why.

use std::cmp::Reverse;

use crate::scaffold::TemplateSet;
use crate::{Command, FlowInput, place, quote};

pub struct Choice<'a> {
    pub set: &'a TemplateSet,
    reason: Reason<'a>,
}

enum Reason<'a> {
    Asked,
    Only,
    /// The nearest file that shows the language to be in use.
    Marker(&'a str),
    Default,
}

/// `None` if the command has no templates for the language.
pub fn choose<'a>(
    command: &'a Command,
    input: &FlowInput<'a>,
    new_folder: Option<&str>,
) -> Option<Choice<'a>> {
    let sets = &command.template_sets;
    if let Some(lang) = input.lang {
        return sets.iter().find(|set| set.lang == lang).map(|set| Choice { set, reason: Reason::Asked });
    }
    if let [set] = sets.as_slice() {
        return Some(Choice { set, reason: Reason::Only });
    }
    let folders: Vec<&str> = place::outwards(place::focus(input, new_folder)).collect();
    let markers = |set: &TemplateSet, folder: &str| -> Vec<&'a str> {
        let paths = input.paths.iter().map(String::as_str);
        paths.filter(|path| place::below(folder, path).is_some() && set.is_marker(path)).collect()
    };
    let evidence = |set| folders.iter().map(|folder| markers(set, folder).len()).collect::<Vec<_>>();
    // Of equals, the minimum is the first: the default.
    let set = sets.iter().min_by_key(|set| Reverse(evidence(set)))?;
    let shallowest =
        |folder: &&str| markers(set, folder).into_iter().min_by_key(|path| path.matches('/').count());
    Some(Choice { set, reason: folders.iter().find_map(shallowest).map_or(Reason::Default, Reason::Marker) })
}

impl Choice<'_> {
    pub fn explain(&self, command: &str) -> String {
        let why = match self.reason {
            Reason::Asked => "That language was asked for.".to_owned(),
            Reason::Only => "It is the command's only one.".to_owned(),
            Reason::Marker(path) => {
                format!("That language fits the files nearby, such as {}.", quote::inline(path))
            }
            Reason::Default => {
                "It is the default: no language was asked for, and no file points to another template."
                    .to_owned()
            }
        };
        format!("Written from the `{}` template of `{command}`. {why}", self.set.lang)
    }
}
