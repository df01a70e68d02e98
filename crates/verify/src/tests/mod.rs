//! `output/` holds what real tools printed about small broken projects.

mod comparing;
mod digests;
mod verdicts;
mod weakening;

use pantheon_protocol::{Recipe, StepKind, StepResult};
use pantheon_sandbox::{Report, StepReport};

use crate::{Analysis, analyse};

fn output(name: &str) -> String {
    std::fs::read_to_string(format!("{}/src/tests/output/{name}.txt", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn step(kind: StepKind, exit_code: i32, output: &str) -> StepReport {
    let result =
        StepResult { kind, command: "check".into(), exit_code, millis: 1, limit: None, cached: false };
    StepReport { result, output: output.into() }
}

fn report<const N: usize>(steps: [StepReport; N]) -> Report {
    Report { steps: steps.into(), junit: Vec::new() }
}

fn tested(exit_code: i32, output: &str) -> Report {
    report([step(StepKind::Test, exit_code, output)])
}

fn analysed(report: &Report) -> Analysis {
    analyse(&Recipe::default(), report, &[])
}
