use super::{Finding, Taken, block, headline, indented_block};
use crate::text::indent;

/// In lines, with an assertion's diff.
const LONGEST_MESSAGE: usize = 60;

/// What `node --test` prints into a pipe, up to Node 22.
pub fn tap(lines: &[String]) -> Option<Taken> {
    let test = pattern!(r"^\s*not ok [0-9]+ (?:- )?(.*)").captures(&lines[0])?.get(1)?.as_str();
    let block = block(lines, |line| !line.is_empty() && indent(line) <= indent(&lines[0]));
    let field = |name: &str| -> Vec<String> {
        let is_key =
            |line: &String| indent(line) == indent(&lines[0]) + 2 && line.trim_start().starts_with(name);
        let Some(start) = block.iter().position(is_key) else { return Vec::new() };
        match block[start].trim_start()[name.len()..].trim() {
            "|-" | "|" => {
                indented_block(&block[start..])[1..].iter().map(|line| line.trim().to_owned()).collect()
            }
            value => vec![
                value
                    .strip_prefix(['\'', '"'])
                    .and_then(|value| value.strip_suffix(['\'', '"']))
                    .unwrap_or(value)
                    .to_owned(),
            ],
        }
    };
    if field("failureType:") == ["subtestsFailed"] || test.contains(" # TODO") {
        return Some((block.len(), Vec::new()));
    }
    let (error, stack) = (field("error:"), field("stack:"));
    let places = if stack.is_empty() { field("location:") } else { stack };
    let shown: Vec<_> =
        error.iter().cloned().chain(places.iter().map(|place| format!("  at {place}"))).collect();
    let shown = if error.is_empty() { &block[1..] } else { &shown };
    Some((block.len(), vec![Finding::new(Some(test), &headline(shown), shown)]))
}

/// What `node --test` prints from Node 23 on.
pub fn spec(lines: &[String]) -> Option<Taken> {
    let test = pattern!(r"^\s*✖ (.*) \([0-9.]+ms\)$").captures(&lines[0])?.get(1)?.as_str();
    let block = indented_block(lines);
    // The error's properties follow its stack, and repeat its message.
    let end = block.iter().position(|line| line.trim_start().starts_with("at ") && line.ends_with(" {"));
    let body = &block[1..end.map_or(block.len(), |end| end + 1)];
    let message = headline(body);
    Some((
        block.len(),
        (!message.is_empty()).then(|| Finding::new(Some(test), &message, body)).into_iter().collect(),
    ))
}

pub fn jest(lines: &[String]) -> Option<Taken> {
    let test = lines[0].strip_prefix("  ● ")?;
    let body = &indented_block(lines)[1..];
    let finding = (test != "Console").then(|| Finding::new(Some(test), &headline(body), body));
    Some((1 + body.len(), finding.into_iter().collect()))
}

/// Tests that fail alike are listed above one error.
pub fn vitest(lines: &[String]) -> Option<Taken> {
    let tests: Vec<_> = lines.iter().map_while(|line| line.strip_prefix(" FAIL  ")).collect();
    let last = tests.len().checked_sub(1)?;
    let body = &block(&lines[last..], |line| line.starts_with('⎯') || line.starts_with(" FAIL  "))[1..];
    let shown = &body[..body.len().min(LONGEST_MESSAGE)];
    let message = headline(&shown[..shown.len().min(1)]);
    Some((
        tests.len() + body.len(),
        tests.iter().map(|test| Finding::new(Some(test), &message, shown)).collect(),
    ))
}

/// An uncaught error: its place, its source line and its stack. In TAP, each line is a comment.
pub fn crash(lines: &[String]) -> Option<Taken> {
    pattern!(r"^(?:# )?(?:/|file://|node:).*:[0-9]+$").find(&lines[0])?;
    let bare = |line: &String| line.strip_prefix("# ").unwrap_or(line).to_owned();
    let cause = lines.iter().take(8).position(|line| pattern!(r"^(?:# )?\w*Error\b").is_match(line))?;
    let is_frame = |line: &str| line.trim_start_matches(['#', ' ']).starts_with("at ");
    let stack =
        cause + lines[cause..].iter().take(LONGEST_MESSAGE).position(|line| is_frame(line)).unwrap_or(0);
    let end = stack + block(&lines[stack..], |line| !line.trim_start_matches('#').starts_with("  ")).len();
    let shown: Vec<_> = lines[..end].iter().map(bare).collect();
    Some((end, vec![Finding::new(None, &headline(&shown[cause..]), &shown)]))
}

pub fn eslint(lines: &[String]) -> Option<Taken> {
    let entry = pattern!(r"^ +([0-9]+:[0-9]+) +(error|warning) +(.*)");
    let entries: Vec<_> = lines[1..].iter().map_while(|line| entry.captures(line)).collect();
    let findings = entries.iter().filter(|entry| &entry[2] == "error").map(|entry| {
        let message = pattern!(r" {2,}(\S+)$").replace(&entry[3], " ($1)");
        Finding::new(None, &message, &[format!("{}:{}: {message}", lines[0], &entry[1])])
    });
    (!entries.is_empty()).then(|| (1 + entries.len(), findings.collect()))
}
