//! What is wrong with a file, in words that any user may see.

use std::fmt;

use pantheon_protocol::{ErrorCode, Failure};

use crate::files::SETTING;
use crate::quote;

/// A fault in a prompts folder. It never quotes more of a file than a single word of its front matter.
#[derive(Debug)]
pub struct Problem {
    file: String,
    line: Option<usize>,
    cause: String,
    remedy: String,
    /// What to tell a user who meets the fault, where their arguments rather than the file are to blame.
    refusal: Option<Box<Failure>>,
    /// How the paths of other files begin, a change to which can bring the fault about.
    suspects: Option<Box<str>>,
}

impl Problem {
    pub fn new(file: &str, cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        let file = file.to_owned();
        Self { file, line: None, cause: cause.into(), remedy: remedy.into(), refusal: None, suspects: None }
    }

    #[must_use]
    pub fn at(self, line: impl Into<Option<usize>>) -> Self {
        Self { line: line.into(), ..self }
    }

    #[must_use]
    pub fn or_refuse(self, refusal: Failure) -> Self {
        Self { refusal: Some(Box::new(refusal)), ..self }
    }

    #[must_use]
    pub fn suspecting(self, start: &str) -> Self {
        Self { suspects: Some(start.into()), ..self }
    }

    pub fn suspects(&self) -> Option<&str> {
        self.suspects.as_deref()
    }

    pub fn file(&self) -> &str {
        &self.file
    }

    /// Whether it is about this file, or about a folder that holds it.
    pub fn hides(&self, file: &str) -> bool {
        self.file == SETTING
            || file.strip_prefix(&self.file).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    fn place(&self) -> String {
        let file = quote::escape_controls(&self.file);
        self.line.map_or_else(|| file.clone(), |line| format!("{file}:{line}"))
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}. {}", self.place(), self.cause, self.remedy)
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        if let Some(refusal) = problem.refusal {
            return *refusal;
        }
        let detail = format!("The engine's file {} failed: {}.", problem.place(), problem.cause);
        Failure::new(ErrorCode::Internal, detail)
            .hint(format!("An admin must correct it in the prompts folder. {}", problem.remedy))
    }
}
