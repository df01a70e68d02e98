use proptest::prelude::*;

use super::*;

const FAILURES: &str = "rustc cargo-test unittest unittest-import pytest pytest-collect python-traceback compileall ruff \
    tsc tsc-pretty node-tap node-spec node-syntax node-crash node-assert jest vitest eslint go-build go-vet go-test javac gcc ld";
const FILES: &str = "calc.py tests/test_calc.py src/lib.rs src/main.ts src/calc.js src/lint.js test/calc.test.js \
    j/calc.test.js v/calc.test.mjs broken/a.test.js calc.go calc_test.go src/main/java/calc/Calc.java calc.c l.c";

/// The project lies in `app`, beside another with the same files.
fn told(report: &Report) -> String {
    let paths: Vec<_> =
        FILES.split(' ').flat_map(|path| [format!("other/{path}"), format!("app/{path}")]).collect();
    let analysis = analyse(&Recipe { folder: "app".into(), ..Recipe::default() }, report, &paths);
    let problems = analysis.problems.iter().map(|problem| {
        let (path, test) =
            (problem.path.as_deref().unwrap_or("?"), problem.test.as_deref().unwrap_or_default());
        format!("{path}:{} [{test}] {}\n", problem.line.unwrap_or_default(), problem.message)
    });
    format!("{}\n{}\n", problems.collect::<String>(), analysis.digest)
}

#[test]
fn real_output_gives_problems_and_a_digest() {
    let all =
        FAILURES.split(' ').map(|name| format!("######## {name}\n{}\n", told(&tested(1, &output(name)))));
    insta::assert_snapshot!(all.collect::<String>());
}

#[test]
fn real_reports_give_them_too() {
    let all = ["pytest-junit", "vitest-junit"]
        .map(|name| told(&Report { junit: vec![output(name)], ..tested(0, "") }));
    insta::assert_snapshot!(all.join("\n"));
}

#[test]
fn line_endings_make_no_difference() {
    for name in FAILURES.split(' ') {
        assert_eq!(
            told(&tested(1, &output(name).replace('\n', "\r\n"))),
            told(&tested(1, &output(name))),
            "{name}"
        );
    }
}

#[test]
fn an_error_is_found_amid_a_flood() {
    let flood: String = (0..3000).map(|index| format!("copying file {index}\n")).collect();
    for (middle, cause) in [
        (output("rustc"), "cannot find function `missing`"),
        ("FATAL: no table `users`\n".into(), "no table"),
    ] {
        let digest =
            analysed(&tested(1, &format!("{flood}{middle}{}", flood.replace("file", "folder")))).digest;
        assert!(digest.contains(cause) && digest.len() < 1000, "{digest}");
    }
}

#[test]
fn many_errors_are_counted_and_the_first_told_in_full() {
    let errors: String = (1..=400)
        .map(|line| format!("a.ts({line},1): error TS2304: Cannot find name 'n{line}'.\n"))
        .collect();
    let analysis = analysed(&tested(2, &errors));
    assert_eq!(analysis.problems.len(), 50);
    assert!(
        analysis.digest.contains("'n1'")
            && analysis.digest.ends_with(" more.")
            && analysis.digest.len() <= 6000
    );
}

#[test]
fn what_a_test_printed_does_not_crowd_out_its_failure() {
    let chatter = "a line of logging\n".repeat(2000);
    let noisy =
        output("pytest").replace("tests/test_calc.py:8: AssertionError\n", &format!("{chatter}{chatter}"));
    let digest = analysed(&tested(1, &noisy)).digest;
    assert!(digest.contains("-1 != 5") && digest.contains("ZeroDivisionError"), "{digest}");
}

#[test]
fn a_script_s_own_error_line_does_not_hide_its_output() {
    let digest = analysed(&tested(1, "row 7 has 3 columns\nerror: bad data\n")).digest;
    assert!(digest.contains("row 7 has 3 columns") && digest.contains("bad data"), "{digest}");
}

#[test]
fn a_limit_is_named() {
    let mut stopped = tested(137, "10%\r50%\rworking\n");
    stopped.steps[0].result.limit = Some("it used over 64 MB of memory".into());
    assert_eq!(analysed(&stopped).digest, "`check` was stopped: it used over 64 MB of memory.\n\nworking");
}

#[test]
fn a_path_may_hold_spaces_and_any_script() {
    let paths = ["мой код/a b.py".to_owned(), "b.py".to_owned(), "json/decoder.py".to_owned()];
    let traceback = "Traceback (most recent call last):\n  File \"/tmp/work/мой код/a b.py\", line 3, in f\n  \
        File \"/usr/local/lib/python3.12/json/decoder.py\", line 9, in g\nValueError: 字\n";
    let problem = analyse(&Recipe::default(), &tested(1, traceback), &paths).problems.remove(0);
    assert_eq!((problem.path.as_ref(), problem.line), (Some(&paths[0]), Some(3)));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(5), cases: 128, ..ProptestConfig::default() })]

    #[test]
    fn cut_and_mixed_output_gives_a_short_plain_digest(pieces in prop::collection::vec((0..2000_usize, 0..40_usize, "\\PC{0,9}"), 1..30)) {
        let all: String = FAILURES.split(' ').map(output).collect();
        let lines: Vec<_> = all.lines().collect();
        let piece = |(start, length, odd): &(usize, usize, String)| {
            lines.iter().cycle().skip(*start).take(*length).copied().collect::<Vec<_>>().join("\n") + odd + "\n"
        };
        let steps = pieces.chunks(10).map(|pieces| step(StepKind::Lint, 1, &pieces.iter().map(piece).collect::<String>()));
        let report = Report { steps: steps.collect(), junit: Vec::new() };
        let digest = analysed(&report).digest;
        prop_assert!(digest.len() <= 6000 && !digest.contains('\x1b') && told(&report).contains("exit code 1"));
    }
}
