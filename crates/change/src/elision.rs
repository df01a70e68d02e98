//! Catches a reply that stands a placeholder, such as `// ... rest unchanged`, in for code.

use std::collections::{HashMap, HashSet};

use crate::prose::{is_in, words};
use crate::removal::defined_name;
use crate::scan::{Line, Role};
use crate::source::Source;
use crate::syntax::Content;

/// Models write placeholders in any of these, whatever the file's language.
const OPENERS: &[&str] =
    &["//", "/*", "{/*", "<!--", "#", "--", ";", "%", "(*", "{-", "'", "REM ", "*", "_", "[", "(", "<"];
const ELLIPSES: [&str; 3] = ["...", "…", "⋮"];

/// Wordings that ordinary comments hardly use.
const PLAIN: &str = "for brevity|elided|snip|not shown|goes here|go here|and so on|rest unchanged|\
    same as before|unchanged from|remain unchanged|remains unchanged|remain the same|remains the same";
/// Wordings that are placeholders only when no new code follows for them to describe.
const SUGGESTIVE: &str = "unchanged|unmodified|untouched|as before|as above|as is|as they are|as they were|as it was|same as|\
    the same|no change|no changes|omitted|truncated|etc|sin cambios|unverändert|inchangé|inchangés|без изменений";
const SUGGESTIVE_UNSPACED: [&str; 5] = ["不变", "省略", "其余", "変更なし", "생략"];
/// One of these before one of [`PARTS`] is suggestive too: "existing code", "other methods".
const OTHERS: &str = "rest|remaining|remainder|existing|other|previous|original|more|same|your";
const PARTS: &str = "code|file|module|script|component|text|function|functions|method|methods|class|classes|implementation|logic|body|fields|\
    imports|cases|tests|lines|content|contents|config|configuration|document|sections|rules|routes|styles|here";
/// A comment that names a lost definition stands in for it, unless it says one of these.
const GONE: &str = "removed|deleted|dropped|moved|inlined|replaced|replaces|merged|renamed|formerly|was";
/// A longer comment explains something.
const MOST_WORDS: usize = 16;

pub(crate) fn hides_code(
    source: &Source<'_>,
    new: &[Line<'_>],
    matches: &[Option<usize>],
    counterparts: &[Option<usize>],
) -> bool {
    let mut counts: HashMap<&str, usize> = HashMap::new();
    for line in new {
        *counts.entry(line.content()).or_default() += 1;
    }
    let is_gone = |line: &&Line<'_>| {
        is_statement(line) && counts.get(line.content()) < source.counts.get(line.content())
    };
    if !source.lines.iter().any(|line| is_gone(&line)) {
        return false;
    }
    let is_added = |line: &Line<'_>| counts.get(line.content()) > source.counts.get(line.content());
    let vocabulary: HashSet<String> = new.iter().flat_map(|line| words(&line.code)).collect();
    let defined = source.lines.iter().filter_map(defined_name);
    let lost_names: HashSet<String> = defined.filter(|name| !vocabulary.contains(name)).collect();
    let names_lost_code = |line: &Line<'_>| {
        line.role == Role::Comment
            && words(line.text).any(|word| lost_names.contains(&word))
            && !words(line.text).any(|word| is_in(GONE, &word))
    };
    let placeholder = |at: usize| {
        let line = &new[at];
        let is_reworded = || counterparts[at].is_some_and(|old| rewords(&source.lines[old], line));
        if matches[at].is_some() || !is_added(line) || is_reworded() || is_commented_out(source, line) {
            return false;
        }
        let leads_new_code =
            new.get(at + 1).is_some_and(|next| matches[at + 1].is_none() && is_statement(next));
        is_placeholder(source, line, leads_new_code)
            || (!leads_new_code && !line.inside && names_lost_code(line))
    };
    let placeholders: HashSet<usize> = (0..new.len()).filter(|at| placeholder(*at)).collect();
    if placeholders.is_empty() {
        return false;
    }

    // Blank lines and braces match by chance, so only lines with words bound the stretches that are compared.
    let anchors = matches.iter().enumerate().filter_map(|(at, old)| Some(((*old)?, at)));
    let anchors = anchors.filter(|(_, at)| is_statement(&new[*at])).chain([(source.lines.len(), new.len())]);
    let (mut old_at, mut new_at) = (0, 0);
    for (old_end, new_end) in anchors {
        if (new_at..new_end).any(|at| placeholders.contains(&at)) {
            let gone: Vec<_> = source.lines[old_at..old_end].iter().filter(is_gone).collect();
            let is_written = |at: &usize| is_statement(&new[*at]) && !placeholders.contains(at);
            let forgotten =
                gone.iter().filter(|line| words(&line.code).any(|word| !vocabulary.contains(&word)));
            if gone.len() > (new_at..new_end).filter(is_written).count() || forgotten.count() > 1 {
                return true;
            }
        }
        (old_at, new_at) = (old_end + 1, new_end + 1);
    }
    false
}

