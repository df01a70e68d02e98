use StepKind::{Build, Install, Lint, Probe, Run, Test};

use super::*;
use crate::Verdict::{self, Failed, NoTests, Passed, SetUpFailed};

fn verdict<const N: usize>(steps: [StepReport; N]) -> Verdict {
    analysed(&report(steps)).verdict
}

#[test]
fn exit_codes_decide() {
    assert_eq!(verdict([step(Build, 0, ""), step(Test, 0, "error: only a log line")]), Passed);
    assert_eq!(verdict([step(Probe, 0, "")]), Passed);
    assert_eq!(verdict([step(Lint, 1, ""), step(Test, 0, "")]), Failed);
    assert_eq!(verdict([step(Install, 0, ""), step(Build, 0, "")]), NoTests);
    assert_eq!(verdict([step(Install, 1, "error: no registry")]), SetUpFailed);
    assert_eq!(verdict([step(Run, 5, &output("pytest-none"))]), Failed);
    assert_eq!(verdict([step(Test, 5, "")]), Failed);
}

#[test]
fn a_runner_that_ran_no_test_proves_nothing() {
    for (name, code) in [
        ("pytest-none", 5),
        ("unittest-none", 0),
        ("cargo-none", 0),
        ("go-none", 0),
        ("node-none", 0),
        ("jest-none", 1),
    ] {
        assert_eq!(verdict([step(Test, code, &output(name))]), NoTests, "{name}");
    }
    assert_eq!(verdict([step(Test, 0, "Ran 2 tests in 0.1s\n\nOK (skipped=2)\n")]), NoTests);
    for some in [
        "Ran 2 tests in 0.1s\n\nOK (skipped=1)",
        "ok  \tcalc/b\t0.002s",
        "test result: ok. 10 passed; 0 failed",
        "# pass 1",
    ] {
        assert_eq!(verdict([step(Test, 0, &(output("cargo-none") + some))]), Passed, "{some}");
    }
}

#[test]
fn a_missing_tool_is_not_the_change_s_fault_but_a_missing_script_is() {
    for (name, code) in [("no-tool", 127), ("no-module", 1), ("make-no-tool", 2), ("maven-offline", 1)] {
        assert_eq!(verdict([step(Test, code, &output(name))]), SetUpFailed, "{name}");
    }
    assert_eq!(verdict([step(Test, 127, "sh: 1: ./check.sh: not found")]), Failed);
    assert_eq!(verdict([step(Lint, 127, &output("no-tool")), step(Test, 1, "")]), Failed);
    assert_eq!(verdict([step(Test, 127, &(output("unittest") + &output("no-tool")))]), Failed);
}

#[test]
fn a_report_overrules_an_exit_code_of_zero() {
    let with = |xml: &str| analysed(&Report { junit: vec![xml.into()], ..tested(0, "") }).verdict;
    assert_eq!(with("\u{feff}<testsuite><testcase name='a'/></testsuite>"), Passed);
    assert_eq!(with("<testsuites/>"), NoTests);
    assert_eq!(with("<testsuite><testcase name='a'><skipped/></testcase></testsuite>"), NoTests);
    assert_eq!(with("<testsuite><testcase name='a'><error/></testcase></testsuite>"), Failed);
    for broken in [
        "",
        "ok",
        "<html/>",
        "<testsuite><testcase/>",
        "<testsuite></a>",
        "<testsuite failures='1'/>",
        &"<a>".repeat(100_000),
    ] {
        assert_eq!(with(broken), Failed, "{broken:.30}");
    }
}
