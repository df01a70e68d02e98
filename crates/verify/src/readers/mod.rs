//! Finds the compiler errors and failing tests in a step's output.
//!
//! Every reader is tried on every line, since a script may run any tool. A reader that takes a line also takes all
//! those that it looked at, which keeps the work linear.

mod compilers;
mod go;
mod node;
mod python;
mod rust;

use crate::text::{indent, is_alarming, is_foreign, is_noise};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Finding {
    pub test: Option<String>,
    pub message: String,
    /// What the tool printed about it.
    pub lines: Vec<String>,
    /// As in a Python traceback.
    pub ends_with_cause: bool,
}

#[derive(Default)]
pub struct Reading {
    pub findings: Vec<Finding>,
    /// The lines that no reader took, without noise.
    pub rest: Vec<String>,
}

/// How many lines a reader took, and what they told of.
type Taken = (usize, Vec<Finding>);
type Reader = fn(&[String]) -> Option<Taken>;

const READERS: [Reader; 15] = [
    rust::failed_test,
    rust::diagnostic,
    python::unittest,
    python::pytest,
    python::traceback,
    node::tap,
    node::spec,
    node::jest,
    node::vitest,
    node::crash,
    node::eslint,
    go::failed_test,
    go::panic,
    compilers::surefire,
    compilers::diagnostic,
];

pub fn read(mut lines: &[String]) -> Reading {
    let mut reading = Reading::default();
    while let Some(line) = lines.first() {
        let (taken, findings) = READERS.iter().find_map(|reader| reader(lines)).unwrap_or_else(|| {
            reading.rest.extend((!is_noise(line)).then(|| line.clone()));
            (1, Vec::new())
        });
        reading.findings.extend(findings);
        lines = &lines[taken.clamp(1, lines.len())..];
    }
    // Several tools repeat their failures in a summary.
    let mut seen = std::collections::HashSet::new();
    reading.findings.retain(|finding| seen.insert(finding.clone()));
    reading
}

impl Reading {
    /// A lone `error: …` of some script does not make the rest of its output noise.
    pub fn is_understood(&self) -> bool {
        self.findings.iter().any(|finding| finding.test.is_some() || finding.first_file().is_some())
    }

    /// Signs of failures that no reader understood.
    pub fn alarms(&self) -> impl Iterator<Item = &String> {
        self.rest.iter().filter(|line| is_alarming(line))
    }
}

impl Finding {
    pub fn new(test: Option<&str>, message: &str, lines: &[String]) -> Self {
        let is_frame =
            |line: &str| pattern!(r"^\s*(?:at |❯ )|:[0-9]+:[0-9]+\)?$|\(<anonymous>\)$").is_match(line);
        let lines =
            lines.iter().filter(|line| !(line.trim().is_empty() || (is_frame(line) && is_foreign(line))));
        let lines: Vec<_> = lines.collect();
        let margin = lines.iter().map(|line| indent(line)).min().unwrap_or_default();
        Self {
            test: test.map(String::from),
            message: Some(message.trim())
                .filter(|message| !message.is_empty())
                .unwrap_or("failed")
                .to_owned(),
            lines: lines.iter().map(|line| line[margin..].to_owned()).collect(),
            ends_with_cause: false,
        }
    }

    /// As the tool printed it.
    pub fn first_file(&self) -> Option<&str> {
        let place = pattern!(r#"([^\s"(]+\.[A-Za-z+]{1,6})(?:", line [0-9]|:\[?[0-9]|\([0-9]|:\(\.)"#);
        self.lines.iter().find_map(|line| Some(place.captures(line)?.get(1)?.as_str()))
    }
}

/// The first line, and those after it up to one that ends the block.
fn block(lines: &[String], is_end: impl Fn(&str) -> bool) -> &[String] {
    &lines[..1 + lines[1..].iter().take_while(|line| !is_end(line)).count()]
}

/// The first line, and the blank or deeper ones after it.
fn indented_block(lines: &[String]) -> &[String] {
    block(lines, |line| !line.is_empty() && indent(line) <= indent(&lines[0]))
}

/// The first few lines of prose as one, which stop at a stack or a listing.
fn headline(lines: &[String]) -> String {
    let is_end = |line: &str| {
        pattern!(r"^(?:at |❯ |>? ?[0-9]+ ?\| |note: run with|stack backtrace|goroutine )").is_match(line)
    };
    let lines = lines.iter().map(|line| line.trim()).filter(|line| !line.is_empty());
    lines.take_while(|line| !is_end(line)).take(6).collect::<Vec<_>>().join(" ")
}
