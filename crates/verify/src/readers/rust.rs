use super::{Finding, Taken, block, headline};
use crate::text::is_noise;

pub fn failed_test(lines: &[String]) -> Option<Taken> {
    let test = lines[0].strip_prefix("---- ")?.strip_suffix(" stdout ----")?;
    let block = block(lines, |line| line == "failures:" || line.ends_with(" stdout ----"));
    let panic = block.iter().position(|line| line.starts_with("thread '") && line.contains(" panicked at "));
    let mut shown: Vec<_> =
        block[1..].iter().filter(|line| !line.starts_with("note: run with")).cloned().collect();
    if test.contains(" (line ") {
        // A doc test's panic counts lines in a program that rustdoc made up.
        let place = pattern!(r"^(.*) - .*\(line ([0-9]+)\).*").replace(test, "at $1:$2");
        shown.insert(0, place.into_owned());
    }
    Some((block.len(), vec![Finding::new(Some(test), &headline(&block[panic.unwrap_or(0) + 1..]), &shown)]))
}

/// Of rustc, clippy or cargo. Warnings are taken too, and dropped.
pub fn diagnostic(lines: &[String]) -> Option<Taken> {
    let start = pattern!(r"^(error|warning)(?:\[\w+\])?: ");
    let level = start.captures(&lines[0]).filter(|_| !is_noise(&lines[0]))?;
    let block = block(lines, |line| !pattern!(r"^(?:\s|[0-9]+ +[|+~-]|\.\.\.|note:|help:)").is_match(line));
    let is_error = &level[1] == "error";
    let message = lines[0].trim_start_matches("error: ");
    Some((block.len(), is_error.then(|| Finding::new(None, message, block)).into_iter().collect()))
}