fn is_statement(line: &Line<'_>) -> bool {
    line.is_code() && line.code.contains(char::is_alphanumeric) && line.code != "pass"
}

/// Whether `new` is a sentence of the selection with a few words changed.
fn rewords(old: &Line<'_>, new: &Line<'_>) -> bool {
    let known: HashSet<String> = words(old.text).collect();
    let kept = words(new.text).filter(|word| known.contains(word)).count();
    kept > 3
        && kept * 3 > words(new.text).count() * 2
        && old.comment.is_empty() == new.comment.is_empty()
        && !new.code.contains("...")
}

fn is_commented_out(source: &Source<'_>, line: &Line<'_>) -> bool {
    source
        .syntax
        .line_comments
        .iter()
        .filter_map(|marker| line.text.strip_prefix(marker))
        .any(|code| source.has_line(code))
}

fn is_placeholder(source: &Source<'_>, line: &Line<'_>, leads_new_code: bool) -> bool {
    // Documentation that was asked for may say anything. Code that goes with it gets a warning.
    if source.adds_only && (line.role == Role::Docstring || line.inside) {
        return false;
    }
    let text = line.content();
    let is_prose = source.syntax.content == Content::Prose;
    let code = line.code.replace('…', "...").replace(' ', "");
    let has_empty_body =
        code.ends_with(":...") || ["{...}", "[...]", ">...<"].iter().any(|it| code.contains(it));
    if has_empty_body && !is_prose {
        return true;
    }
    let remark = if line.is_code() && !line.comment.is_empty() { line.comment } else { text };
    let is_marked = OPENERS.iter().any(|opener| remark.starts_with(opener));
    let is_comment = !line.comment.is_empty() || !line.is_code();
    let inner = remark.trim_start_matches(|c: char| !c.is_alphanumeric() && !".…⋮".contains(c));
    let after_ellipsis = ELLIPSES.iter().find_map(|ellipsis| inner.strip_prefix(ellipsis));
    // `...rest` spreads an array, and `... print(x)` continues a doctest.
    let is_ellipsis = after_ellipsis.is_some_and(|rest| {
        !rest.contains(char::is_alphanumeric) || (!line.inside && (is_comment || rest.starts_with(' ')))
    });
    if is_ellipsis {
        return true;
    }
    let is_aside =
        (is_marked || after_ellipsis.is_some()) && !remark.contains('=') && !remark.ends_with([';', ',']);
    if !is_comment && !is_aside {
        return false;
    }

    let words: Vec<String> = words(remark).take(MOST_WORDS + 1).collect();
    if words.len() > MOST_WORDS {
        return false;
    }
    let spaced = format!(" {} ", words.join(" "));
    let has = |phrases: &str| phrases.split('|').any(|phrase| spaced.contains(&format!(" {phrase} ")));

    let names_others =
        words.iter().skip_while(|word| !is_in(OTHERS, word)).skip(1).take(3).any(|word| is_in(PARTS, word));
    let suggestive = has(SUGGESTIVE)
        || words == ["same"]
        || SUGGESTIVE_UNSPACED.iter().any(|phrase| remark.contains(phrase));
    let is_heading_or_item = is_prose && (text.starts_with('#') || text.starts_with("* "));
    let documents = line.inside || line.role == Role::Docstring;
    let describes = documents || is_heading_or_item || (leads_new_code && remark == text);
    (has(PLAIN) && !documents)
        || (names_others && (suggestive || has("rest of")))
        || ((names_others || suggestive) && !describes)
}
