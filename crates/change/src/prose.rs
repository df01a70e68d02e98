//! Tells what a model says to the user from what it writes for the file.

use std::collections::HashSet;

use crate::scan::{RawLine, scan};
use crate::source::Source;
use crate::syntax::Content;

/// How a model begins when it declines, or asks back.
const REFUSALS: &str = "sorry|i'm sorry|i am sorry|i apologize|i apologise|unfortunately i|i can't|i cannot|\
    i can not|i won't|i will not|i'm unable|i am unable|i'm not able|i am not able|i'm not sure|i am not sure|\
    i don't see|i do not see|i need more|as an ai|could you clarify|can you clarify|could you please|\
    can you please|could you provide|can you provide|could you share|could you tell me|please provide|\
    please clarify|what would you like|which would you|do you want me|no changes";

/// How a model begins when it presents or explains its work.
const REMARKS: &str = "sure|certainly|of course|let me know|would you like me|i hope this|i added|i've added|\
    i have added|i changed|i've changed|i have changed|i updated|i've updated|i have updated|i fixed|\
    i've fixed|i have fixed|i rewrote|i've rewritten|i made|i've made|i corrected|i've corrected|i removed";

/// These begin documentation too, so they count only together with one of [`REVISED`].
const PRESENTATIONS: &str = "here is|here's|here are|below is";
const REVISED: &str = "updated|revised|rewritten|corrected|edited|improved|fixed|modified|translated|requested|\
    shortened|refactored|your";

pub(crate) struct Judge {
    /// The selection's words, if it is the kind of text that has sentences of its own.
    vocabulary: Option<HashSet<String>>,
    /// Markup has sentences, but a reply that begins with one in place of a tag is talking.
    opens_with_tag: bool,
}

impl Judge {
    pub fn new(source: &Source<'_>) -> Self {
        // Such as the text of a button, selected without its tags.
        let is_label = |text: &str| {
            text.starts_with(char::is_uppercase) && text.chars().all(|c| c.is_alphabetic() || c == ' ')
        };
        let has_sentences = source.syntax.content != Content::Code
            || matches!(&source.lines[..], [only] if is_label(only.text))
            || source.lines.iter().any(|line| line.is_code() && !line.inside && is_sentence(line.text));
        let vocabulary = || source.lines.iter().flat_map(|line| words(line.text)).collect();
        let opens_with_tag = source.syntax.content == Content::Markup
            && source.lines.first().is_some_and(|line| line.text.starts_with('<'));
        Self { vocabulary: has_sentences.then(vocabulary), opens_with_tag }
    }

    pub fn expects_sentences(&self) -> bool {
        self.vocabulary.is_some()
    }

    /// Whether a line that is outside any comment or string addresses the user.
    pub fn is_remark(&self, line: &str) -> bool {
        match &self.vocabulary {
            None => is_sentence(line) || (is_stock_phrase(line) && !has_code_marks(line)),
            Some(vocabulary) => {
                let is_known = |word: &String| vocabulary.contains(word);
                is_stock_phrase(line) && words(line).filter(is_known).count() * 2 <= words(line).count()
            }
        }
    }

    pub fn is_refusal(&self, line: &str) -> bool {
        self.is_remark(line) && begins_with(line, REFUSALS)
    }

    /// How many lines of remarks `lines` begins with, counting the blank lines after them.
    pub fn introduction(&self, source: &Source<'_>, lines: &[RawLine<'_>]) -> usize {
        let is_talk = |(at, (text, _)): &(usize, &RawLine<'_>)| {
            let remark = || self.is_remark(text) || (self.opens_with_tag && is_sentence(text));
            let listed = || list_item(text).is_some_and(|item| !self.expects_sentences() && is_wordy(item));
            text.trim().is_empty() || (!source.has_line(text) && (remark() || (*at > 0 && listed())))
        };
        lines.iter().enumerate().take_while(is_talk).count()
    }

    /// Whether `lines` is nothing but remarks, or a refusal dressed up as a comment.
    pub fn is_only_talk(&self, source: &Source<'_>, lines: &[RawLine<'_>]) -> bool {
        if self.introduction(source, lines) == lines.len() {
            return true;
        }
        let refuses = |(text, _): &RawLine<'_>| !source.has_line(text) && begins_with(text, REFUSALS);
        lines.first().is_some_and(refuses)
            && source.lines.iter().any(|line| line.is_code())
            && !scan(source.syntax, lines.iter().copied()).iter().any(|line| line.is_code())
    }
}

