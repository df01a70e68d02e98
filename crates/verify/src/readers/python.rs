use super::{Finding, Taken, block, headline};
use crate::text::{indent, is_foreign};

pub fn unittest(lines: &[String]) -> Option<Taken> {
    let is_rule = |line: &str, of: char| line.len() == 70 && line.chars().all(|c| c == of);
    let title = lines.get(1).filter(|_| is_rule(&lines[0], '='))?;
    let (_, test) =
        title.split_once(": ").filter(|(kind, _)| ["FAIL", "ERROR", "UNEXPECTED SUCCESS"].contains(kind))?;
    // The first line of the test's docstring may stand above the rule.
    let start = lines.iter().take(4).position(|line| is_rule(line, '-')).unwrap_or(1);
    let body = &block(&lines[start..], |line| is_rule(line, '=') || is_rule(line, '-'))[1..];
    let test = pattern!(r"^(\w+) \(([\w.]+)\)").replace(test, |names: &regex::Captures| {
        if names[2].ends_with(&names[1]) {
            names[2].to_owned()
        } else {
            format!("{}.{}", &names[2], &names[1])
        }
    });
    Some((start + 1 + body.len(), vec![finding(Some(&test), body)]))
}

pub fn pytest(lines: &[String]) -> Option<Taken> {
    let title = pattern!(r"^_+ (.*[^_ ].*?) _+$");
    let test = title.captures(&lines[0])?.get(1)?.as_str();
    let block =
        block(lines, |line| title.is_match(line) || pattern!(r"^(?:={3,} |-+ generated xml)").is_match(line));
    Some((block.len(), vec![Finding::of_pytest(test, &block[1..])]))
}

/// Also a syntax error, which comes without the first line.
pub fn traceback(lines: &[String]) -> Option<Taken> {
    if lines[0] != "Traceback (most recent call last):" && !lines[0].starts_with("  File \"") {
        return None;
    }
    let length = lines.len().min(block(lines, |line| indent(line) == 0).len() + 1);
    Some((length, vec![finding(None, &lines[..length])]))
}

impl Finding {
    pub fn of_pytest(test: &str, lines: &[String]) -> Self {
        let marked: Vec<_> =
            lines.iter().filter_map(|line| line.strip_prefix("E ")).map(String::from).collect();
        let cause = marked.iter().position(|line| pattern!(r"^  [\w.]+(?:Error|Exception)\b").is_match(line));
        let message = headline(&marked[cause.unwrap_or(0)..]);
        Self { ends_with_cause: true, ..Self::new(Some(test), &message, &own_frames(lines)) }
    }
}

fn finding(test: Option<&str>, lines: &[String]) -> Finding {
    let last_frame = lines.iter().rposition(|line| line.starts_with("  File \"")).unwrap_or(0);
    let cause = lines[last_frame..].iter().find(|line| !line.is_empty() && indent(line) == 0);
    Finding {
        ends_with_cause: true,
        ..Finding::new(test, cause.map_or("", String::as_str), &own_frames(lines))
    }
}

/// Without the frames of libraries, and the marks below source lines.
fn own_frames(lines: &[String]) -> Vec<String> {
    let mut in_foreign_frame = false;
    let is_kept = |line: &&String| {
        if line.starts_with("  File \"") || pattern!(r"^\S.*:[0-9]+: in ").is_match(line) {
            in_foreign_frame = is_foreign(line);
        } else if !line.starts_with("    ") {
            in_foreign_frame = false;
        }
        !in_foreign_frame && !line.chars().all(|c| " ^~_".contains(c)) && !line.starts_with("self = <")
    };
    lines.iter().filter(is_kept).cloned().collect()
}
