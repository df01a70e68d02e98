//! What the leak guard and the audit log know of a command's prompt.

use pantheon_leak::Private;
use sha2::{Digest, Sha256};

use crate::Command;
use crate::prose::Prose;
use crate::template::Template;

const VERSION_BYTES: usize = 6;

pub fn index(rules: &Prose, layout: &Template, command: &Command) -> Private {
    let layout = layout.literal_text();
    let info = &command.info;
    let blocks = rules.public.iter().chain(&command.body.public);
    let described = [&info.name, &info.title, &info.description, &command.front_matter];
    let templates = command.template_sets.iter().flat_map(|set| set.texts());
    Private::new(
        [&*rules.text, &command.body.text, &layout],
        blocks.chain(described).map(String::as_str).chain(templates),
    )
}

pub fn version(rules: &Prose, layout: &Template, command: &Command) -> String {
    let mut hash = Sha256::new();
    for text in [&rules.text, &command.body.text, layout.source()] {
        hash.update((text.len() as u64).to_be_bytes());
        hash.update(text);
    }
    hex::encode(&hash.finalize()[..VERSION_BYTES])
}