/// Lower-case words. Apostrophes are dropped, so that every spelling of "can't" is the same.
pub(crate) fn words(text: &str) -> impl Iterator<Item = String> {
    const APOSTROPHES: [char; 2] = ['\'', '’'];
    text.split(|c: char| !c.is_alphanumeric() && c != '_' && !APOSTROPHES.contains(&c))
        .filter(|word| !word.trim_matches(APOSTROPHES).is_empty())
        .map(|word| word.replace(APOSTROPHES, "").to_lowercase())
}

/// Whether `word` is in the `|`-separated list.
pub(crate) fn is_in(list: &str, word: &str) -> bool {
    list.split('|').any(|listed| listed == word)
}

/// Whether `text` begins with one of the `|`-separated phrases, ignoring case and punctuation.
fn begins_with(text: &str, phrases: &str) -> bool {
    let opening = words(text).take(5).fold(String::new(), |all, word| all + &word + " ");
    phrases.split('|').any(|phrase| {
        let mut letters = opening.bytes();
        phrase.bytes().filter(|byte| *byte != b'\'').chain(*b" ").all(|byte| letters.next() == Some(byte))
    })
}

fn is_stock_phrase(line: &str) -> bool {
    let presents = || begins_with(line, PRESENTATIONS) && words(line).any(|word| is_in(REVISED, &word));
    // A lone lower-case word is more likely a variable.
    let is_spoken =
        line.starts_with(char::is_uppercase) || (line.starts_with(char::is_alphabetic) && is_wordy(line));
    is_spoken && (begins_with(line, REFUSALS) || begins_with(line, REMARKS) || presents())
}

fn is_sentence(line: &str) -> bool {
    let line = line.trim().trim_start_matches("**").trim_end_matches("**").trim_start_matches(['¿', '¡']);
    let Some(first) = line.chars().next() else { return false };
    if !first.is_alphabetic() || first.is_lowercase() || has_code_marks(line) {
        return false;
    }
    if line.ends_with(['。', '？', '！', '：']) {
        return true;
    }
    let mut parts = line.split_whitespace();
    let opening = parts.next().unwrap_or(line);
    let is_heading = ["Explanation:", "Changes:", "Note:", "Usage:", "Example:"].contains(&opening);
    // Keywords of SQL or a Dockerfile, names in camel case, and keys of YAML.
    let is_name = (opening.ends_with(':') && !is_heading)
        || opening.chars().skip(1).any(char::is_uppercase)
        || opening.trim_end_matches('.').contains(['_', '.', '(']);
    if is_name {
        return false;
    }
    match line.chars().next_back() {
        Some('!' | ':') => true,
        Some('.' | '?') => parts.next().is_some() || is_in("Done.|Understood.|Okay.|No.|What?|Why?", opening),
        _ => {
            is_wordy(line)
                && !opening.ends_with(':')
                && parts.all(|word| word.chars().all(char::is_lowercase))
        }
    }
}

fn is_wordy(text: &str) -> bool {
    text.split_whitespace().nth(2).is_some() && !has_code_marks(text)
}

/// Looks past `inline code`, which remarks are full of.
fn has_code_marks(line: &str) -> bool {
    line.trim_end().ends_with([';', '(', ','])
        || line.split('`').step_by(2).any(|text| text.contains(['=', '{', '}', '<', '|']))
}

fn list_item(line: &str) -> Option<&str> {
    let (marker, item) = line.trim_start().split_once(' ')?;
    let is_number = marker.strip_suffix(['.', ')']).is_some_and(|number| number.parse::<u8>().is_ok());
    // `- name: value` is YAML.
    let is_mapping =
        item.split(' ').next().is_some_and(|key| key.ends_with(':') && key.starts_with(char::is_lowercase));
    ((is_number || ["-", "*", "•"].contains(&marker)) && !is_mapping).then_some(item)
}
