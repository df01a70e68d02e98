use super::{Finding, Taken, block, headline};
use crate::text::{indent, is_foreign};

pub fn failed_test(lines: &[String]) -> Option<Taken> {
    let (test, _) = lines[0].trim_start().strip_prefix("--- FAIL: ")?.rsplit_once(" (")?;
    let own = block(lines, |line| indent(line) <= indent(&lines[0]) || line.trim_start().starts_with("--- "));
    let after = &lines[own.len()..];
    if let Some((length, mut findings)) = after.first().and_then(|_| panic(after)) {
        findings[0].test = Some(test.to_owned());
        findings[0].lines.extend(own[1..].iter().map(|line| line.trim().to_owned()));
        return Some((own.len() + length, findings));
    }
    if own.len() == 1 && after.first().is_some_and(|line| indent(line) > indent(&lines[0])) {
        // It failed through its subtests.
        return Some((1, Vec::new()));
    }
    let message = headline(&own[1..]);
    let message = pattern!(r"^\S+\.go:[0-9]+: ").replace(&message, "");
    Some((own.len(), vec![Finding::new(Some(test), &message, &own[1..])]))
}

pub fn panic(lines: &[String]) -> Option<Taken> {
    if !lines[0].starts_with("panic: ") && !lines[0].starts_with("fatal error: ") {
        return None;
    }
    let block = block(lines, |line| ["FAIL", "exit status", "ok "].iter().any(|end| line.starts_with(end)));
    let frames =
        block.iter().filter(|line| line.starts_with('\t') && line.contains(".go:") && !is_foreign(line));
    let frames = frames.map(|line| format!("  at {}", line.trim().split(" +0x").next().unwrap_or_default()));
    let shown: Vec<_> = [lines[0].clone()].into_iter().chain(frames).collect();
    Some((block.len(), vec![Finding::new(None, &lines[0], &shown)]))
}
