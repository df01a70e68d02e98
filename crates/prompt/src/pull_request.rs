//! The description of a flow's pull request.

use minijinja::{Value, context};
use pantheon_protocol::{CommandInfo, FileChange, FileStatus, JobOutcome, Strategy, Verification};

use crate::markdown::{code, prose};
use crate::problem::Problem;
use crate::template::Template;
use crate::{FlowInput, flow};

// With all that escaping can add, these keep a description below GitHub's 65,536 characters.
const TEXT_BYTES: usize = 4 * 1024;
const REASON_BYTES: usize = 1024;
const LISTED_FILES: usize = 50;
const LISTING_BYTES: usize = 8 * 1024;

/// Every text reaches the template already made harmless, so no layout can forget to do that.
pub fn body(
    layout: &Template,
    info: &CommandInfo,
    input: &FlowInput<'_>,
    outcome: &JobOutcome,
    user: &str,
    job_id: &str,
) -> Result<String, Problem> {
    let text = |text: Option<&str>, bytes| prose(text.unwrap_or_default(), bytes);
    let files = listing(&outcome.files);
    let body = layout.render(&context! {
        command => code(format!("{} {}", info.name, input.args.join(" ")).trim_end()),
        title => info.title.as_str(),
        instruction => text(input.instruction, TEXT_BYTES),
        path => input.path.map(code).unwrap_or_default(),
        lang => input.lang.map(code).unwrap_or_default(),
        summary => text(outcome.summary.as_deref(), TEXT_BYTES),
        strategy => match outcome.strategy {
            Some(Strategy::Template) => "template",
            Some(Strategy::Hybrid) => "hybrid",
            Some(Strategy::Ai) => "ai",
            None => "",
        },
        partial => outcome.partial,
        verified => outcome.verification == Some(Verification::Passed),
        verification_reason => text(outcome.verification_reason.as_deref(), REASON_BYTES),
        files_left_out => outcome.files.len() - files.len(),
        files => files,
        additions => outcome.files.iter().map(|file| file.additions).sum::<usize>(),
        deletions => outcome.files.iter().map(|file| file.deletions).sum::<usize>(),
        user => code(user),
        job => code(job_id),
    })?;
    Ok(body.trim().to_owned())
}

fn listing(files: &[FileChange]) -> Vec<Value> {
    let mut bytes = 0;
    let describe = |file: &FileChange| {
        let path = code(&file.path);
        bytes += path.len();
        let status = match file.status {
            FileStatus::Added => "added",
            FileStatus::Deleted => "deleted",
            FileStatus::Modified => "modified",
        };
        (bytes <= LISTING_BYTES).then(|| {
            context! { path => path, status => status, additions => file.additions, deletions => file.deletions }
        })
    };
    files.iter().take(LISTED_FILES).map_while(describe).collect()
}

/// Renders a layout with the least and with the most that a job can hold.
pub fn try_out(layout: &Template) -> Result<(), Problem> {
    let (info, sample) = (flow::sample_info(), Some("sample"));
    let file =
        FileChange { path: "sample".to_owned(), status: FileStatus::Added, additions: 1, deletions: 1 };
    let outcome = JobOutcome {
        partial: true,
        files: vec![file; LISTED_FILES + 1],
        strategy: Some(Strategy::Ai),
        summary: sample.map(str::to_owned),
        verification: Some(Verification::Passed),
        verification_reason: sample.map(str::to_owned),
        ..JobOutcome::default()
    };
    let most = FlowInput { instruction: sample, lang: sample, path: sample, ..FlowInput::default() };
    for (input, outcome) in [(FlowInput::default(), JobOutcome::default()), (most, outcome)] {
        body(layout, &info, &input, &outcome, "sample", "sample")?;
    }
    Ok(())
}
