//! What one step's exit code and output say of it.

use pantheon_protocol::{StepKind, StepResult};
use pantheon_sandbox::StepReport;

use crate::readers::{self, Reading};
use crate::text::plain_lines;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Passed,
    /// A test runner that exited 0 without running a test.
    RanNoTest,
    /// A test runner that failed for finding no test, which ends the run.
    FoundNoTest,
    SetUpFailed,
    Failed,
}

pub struct Judged<'a> {
    pub result: &'a StepResult,
    pub outcome: Outcome,
    /// Empty unless it failed.
    pub reading: Reading,
}

pub fn judge(step: &StepReport) -> Judged<'_> {
    let result = &step.result;
    let is_test = result.kind == StepKind::Test;
    if result.exit_code == 0 && result.limit.is_none() {
        let outcome = if is_test && ran_no_test(&plain_lines(&step.output)) {
            Outcome::RanNoTest
        } else {
            Outcome::Passed
        };
        return Judged { result, outcome, reading: Reading::default() };
    }
    let lines = plain_lines(&step.output);
    let reading = readers::read(&lines);
    let outcome = match result.kind {
        StepKind::Install => Outcome::SetUpFailed,
        _ if result.limit.is_some() || !reading.findings.is_empty() => Outcome::Failed,
        _ if lacks_tool(result.exit_code, &lines) => Outcome::SetUpFailed,
        _ if is_test && found_no_test(result.exit_code, &lines) => Outcome::FoundNoTest,
        _ => Outcome::Failed,
    };
    Judged { result, outcome, reading }
}

impl Outcome {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::SetUpFailed)
    }
}

/// A program named by a path is the project's own, so the change may be what lost it.
fn lacks_tool(exit_code: i32, lines: &[String]) -> bool {
    let any = |pattern: &regex::Regex| lines.iter().any(|line| pattern.is_match(line));
    let is_unfound = exit_code == 127 || any(pattern!(r"^make.*Error 127$"));
    (is_unfound && any(pattern!(r": [^/\s]+: (?:(?:command )?not found|No such file or directory)$")))
        || any(pattern!(
            r"(?x)python[0-9.]*:\sNo\smodule\snamed\s(?:pytest|pip|tox|nox|mypy|ruff|flake8|coverage)$
            | ^\[ERROR\].*\sin\soffline\smode\sand\sthe\sartifact"
        ))
}

fn found_no_test(exit_code: i32, lines: &[String]) -> bool {
    let said = match exit_code {
        5 => pattern!(
            r"^NO TESTS RAN|^(?:=+ )?(?:no tests ran|[0-9]+ (?:skipped|deselected|warnings?)).* in [0-9.]+s"
        ),
        1 => pattern!(r"^No tests found, exiting|^No test files found, exiting"),
        _ => return false,
    };
    lines.iter().any(|line| said.is_match(line))
}

/// Whether there are totals of known runners, and each says that nothing ran.
fn ran_no_test(lines: &[String]) -> bool {
    let none = pattern!(
        r"(?x)^(?: test\sresult:\sok\.\s0\spassed | [\#ℹ]\spass\s0$ | \?\s.*\[no\stest\sfiles\]$ | ok\s.*\[no\stests\sto\srun\]$
        | No\stests?\s(?:files\s)?found | \[INFO\]\sNo\stests\sto\srun | \s*0\spassing | (?:=+\s)?[0-9]+\sskipped.*\sin\s[0-9.]+s
        | \s*Tests:?\s+[0-9]+\sskipped(?:,\s[0-9]+\stotal|\s\() )"
    );
    let some = pattern!(
        r"\b[1-9][0-9]* pass(?:ed|ing)|^[#ℹ] pass [1-9]|^ok  \t[^\[]*(?:\t.*[^\]])?$|Tests run: [1-9]"
    );
    let (mut saw_none, mut by_unittest) = (false, 0_u64);
    for line in lines {
        if let Some(total) = pattern!(r"^Ran ([0-9]+) tests? in |^OK \(skipped=([0-9]+)").captures(line) {
            let count =
                |group| total.get(group).and_then(|count| count.as_str().parse::<u64>().ok()).unwrap_or(0);
            by_unittest = by_unittest.saturating_add(count(1)).saturating_sub(count(2));
            saw_none = true;
        } else if none.is_match(line) {
            saw_none = true;
        } else if some.is_match(line) {
            return false;
        }
    }
    saw_none && by_unittest == 0
}
