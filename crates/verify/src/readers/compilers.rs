//! Tools that print `file:line: message`: gcc, clang, ld, javac, Maven, tsc, go, ruff, flake8 and mypy.

use super::{Finding, Taken, block, headline};
use crate::text::indent;

pub fn diagnostic(lines: &[String]) -> Option<Taken> {
    let message = message(&lines[0])?;
    let is_detail =
        |line: &str| indent(line) > 0 || pattern!(r"^\[ERROR\]  |^\S.*:[0-9]+: note: ").is_match(line);
    let block = block(lines, |line| !is_detail(line));
    if pattern!(r"^(?:warning|note)\b|^\w+Warning: ").is_match(message) {
        return Some((block.len(), Vec::new()));
    }
    // javac names the missing symbol on a later line.
    let symbol = block
        .iter()
        .find_map(|line| line.split_once("  symbol:"))
        .map(|(_, symbol)| format!(": {}", symbol.trim()));
    let message = message.trim_start_matches("error: ").trim_start_matches("error ").to_owned()
        + &symbol.unwrap_or_default();
    Some((block.len(), vec![Finding::new(None, &message, block)]))
}

pub fn surefire(lines: &[String]) -> Option<Taken> {
    let title = pattern!(r"^(?:\[ERROR\] )?(\S+?)(?: --)? +Time elapsed: .*<<< (?:FAILURE|ERROR)!$")
        .captures(&lines[0])?;
    let block = block(lines, |line| line.is_empty() || line.starts_with('['));
    Some((block.len(), vec![Finding::new(Some(&title[1]), &headline(&block[1..]), &block[1..])]))
}

fn message(line: &str) -> Option<&str> {
    let found = pattern!(
        r"(?x)^(?:\[ERROR\]\s|vet:\s|/usr/bin/ld:\s)?[^\s:\[\#][^:]*\.[A-Za-z+]{1,6}(?:
            \([0-9]+,[0-9]+\):\s | :\[[0-9]+,[0-9]+\]\s | :[0-9]+:[0-9]+(?::|\s-)\s | :\(\.[^)]*\):\s
          | :[0-9]+:\s(?<level>error|fatal\serror|warning|note|undefined\sreference|Assertion|\w+Warning)
        )"
    )
    .captures(line)?;
    Some(&line[found.name("level").map_or(found.get_match().end(), |level| level.start())..])
}
