//! How a job ended, in words.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use pantheon_protocol::{CommandKind, ErrorCode, FlowReport, Job, JobStatus, LocalUpdate, Verification};

use super::{findings, verification};
use crate::Exit;
use crate::build::{is_build, summary};
use crate::git::short;
use crate::ui::figures::dollars;
use crate::ui::text::{ACCENT, CAUTION, FAINT, GOOD, STRONG, Text, field, one_line, quoted};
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
    let mut lines = lines(&report, ui.width().unwrap_or(usize::MAX));
    lines.extend(
        report.job.cost_usd.map(|cost| Text::styled(FAINT, format!("The job cost {}.", dollars(cost)))),
    );
    ui.report(report, lines);
}

/// Says how to come back to a job that was left running.
pub fn detach(ui: &Ui, job: Job) {
    let job_id = quoted(&job.job_id);
    let lines = [
        Text::plain(format!("Started job {job_id}.")),
        command("Follow it", &format!("gods logs {job_id}")),
        match job.args.first().filter(|_| is_build(&job)) {
            Some(plan) => command("Rejoin it", &format!("gods build {} --resume", quoted(plan))),
            None => command("Bring it in", &format!("gods apply {job_id}")),
        },
    ];
    ui.report(FlowReport::new(job, None, None), lines.into());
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
    let reason = match job.error.as_ref().map(|error| error.code) {
        _ if job.outcome.pushed || job.outcome.commit.is_none() || push_in_doubt(job).is_some() => {
            return None;
        }
        _ if job.outcome.partial => "the job did not finish",
        Some(ErrorCode::VerificationFailed) => "it has not passed verification",
        _ if job.repo_url.is_none() => "the job worked on local commits",
        _ if is_build(job) => "this is a dry run",
        Some(ErrorCode::PushRefused) => "the remote refused it",
        Some(ErrorCode::SecretFound) => "it may hold a secret",
        Some(ErrorCode::ProtectedPath) => "it changes a protected path",
        Some(ErrorCode::Forbidden | ErrorCode::RemoteNotAllowed) => "you may not push there",
        None if job.status == JobStatus::Succeeded => "this is a dry run",
        _ => "the job did not finish",
    };
    Some(reason.into())
}

/// The branch that may have the job's commit, though the engine does not know that it has.
pub fn push_in_doubt(job: &Job) -> Option<&str> {
    job.error.as_ref()?.push_in_doubt.as_deref()
}

/// A job as one looks back on it: what was asked, how it ended, and what it made.
pub fn account(job: &Job, width: usize, is_at_hand: bool) -> Vec<Text> {
    let mut lines = vec![
        field("Job", &job.job_id),
        field("Command", &command_line(job)),
        field("Started", &local_time(&job.created_at)),
    ];
    lines.extend(job.repo_url.iter().map(|url| field("Remote", url)));
    lines.extend(job.outcome.branch.iter().map(|branch| field("Branch", branch)));
    lines.push(field("Result", job.error.as_ref().map_or(&job.message, |error| &error.detail)));
    lines.extend(job.cost_usd.map(|cost| field("Cost", &dollars(cost))));
    lines.extend(job.kept_until.iter().map(|until| field("Kept", &format!("until {}", local_time(until)))));
    match &job.outcome.commit {
        _ if !job.outcome.tasks.is_empty() => lines.extend(summary::of_tasks(job, width)),
        Some(commit) => lines.extend(change(job, commit, width)),
        None => lines.extend(rationale(job).chain(failed_verification(job))),
    }
    if job.kind == CommandKind::Run {
        lines.push(Text::styled(
            FAINT,
            "The engine keeps no output of a run. `gods run --last` repeats your last one.",
        ));
    }
    if is_at_hand && !job.outcome.pushed {
        lines.push(command("Bring it in", &apply_command(job)));
    }
    lines.extend(allow_command(job).filter(|_| job.kept_until.is_some()));
    lines
}

/// What the job was asked to do. A run's is as the user typed it.
pub fn command_line(job: &Job) -> String {
    let args = match job.kind {
        CommandKind::Run if !job.args.is_empty() => {
            job.args.iter().fold("--".to_owned(), |line, word| format!("{line} {}", quoted(word)))
        }
        _ => job.args.join(" "),
    };
    one_line(&format!("{} {args}", job.command))
}

/// Unfinished work has to be asked for by name.
pub fn apply_command(job: &Job) -> String {
    format!("gods apply {}{}", quoted(&job.job_id), if job.outcome.partial { " --partial" } else { "" })
}

/// One of the engine's times, in the user's time zone.
pub fn local_time(rfc_3339: &str) -> String {
    match rfc_3339.parse::<Timestamp>() {
        Ok(time) => time.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string(),
        Err(_) => one_line(rfc_3339),
    }
}

