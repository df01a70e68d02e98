//! How a job ended, in words.

use pantheon_protocol::{ErrorCode, FlowReport, Job, JobStatus, LocalUpdate, Verification};

use crate::Exit;
use crate::git::short;
use crate::ui::text::{ACCENT, CAUTION, FAINT, GOOD, STRONG, Text, one_line, quoted};
use crate::ui::{Ui, diffstat};

/// Prints the job's error if it has one, and then the report. The exit follows the job's status.
pub fn conclude(ui: &Ui, report: FlowReport) -> Exit {
    let status = report.job.status;
    if let Some(error) = report.job.error.as_ref().filter(|_| status == JobStatus::Failed) {
        ui.explain(error);
    }
    show(ui, report);
    if matches!(status, JobStatus::Failed | JobStatus::Cancelled) { Exit::Failed } else { Exit::Success }
}

pub fn show(ui: &Ui, report: FlowReport) {
    let lines = lines(&report, ui.width().unwrap_or(usize::MAX));
    ui.report(report, lines);
}

/// Says how to come back to a job that was left running.
pub fn detach(ui: &Ui, job: Job) {
    let job_id = quoted(&job.job_id);
    let lines = [
        Text::plain(format!("Started job {job_id}.")),
        command("Follow it", &format!("gods logs {job_id}")),
        command("Bring it in", &format!("gods apply {job_id}")),
    ];
    ui.report(FlowReport { job, not_pushed_reason: None, local: None }, lines.into());
}

/// Ticks off the job's last step, unless that is where it stopped.
pub fn end_progress(ui: &Ui, job: &Job) {
    match job.status {
        JobStatus::Succeeded | JobStatus::Unchanged => ui.finish_step(),
        _ => ui.stop_spinner(),
    }
}

/// Why the job's commit is on no remote, as far as the job itself tells.
pub fn why_not_pushed(job: &Job) -> Option<String> {
    let reason = match &job.error {
        _ if job.outcome.pushed || job.outcome.commit.is_none() => return None,
        _ if job.repo_url.is_none() => "the job worked on local commits",
        Some(error) if error.code == ErrorCode::PushRefused => "the remote refused it",
        None if job.status == JobStatus::Succeeded => "this is a dry run",
        _ => "the job did not finish",
    };
    Some(reason.into())
}

fn lines(report: &FlowReport, width: usize) -> Vec<Text> {
    let (job, outcome) = (&report.job, &report.job.outcome);
    let job_id = quoted(&job.job_id);
    let summary = outcome.summary.iter().flat_map(|summary| summary.trim().lines());
    let summary = summary.map(|line| Text::plain(format!("    {line}")).prose(4));
    let Some(commit) = &outcome.commit else {
        return match job.status {
            JobStatus::Cancelled => {
                vec![Text::plain(format!("Cancelled job {job_id}. Nothing was changed."))]
            }
            _ if job.error.is_some() => Vec::new(),
            _ => summary.chain([Text::plain(one_line(&job.message)).prose(0)]).collect(),
        };
    };

    let subject = one_line(outcome.subject.as_deref().unwrap_or_default());
    let mut lines = vec![Text::default(), Text::styled(CAUTION, short(commit) + " ").and(STRONG, subject)];
    if outcome.summary.is_some() {
        lines.extend([Text::default()].into_iter().chain(summary).chain([Text::default()]));
    }
    lines.extend(diffstat(&outcome.files, width));
    lines.push(Text::default());
    match (outcome.verification, &outcome.verification_reason) {
        (Some(Verification::Passed), _) => lines.push(Text::styled(GOOD, "Verified.")),
        (_, Some(reason)) => {
            lines.push(Text::styled(FAINT, format!("Unverified: {}", one_line(reason))).prose(2))
        }
        _ => {}
    }
    lines.push(delivery(report));
    match &report.local {
        Some(local) => lines.extend(whereabouts(local)),
        None => lines.push(command("Bring it in", &format!("gods apply {job_id}"))),
    }
    lines
}

fn delivery(report: &FlowReport) -> Text {
    let outcome = &report.job.outcome;
    let branch = one_line(outcome.branch.as_deref().unwrap_or_default());
    match (&outcome.diverted_reason, &report.not_pushed_reason) {
        (Some(reason), _) if outcome.pushed => {
            Text::labelled(CAUTION, &format!("Pushed to the job branch {branch} instead"), reason)
        }
        _ if outcome.pushed => Text::styled(GOOD.bold(), format!("Pushed to {branch}.")),
        (_, Some(reason)) => Text::labelled(CAUTION, "The commit was not pushed", &format!("{reason}.")),
        (_, None) => Text::styled(CAUTION.bold(), "The commit was not pushed."),
    }
}

fn whereabouts(local: &LocalUpdate) -> Vec<Text> {
    let mut lines = vec![Text::plain(local.detail.replace('\n', "\n  ")).prose(2)];
    match &local.hint {
        Some(hint) if local.reference.starts_with("refs/heads/") => lines.push(command("Go there", hint)),
        Some(hint) => {
            lines.push(command("View it", &format!("git show {}", quoted(&local.reference))));
            lines.push(command("Bring it in", hint));
        }
        None => {}
    }
    lines
}

fn command(purpose: &str, command: &str) -> Text {
    Text::plain(format!("  {:<13}", format!("{purpose}:"))).and(ACCENT, command)
}
