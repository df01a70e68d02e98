//! What ran, how long it took, and what was left out.

use std::fmt;
use std::time::{Duration, Instant};

use crate::machine::Lack;

pub struct Report {
    /// In CI, to leave something out is to fail.
    in_ci: bool,
    rows: Vec<(&'static str, Outcome)>,
}

/// A step failed, and the report says why.
pub struct Stopped;

enum Outcome {
    Passed(Duration),
    Failed(Duration, anyhow::Error),
    LeftOut(Vec<Lack>),
}

impl Report {
    pub fn new(in_ci: bool) -> Self {
        Self { in_ci, rows: Vec::new() }
    }

    /// Runs a step that later ones depend on.
    pub fn require(
        &mut self,
        name: &'static str,
        step: impl FnOnce() -> anyhow::Result<()>,
    ) -> Result<(), Stopped> {
        eprintln!("\n==> {name}");
        let started = Instant::now();
        let (outcome, result) = match step() {
            Ok(()) => (Outcome::Passed(started.elapsed()), Ok(())),
            Err(error) => (Outcome::Failed(started.elapsed(), error), Err(Stopped)),
        };
        self.rows.push((name, outcome));
        result
    }

    /// Runs a step whose failure does not keep the others from running.
    pub fn check(&mut self, name: &'static str, step: impl FnOnce() -> anyhow::Result<()>) {
        let _ = self.require(name, step);
    }

    /// Whether the machine has all that `name` needs. If not, `name` is recorded as left out.
    pub fn can_run(&mut self, name: &'static str, lacks: Vec<Lack>) -> bool {
        let can_run = lacks.is_empty();
        if !can_run {
            self.rows.push((name, Outcome::LeftOut(lacks)));
        }
        can_run
    }

    pub fn passed(&self) -> bool {
        self.rows.iter().all(|(_, outcome)| match outcome {
            Outcome::Passed(_) => true,
            Outcome::Failed(..) => false,
            Outcome::LeftOut(_) => !self.in_ci,
        })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, outcome) in &self.rows {
            match outcome {
                Outcome::Passed(took) => writeln!(f, "ok        {name:<24}{:>5} s", took.as_secs())?,
                Outcome::Failed(took, error) => {
                    writeln!(f, "FAILED    {name:<24}{:>5} s\n            {error:#}", took.as_secs())?;
                }
                Outcome::LeftOut(lacks) if self.in_ci => {
                    writeln!(f, "FAILED    {name}: CI may leave nothing out")?;
                    write_lacks(f, lacks)?;
                }
                Outcome::LeftOut(lacks) => {
                    writeln!(f, "LEFT OUT  {name}")?;
                    write_lacks(f, lacks)?;
                }
            }
        }
        Ok(())
    }
}

fn write_lacks(f: &mut fmt::Formatter<'_>, lacks: &[Lack]) -> fmt::Result {
    lacks.iter().try_for_each(|lack| writeln!(f, "            needs {}: {}", lack.what, lack.remedy))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn without_a_browser(in_ci: bool) -> Report {
        let mut report = Report::new(in_ci);
        assert!(report.can_run("unit tests", Vec::new()));
        assert!(!report.can_run("browser tests", vec![Lack { what: "Chromium", remedy: "install it" }]));
        report
    }

    #[test]
    fn a_user_is_told_what_was_left_out() {
        let report = without_a_browser(false);
        assert!(report.passed());
        assert_eq!(report.to_string(), "LEFT OUT  browser tests\n            needs Chromium: install it\n");
    }

    #[test]
    fn ci_may_leave_nothing_out() {
        assert!(!without_a_browser(true).passed());
    }

    #[test]
    fn a_later_success_does_not_hide_a_failure() {
        let mut report = Report::new(false);
        report.check("first", || anyhow::bail!("it broke"));
        report.check("second", || Ok(()));
        assert!(!report.passed());
        assert!(report.to_string().contains("it broke"));
    }
}
