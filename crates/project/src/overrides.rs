//! Lays the settings over a detected recipe.

use std::collections::BTreeMap;

use pantheon_protocol::{Probe, Recipe, SideService, StepKind};
use serde_saphyr::Spanned;

use crate::settings::{List, Section, Settings, Switch};
use crate::shell::{inside, step};
use crate::tree::{Tree, join, matches, relative, resolve};

/// `whole` is what detection gives for all of the project. A setting that only repeats it, as those of `gods init`
/// do, leaves the recipe narrowed to the touched packages.
pub fn apply_section(tree: &Tree, recipe: &mut Recipe, whole: &Recipe, folder: &str, section: &Section) {
    let place = relative(&recipe.folder, folder).unwrap_or_default();
    let placed = |command: &String| match place {
        "" => command.clone(),
        _ if command.contains([';', '|', '&', '\n']) => inside(place, &format!("{{ {command}\n}}")),
        _ => inside(place, command),
    };
    if let Some(image) = &section.image {
        recipe.image.clone_from(&image.value);
    }
    if let Some(List(install)) = &section.install {
        recipe.install = install.iter().map(placed).collect();
        let words = install.iter().flat_map(|command| shlex::split(command).unwrap_or_default());
        recipe
            .manifests
            .extend(words.filter_map(|word| resolve(folder, &word)).filter(|path| tree.has("", path)));
    }
    for pattern in
        section.manifests.iter().flat_map(|list| &list.0).filter_map(|pattern| resolve(folder, pattern))
    {
        recipe.manifests.extend(tree.below("").filter(|path| matches(&pattern, path)).map(String::from));
    }
    if section.install.is_some() || section.manifests.is_some() {
        recipe.manifests.sort();
        recipe.manifests.dedup();
    }

    if section.commands.is_some() {
        recipe.steps.clear();
        recipe.reports.clear();
        recipe.probe = None;
    }
    let tests = section.commands.as_ref().map(|commands| &commands.value).or(section.test.as_ref());
    let lists = [
        (StepKind::Build, section.build.as_ref()),
        (StepKind::Lint, section.lint.as_ref()),
        (StepKind::Test, tests),
    ];
    for (kind, list) in lists {
        let Some(List(commands)) = list else { continue };
        let steps: Vec<_> = commands.iter().map(|command| step(kind, placed(command))).collect();
        if section.commands.is_some() || !steps.iter().eq(whole.steps.iter().filter(|step| step.kind == kind))
        {
            recipe.steps.retain(|step| step.kind != kind);
            recipe.steps.extend(steps);
        }
    }
    recipe.steps.sort_by_key(|step| lists.iter().position(|(kind, _)| *kind == step.kind));

    if let Some(List(reports)) = &section.reports {
        recipe.reports = reports.iter().map(|pattern| join(&glob::Pattern::escape(place), pattern)).collect();
    }
    match &section.probe {
        Some(Switch::On(probe)) => {
            let probe = Some(Probe {
                start: placed(&probe.start),
                port: probe.port.value,
                route: probe.route.value.clone(),
            });
            if probe != whole.probe || section.commands.is_some() {
                recipe.probe = probe;
            }
        }
        Some(Switch::Off) => recipe.probe = None,
        None => {}
    }
}

/// `env`, `network` and `services` hold for every project below their section. The nearest wins.
pub fn apply_surroundings(recipe: &mut Recipe, settings: &Settings, folder: &str) {
    let sections: Vec<_> = settings.above(folder).collect();
    for (_, section) in sections.into_iter().rev() {
        recipe.env.extend(variables(&section.env));
        recipe.network = section.network.unwrap_or(recipe.network);
        if let Some(services) = &section.services {
            let services = services.iter().map(|(name, service)| SideService {
                name: name.clone(),
                image: service.image.value.clone(),
                env: variables(&service.env),
                ready: service.ready.clone(),
            });
            recipe.services = services.collect();
        }
    }
}

fn variables(env: &BTreeMap<String, Spanned<String>>) -> BTreeMap<String, String> {
    env.iter().map(|(name, value)| (name.clone(), value.value.clone())).collect()
}