fn lines(report: &FlowReport, width: usize) -> Vec<Text> {
    let job = &report.job;
    if !job.outcome.tasks.is_empty() {
        return summary::lines(report, width);
    }
    let job_id = quoted(&job.job_id);
    let Some(commit) = &job.outcome.commit else {
        return match job.status {
            JobStatus::Cancelled => {
                vec![Text::plain(format!("Cancelled job {job_id}. Nothing was changed."))]
            }
            _ if job.error.is_some() => rationale(job).chain(failed_verification(job)).collect(),
            _ => rationale(job).chain([Text::plain(one_line(&job.message)).prose(0)]).collect(),
        };
    };
    let mut lines = change(job, commit, width);
    lines.push(delivery(report));
    lines.extend(pull_request(job));
    match &report.local {
        Some(local) => lines.extend(whereabouts(job, local)),
        None => lines.push(command("Bring it in", &apply_command(job))),
    }
    if let Some(until) = job.kept_until.as_ref().filter(|_| is_only_kept(report)) {
        lines.extend(allow_command(job));
        lines.push(Text::styled(FAINT, format!("The engine keeps the commit until {}.", local_time(until))));
    }
    lines
}

fn allow_command(job: &Job) -> Option<Text> {
    findings::can_be_allowed(job).then(|| command("Allow it", &format!("gods allow {}", quoted(&job.job_id))))
}

/// No branch has the commit, here or on a remote.
fn is_only_kept(report: &FlowReport) -> bool {
    !report.job.outcome.pushed && report.local.as_ref().is_none_or(is_aside)
}

fn is_aside(local: &LocalUpdate) -> bool {
    local.reference.starts_with("refs/pantheon/")
}

fn rationale(job: &Job) -> impl Iterator<Item = Text> {
    let summary = job.outcome.summary.iter().flat_map(|summary| summary.trim().lines());
    summary.map(|line| Text::plain(format!("    {line}")).prose(4))
}

/// For a job without a commit, of which nothing else about verification is worth saying.
fn failed_verification(job: &Job) -> Vec<Text> {
    let has_failed = job.outcome.verification == Some(Verification::Failed);
    if has_failed { verification::lines(&job.outcome) } else { Vec::new() }
}

/// The commit's subject, rationale and files, and how far it can be trusted.
fn change(job: &Job, commit: &str, width: usize) -> Vec<Text> {
    let outcome = &job.outcome;
    let subject = one_line(outcome.subject.as_deref().unwrap_or_default());
    let mut lines = vec![Text::default(), Text::styled(CAUTION, short(commit) + " ").and(STRONG, subject)];
    if outcome.summary.is_some() {
        lines.extend([Text::default()].into_iter().chain(rationale(job)).chain([Text::default()]));
    }
    lines.extend(diffstat(&outcome.files, width));
    lines.push(Text::default());
    lines.extend(findings::list(job));
    if outcome.partial {
        lines.push(Text::labelled(
            CAUTION,
            "Unfinished",
            "the agent was stopped, and this is what it had done by then.",
        ));
    }
    lines.extend(verification::lines(outcome));
    lines
}

fn delivery(report: &FlowReport) -> Text {
    if let Some(branch) = push_in_doubt(&report.job) {
        let doubt = format!("The commit may have been pushed to {}", one_line(branch));
        return Text::labelled(CAUTION, &doubt, "fetch to see, before you apply it or try again.");
    }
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

pub fn pull_request(job: &Job) -> Option<Text> {
    if let Some(opened) = &job.outcome.pull_request {
        let label = format!("Pull request #{}: ", opened.number);
        return Some(Text::styled(GOOD.bold(), label).and(ACCENT, one_line(&opened.url)));
    }
    let failed = job.error.as_ref().is_some_and(|error| error.code == ErrorCode::PullRequestFailed);
    let base = one_line(job.outcome.base_branch.as_deref()?);
    let advice =
        format!("open one from that branch into {base} yourself. There is no need to run the flow again.");
    (job.outcome.pushed && failed).then(|| Text::labelled(CAUTION, "No pull request was opened", &advice))
}

pub fn whereabouts(job: &Job, local: &LocalUpdate) -> Vec<Text> {
    let mut lines = vec![Text::plain(local.detail.replace('\n', "\n  ")).prose(2)];
    match &local.hint {
        Some(hint) if !is_aside(local) => lines.push(command("Go there", hint)),
        Some(hint) => {
            lines.push(command("View it", &format!("gods show {}", quoted(&job.job_id))));
            lines.push(command("Bring it in", hint));
        }
        None => {}
    }
    lines
}

pub fn command(purpose: &str, command: &str) -> Text {
    Text::plain(format!("  {:<13}", format!("{purpose}:"))).and(ACCENT, command)
}
