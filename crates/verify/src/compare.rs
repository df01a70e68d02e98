//! Tells failures that a change caused from those that it found.

use std::collections::{HashMap, HashSet};

use pantheon_sandbox::Report;

use crate::junit;
use crate::outcome::{Judged, judge};
use crate::readers::Finding;

/// Whether the change added no failure to those of the base tree. When in doubt, false.
pub fn same_failures(changed: &Report, base: &Report) -> bool {
    let reported = junit::read(&changed.junit).failures;
    let base_steps: Vec<_> = base.steps.iter().map(judge).collect();
    let is_old = |step: Judged| {
        let mut same_steps = base_steps
            .iter()
            .filter(|old| (old.result.kind, &old.result.command) == (step.result.kind, &step.result.command));
        same_steps.any(|old| fails_alike(&step, old, !reported.is_empty()))
    };
    // One without a test's name stands for an unreadable report, which could hide anything.
    reported.iter().all(|failure| failure.test.is_some())
        && are_among(&reported, &junit::read(&base.junit).failures)
        && changed.steps.iter().map(judge).filter(|step| step.outcome.is_failure()).all(is_old)
}

fn fails_alike(step: &Judged, old: &Judged, has_report: bool) -> bool {
    let (new, known) = (&step.reading, &old.reading);
    if (step.result.exit_code, &step.result.limit) != (old.result.exit_code, &old.result.limit) {
        return false;
    }
    let known_lines: HashSet<_> = known.rest.iter().map(|line| steady(line)).collect();
    let is_known = |line: &String| known_lines.contains(&steady(line));
    if !are_among(&new.findings, &known.findings) {
        false
    } else if new.is_understood() || has_report {
        new.alarms().all(is_known)
    } else {
        // A step that fails without a word could have failed for any reason.
        (new.rest.len() + new.findings.len() > 0 || step.result.limit.is_some())
            && new.rest.iter().all(is_known)
    }
}

/// Counting each, since a second error like an old one is new.
fn are_among(findings: &[Finding], known: &[Finding]) -> bool {
    let mut left: HashMap<_, usize> = HashMap::new();
    for finding in known {
        *left.entry(identity(finding)).or_default() += 1;
    }
    findings.iter().all(|finding| {
        left.get_mut(&identity(finding))
            .is_some_and(|count| count.checked_sub(1).map(|less| *count = less).is_some())
    })
}

/// The test, the message, the first file that is named, and the statement of a Python `assert` without a message.
fn identity(finding: &Finding) -> [String; 4] {
    let statement = finding.lines.iter().rev().nth(1).filter(|_| finding.message == "AssertionError");
    let parts = [
        finding.test.as_deref(),
        Some(&finding.message),
        finding.first_file(),
        statement.map(String::as_str),
    ];
    parts.map(|part| steady(part.unwrap_or_default()))
}

/// Without what differs from run to run, or moves with an edit. Other numbers stay: a wrong result that changed is new.
fn steady(text: &str) -> String {
    let placeless =
        pattern!(r"(\.[A-Za-z+]{1,6}|[Mm]akefile)(?::\[?|\()[0-9]+(?:[:,][0-9]+)?").replace_all(text, "$1");
    let unsteady = pattern!(
        r"(?x-u) \bline\s[0-9]+ | 0x[0-9a-fA-F]+ | \b[0-9]+(?:\.[0-9]+)?\s?(?:[mn]?s|sec|seconds)\b
        | \b[0-9]{4}-[0-9]{2}-[0-9]{2}T? | [0-9]{2}:[0-9]{2}:[0-9]{2}(?:[.,][0-9]+)? | /tmp/[\w.-]+
        | (?:localhost|127\.0\.0\.1):[0-9]+ | \b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b | \b[0-9a-f]{16,}\b
        | @[0-9a-f]{6,8}\b | '\s\([0-9]+\) | \bpid\s[0-9]+ | ^\s*>?\s*[0-9]+\s\|"
    );
    unsteady.replace_all(&placeless, "#").into_owned()
}
