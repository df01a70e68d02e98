//! Writes the short account of a failed run that the model gets.

use std::collections::HashSet;

use pantheon_protocol::{Recipe, StepKind};

use crate::outcome::Judged;
use crate::readers::Finding;
use crate::text::{is_alarming, shorten};

const MOST_BYTES: usize = 6000;
const MOST_STEPS: usize = 4;
/// Below this, a finding's lines say too little, so later findings are only named.
const LEAST_SHARE: usize = 450;
const LONGEST_NAMING: usize = 160;

pub fn write(recipe: &Recipe, failed: &[&Judged]) -> String {
    // Only linters fail without ending the run, so the last steps matter most.
    let failed = &failed[failed.len().saturating_sub(MOST_STEPS)..];
    let mut room = MOST_BYTES;
    let parts = failed.iter().enumerate().map(|(index, step)| {
        let part = of_step(recipe, step, room / (failed.len() - index) - 2);
        room -= part.len() + 2;
        part
    });
    parts.collect::<Vec<_>>().join("\n\n")
}

fn of_step(recipe: &Recipe, step: &Judged, room: usize) -> String {
    let mut text = heading(recipe, step);
    let (findings, rest) = (&step.reading.findings, &step.reading.rest);
    let other = if findings.is_empty() {
        unknown_output(rest, room.saturating_sub(text.len() + 2))
    } else if !step.reading.is_understood() {
        unknown_output(rest, room / 2)
    } else if step.result.limit.is_some() || step.result.kind == StepKind::Probe {
        unknown_output(rest, room / 5)
    } else {
        fit(&distinct(step.reading.alarms()), room / 8)
    };
    text += &of_findings(findings, room.saturating_sub(text.len() + other.len() + 2));
    if !other.is_empty() {
        text += &format!("\n\n{other}");
    }
    shorten(&text, room)
}

fn heading(recipe: &Recipe, step: &Judged) -> String {
    let result = step.result;
    let place = if recipe.folder.is_empty() { String::new() } else { format!(" in {}/", recipe.folder) };
    let subject = format!("`{}`{place}", shorten(&result.command, 300));
    match (&result.limit, &recipe.probe) {
        (Some(limit), _) => format!("{subject} was stopped: {limit}."),
        (None, Some(probe)) if result.kind == StepKind::Probe => {
            format!("{subject} gave no 2xx answer to GET {} on port {}.", probe.route, probe.port)
        }
        _ if result.exit_code == 0 => format!("{subject} exited with 0, but its JUnit report does not pass."),
        _ => format!("{subject} failed with exit code {}.", result.exit_code),
    }
}

fn of_findings(findings: &[Finding], room: usize) -> String {
    let name = |finding: &Finding| finding.test.as_ref().map(|test| format!("FAILED {test}"));
    let size = |finding: &Finding| {
        finding.lines.iter().chain(&name(finding)).map(|line| line.len() + 1).sum::<usize>() + 2
    };
    let is_crowded = findings.iter().map(|finding| size(finding).min(LEAST_SHARE)).sum::<usize>() > room;
    let full_room = if is_crowded { room * 3 / 4 } else { room };
    let (mut text, mut told) = (String::new(), 0);
    for finding in findings {
        let left = full_room.saturating_sub(text.len());
        if left < size(finding).min(LEAST_SHARE) {
            break;
        }
        let share = (left / (findings.len() - told)).max(LEAST_SHARE).min(left);
        let title = name(finding).map(|name| shorten(&name, LONGEST_NAMING) + "\n").unwrap_or_default();
        let share = share.saturating_sub(title.len() + 2);
        let mut body = fit(&finding.lines, share);
        // What a test printed must not crowd out why it failed.
        if finding.lines.is_empty() || finding.lines.iter().map(|line| line.len() + 1).sum::<usize>() > share
        {
            let message = shorten(&finding.message, share / 3);
            body = format!("{message}\n{}", fit(&finding.lines, share.saturating_sub(message.len() + 1)));
        }
        text += &format!("\n\n{title}{}", body.trim_end());
        told += 1;
    }
    for (index, finding) in findings[told..].iter().enumerate() {
        let line = match name(finding) {
            Some(name) => format!("{name}: {}", finding.message),
            None => finding.lines.iter().take(2).map(|line| line.trim()).collect::<Vec<_>>().join(" "),
        };
        text += if index == 0 { "\n\n" } else { "\n" };
        if text.len() + LONGEST_NAMING + 30 > room {
            return text + &format!("… and {} more.", findings.len() - told - index);
        }
        text += &shorten(&line, LONGEST_NAMING);
    }
    text
}

/// All of it where that fits; else the lines that sound like a failure with their neighbours, and the end.
fn unknown_output(lines: &[String], room: usize) -> String {
    let lines = distinct(lines.iter());
    if lines.iter().map(|line| line.len() + 1).sum::<usize>() <= room {
        return lines.join("\n");
    }
    let alarms: Vec<_> = lines.iter().map(|line| is_alarming(line)).collect();
    let is_wanted = |index: usize| {
        index + 10 >= lines.len() || alarms[index.saturating_sub(3)..=index + 1].contains(&true)
    };
    let wanted: Vec<_> =
        (0..lines.len()).filter(|index| is_wanted(*index)).map(|index| lines[index].clone()).collect();
    fit(&wanted, room)
}

fn distinct<'a>(lines: impl Iterator<Item = &'a String>) -> Vec<String> {
    let mut seen = HashSet::new();
    lines.filter(|line| seen.insert(*line)).cloned().collect()
}

/// The first lines and the last that fit.
fn fit(lines: &[String], room: usize) -> String {
    if lines.iter().map(|line| line.len() + 1).sum::<usize>() <= room {
        return lines.join("\n");
    }
    let half = room.saturating_sub(5) / 2;
    let take = |lines: &mut dyn Iterator<Item = &String>| -> Vec<String> {
        let mut used = 0;
        let lines = lines.map(|line| shorten(line, half.saturating_sub(1)));
        lines
            .take_while(|line| {
                used += line.len() + 1;
                used <= half
            })
            .collect()
    };
    let head = take(&mut lines.iter());
    let tail = take(&mut lines[head.len()..].iter().rev());
    head.into_iter().chain(["…".to_owned()]).chain(tail.into_iter().rev()).collect::<Vec<_>>().join("\n")
}
