//! Turns a user's instruction into the words of a commit's subject.

use crate::commit::bullet_width;
use crate::words::one_line;

const COMMIT_TYPES: [&str; 8] = ["chore", "docs", "feat", "fix", "perf", "refactor", "style", "test"];
const ABBREVIATIONS: [&str; 5] = ["e.g", "i.e", "etc", "vs", "cf"];
/// What follows one of these can go, and leave a phrase that stands.
const CLAUSE_STARTS: [&str; 13] =
    [", ", "; ", ": ", " (", " - ", " — ", " so ", " because ", " since ", " and ", " but ", " which ", "，"];
/// Anything shorter says too little to stand for a long sentence.
const LEAST_CHARS: usize = 16;

/// The first sentence, or as many of its clauses as fit the room. It stays too long if no clause fits.
pub fn gist(instruction: &str, room: usize) -> String {
    let opening = opening(instruction);
    let sentence = first_sentence(without_preamble(&opening));
    lower_first(leading_clauses(sentence, room).trim_end_matches(['.', ',', ';', ':', '!', ' ']))
}

/// The first line that has words, and the lines into which it was only wrapped.
fn opening(text: &str) -> String {
    let mut lines = text.lines().map(one_line).skip_while(|line| !line.contains(char::is_alphanumeric));
    let first = lines.next().unwrap_or_default();
    let wrapped = lines.take_while(|line| line.starts_with(char::is_lowercase));
    wrapped.fold(first, |opening, line| opening + " " + &line)
}

/// Drops the mark of a heading or a list, a commit type that would be said twice, and a `please`.
fn without_preamble(line: &str) -> &str {
    let line = &line[bullet_width(line)..];
    let is_preamble = |word: &str| {
        let word = word.to_lowercase();
        let is_type = word.ends_with(':')
            && word.split(['(', ':']).next().is_some_and(|name| COMMIT_TYPES.contains(&name));
        is_type || word.trim_end_matches(',') == "please" || word.chars().all(|c| c == '#')
    };
    match line.split_once(' ') {
        Some((word, rest)) if is_preamble(word) => rest,
        _ => line,
    }
}

fn first_sentence(text: &str) -> &str {
    let is_end = |&(at, mark): &(usize, &str)| {
        let word = text[..at].rsplit([' ', '(']).next().unwrap_or_default();
        let ends_word = text[at + mark.len()..].starts_with(' ') && !word.is_empty() && !word.ends_with('.');
        mark == "。" || (ends_word && !ABBREVIATIONS.contains(&word))
    };
    text.match_indices(['.', '!', '?', '。']).find(is_end).map_or(text, |(at, _)| &text[..at])
}

fn leading_clauses(sentence: &str, room: usize) -> &str {
    let Some((limit, _)) = sentence.char_indices().nth(room) else { return sentence };
    let is_whole = |start: &&str| {
        start.matches('(').count() == start.matches(')').count()
            && ['`', '"'].iter().all(|&quote| start.matches(quote).count().is_multiple_of(2))
    };
    let ends = CLAUSE_STARTS
        .iter()
        .flat_map(|mark| sentence.match_indices(mark).map(|(at, _)| at).take_while(|&at| at <= limit));
    ends.map(|end| &sentence[..end])
        .filter(|start| start.chars().count() >= LEAST_CHARS)
        .filter(is_whole)
        .max_by_key(|start| start.len())
        .unwrap_or(sentence)
}

/// Lowers `Add`, and leaves `README`, `UserAuth` and `Cargo.toml` alone.
fn lower_first(text: &str) -> String {
    let (word, rest) = text.split_at(text.find(' ').unwrap_or(text.len()));
    if word.chars().skip(1).all(|c| c.is_lowercase() || c == '-') && word != "I" {
        word.to_lowercase() + rest
    } else {
        text.to_owned()
    }
}
